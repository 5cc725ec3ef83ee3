/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counters that a covered thread reads at the edges of its regions, all in one system call. */
#ifndef PL_THREAD_COUNTERS_H
#define PL_THREAD_COUNTERS_H

#include "session.h"

long pl_thread_counters_set(struct pl_session *session, const void __user *argument);
long pl_thread_counters_read(struct perfloom_thread_counts __user *argument);
/* Under the session's stop_lock, a grace period after it left pl_sessions. */
void pl_thread_counters_stop(struct pl_session *session);

#endif
