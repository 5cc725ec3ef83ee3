// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>

#include "common/error.h"
#include "schema/schema.h"
#include "store/layout.h"

/* Longer arrays, text and undescribed bytes compress better in rows. */
#define MAX_SPLIT_ELEMENTS 16

int perfloom_schema_check(const struct perfloom_schema *schema)
{
	struct pl_schema_fault fault;
	const char *name;

	if (!pl_schema_check(schema, &fault))
		return 0;
	name = schema && schema->size >= sizeof(*schema) && schema->name ? schema->name : "";
	if (!schema || fault.field < 0)
		return pl_error(-EINVAL, "stream \"%.255s\": %s", name, fault.reason);
	return pl_error(-EINVAL, "stream \"%s\", field %d (\"%.255s\"): %s", name, fault.field,
			schema->fields[fault.field].name ?: "", fault.reason);
}

uint64_t perfloom_schema_type_id(const struct perfloom_schema *schema)
{
	return perfloom_schema_check(schema) ? 0 : pl_schema_type_id(schema);
}

bool pl_layout_equal(const struct pl_layout *a, const struct pl_layout *b)
{
	return a->wire_size == b->wire_size && !memcmp(a->wire, b->wire, a->wire_size);
}

const char *pl_schema_difference(const struct perfloom_schema *a, const struct perfloom_schema *b)
{
	if (a->entry_size != b->entry_size)
		return "another entry size";
	if (a->flags != b->flags)
		return "other flags";
	if (a->nr_fields != b->nr_fields)
		return "another number of fields";
	for (size_t i = 0; i < a->nr_fields; i++) {
		const struct perfloom_field *x = &a->fields[i], *y = &b->fields[i];

		if (strcmp(x->name, y->name))
			return "other field names";
		if (x->type != y->type || x->offset != y->offset || x->count != y->count ||
		    x->flags != y->flags)
			return "a field of another type or place";
	}
	return NULL;
}

static void add_columns(GArray *columns, uint32_t element_size, uint32_t elements, bool split)
{
	struct pl_chunk_column column = { element_size, split && elements <= MAX_SPLIT_ELEMENTS };

	if (!column.integer && elements) {
		column.size *= elements;
		elements = 1;
	}
	while (elements--)
		g_array_append_val(columns, column);
}

/* Guesses that undescribed bytes are the widest integers that their alignment allows. */
static void add_gap(GArray *columns, uint32_t offset, uint32_t end)
{
	if (end - offset > 8 * MAX_SPLIT_ELEMENTS) {
		add_columns(columns, 1, end - offset, false);
		return;
	}
	while (offset < end) {
		uint32_t size = 8;

		while (offset % size || size > end - offset)
			size /= 2;
		add_columns(columns, size, 1, true);
		offset += size;
	}
}

static const struct perfloom_field *field_from(const struct perfloom_schema *schema,
					       uint32_t offset)
{
	const struct perfloom_field *nearest = NULL;

	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct perfloom_field *field = &schema->fields[i];

		if (pl_field_elements(field) && field->offset >= offset &&
		    (!nearest || field->offset < nearest->offset))
			nearest = field;
	}
	return nearest;
}

static void plan_columns(struct pl_layout *layout)
{
	GArray *columns = g_array_new(false, false, sizeof(struct pl_chunk_column));
	const struct perfloom_field *field;
	uint32_t offset = 0;

	while ((field = field_from(layout->schema, offset))) {
		uint32_t size = pl_type_size(field->type), elements = pl_field_elements(field);

		add_gap(columns, offset, field->offset);
		add_columns(columns, size, elements, field->type != PERFLOOM_TYPE_CHAR);
		offset = field->offset + size * elements;
	}
	add_gap(columns, offset, layout->entry_size);
	layout->nr_columns = columns->len;
	layout->columns = (struct pl_chunk_column *)g_array_free(columns, false);
}

static void add_references(struct pl_references *references, const struct perfloom_field *field)
{
	uint32_t elements = pl_field_elements(field);

	references->offsets = g_renew(uint32_t, references->offsets, references->count + elements);
	for (uint32_t i = 0; i < elements; i++)
		references->offsets[references->count++] = field->offset + i * sizeof(uint32_t);
}

static void derive(struct pl_layout *layout)
{
	const struct perfloom_schema *schema = layout->schema;

	layout->timed = schema->flags & PERFLOOM_STREAM_TIMED;
	layout->stamped = schema->flags & (PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_CYCLES);
	layout->ordered = schema->flags & PERFLOOM_STREAM_ORDERED;
	layout->variable = schema->flags & PERFLOOM_STREAM_VARIABLE;
	layout->threaded = schema->flags & PERFLOOM_STREAM_THREADED;
	layout->entry_size = schema->entry_size;
	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct perfloom_field *field = &schema->fields[i];

		if (field->type == PERFLOOM_TYPE_STRING)
			add_references(&layout->strings, field);
		if (field->flags & PERFLOOM_FIELD_THREAD)
			add_references(&layout->threads, field);
		if (field->flags & PERFLOOM_FIELD_CYCLE) {
			layout->cycle_offset = field->offset;
			layout->cycle_size = pl_type_size(field->type);
		}
	}
	plan_columns(layout);
}

int pl_layout_parse(struct pl_layout *layout, const void *wire, size_t size)
{
	struct pl_schema_fault fault;
	long needed = pl_schema_parse(wire, size, NULL, 0, &fault);

	*layout = (struct pl_layout){};
	if (needed >= 0) {
		layout->wire = g_memdup2(wire, size);
		layout->wire_size = size;
		layout->schema = g_malloc(needed);
		needed = pl_schema_parse(layout->wire, size, layout->schema, needed, &fault);
	}
	if (needed < 0) {
		pl_layout_clear(layout);
		return pl_error(-EINVAL, "a bad schema: %s", fault.reason);
	}
	derive(layout);
	return 0;
}

int pl_layout_init(struct pl_layout *layout, const struct perfloom_schema *schema)
{
	g_autofree void *wire = NULL;
	int error = perfloom_schema_check(schema);
	size_t size;

	*layout = (struct pl_layout){};
	if (error)
		return error;
	size = pl_schema_serialise(schema, NULL, 0);
	wire = g_malloc(size);
	pl_schema_serialise(schema, wire, size);
	return pl_layout_parse(layout, wire, size);
}

void pl_layout_clear(struct pl_layout *layout)
{
	g_free(layout->schema);
	g_free(layout->wire);
	g_free(layout->strings.offsets);
	g_free(layout->threads.offsets);
	g_free(layout->columns);
	*layout = (struct pl_layout){};
}
