// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>

#include "types.h"

struct description {
	uint16_t uid;
	uint8_t nr_fields;
	uint8_t flags;
	uint8_t logger_length;
	uint8_t event_length;
};

/* Protocol 5 has only the last four members. */
struct descriptor {
	uint8_t family;
	uint8_t unused;
	uint16_t offset;
	uint16_t size;
	uint8_t type;
	uint8_t name_length;
};

static size_t descriptor_size(uint8_t protocol)
{
	return sizeof(struct descriptor) - (protocol < 6 ? offsetof(struct descriptor, offset) : 0);
}

static bool read_descriptor(struct descriptor *field, const uint8_t *bytes, size_t size)
{
	*field = (struct descriptor){ 0 };
	memcpy((uint8_t *)(field + 1) - size, bytes, size);
	if (field->family == UTRACE_FAMILY_DEFINITION) {
		field->type = field->name_length;
		field->name_length = 0;
	}
	if (field->family != UTRACE_FAMILY_REGULAR)
		field->size = utrace_element_size(field->type);
	return field->family <= UTRACE_FAMILY_DEFINITION &&
	       (!(field->type & UTRACE_FLOAT) || utrace_element_size(field->type) >= sizeof(float));
}

static bool read_fields(struct pl_utrace_type *type, const uint8_t *descriptors, size_t stride,
			const char *names, const char *end)
{
	size_t reach = 0;

	for (size_t i = 0; i < type->nr_fields; i++) {
		struct descriptor field;

		if (!read_descriptor(&field, descriptors + i * stride, stride) ||
		    end - names < field.name_length)
			return false;
		type->fields[i] = (struct pl_utrace_field){
			.name = field.family == UTRACE_FAMILY_DEFINITION ?
					g_strdup("DefinitionId") :
					g_strndup(names, field.name_length),
			.offset = field.offset,
			.type = field.type,
		};
		names += field.name_length;
		type->fixed_size += field.size;
		if (!(field.type & UTRACE_ARRAY))
			reach = MAX(reach, field.offset + utrace_element_size(field.type));
	}
	return reach <= type->fixed_size;
}

struct pl_utrace_type *pl_utrace_type_parse(const uint8_t *body, size_t size, uint8_t protocol)
{
	size_t stride = descriptor_size(protocol), logger_at, fields_at;
	const char *text = (const char *)body;
	struct pl_utrace_type *type;
	struct description head;

	if (size < sizeof(head))
		return NULL;
	memcpy(&head, body, sizeof(head));
	logger_at = sizeof(head) + head.nr_fields * stride;
	fields_at = logger_at + head.logger_length + head.event_length;
	if (fields_at > size || head.uid < UTRACE_UID_DESCRIBED)
		return NULL;

	type = g_malloc0(sizeof(*type) + head.nr_fields * sizeof(type->fields[0]));
	type->name = g_strdup_printf("%.*s.%.*s", head.logger_length, text + logger_at,
				     head.event_length, text + logger_at + head.logger_length);
	type->logger_length = strnlen(text + logger_at, head.logger_length);
	type->uid = head.uid;
	type->flags = head.flags;
	type->nr_fields = head.nr_fields;
	if (read_fields(type, body + sizeof(head), stride, text + fields_at, text + size))
		return type;
	pl_utrace_type_free(type);
	return NULL;
}

void pl_utrace_type_free(struct pl_utrace_type *type)
{
	if (!type)
		return;
	for (size_t i = 0; i < type->nr_fields; i++)
		g_free(type->fields[i].name);
	g_free(type->binding);
	g_free(type->name);
	g_free(type);
}

int pl_utrace_type_find(const struct pl_utrace_type *type, const char *name)
{
	for (int i = 0; i < type->nr_fields; i++)
		if (!strcmp(type->fields[i].name, name))
			return i;
	return -1;
}
