/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Pairing a stretch of one thread's begins and ends with no branch on which is which. Nesting is
 * hard for a CPU to predict, and a stack that follows it spends most of its time on that.
 */
#ifndef PL_ANALYSIS_WINDOW_H
#define PL_ANALYSIS_WINDOW_H

#include <perfloom/builtin.h>

#define PL_WINDOW 512
/* Stands for the region that was open around the window. */
#define PL_WINDOW_ROOT PL_WINDOW

/* A region is known by the index of its begin. */
struct pl_window {
	const struct perfloom_region_entry *entries;
	const uint64_t *times;
	uint64_t serial; /* the number of records in all earlier windows */
	size_t count;
	size_t nr_begins;
	size_t nr_open;
	uint16_t begins[PL_WINDOW];
	uint16_t open[PL_WINDOW + 1]; /* the root, then the @nr_open regions that did not end */
	uint16_t ends[PL_WINDOW + 1]; /* by region, of those that did */
	uint64_t self_ns[PL_WINDOW + 1]; /* by region */
};

/* Takes up to @count records, and stops at any other record, or at the end of the root. */
void pl_window_fill(struct pl_window *window, const struct perfloom_region_entry *entries,
		    const uint64_t *times, size_t count);

#endif
