// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A serialised schema, in little-endian integers and NUL-terminated text:
 *
 *	name, u32 flags, u32 entry size, u32 fields
 *	each field: name, unit, u32 type, offset, count, flags, labels
 *		each label: name, i64 value
 */
#include <errno.h>
#include <string.h>

#include "schema/schema.h"

#define FNV_BASIS 0xcbf29ce484222325ull
#define FNV_PRIME 0x100000001b3ull

struct sink {
	uint8_t *buffer;
	size_t capacity;
	size_t size;
	uint64_t hash;
};

static void put_byte(struct sink *sink, uint8_t byte)
{
	if (sink->size < sink->capacity)
		sink->buffer[sink->size] = byte;
	sink->size++;
	sink->hash = (sink->hash ^ byte) * FNV_PRIME;
}

static void put_integer(struct sink *sink, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		put_byte(sink, (uint8_t)(value >> 8 * i));
}

static void put_text(struct sink *sink, const char *text)
{
	while (text && *text)
		put_byte(sink, *text++);
	put_byte(sink, 0);
}

static void put_field(struct sink *sink, const struct perfloom_field *field)
{
	size_t labels = 0;

	while (field->labels && field->labels[labels].name)
		labels++;
	put_text(sink, field->name);
	put_text(sink, field->unit);
	put_integer(sink, field->type, 4);
	put_integer(sink, field->offset, 4);
	put_integer(sink, field->count, 4);
	put_integer(sink, field->flags, 4);
	put_integer(sink, labels, 4);
	for (size_t i = 0; i < labels; i++) {
		put_text(sink, field->labels[i].name);
		put_integer(sink, field->labels[i].value, 8);
	}
}

static void put_type(struct sink *sink, const struct perfloom_schema *schema)
{
	put_integer(sink, schema->entry_size, 4);
	put_integer(sink, schema->nr_fields, 4);
	for (size_t i = 0; i < schema->nr_fields; i++)
		put_field(sink, &schema->fields[i]);
}

size_t pl_schema_serialise(const struct perfloom_schema *schema, void *buffer, size_t capacity)
{
	struct sink sink = { .buffer = buffer, .capacity = capacity };

	put_text(&sink, schema->name);
	put_integer(&sink, schema->flags, 4);
	put_type(&sink, schema);
	return sink.size;
}

uint64_t pl_schema_type_id(const struct perfloom_schema *schema)
{
	struct sink sink = { .hash = FNV_BASIS };

	put_type(&sink, schema);
	return sink.hash ? sink.hash : FNV_BASIS;
}

struct parser {
	const uint8_t *next;
	const uint8_t *end;
	bool overrun;
	char *memory; /* NULL while measuring */
	size_t used;
};

static uint64_t get_integer(struct parser *parser, size_t size)
{
	uint64_t value = 0;

	if ((size_t)(parser->end - parser->next) < size) {
		parser->overrun = true;
		return 0;
	}
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*parser->next++ << 8 * i;
	return value;
}

static const char *get_text(struct parser *parser)
{
	const uint8_t *text = parser->next;
	const uint8_t *nul = memchr(text, 0, parser->end - text);

	if (!nul) {
		parser->overrun = true;
		return "";
	}
	parser->next = nul + 1;
	return (const char *)text;
}

static void *take(struct parser *parser, size_t size)
{
	parser->used += size;
	return parser->memory ? parser->memory + parser->used - size : NULL;
}

static const struct perfloom_label *get_labels(struct parser *parser)
{
	size_t count = get_integer(parser, 4);
	struct perfloom_label *labels;

	if (!count)
		return NULL;
	labels = take(parser, (count + 1) * sizeof(*labels));
	for (size_t i = 0; i < count && !parser->overrun; i++) {
		const char *name = get_text(parser);
		int64_t value = (int64_t)get_integer(parser, 8);

		if (labels)
			labels[i] = (struct perfloom_label){ name, value };
	}
	if (labels)
		labels[count] = (struct perfloom_label){};
	return labels;
}

static struct perfloom_field get_field(struct parser *parser)
{
	struct perfloom_field field;

	field.name = get_text(parser);
	field.unit = get_text(parser);
	if (!*field.unit)
		field.unit = NULL;
	field.type = get_integer(parser, 4);
	field.offset = get_integer(parser, 4);
	field.count = get_integer(parser, 4);
	field.flags = get_integer(parser, 4);
	field.labels = get_labels(parser);
	return field;
}

static void get_schema(struct parser *parser)
{
	struct perfloom_schema *result = take(parser, sizeof(*result));
	struct perfloom_schema schema = { .size = sizeof(schema) };
	struct perfloom_field *fields;

	schema.name = get_text(parser);
	schema.flags = get_integer(parser, 4);
	schema.entry_size = get_integer(parser, 4);
	schema.nr_fields = get_integer(parser, 4);
	fields = take(parser, schema.nr_fields * sizeof(*fields));
	schema.fields = schema.nr_fields ? fields : NULL;
	for (size_t i = 0; i < schema.nr_fields && !parser->overrun; i++) {
		struct perfloom_field field = get_field(parser);

		if (fields)
			fields[i] = field;
	}
	if (result)
		*result = schema;
}

long pl_schema_parse(const void *data, size_t size, void *memory, size_t capacity,
		     struct pl_schema_fault *fault)
{
	struct parser measure = { .next = data, .end = (const uint8_t *)data + size };
	struct parser build = measure;

	*fault = (struct pl_schema_fault){ "its bytes are cut short or too many", -1 };
	if (!size || size > PL_SCHEMA_MAX_BYTES)
		return -EINVAL;
	get_schema(&measure);
	if (measure.overrun || measure.next != measure.end)
		return -EINVAL;
	if (measure.used > capacity)
		return (long)measure.used;

	build.memory = memory;
	get_schema(&build);
	return pl_schema_check(memory, fault) ?: (long)build.used;
}
