// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Writes the streams. Regions of a thread must nest, and a file's need not: one that is
 * asynchronous, or outlasts the region around it, goes to a side thread and keeps its duration.
 */
#include "common/error.h"
#include "formats/chrome/import.h"

#define MAX_OPEN_REGIONS 1000000

struct open_region {
	uint64_t start;
	uint64_t end;
	bool finishes;
};

/* A thread of the trace that we write. */
struct lane {
	uint64_t key; /* of what a side lane holds now */
	uint32_t number;
	uint32_t source;
	bool is_side;
	GArray *open;
	uint64_t nr_abandoned; /* that the next record has to tell of */
	struct lane *next_idle;
};

struct thread_lanes {
	struct lane *own;
	struct lane *idle;
};

struct due_end {
	uint64_t time;
	struct lane *lane;
};

struct nesting {
	struct import *import;
	struct perfloom_output *outputs[PERFLOOM_BUILTIN_CLOCK];
	struct thread_lanes *threads;
	GPtrArray *lanes;
	GHashTable *side_lanes; /* the latest that is in use, by key */
	GArray *ends; /* a heap */
	uint64_t now;
	int error;
};

static struct perfloom_output *output_of(struct nesting *nesting, enum perfloom_builtin stream)
{
	if (!nesting->outputs[stream] && !nesting->error)
		nesting->error = perfloom_writer_add_stream(nesting->import->writer,
							    perfloom_builtin_schema(stream),
							    &nesting->outputs[stream]);
	return nesting->error ? NULL : nesting->outputs[stream];
}

static uint32_t intern(struct nesting *nesting, enum perfloom_builtin stream,
		       struct perfloom_string text)
{
	struct perfloom_output *output = text.length ? output_of(nesting, stream) : NULL;
	int index = output ? perfloom_output_intern(output, text.text, text.length) : 0;

	if (index < 0)
		nesting->error = index;
	return MAX(index, 0);
}

static void append(struct nesting *nesting, enum perfloom_builtin stream, const void *entry)
{
	struct perfloom_output *output = output_of(nesting, stream);

	if (output)
		nesting->error =
			perfloom_output_append(output, nesting->now - nesting->import->first_time,
					       entry, perfloom_builtin_schema(stream)->entry_size);
}

static void free_lane(void *lane)
{
	g_array_unref(((struct lane *)lane)->open);
	g_free(lane);
}

static struct lane *new_lane(struct nesting *nesting, uint32_t source, bool is_side)
{
	const struct source_thread *thread = nesting->import->threads->pdata[source];
	g_autofree char *name = g_strdup_printf("%.1024s%s",
						pl_chrome_thread_name(nesting->import, thread),
						is_side ? " (overlapping)" : "");
	struct lane *lane = g_new0(struct lane, 1);
	const struct perfloom_thread_entry entry = {
		.thread = PERFLOOM_THREAD_FIRST + nesting->lanes->len,
		.pid = thread->has_recorded_ids ? thread->recorded_pid : thread->pid,
		.tid = thread->has_recorded_ids ? thread->recorded_tid : thread->tid,
		.name = intern(nesting, PERFLOOM_BUILTIN_THREADS, pl_string(g_strstrip(name))),
		.host = intern(nesting, PERFLOOM_BUILTIN_THREADS, pl_string(thread->host ?: "")),
	};

	lane->number = entry.thread;
	lane->source = source;
	lane->is_side = is_side;
	lane->open = g_array_new(false, false, sizeof(struct open_region));
	g_ptr_array_add(nesting->lanes, lane);
	append(nesting, PERFLOOM_BUILTIN_THREADS, &entry);
	if (nesting->lanes->len > MAX_THREADS)
		nesting->error = pl_error(-E2BIG, "the events need over %d threads to lie on",
					  MAX_THREADS);
	return lane;
}

static struct lane *own_lane(struct nesting *nesting, uint32_t source)
{
	struct thread_lanes *thread = &nesting->threads[source];

	if (!thread->own)
		thread->own = new_lane(nesting, source, false);
	return thread->own;
}

static struct open_region *innermost(const struct lane *lane)
{
	return &g_array_index(lane->open, struct open_region, lane->open->len - 1);
}

static bool has_room(const struct lane *lane, const struct item *item)
{
	return !lane->open->len || item->kind == ITEM_UNFINISHED ||
	       item->value <= innermost(lane)->end;
}

static struct lane *lane_for(struct nesting *nesting, const struct item *item)
{
	struct thread_lanes *thread = &nesting->threads[item->thread];
	uint64_t key = item_key(item);
	struct lane *side = g_hash_table_lookup(nesting->side_lanes, &key);
	struct lane *own = item->async_key ? NULL : own_lane(nesting, item->thread);

	if (own && !has_room(own, item))
		own = NULL;
	/* If both could hold it, its parent is the region that began last. */
	if (side && has_room(side, item) &&
	    !(own && own->open->len && innermost(own)->start > innermost(side)->start))
		return side;
	if (own)
		return own;

	side = thread->idle ?: new_lane(nesting, item->thread, true);
	thread->idle = side->next_idle;
	side->key = key;
	g_hash_table_add(nesting->side_lanes, side);
	return side;
}

static void retire(struct nesting *nesting, struct lane *side)
{
	struct thread_lanes *thread = &nesting->threads[side->source];

	if (g_hash_table_lookup(nesting->side_lanes, side) == side)
		g_hash_table_remove(nesting->side_lanes, side);
	side->next_idle = thread->idle;
	thread->idle = side;
}

static void push_end(GArray *heap, struct due_end end)
{
	size_t at = heap->len;
	struct due_end *ends = (void *)g_array_append_val(heap, end)->data;

	for (; at && ends[(at - 1) / 2].time > end.time; at = (at - 1) / 2)
		ends[at] = ends[(at - 1) / 2];
	ends[at] = end;
}

static struct due_end pop_end(GArray *heap)
{
	struct due_end *ends = (void *)heap->data;
	struct due_end first = ends[0], last = ends[heap->len - 1];
	size_t size = heap->len - 1, at = 0;

	for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
		child += child + 1 < size && ends[child + 1].time < ends[child].time;
		if (last.time <= ends[child].time)
			break;
		ends[at] = ends[child];
	}
	ends[at] = last;
	g_array_set_size(heap, size);
	return first;
}

static void append_region(struct nesting *nesting, struct lane *lane,
			  struct perfloom_region_entry entry, struct perfloom_string name,
			  struct perfloom_string text)
{
	const struct perfloom_region_entry filler = {
		.thread = lane->number,
		.abandoned = UINT16_MAX,
		.kind = PERFLOOM_REGION_STRAY,
	};

	for (; lane->nr_abandoned > UINT16_MAX; lane->nr_abandoned -= UINT16_MAX)
		append(nesting, PERFLOOM_BUILTIN_REGIONS, &filler);
	entry.thread = lane->number;
	entry.abandoned = lane->nr_abandoned;
	entry.name = intern(nesting, PERFLOOM_BUILTIN_REGIONS, name);
	entry.text = intern(nesting, PERFLOOM_BUILTIN_REGIONS, text);
	lane->nr_abandoned = 0;
	append(nesting, PERFLOOM_BUILTIN_REGIONS, &entry);
}

static void append_bare(struct nesting *nesting, struct lane *lane, enum perfloom_region_kind kind)
{
	append_region(nesting, lane, (struct perfloom_region_entry){ .kind = kind }, pl_string(""),
		      pl_string(""));
}

static void end_regions_until(struct nesting *nesting, uint64_t time)
{
	while (nesting->ends->len && g_array_index(nesting->ends, struct due_end, 0).time <= time) {
		struct due_end end = pop_end(nesting->ends);
		struct lane *lane = end.lane;

		nesting->now = end.time;
		if (innermost(lane)->finishes)
			append_bare(nesting, lane, PERFLOOM_REGION_END);
		else
			lane->nr_abandoned++;
		g_array_set_size(lane->open, lane->open->len - 1);
		if (lane->is_side && !lane->open->len)
			retire(nesting, lane);
	}
}

/* An unfinished region is abandoned when the one around it ends, if not before. */
static void begin_region(struct nesting *nesting, const struct item *item, struct item_text text)
{
	struct lane *lane = lane_for(nesting, item);
	struct open_region region = {
		.start = nesting->now,
		.end = lane->open->len ? MIN(item->value, innermost(lane)->end) : item->value,
		.finishes = item->kind == ITEM_REGION,
	};
	struct pl_argument argument;

	append_region(nesting, lane,
		      (struct perfloom_region_entry){ .kind = PERFLOOM_REGION_BEGIN }, text.name,
		      text.category);
	while (pl_chrome_next_argument(&text.arguments, &argument)) {
		const struct perfloom_region_entry entry = {
			.value = argument.value,
			.kind = PERFLOOM_REGION_ARGUMENT,
			.type = argument.type,
		};

		append_region(nesting, lane, entry, argument.name, argument.text);
	}
	g_array_append_val(lane->open, region);
	push_end(nesting->ends, (struct due_end){ region.end, lane });
	if (nesting->ends->len > MAX_OPEN_REGIONS)
		nesting->error = pl_error(-E2BIG, "over %d events are open at once",
					  MAX_OPEN_REGIONS);
}

static void append_loss(struct nesting *nesting, struct perfloom_string arguments)
{
	struct pl_argument cpu = pl_chrome_find_argument(arguments, "cpu");
	const struct perfloom_loss_entry entry = {
		.count = pl_chrome_find_argument(arguments, "count").value,
		.stream = intern(nesting, PERFLOOM_BUILTIN_LOSSES,
				 pl_chrome_find_argument(arguments, "stream").text),
		.cpu = cpu.type ? cpu.value : PERFLOOM_CPU_NONE,
		.kind = pl_chrome_find_argument(arguments, "kind").value,
	};

	append(nesting, PERFLOOM_BUILTIN_LOSSES, &entry);
}

static void append_point(struct nesting *nesting, const struct item *item,
			 struct perfloom_string name)
{
	uint32_t thread = own_lane(nesting, item->thread)->number;

	if (item->kind == ITEM_FLOW) {
		append(nesting, PERFLOOM_BUILTIN_FLOWS,
		       &(struct perfloom_flow_entry){ item->value, thread, item->detail });
	} else if (item->kind == ITEM_VALUE) {
		struct perfloom_value_entry entry = {
			.thread = thread,
			.name = intern(nesting, PERFLOOM_BUILTIN_VALUES, name),
		};

		memcpy(&entry.value, &item->value, sizeof(entry.value));
		append(nesting, PERFLOOM_BUILTIN_VALUES, &entry);
	} else {
		enum perfloom_builtin stream = item->kind == ITEM_MARK ? PERFLOOM_BUILTIN_MARKS :
									 PERFLOOM_BUILTIN_FRAMES;

		append(nesting, stream,
		       &(struct perfloom_mark_entry){ thread, intern(nesting, stream, name) });
	}
}

static void take_item(struct nesting *nesting, const struct pl_sort_record *record)
{
	const struct item *item = (const void *)record->data;
	struct item_text text = pl_chrome_item_text(record);

	end_regions_until(nesting, record->time);
	nesting->now = record->time;
	if (item->kind == ITEM_REGION || item->kind == ITEM_UNFINISHED)
		begin_region(nesting, item, text);
	else if (item->kind == ITEM_END)
		append_bare(nesting, own_lane(nesting, item->thread), PERFLOOM_REGION_STRAY);
	else if (item->kind == ITEM_LOSS)
		append_loss(nesting, text.arguments);
	else
		append_point(nesting, item, text.name);
}

int pl_chrome_nest(struct import *import)
{
	g_autofree struct thread_lanes *threads = g_new0(struct thread_lanes, import->threads->len);
	g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(free_lane);
	g_autoptr(GHashTable) side_lanes = g_hash_table_new(pl_chrome_hash_key, g_int64_equal);
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(struct due_end));
	struct nesting nesting = {
		.import = import,
		.threads = threads,
		.lanes = lanes,
		.side_lanes = side_lanes,
		.ends = ends,
	};
	const struct pl_sort_record *record;
	int result = 0;

	while (!nesting.error && (result = pl_sorter_next(import->items, &record)) > 0)
		take_item(&nesting, record);
	if (result < 0)
		return result;
	end_regions_until(&nesting, NEVER - 1);
	return nesting.error;
}
