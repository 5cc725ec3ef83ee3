/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The public form of a region that is ending. */
#ifndef PL_ANALYSIS_INSTANCE_H
#define PL_ANALYSIS_INSTANCE_H

#include "analysis/thread.h"

/* Of the thread's innermost region. @pool gets all its memory. */
struct perfloom_instance *pl_instance_keep(GPtrArray *pool, const struct pl_thread *thread,
					   uint64_t now, enum perfloom_ending ending);

#endif
