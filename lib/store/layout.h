/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The store's own copy of a schema, with what its loops need worked out once. */
#ifndef PL_STORE_LAYOUT_H
#define PL_STORE_LAYOUT_H

#include <string.h>

#include <perfloom/reader.h>

/* Bytes of an entry that are stored together. The columns of a layout cover its entry in order. */
struct pl_chunk_column {
	uint32_t size;
	bool integer; /* of 1, 2, 4 or 8 bytes; else the bytes are kept in rows */
};

/* Where an entry holds string indices, or thread numbers. */
struct pl_references {
	uint32_t *offsets;
	size_t count;
};

struct pl_layout {
	struct perfloom_schema *schema;
	void *wire; /* the schema, serialised */
	size_t wire_size;
	bool timed, stamped, ordered, variable, threaded;
	uint32_t entry_size;
	uint32_t cycle_offset, cycle_size;
	struct pl_references strings, threads;
	struct pl_chunk_column *columns;
	size_t nr_columns;
};

/* These check the schema, and leave nothing to clear on failure. */
int pl_layout_init(struct pl_layout *layout, const struct perfloom_schema *schema);
int pl_layout_parse(struct pl_layout *layout, const void *wire, size_t size);
void pl_layout_clear(struct pl_layout *layout);

bool pl_layout_equal(const struct pl_layout *a, const struct pl_layout *b);
/* "other flags", or NULL if one's entries can be cast to the other's. Labels and units may differ. */
const char *pl_schema_difference(const struct perfloom_schema *a, const struct perfloom_schema *b);

static inline size_t pl_entry_offset(const struct pl_layout *layout,
				     const struct perfloom_batch *batch, size_t index)
{
	return layout->variable ? batch->offsets[index] : index * layout->entry_size;
}

static inline const uint8_t *pl_entry(const struct pl_layout *layout,
				      const struct perfloom_batch *batch, size_t index)
{
	return (const uint8_t *)batch->entries + pl_entry_offset(layout, batch, index);
}

static inline size_t pl_entry_size(const struct pl_layout *layout,
				   const struct perfloom_batch *batch, size_t index)
{
	return layout->variable ? batch->offsets[index + 1] - batch->offsets[index] :
				  layout->entry_size;
}

/* Entries @begin to @end - 1, which need not be aligned. */
static inline struct perfloom_batch pl_batch_slice(const struct pl_layout *layout,
						   const struct perfloom_batch *batch, size_t begin,
						   size_t end)
{
	struct perfloom_batch slice = *batch;

	slice.count = end - begin;
	slice.first_record += begin;
	if (layout->timed)
		slice.times += begin;
	if (layout->threaded)
		slice.threads += begin;
	if (layout->variable)
		slice.offsets += begin;
	else
		slice.entries = pl_entry(layout, batch, begin);
	return slice;
}

static inline uint32_t pl_load32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline void pl_store32(void *to, uint32_t value)
{
	memcpy(to, &value, sizeof(value));
}

/* @size is 1, 2, 4 or 8. */
static inline uint64_t pl_load_integer(const void *from, size_t size)
{
	uint64_t wide;
	uint16_t narrow;

	if (size == 8) {
		memcpy(&wide, from, 8);
		return wide;
	}
	if (size == 2) {
		memcpy(&narrow, from, 2);
		return narrow;
	}
	return size == 4 ? pl_load32(from) : *(const uint8_t *)from;
}

/*
 * False only if no time is less than the one before it. Times of 2^63 and more also give
 * true, which lets this run in vectors that cannot compare 64 bits.
 */
static inline bool pl_times_may_decrease(const uint64_t *times, size_t count)
{
	uint64_t signs = count ? times[0] : 0;

	for (size_t i = 1; i < count; i++)
		signs |= times[i] | (times[i] - times[i - 1]);
	return signs >> 63;
}

/* The time or cycle of an entry of a stamped stream. */
static inline uint64_t pl_stamp(const struct pl_layout *layout, const struct perfloom_batch *batch,
				size_t index)
{
	if (layout->timed)
		return batch->times[index];
	return pl_load_integer(pl_entry(layout, batch, index) + layout->cycle_offset,
			       layout->cycle_size);
}

static inline struct perfloom_stream_record pl_record_at(const struct pl_layout *layout,
							 const struct perfloom_batch *batch,
							 size_t index)
{
	return (struct perfloom_stream_record){
		.entry = { batch, pl_entry(layout, batch, index),
			   pl_entry_size(layout, batch, index) },
		.number = batch->first_record + index,
		.stamp = layout->stamped ? pl_stamp(layout, batch, index) : 0,
		.thread = layout->threaded ? batch->threads[index] : 0,
		.flags = index ? 0 : batch->flags,
	};
}

#endif
