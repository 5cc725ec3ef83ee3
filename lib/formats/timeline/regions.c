// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pairing regions, and keeping their names and arguments past the batches that they came in. */
#include "common/error.h"
#include "formats/timeline/walk.h"

#define MAX_STACK_MEGABYTES 128

/* Its details are its name, its category, and then its arguments. */
struct open_region {
	uint64_t start_ns;
	uint64_t children_ns;
	uint64_t number;
	uint32_t details;
	uint32_t name_length;
	uint32_t category_length;
	bool announced;
	bool has_arguments;
};

/* Its name and text follow. */
struct stored_argument {
	uint64_t value;
	uint32_t name_length;
	uint32_t text_length;
	uint64_t type;
};

static void grow(struct walk *walk, struct byte_stack *stack, size_t size)
{
	size_t more = MAX(size, stack->room / 2) + 64;

	stack->room += more;
	stack->bytes = g_realloc(stack->bytes, stack->room);
	walk->stack_bytes += more;
	if (walk->stack_bytes > MAX_STACK_MEGABYTES << 20)
		walk->error = pl_error(-E2BIG, "the regions that are open at once take over %d MB",
				       MAX_STACK_MEGABYTES);
}

static inline void *push(struct walk *walk, struct byte_stack *stack, size_t size)
{
	if (size >= stack->room - stack->used)
		grow(walk, stack, size);
	stack->used += size;
	return stack->bytes + stack->used - size;
}

static inline void push_text(struct walk *walk, struct walked_thread *thread,
			     struct perfloom_string text)
{
	char *copy = push(walk, &thread->details, text.length);

	if (text.length)
		memcpy(copy, text.text, text.length);
}

static size_t depth_of(const struct walked_thread *thread)
{
	return thread->regions.used / sizeof(struct open_region);
}

static struct open_region *innermost(const struct walked_thread *thread)
{
	return (struct open_region *)(thread->regions.bytes + thread->regions.used) - 1;
}

struct perfloom_string pl_timeline_ancestor(const struct pl_slice *slice, size_t depth)
{
	const struct walked_thread *thread = (const struct walked_thread *)slice->track;
	const struct open_region *region = (const struct open_region *)thread->regions.bytes +
					   depth;

	return (struct perfloom_string){ thread->details.bytes + region->details,
					 region->name_length };
}

void pl_walk_next_unannounced(struct walk *walk)
{
	const struct pl_sort_record *record;
	int result = pl_sorter_next(walk->unannounced, &record);

	walk->next_unannounced = result > 0 ? record->time : UINT64_MAX;
	if (result < 0)
		walk->error = result;
}

static void begin(struct walk *walk, struct walked_thread *thread, struct perfloom_string name,
		  struct perfloom_string category)
{
	struct open_region *region = push(walk, &thread->regions, sizeof(*region));
	struct pl_slice slice;

	region->number = walk->nr_regions++;
	region->has_arguments = false;
	if (walk->scouting)
		return;

	region->start_ns = walk->now_ns;
	region->children_ns = 0;
	region->details = thread->details.used;
	region->name_length = name.length;
	region->category_length = category.length;
	region->announced = region->number != walk->next_unannounced;
	push_text(walk, thread, name);
	push_text(walk, thread, category);
	if (!region->announced) {
		pl_walk_next_unannounced(walk);
		return;
	}

	thread->nr_announced++;
	slice.track = &thread->track;
	slice.start_ns = walk->now_ns;
	slice.name = name;
	slice.category = category;
	slice.nr_arguments = 0;
	if (walk->viewer->begin)
		walk->viewer->begin(walk->data, &slice);
}

static void add_argument(struct walk *walk, struct walked_thread *thread,
			 const struct perfloom_batch *batch,
			 const struct perfloom_region_entry *entry)
{
	struct perfloom_string name = batch->strings[entry->name];
	struct perfloom_string text = batch->strings[entry->text];
	struct perfloom_string suffix = {};
	struct stored_argument argument = { .value = entry->value, .type = entry->type };

	if (entry->kind == PERFLOOM_REGION_COUNTER) {
		bool known = entry->type <= PERFLOOM_QUALITY_SCALED;

		argument.type = known ? PERFLOOM_ARGUMENT_UINT : PERFLOOM_ARGUMENT_TEXT;
		text = pl_string(known ? "" : "unknown");
		if (entry->type == PERFLOOM_QUALITY_SCALED)
			suffix = pl_string(" (scaled)");
	} else if (entry->type < PERFLOOM_ARGUMENT_INT || entry->type > PERFLOOM_ARGUMENT_TEXT) {
		return;
	}
	innermost(thread)->has_arguments = true;
	if (walk->scouting)
		return;

	argument.name_length = name.length + suffix.length;
	argument.text_length = text.length;
	memcpy(push(walk, &thread->details, sizeof(argument)), &argument, sizeof(argument));
	push_text(walk, thread, name);
	push_text(walk, thread, suffix);
	push_text(walk, thread, text);
}

static void list_arguments(struct walk *walk, const char *next, const char *end,
			   struct pl_slice *slice)
{
	g_array_set_size(walk->arguments, 0);
	while (next < end) {
		struct stored_argument stored;
		struct pl_argument argument;

		memcpy(&stored, next, sizeof(stored));
		next += sizeof(stored);
		argument = (struct pl_argument){
			.name = { next, stored.name_length },
			.type = stored.type,
			.value = stored.value,
			.text = { next + stored.name_length, stored.text_length },
		};
		g_array_append_val(walk->arguments, argument);
		next += stored.name_length + stored.text_length;
	}
	slice->arguments = (const void *)walk->arguments->data;
	slice->nr_arguments = walk->arguments->len;
}

static void give_slice(struct walk *walk, struct walked_thread *thread,
		       const struct open_region *region, enum pl_slice_state state)
{
	const char *name = thread->details.bytes + region->details;
	const char *category = name + region->name_length;
	uint64_t duration_ns = walk->now_ns - region->start_ns;
	struct pl_slice slice = {
		.track = &thread->track,
		.state = state,
		.start_ns = region->start_ns,
		.end_ns = walk->now_ns,
		.name = { name, region->name_length },
		.category = { category, region->category_length },
		.announced = region->announced,
		.depth = depth_of(thread),
		.self_ns = duration_ns - region->children_ns,
	};

	if (region->has_arguments)
		list_arguments(walk, category + region->category_length,
			       thread->details.bytes + thread->details.used, &slice);
	walk->viewer->slice(walk->data, &slice);

	thread->details.used = region->details;
	thread->nr_announced -= region->announced;
	if (slice.depth)
		innermost(thread)->children_ns += duration_ns;
}

static inline void end(struct walk *walk, struct walked_thread *thread, enum pl_slice_state state)
{
	const struct open_region *region = innermost(thread);
	struct pl_sort_record *record;

	thread->regions.used -= sizeof(*region);
	if (!walk->scouting)
		give_slice(walk, thread, region, state);
	else if (state == PL_SLICE_ABANDONED || (state == PL_SLICE_OPEN && region->has_arguments))
		walk->error = walk->error ?:
					    pl_sorter_add(walk->unannounced, region->number, 0, 0,
							  &record);
}

void pl_walk_close_regions(struct walk *walk, struct walked_thread *thread,
			   enum pl_slice_state state)
{
	while (thread->regions.used)
		end(walk, thread, state);

	walk->stack_bytes -= thread->regions.room + thread->details.room;
	g_free(thread->regions.bytes);
	g_free(thread->details.bytes);
	thread->regions = thread->details = (struct byte_stack){};
}

void pl_walk_region(struct walk *walk, const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_region_entry *entry = ENTRY(perfloom_region_entry, batch, index);
	struct walked_thread *thread = pl_walk_thread(walk, entry->thread);

	for (unsigned int left = entry->abandoned; left && thread->regions.used; left--)
		end(walk, thread, PL_SLICE_ABANDONED);

	if (entry->kind == PERFLOOM_REGION_BEGIN)
		begin(walk, thread, batch->strings[entry->name], batch->strings[entry->text]);
	else if (!thread->regions.used)
		return;
	else if (entry->kind == PERFLOOM_REGION_END)
		end(walk, thread, PL_SLICE_FINISHED);
	else if (entry->kind == PERFLOOM_REGION_ARGUMENT || entry->kind == PERFLOOM_REGION_COUNTER)
		add_argument(walk, thread, batch, entry);
}
