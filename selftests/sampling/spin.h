/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Using up CPU time in the calling function. */
#ifndef SELFTESTS_SAMPLING_SPIN_H
#define SELFTESTS_SAMPLING_SPIN_H

#include <time.h>

#include "known_work.h"

/* Keeps a function's name, and its frame. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((always_inline)) static inline void spin_us(long us)
{
	for (long end = cpu_us() + us; cpu_us() < end;)
		run_instructions(100000);
}

#endif
