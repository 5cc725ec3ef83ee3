// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Viewers pair each end with the latest begin, so a begin whose end was lost would take another's.
 * And arguments ride on the end, so they need one. A first pass scouts for such regions.
 */
#include "formats/timeline/walk.h"

/* A thread's stack holds the number of each open region, shifted left for this. */
#define HAS_ARGUMENTS 1

static void give_up(struct walk *walk, struct byte_stack *stack, enum pl_slice_state state)
{
	struct pl_sort_record *record;
	uint64_t region;

	stack->used -= sizeof(region);
	region = *(uint64_t *)(stack->bytes + stack->used);
	if (!walk->error && (state == PL_SLICE_ABANDONED || region & HAS_ARGUMENTS))
		walk->error = pl_sorter_add(walk->unannounced, region >> 1, 0, 0, &record);
}

void pl_scout_close_regions(struct walk *walk, struct walked_thread *thread,
			    enum pl_slice_state state)
{
	while (thread->regions.used)
		give_up(walk, &thread->regions, state);
}

static inline void scout(struct walk *walk, const struct perfloom_region_entry *entry)
{
	struct byte_stack *stack = &pl_walk_thread(walk, entry->thread)->regions;
	const size_t begins = entry->kind == PERFLOOM_REGION_BEGIN;
	const size_t ends = entry->kind == PERFLOOM_REGION_END;
	uint64_t *top;

	for (unsigned int left = entry->abandoned; left && stack->used; left--)
		give_up(walk, stack, PL_SLICE_ABANDONED);

	/* Begins and ends come in no order that a CPU could predict, so both take the same path. */
	top = pl_walk_reserve(walk, stack, sizeof(*top));
	*top = walk->nr_regions << 1;
	walk->nr_regions += begins;
	stack->used += (begins - (ends & (stack->used != 0))) * sizeof(*top);
	if (pl_walk_is_argument(entry) && stack->used)
		top[-1] |= HAS_ARGUMENTS;
}

void pl_scout_regions(struct walk *walk, const struct perfloom_run *run)
{
	for (size_t i = run->begin; i < run->end && !walk->error; i++)
		scout(walk, ENTRY(perfloom_region_entry, run->batch, i));
}

void pl_scout_next_unannounced(struct walk *walk)
{
	const struct pl_sort_record *record;
	int result = pl_sorter_next(walk->unannounced, &record);

	walk->next_unannounced = result > 0 ? record->time : UINT64_MAX;
	if (result < 0)
		walk->error = result;
}
