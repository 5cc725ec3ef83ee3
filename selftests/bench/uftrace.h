/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The peer of the benches that convert traces. */
#ifndef PL_SELFTESTS_BENCH_UFTRACE_H
#define PL_SELFTESTS_BENCH_UFTRACE_H

/* The begins and ends that "uftrace dump --chrome" writes in a CPU second; 0 without uftrace. */
double bench_uftrace_events_per_second(void);

#endif
