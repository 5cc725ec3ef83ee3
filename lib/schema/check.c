// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What makes a schema valid. */
#include <errno.h>
#include <string.h>

#include "schema/builtin.h"
#include "schema/schema.h"

#define MAX_STRUCT_SIZE 4096
#define STAMPED (PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_CYCLES)
#define STREAM_FLAGS \
	(STAMPED | PERFLOOM_STREAM_ORDERED | PERFLOOM_STREAM_VARIABLE | PERFLOOM_STREAM_THREADED)
#define FIELD_FLAGS \
	(PERFLOOM_FIELD_CYCLE | PERFLOOM_FIELD_HEX | PERFLOOM_FIELD_THREAD | PERFLOOM_FIELD_TAIL)

static bool is_name(const char *name)
{
	return name && *name && strnlen(name, PERFLOOM_NAME_MAX + 1) <= PERFLOOM_NAME_MAX;
}

static uint64_t field_end(const struct perfloom_field *field)
{
	return field->offset + (uint64_t)pl_field_elements(field) * pl_type_size(field->type);
}

static bool has_unknown_members(const struct perfloom_schema *schema)
{
	for (size_t i = sizeof(*schema); i < schema->size; i++) {
		if (((const char *)schema)[i])
			return true;
	}
	return false;
}

static const char *stream_fault(const struct perfloom_schema *schema)
{
	if (!schema)
		return "there is no schema";
	if (schema->size < sizeof(*schema) || schema->size > MAX_STRUCT_SIZE)
		return "its size member is not sizeof(struct perfloom_schema)";
	if (has_unknown_members(schema))
		return "it sets a member that this library does not know";
	if (!is_name(schema->name))
		return "its name must have 1 to 255 bytes";
	if (schema->flags & ~STREAM_FLAGS)
		return "it has an unknown flag";
	if ((schema->flags & STAMPED) == STAMPED)
		return "it cannot be stamped by both time and cycles";
	if ((schema->flags & PERFLOOM_STREAM_ORDERED) && !(schema->flags & STAMPED))
		return "it is ordered, but has neither times nor cycles";
	if (!schema->entry_size && !(schema->flags & PERFLOOM_STREAM_VARIABLE))
		return "its entry size is 0";
	if (schema->entry_size > PERFLOOM_ENTRY_MAX)
		return "its entries are larger than 32 MiB";
	if (schema->nr_fields > PERFLOOM_FIELDS_MAX)
		return "it has more than 256 fields";
	if (schema->nr_fields && !schema->fields)
		return "it counts fields, but points to none";
	return NULL;
}

static const char *label_fault(const struct perfloom_field *field)
{
	if (!field->labels)
		return NULL;
	if (field->type > PERFLOOM_TYPE_I64)
		return "it has labels, but is no integer";
	for (const struct perfloom_label *label = field->labels; label->name; label++) {
		if (!is_name(label->name))
			return "a label must have 1 to 255 bytes";
	}
	return NULL;
}

static const char *flag_fault(const struct perfloom_schema *schema,
			      const struct perfloom_field *field)
{
	if (field->flags & ~FIELD_FLAGS)
		return "it has an unknown flag";
	if (field->flags & PERFLOOM_FIELD_TAIL) {
		if (!(schema->flags & PERFLOOM_STREAM_VARIABLE))
			return "it is a tail, but the entries are not variable";
		if (field->count || field->type == PERFLOOM_TYPE_STRING ||
		    (field->flags & (PERFLOOM_FIELD_CYCLE | PERFLOOM_FIELD_THREAD)))
			return "a tail has no count, and holds no strings, cycles or threads";
	}
	if (field->flags & PERFLOOM_FIELD_CYCLE) {
		if (!(schema->flags & PERFLOOM_STREAM_CYCLES))
			return "it is a cycle, but the stream is not stamped by cycles";
		if (field->count || field->type > PERFLOOM_TYPE_U64)
			return "a cycle must be one unsigned integer";
	}
	if ((field->flags & PERFLOOM_FIELD_THREAD) && field->type != PERFLOOM_TYPE_U32)
		return "a thread number must be a uint32_t";
	return NULL;
}

static bool overlap(const struct perfloom_field *a, const struct perfloom_field *b)
{
	return (a->flags & PERFLOOM_FIELD_TAIL || b->offset < field_end(a)) &&
	       (b->flags & PERFLOOM_FIELD_TAIL || a->offset < field_end(b));
}

static const char *field_fault(const struct perfloom_schema *schema,
			       const struct perfloom_field *field)
{
	const char *reason;

	if (!is_name(field->name))
		return "its name must have 1 to 255 bytes";
	if (field->unit && *field->unit && !is_name(field->unit))
		return "its unit has more than 255 bytes";
	if (!pl_type_size(field->type))
		return "its type is unknown";
	reason = flag_fault(schema, field);
	if (reason)
		return reason;
	if (field_end(field) > schema->entry_size)
		return "it ends past the entry";
	for (const struct perfloom_field *other = schema->fields; other < field; other++) {
		if (!strcmp(other->name, field->name))
			return "an earlier field has its name";
		if (overlap(other, field))
			return "it overlaps an earlier field";
	}
	return label_fault(field);
}

static int refuse(struct pl_schema_fault *fault, const char *reason, int field)
{
	fault->reason = reason;
	fault->field = field;
	return -EINVAL;
}

int pl_schema_check(const struct perfloom_schema *schema, struct pl_schema_fault *fault)
{
	const char *reason = stream_fault(schema);
	uint64_t references = 0;
	unsigned int cycles = 0;

	if (reason)
		return refuse(fault, reason, -1);
	for (int i = 0; i < (int)schema->nr_fields; i++) {
		const struct perfloom_field *field = &schema->fields[i];

		reason = field_fault(schema, field);
		if (reason)
			return refuse(fault, reason, i);
		cycles += !!(field->flags & PERFLOOM_FIELD_CYCLE);
		if (field->type == PERFLOOM_TYPE_STRING || (field->flags & PERFLOOM_FIELD_THREAD))
			references += pl_field_elements(field);
	}
	if ((schema->flags & PERFLOOM_STREAM_CYCLES) && cycles != 1)
		return refuse(fault, "it needs exactly one field with PERFLOOM_FIELD_CYCLE", -1);
	if (references > PERFLOOM_FIELDS_MAX)
		return refuse(fault, "an entry holds more than 256 strings and threads", -1);
	if (pl_schema_serialise(schema, NULL, 0) > PL_SCHEMA_MAX_BYTES)
		return refuse(fault, "its names and labels take more than 64 KiB", -1);
	return 0;
}

#define NAME_OF(stream, name, entry) name,

bool pl_is_builtin_name(const char *name)
{
	static const char *const names[] = { PL_BUILTIN_STREAMS(NAME_OF) };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return false;
}
