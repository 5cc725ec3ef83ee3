// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/text.h"
#include "values.h"

#define REPLACEMENT_CHARACTER 0xfffd

static uint64_t load_integer(const uint8_t *bytes, uint8_t type)
{
	unsigned int size = utrace_element_size(type);
	uint64_t value = size == 8 ? utrace_load(bytes, 8) : utrace_load(bytes, size);

	return type & UTRACE_SIGNED ? (uint64_t)utrace_extend_sign(value, size) : value;
}

uint64_t pl_utrace_integer(const struct pl_utrace_event *event, int index)
{
	const struct pl_utrace_field *field = index < 0 ? NULL : &event->type->fields[index];

	if (!field || field->type & (UTRACE_ARRAY | UTRACE_FLOAT))
		return 0;
	return load_integer(event->fixed + field->offset, field->type);
}

double pl_utrace_real(const struct pl_utrace_event *event, int index)
{
	const struct pl_utrace_field *field = index < 0 ? NULL : &event->type->fields[index];

	if (!field || (field->type & (UTRACE_ARRAY | UTRACE_FLOAT)) != UTRACE_FLOAT)
		return 0;
	return utrace_load_float(event->fixed + field->offset, utrace_element_size(field->type));
}

struct pl_utrace_bytes pl_utrace_array(const struct pl_utrace_event *event, int index)
{
	if (index < 0 || index >= UTRACE_AUX_FIELDS ||
	    !(event->type->fields[index].type & UTRACE_ARRAY) || !event->aux[index].size)
		return (struct pl_utrace_bytes){ (const uint8_t *)"", 0 };
	return event->aux[index];
}

/* GLib's converters refuse a whole string for one lone surrogate, and stop at a NUL. */
void pl_utrace_append_text(GString *text, struct pl_utrace_bytes characters, unsigned int width)
{
	size_t count = characters.size / width;

	while (count && !utrace_load(characters.data + (count - 1) * width, width))
		count--;
	if (width == 1) {
		g_string_append_len(text, (const char *)characters.data, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t unit = utrace_load(characters.data + i * width, width);
		uint64_t low = i + 1 < count ?
				       utrace_load(characters.data + (i + 1) * width, width) :
				       0;

		if (unit >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
			unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
			i++;
		}
		g_string_append_unichar(text, unit <= UINT32_MAX && g_unichar_validate(unit) ?
						      unit :
						      REPLACEMENT_CHARACTER);
	}
}

void pl_utrace_shorten(GString *text, size_t limit)
{
	size_t length = limit;

	if (text->len <= limit)
		return;
	while (length && limit - length < 3 && (text->str[length] & 0xc0) == 0x80)
		length--;
	g_string_truncate(text, length);
}

static void append_number(GString *text, const uint8_t *bytes, uint8_t type)
{
	unsigned int size = utrace_element_size(type);

	if (type & UTRACE_FLOAT && size == sizeof(float))
		pl_text_append_float(text, utrace_load_float(bytes, size));
	else if (type & UTRACE_FLOAT)
		pl_text_append_double(text, utrace_load_float(bytes, size));
	else if (type & UTRACE_SIGNED)
		pl_text_append_int(text, load_integer(bytes, type));
	else
		pl_text_append_uint(text, load_integer(bytes, type));
}

void pl_utrace_text(const struct pl_utrace_event *event, int index, GString *text)
{
	struct pl_utrace_bytes value = pl_utrace_array(event, index);
	uint8_t type = index < 0 ? 0 : event->type->fields[index].type;
	unsigned int size = utrace_element_size(type);

	g_string_truncate(text, 0);
	if (type & UTRACE_STRING) {
		pl_utrace_append_text(text, value, size);
	} else if (type & UTRACE_ARRAY) {
		g_string_append_c(text, '[');
		for (size_t at = 0; at + size <= value.size && text->len <= UTRACE_MAX_VALUE;
		     at += size) {
			if (at)
				g_string_append_c(text, ',');
			append_number(text, value.data + at, type);
		}
		g_string_append_c(text, ']');
	}
}
