// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/error.h"
#include "store/stage.h"

#define NR_ALIASES 2048
/* Keeps the first strings of sources that take turns out of each other's slots. */
#define SOURCE_STRIDE 67
/* Few enough entries to be in the first-level cache still when their strings are renumbered. */
#define SLICE_ENTRIES 512

/* Zeroes say, rightly, that string 0 stays 0. */
struct pl_string_alias {
	uint64_t key; /* the source, and the index there */
	uint32_t index;
};

void pl_stage_init(struct pl_stage *stage, const struct pl_layout *layout, size_t max_entries,
		   size_t max_bytes)
{
	*stage = (struct pl_stage){ .layout = layout,
				    .max_entries = max_entries,
				    .max_bytes = max_bytes };
}

void pl_stage_clear(struct pl_stage *stage)
{
	pl_buffer_free(&stage->entries);
	pl_buffer_free(&stage->offsets);
	pl_buffer_free(&stage->times);
	pl_buffer_free(&stage->threads);
	pl_string_table_clear(&stage->strings);
	g_free(stage->aliases);
	pl_stage_init(stage, stage->layout, stage->max_entries, stage->max_bytes);
}

void pl_stage_empty(struct pl_stage *stage, bool keep_strings)
{
	stage->count = 0;
	stage->bytes = 0;
	if (!keep_strings) {
		pl_string_table_empty(&stage->strings);
		pl_stage_new_source(stage);
		stage->oldest_source = stage->source;
	}
}

size_t pl_stage_memory(const struct pl_stage *stage)
{
	const struct pl_string_table *strings = &stage->strings;

	return stage->entries.capacity + stage->offsets.capacity + stage->times.capacity +
	       stage->threads.capacity + strings->text.capacity + strings->ends.capacity +
	       strings->list.capacity + strings->nr_slots * sizeof(*strings->slots) +
	       (stage->aliases ? NR_ALIASES * sizeof(*stage->aliases) : 0);
}

int pl_stage_check_size(const struct pl_stage *stage, size_t size)
{
	const struct pl_layout *layout = stage->layout;

	if (size == layout->entry_size)
		return 0;
	if (!layout->variable || size < layout->entry_size)
		return pl_error(-EINVAL, "stream \"%s\": an entry has %zu bytes, and needs %s%u",
				layout->schema->name, size, layout->variable ? "at least " : "",
				layout->entry_size);
	if (size > PERFLOOM_ENTRY_MAX)
		return pl_error(-EMSGSIZE,
				"stream \"%s\": an entry has %zu bytes, and the limit is 32 MiB",
				layout->schema->name, size);
	return 0;
}

size_t pl_stage_room(const struct pl_stage *stage)
{
	size_t size = stage->layout->entry_size;

	return MIN(stage->max_entries - stage->count,
		   (stage->max_bytes - stage->bytes + size - 1) / size);
}

struct pl_stage_space pl_stage_reserve(struct pl_stage *stage, size_t count, size_t bytes)
{
	struct pl_stage_space space = {};
	size_t total = stage->count + count;

	space.entries = (uint8_t *)pl_buffer_need(&stage->entries, stage->bytes + bytes) +
			stage->bytes;
	if (stage->layout->timed)
		space.times = (uint64_t *)pl_buffer_need(&stage->times, total * sizeof(uint64_t)) +
			      stage->count;
	if (stage->layout->threaded)
		space.threads = (uint32_t *)pl_buffer_need(&stage->threads,
							   total * sizeof(uint32_t)) +
				stage->count;
	if (stage->layout->variable)
		pl_buffer_need(&stage->offsets, (total + 1) * sizeof(uint64_t));
	return space;
}

static void advance(struct pl_stage *stage, size_t count, size_t bytes)
{
	stage->count += count;
	stage->bytes += bytes;
	if (stage->layout->variable) {
		uint64_t *offsets = stage->offsets.data;

		offsets[0] = 0;
		offsets[stage->count] = stage->bytes;
	}
}

void pl_stage_truncate(struct pl_stage *stage, size_t count)
{
	struct perfloom_batch batch = pl_stage_batch(stage);

	stage->bytes = pl_entry_offset(stage->layout, &batch, count);
	stage->count = count;
}

static int unknown_string(const struct pl_stage *stage, uint32_t index)
{
	return pl_error(-EINVAL, "stream \"%s\": an entry uses string %u, which does not exist",
			stage->layout->schema->name, index);
}

int pl_stage_commit(struct pl_stage *stage, size_t count, size_t bytes)
{
	const struct pl_references *strings = &stage->layout->strings;
	const uint8_t *entries = (const uint8_t *)stage->entries.data + stage->bytes;

	for (size_t field = 0; field < strings->count; field++) {
		for (size_t i = 0; i < count; i++) {
			uint32_t index = pl_load32(entries + i * stage->layout->entry_size +
						   strings->offsets[field]);

			if (index > stage->strings.count)
				return unknown_string(stage, index);
		}
	}
	advance(stage, count, bytes);
	return 0;
}

static int put_entry(struct pl_stage *stage, uint64_t time, uint32_t thread, const void *entry,
		     size_t size)
{
	int error = pl_stage_check_size(stage, size);
	struct pl_stage_space space;

	if (error)
		return error;
	space = pl_stage_reserve(stage, 1, size);
	if (size)
		memcpy(space.entries, entry, size);
	if (space.times)
		*space.times = time;
	if (space.threads)
		*space.threads = thread;
	return 0;
}

int pl_stage_append(struct pl_stage *stage, uint64_t time, uint32_t thread, const void *entry,
		    size_t size)
{
	return put_entry(stage, time, thread, entry, size) ?: pl_stage_commit(stage, 1, size);
}

static inline uint64_t alias_key(uint64_t source, uint32_t theirs)
{
	return source << 32 | theirs;
}

static inline size_t alias_slot(uint64_t source, uint32_t theirs)
{
	return (source * SOURCE_STRIDE + theirs) % NR_ALIASES;
}

static __attribute__((noinline)) int learn_alias(struct pl_stage *stage,
						 const struct perfloom_batch *batch,
						 uint32_t theirs)
{
	int ours = 0;

	if (theirs) {
		if (theirs >= batch->nr_strings || !batch->strings)
			return unknown_string(stage, theirs);
		ours = pl_string_table_add(&stage->strings, batch->strings[theirs].text,
					   batch->strings[theirs].length);
	}
	if (ours >= 0)
		stage->aliases[alias_slot(stage->source, theirs)] =
			(struct pl_string_alias){ alias_key(stage->source, theirs), ours };
	return ours;
}

/* Returns how many entries it did, which is fewer than @count if their strings fill the stage. */
static inline __attribute__((always_inline)) long renumber_fields(
	struct pl_stage *stage, const struct perfloom_batch *batch, size_t count,
	const uint32_t *offsets, size_t nr_fields)
{
	const struct pl_string_alias *aliases = stage->aliases;
	uint8_t *entry = (uint8_t *)stage->entries.data + stage->bytes;
	size_t entry_size = stage->layout->entry_size;
	uint64_t source = stage->source;

	for (size_t i = 0; i < count; i++, entry += entry_size) {
#pragma GCC unroll 2
		for (size_t field = 0; field < nr_fields; field++) {
			uint8_t *place = entry + offsets[field];
			uint32_t theirs = pl_load32(place);
			const struct pl_string_alias *alias = &aliases[alias_slot(source, theirs)];

			if (G_UNLIKELY(alias->key != alias_key(source, theirs))) {
				int ours = learn_alias(stage, batch, theirs);

				if (ours < 0)
					return ours;
				if (stage->strings.text_size >= PL_STAGE_BYTES)
					count = i + 1;
			}
			pl_store32(place, alias->index);
		}
	}
	return (long)count;
}

static long renumber(struct pl_stage *stage, const struct perfloom_batch *batch, size_t count)
{
	const uint32_t *offsets = stage->layout->strings.offsets;
	size_t nr_fields = stage->layout->strings.count;

	if (!nr_fields)
		return (long)count;
	if (!stage->aliases)
		stage->aliases = g_new0(struct pl_string_alias, NR_ALIASES);
	/* Regions have two. A copy of their offsets can stay in registers. */
	if (nr_fields == 2)
		return renumber_fields(stage, batch, count, (uint32_t[]){ offsets[0], offsets[1] },
				       2);
	return renumber_fields(stage, batch, count, offsets, nr_fields);
}

/* Not inlined, since gcc copies slowly, with "rep movs", where it knows a bound on the size. */
static __attribute__((noinline)) size_t slice_room(const struct pl_stage *stage)
{
	return MIN(pl_stage_room(stage), SLICE_ENTRIES);
}

static long copy_fixed(struct pl_stage *stage, const struct perfloom_batch *batch, size_t begin,
		       size_t end)
{
	size_t size = stage->layout->entry_size;
	size_t count = end - begin == 1 ? 1 : MIN(end - begin, slice_room(stage));
	struct pl_stage_space space = pl_stage_reserve(stage, count, count * size);
	long done;

	memcpy(space.entries, pl_entry(stage->layout, batch, begin), count * size);
	if (space.times)
		memcpy(space.times, batch->times + begin, count * sizeof(*space.times));
	if (space.threads)
		memcpy(space.threads, batch->threads + begin, count * sizeof(*space.threads));
	done = renumber(stage, batch, count);
	if (done > 0)
		advance(stage, done, done * size);
	return done;
}

static long copy_variable(struct pl_stage *stage, const struct perfloom_batch *batch, size_t index)
{
	const struct pl_layout *layout = stage->layout;
	size_t size = pl_entry_size(layout, batch, index);
	long done = put_entry(stage, layout->timed ? batch->times[index] : 0,
			      layout->threaded ? batch->threads[index] : 0,
			      pl_entry(layout, batch, index), size);

	if (!done)
		done = renumber(stage, batch, 1);
	if (done > 0)
		advance(stage, 1, size);
	return done;
}

long pl_stage_copy(struct pl_stage *stage, const struct perfloom_batch *batch, size_t begin,
		   size_t end)
{
	if (stage->layout->variable)
		return copy_variable(stage, batch, begin);
	return copy_fixed(stage, batch, begin, end);
}
