/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Just enough of each thread's stack of regions to say which one a record ends. */
#ifndef PL_FORMATS_TABLE_OPEN_REGIONS_H
#define PL_FORMATS_TABLE_OPEN_REGIONS_H

#include <perfloom/batch.h>

struct pl_open_regions;

struct pl_ended_region {
	const char *name; /* NULL if the record is no end, or its begin was not seen */
	size_t name_length;
	uint64_t duration_ns;
};

struct pl_open_regions *pl_open_regions_new(void);
void pl_open_regions_free(struct pl_open_regions *regions);
/* The result is valid until the next call. */
struct pl_ended_region pl_open_regions_apply(struct pl_open_regions *regions,
					     const struct perfloom_batch *batch, size_t index);

#endif
