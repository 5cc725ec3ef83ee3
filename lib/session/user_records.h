/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decoding the records that programs write. */
#ifndef PL_SESSION_USER_RECORDS_H
#define PL_SESSION_USER_RECORDS_H

#include <perfloom.h>

#include "session/domain.h"

/* A checked header, its thread, and its payload, which is still in the ring. */
struct pl_user_record {
	struct perfloom_record header;
	const char *payload;
	struct pl_task *task;
	struct pl_domain *domain;
};

/* For all but plain begins and ends. False if the record is malformed. */
bool pl_decode_user_record(struct pl_timeline *timeline, const struct pl_user_record *record);

void pl_task_grow_open(struct pl_task *task);
void pl_site_load(struct pl_timeline *timeline, struct pl_domain *domain, uint16_t id);

/* Whatever is open at @depth or deeper can have no end any more. */
static inline void pl_task_unwind(struct pl_task *task, uint32_t depth)
{
	while (pl_unlikely(task->nr_open && task->open[task->nr_open - 1] >= depth)) {
		task->nr_open--;
		task->abandoned++;
	}
}

static inline struct perfloom_region_entry *pl_region_add(struct pl_timeline *timeline,
							  struct pl_task *task, uint8_t kind)
{
	struct perfloom_region_entry *entry = pl_output_add(&timeline->output,
							    PERFLOOM_BUILTIN_REGIONS, timeline->now,
							    perfloom_region_entry);

	*entry = (struct perfloom_region_entry){
		.thread = task->number,
		.abandoned = (uint16_t)task->abandoned,
		.kind = kind,
	};
	task->abandoned = 0;
	return entry;
}

static inline bool pl_is_depth(uint32_t depth)
{
	return depth - 1 < PERFLOOM_DEPTH_MAX;
}

static inline struct perfloom_region_entry *pl_region_begin(struct pl_timeline *timeline,
							    struct pl_task *task, uint32_t depth)
{
	pl_task_unwind(task, depth);
	if (pl_unlikely(task->nr_open == task->open_capacity))
		pl_task_grow_open(task);
	task->open[task->nr_open++] = (uint16_t)depth;
	timeline->regions++;
	return pl_region_add(timeline, task, PERFLOOM_REGION_BEGIN);
}

/* Adds a record of @kind to the open region at @depth, or a stray if we never saw that begin. */
static inline struct perfloom_region_entry *pl_region_within(struct pl_timeline *timeline,
							     struct pl_task *task, uint32_t depth,
							     uint8_t kind)
{
	pl_task_unwind(task, depth + 1);
	if (pl_unlikely(!task->nr_open || task->open[task->nr_open - 1] != depth))
		kind = PERFLOOM_REGION_STRAY;
	else if (kind == PERFLOOM_REGION_END)
		task->nr_open--;
	return pl_region_add(timeline, task, kind);
}

static inline void pl_region_begin_site(struct pl_timeline *timeline, struct pl_domain *domain,
					struct pl_task *task, uint32_t depth, uint16_t id)
{
	struct perfloom_region_entry *entry = pl_region_begin(timeline, task, depth);
	const struct pl_site *site = &domain->sites[id];

	if (pl_unlikely(site->serial != timeline->output.streams[PERFLOOM_BUILTIN_REGIONS].serial))
		pl_site_load(timeline, domain, id);
	entry->name = site->name;
	entry->text = site->category;
}

#endif
