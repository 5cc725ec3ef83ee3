// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/error.h"
#include "store/dynamic/tag.h"

#define TAG struct perfloom_tagged_entry
#define TAGGED_FIELDS(stamp_flags)                                                               \
	{                                                                                        \
		PERFLOOM_FIELD(TAG, number), PERFLOOM_FIELD_WITH(TAG, stamp, stamp_flags, NULL), \
			PERFLOOM_FIELD(TAG, input),                                              \
			PERFLOOM_FIELD_WITH(TAG, thread, PERFLOOM_FIELD_THREAD, NULL),           \
			PERFLOOM_FIELD(TAG, entry_size), PERFLOOM_FIELD(TAG, nr_strings),        \
			{ "data",                                                                \
			  PERFLOOM_TYPE_U8,                                                      \
			  sizeof(TAG),                                                           \
			  0,                                                                     \
			  PERFLOOM_FIELD_TAIL | PERFLOOM_FIELD_HEX,                              \
			  NULL,                                                                  \
			  NULL },                                                                \
	}

static const struct perfloom_field plain_fields[] = TAGGED_FIELDS(0);
static const struct perfloom_field cycle_fields[] = TAGGED_FIELDS(PERFLOOM_FIELD_CYCLE);

struct perfloom_schema pl_tagged_schema(uint32_t stamps)
{
	struct perfloom_schema schema = PERFLOOM_SCHEMA(NULL, TAG, PERFLOOM_STREAM_VARIABLE,
							plain_fields);

	if (stamps)
		schema.flags |= stamps | PERFLOOM_STREAM_ORDERED;
	if (stamps == PERFLOOM_STREAM_CYCLES)
		schema.fields = cycle_fields;
	return schema;
}

static const struct perfloom_string *string_of(const struct pl_layout *layout,
					       const struct perfloom_entry *entry, size_t field)
{
	return &entry->batch->strings[pl_load32((const uint8_t *)entry->data +
						layout->strings.offsets[field])];
}

static size_t string_span(size_t length)
{
	return sizeof(uint32_t) + length + 1;
}

/* The entry's string fields are renumbered from 1, in the order of the texts after it. */
static uint8_t *put_strings(uint8_t *copy, const struct pl_layout *layout,
			    const struct perfloom_entry *entry)
{
	uint8_t *next = copy + entry->size;

	for (size_t field = 0; field < layout->strings.count; field++) {
		const struct perfloom_string *string = string_of(layout, entry, field);

		pl_store32(copy + layout->strings.offsets[field], string->length ? field + 1 : 0);
		pl_store32(next, string->length);
		memcpy(next + sizeof(uint32_t), string->text, string->length + 1);
		next += string_span(string->length);
	}
	return next;
}

static int tag_record(struct perfloom_output *output, const struct pl_layout *layout,
		      uint32_t input, const struct perfloom_stream_record *record)
{
	const struct perfloom_entry *entry = &record->entry;
	TAG tag = { record->number, record->stamp, input,
		    record->thread, entry->size,   layout->strings.count };
	size_t size = sizeof(tag) + entry->size;
	struct perfloom_space space;
	uint8_t *copy, *end;
	int error;

	for (size_t field = 0; field < layout->strings.count; field++)
		size += string_span(string_of(layout, entry, field)->length);
	/* Padding keeps every entry aligned. */
	size += -size % sizeof(uint64_t);
	error = perfloom_output_reserve_bytes(output, size, &space);
	if (error)
		return error;

	copy = mempcpy(space.entries, &tag, sizeof(tag));
	memcpy(copy, entry->data, entry->size);
	end = put_strings(copy, layout, entry);
	memset(end, 0, (uint8_t *)space.entries + size - end);
	if (space.times)
		*space.times = record->stamp;
	return perfloom_output_commit_bytes(output, size);
}

int pl_tag_run(struct perfloom_output *output, const struct pl_layout *layout,
	       struct perfloom_run *run)
{
	int error = 0;

	while (!error && run->begin < run->end && output->stage.bytes < PL_STAGE_BYTES) {
		struct perfloom_stream_record record = pl_record_at(layout, run->batch,
								    run->begin++);

		if (record.flags & PERFLOOM_BATCH_AFTER_GAP)
			error = output->ops->mark_gap(output);
		error = error ?: tag_record(output, layout, run->input, &record);
	}
	return error;
}

static bool get_strings(struct perfloom_untagged *untagged, size_t count, const char *next,
			size_t left)
{
	untagged->strings[0] = (struct perfloom_string){ "", 0 };
	for (size_t i = 1; i <= count; i++) {
		size_t length = left < sizeof(uint32_t) ? 0 : pl_load32(next);

		if (string_span(length) > left || next[sizeof(uint32_t) + length])
			return false;
		untagged->strings[i] = (struct perfloom_string){ next + sizeof(uint32_t), length };
		next += string_span(length);
		left -= string_span(length);
	}
	return true;
}

int perfloom_untag(const struct perfloom_stream_record *tagged, struct perfloom_untagged *untagged)
{
	size_t left = tagged->entry.size - sizeof(TAG);
	const char *data;
	TAG tag;

	if (tagged->entry.size < sizeof(tag))
		return pl_error(-EBADMSG, "an entry is too short to be a tagged one");
	memcpy(&tag, tagged->entry.data, sizeof(tag));
	data = (const char *)tagged->entry.data + sizeof(tag);
	if (tag.entry_size > left || tag.nr_strings > PERFLOOM_FIELDS_MAX ||
	    !get_strings(untagged, tag.nr_strings, data + tag.entry_size, left - tag.entry_size))
		return pl_error(-EBADMSG, "an entry does not hold what its tag says");

	untagged->input = tag.input;
	untagged->batch = (struct perfloom_batch){ .strings = untagged->strings,
						   .nr_strings = tag.nr_strings + 1 };
	untagged->record = (struct perfloom_stream_record){
		.entry = { &untagged->batch, data, tag.entry_size },
		.number = tag.number,
		.stamp = tag.stamp,
		.thread = tag.thread,
		.flags = tagged->flags,
	};
	return 0;
}
