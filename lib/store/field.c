// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading the fields of an entry by their descriptions. */
#include <math.h>
#include <string.h>

#include <perfloom/field.h>

#include "schema/schema.h"

/* A schema need not align its fields. */
#define LOAD(type, address) (((const struct __attribute__((packed)) { type v; } *)(address))->v)

struct perfloom_entry perfloom_batch_entry(const struct perfloom_schema *schema,
					   const struct perfloom_batch *batch, size_t index)
{
	const uint64_t *offsets = batch->offsets;
	size_t offset = offsets ? offsets[index] : index * schema->entry_size;

	return (struct perfloom_entry){
		.batch = batch,
		.data = (const char *)batch->entries + offset,
		.size = offsets ? offsets[index + 1] - offset : schema->entry_size,
	};
}

const struct perfloom_field *perfloom_schema_field(const struct perfloom_schema *schema,
						   const char *name)
{
	for (size_t i = 0; i < schema->nr_fields; i++) {
		if (!strcmp(schema->fields[i].name, name))
			return &schema->fields[i];
	}
	return NULL;
}

size_t perfloom_field_length(const struct perfloom_field *field, const struct perfloom_entry *entry)
{
	size_t element_size = pl_type_size(field->type);

	if (!(field->flags & PERFLOOM_FIELD_TAIL))
		return pl_field_elements(field);
	if (!element_size || entry->size < field->offset)
		return 0;
	return (entry->size - field->offset) / element_size;
}

static const void *find_element(const struct perfloom_field *field,
				const struct perfloom_entry *entry, size_t element)
{
	if (element >= perfloom_field_length(field, entry))
		return NULL;
	return (const char *)entry->data + field->offset + element * pl_type_size(field->type);
}

static int64_t saturate(double value)
{
	if (isnan(value))
		return 0;
	if (fabs(value) >= 0x1p63)
		return value < 0 ? INT64_MIN : INT64_MAX;
	return (int64_t)value;
}

int64_t perfloom_field_integer(const struct perfloom_field *field,
			       const struct perfloom_entry *entry, size_t element)
{
	const void *address = find_element(field, entry, element);

	switch (address ? field->type : 0) {
	case PERFLOOM_TYPE_U8:
	case PERFLOOM_TYPE_CHAR:
		return LOAD(uint8_t, address);
	case PERFLOOM_TYPE_U16:
		return LOAD(uint16_t, address);
	case PERFLOOM_TYPE_U32:
	case PERFLOOM_TYPE_STRING:
		return LOAD(uint32_t, address);
	case PERFLOOM_TYPE_I8:
		return LOAD(int8_t, address);
	case PERFLOOM_TYPE_I16:
		return LOAD(int16_t, address);
	case PERFLOOM_TYPE_I32:
		return LOAD(int32_t, address);
	case PERFLOOM_TYPE_U64:
	case PERFLOOM_TYPE_I64:
		return LOAD(int64_t, address);
	case PERFLOOM_TYPE_F32:
		return saturate(LOAD(float, address));
	case PERFLOOM_TYPE_F64:
		return saturate(LOAD(double, address));
	default:
		return 0;
	}
}

double perfloom_field_double(const struct perfloom_field *field, const struct perfloom_entry *entry,
			     size_t element)
{
	const void *address = find_element(field, entry, element);

	switch (address ? field->type : 0) {
	case PERFLOOM_TYPE_F32:
		return LOAD(float, address);
	case PERFLOOM_TYPE_F64:
		return LOAD(double, address);
	case PERFLOOM_TYPE_U64:
		return LOAD(uint64_t, address);
	default:
		return perfloom_field_integer(field, entry, element);
	}
}

const char *perfloom_field_text(const struct perfloom_field *field,
				const struct perfloom_entry *entry, size_t element, size_t *length)
{
	const char *text = (const char *)entry->data + field->offset;
	uint32_t index;

	*length = 0;
	if (field->type == PERFLOOM_TYPE_CHAR) {
		*length = strnlen(text, perfloom_field_length(field, entry));
		return text;
	}
	if (field->type != PERFLOOM_TYPE_STRING)
		return NULL;
	index = perfloom_field_integer(field, entry, element);
	if (index >= entry->batch->nr_strings)
		return "";
	*length = entry->batch->strings[index].length;
	return entry->batch->strings[index].text;
}

const char *perfloom_field_label(const struct perfloom_field *field, int64_t value)
{
	for (const struct perfloom_label *label = field->labels; label && label->name; label++) {
		if (label->value == value)
			return label->name;
	}
	return NULL;
}
