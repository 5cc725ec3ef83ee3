// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pairing regions, and keeping their names and arguments past the batches that they came in. */
#include "common/error.h"
#include "formats/timeline/walk.h"
#include "store/budget.h"

/* However large the trace's budget is: offsets into a stack have 32 bits. */
#define MAX_STACK_MEGABYTES 128

/* Its details are its name and its category, unless the viewer has those, and its arguments. */
struct open_region {
	uint64_t start_ns;
	uint64_t children_ns;
	uint32_t details;
	uint32_t name_length;
	uint32_t category_length;
	bool announced;
};

/* Its name and text follow. */
struct stored_argument {
	uint64_t value;
	uint32_t name_length;
	uint32_t text_length;
	uint64_t type;
};

void pl_walk_grow(struct walk *walk, struct byte_stack *stack, size_t size)
{
	size_t more = MAX(size, stack->room / 2) + 64;

	stack->room += more;
	stack->bytes = g_realloc(stack->bytes, stack->room);
	walk->stack_bytes += more;
	if (walk->stack_bytes > MAX_STACK_MEGABYTES << 20)
		walk->error = pl_error(-E2BIG, "the regions that are open at once take over %d MB",
				       MAX_STACK_MEGABYTES);
	else if (!walk->error)
		walk->error = pl_budget_check_table(walk->job->trace, walk->stack_bytes,
						    "open regions");
}

static inline void *push(struct walk *walk, struct byte_stack *stack, size_t size)
{
	void *top = pl_walk_reserve(walk, stack, size);

	stack->used += size;
	return top;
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

static inline struct pl_name name_at(struct walk *walk, const struct perfloom_batch *batch,
				     uint32_t index)
{
	return (struct pl_name){ batch->strings[index],
				 &g_array_index(walk->memos, struct pl_memo, index) };
}

static inline bool comes_in_halves(const struct walk *walk, const struct open_region *region)
{
	return region->announced && walk->viewer->begin;
}

static inline void begin(struct walk *walk, struct walked_thread *thread,
			 const struct perfloom_batch *batch,
			 const struct perfloom_region_entry *entry)
{
	struct open_region *region = push(walk, &thread->regions, sizeof(*region));
	const struct pl_name name = name_at(walk, batch, entry->name);
	const struct pl_name category = name_at(walk, batch, entry->text);

	*region = (struct open_region){
		.start_ns = walk->now_ns,
		.details = thread->details.used,
		.announced = walk->nr_regions++ != walk->next_unannounced,
	};
	thread->nr_announced += region->announced;
	if (comes_in_halves(walk, region)) {
		walk->viewer->begin(walk->data, &thread->track, walk->now_ns, &name, &category);
		return;
	}
	if (!region->announced)
		pl_scout_next_unannounced(walk);
	region->name_length = name.text.length;
	region->category_length = category.text.length;
	push_text(walk, thread, name.text);
	push_text(walk, thread, category.text);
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
	}
	argument.name_length = name.length + suffix.length;
	argument.text_length = text.length;
	memcpy(push(walk, &thread->details, sizeof(argument)), &argument, sizeof(argument));
	push_text(walk, thread, name);
	push_text(walk, thread, suffix);
	push_text(walk, thread, text);
}

/* Returns how many walk->arguments now holds. */
static size_t list_arguments(struct walk *walk, const struct walked_thread *thread, size_t offset)
{
	const char *next = thread->details.bytes + offset;
	const char *end = thread->details.bytes + thread->details.used;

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
	return walk->arguments->len;
}

static void give_slice(struct walk *walk, struct walked_thread *thread,
		       const struct open_region *region, enum pl_slice_state state,
		       size_t nr_arguments)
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
		.arguments = (const void *)walk->arguments->data,
		.nr_arguments = nr_arguments,
		.is_region = true,
		.depth = depth_of(thread),
		.self_ns = duration_ns - region->children_ns,
	};

	walk->viewer->slice(walk->data, &slice);
	if (slice.depth)
		innermost(thread)->children_ns += duration_ns;
}

static inline void end(struct walk *walk, struct walked_thread *thread, enum pl_slice_state state)
{
	const struct open_region *region = innermost(thread);
	size_t offset = region->details + region->name_length + region->category_length;
	size_t count = offset < thread->details.used ? list_arguments(walk, thread, offset) : 0;

	thread->regions.used -= sizeof(*region);
	if (!comes_in_halves(walk, region))
		give_slice(walk, thread, region, state, count);
	else if (state == PL_SLICE_FINISHED)
		walk->viewer->end(walk->data, &thread->track, walk->now_ns,
				  (const void *)walk->arguments->data, count);
	thread->details.used = region->details;
	thread->nr_announced -= region->announced;
}

void pl_walk_close_regions(struct walk *walk, struct walked_thread *thread,
			   enum pl_slice_state state)
{
	if (walk->scouting)
		pl_scout_close_regions(walk, thread, state);
	while (thread->regions.used) {
		end(walk, thread, state);
		pl_walk_write_if_full(walk);
	}

	walk->stack_bytes -= thread->regions.room + thread->details.room;
	g_free(thread->regions.bytes);
	g_free(thread->details.bytes);
	thread->regions = thread->details = (struct byte_stack){};
}

static inline void take_entry(struct walk *walk, const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_region_entry *entry = ENTRY(perfloom_region_entry, batch, index);
	struct walked_thread *thread = pl_walk_thread(walk, entry->thread);

	for (unsigned int left = entry->abandoned; left && thread->regions.used; left--)
		end(walk, thread, PL_SLICE_ABANDONED);

	if (entry->kind == PERFLOOM_REGION_BEGIN)
		begin(walk, thread, batch, entry);
	else if (!thread->regions.used)
		return;
	else if (entry->kind == PERFLOOM_REGION_END)
		end(walk, thread, PL_SLICE_FINISHED);
	else if (pl_walk_is_argument(entry))
		add_argument(walk, thread, batch, entry);
}

void pl_walk_regions(struct walk *walk, const struct perfloom_run *run)
{
	if (run->new_batch) {
		g_array_set_size(walk->memos, 0);
		g_array_set_size(walk->memos, run->batch->nr_strings);
	}
	for (size_t i = run->begin; i < run->end && !walk->error; i++) {
		walk->now_ns = MAX(walk->now_ns, run->batch->times[i]);
		take_entry(walk, run->batch, i);
		pl_walk_write_if_full(walk);
	}
}
