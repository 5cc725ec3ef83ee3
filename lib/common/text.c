// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>
#include <string.h>

#include "common/text.h"

char *pl_text_valid(const char *text, ssize_t length)
{
	return g_utf8_make_valid(text, length);
}

char *pl_text_valid_line(const char *text, ssize_t length)
{
	return g_strdelimit(pl_text_valid(text, length), "\n", ' ');
}

bool pl_text_matches(const char *pattern, const char *text)
{
	g_autofree char *valid_pattern = pl_text_valid(pattern, -1);
	g_autofree char *valid_text = pl_text_valid(text, -1);

	return g_pattern_match_simple(valid_pattern, valid_text);
}

bool pl_text_is_control(gunichar character)
{
	switch (g_unichar_type(character)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_FORMAT:
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return true;
	default:
		return false;
	}
}

static void append_escaped_byte(GString *out, unsigned char byte)
{
	if (byte == '\n')
		g_string_append(out, "\\n");
	else if (byte == '\t')
		g_string_append(out, "\\t");
	else
		g_string_append_printf(out, "\\x%02x", byte);
}

/* Returns the bytes used of @text, which does not begin with printable ASCII. */
static size_t append_unusual(GString *out, const char *text, size_t length)
{
	gunichar character = g_utf8_get_char_validated(text, length);
	size_t size = g_utf8_next_char(text) - text;

	if (character < 0x80 || !g_unichar_validate(character)) {
		append_escaped_byte(out, *text);
		return 1;
	}
	if (pl_text_is_control(character))
		g_string_append_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
	else
		pl_text_append(out, text, size);
	return size;
}

void pl_text_append_terminal(GString *out, const char *text, ssize_t length)
{
	const char *end = text + (length < 0 ? strlen(text) : (size_t)length);

	while (text < end) {
		const char *plain = text;

		while (text < end && *text >= ' ' && *text <= '~')
			text++;
		pl_text_append(out, plain, text - plain);
		if (text < end)
			text += append_unusual(out, text, end - text);
	}
}

char *pl_text_for_terminal(const char *text, ssize_t length)
{
	GString *out = g_string_new(NULL);

	pl_text_append_terminal(out, text, length);
	return g_string_free(out, false);
}

size_t pl_text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar character = g_utf8_get_char(text);

		if (!g_unichar_iszerowidth(character))
			width += g_unichar_iswide(character) ? 2 : 1;
	}
	return width;
}

void pl_text_append_html(GString *out, const char *text, ssize_t length)
{
	g_autofree char *visible = pl_text_for_terminal(text, length);
	g_autofree char *escaped = g_markup_escape_text(visible, -1);

	g_string_append(out, escaped);
}

void pl_text_append_uint(GString *out, uint64_t value)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	/* Each division waits for the last, so let it yield four digits. */
	for (; value >= 10000; value /= 10000) {
		unsigned int group = value % 10000;

		*--first = '0' + group % 10;
		*--first = '0' + group / 10 % 10;
		*--first = '0' + group / 100 % 10;
		*--first = '0' + group / 1000;
	}
	do {
		*--first = '0' + value % 10;
		value /= 10;
	} while (value);
	pl_text_append(out, first, end - first);
}

void pl_text_append_int(GString *out, int64_t value)
{
	if (value < 0)
		g_string_append_c(out, '-');
	pl_text_append_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* The last of @formats always reads back. */
static void append_shortest(GString *out, double value, const char *const *formats, bool is_float)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (fabs(value) < 1e15 && value == (int64_t)value) {
		pl_text_append_int(out, (int64_t)value);
		return;
	}
	do {
		double read_back;

		g_ascii_formatd(text, sizeof(text), *formats, value);
		read_back = g_ascii_strtod(text, NULL);
		if ((is_float ? (float)read_back : read_back) == value)
			break;
	} while (*++formats);
	g_string_append(out, text);
}

void pl_text_append_double(GString *out, double value)
{
	append_shortest(out, value, (const char *[]){ "%.15g", "%.16g", "%.17g", NULL }, false);
}

void pl_text_append_float(GString *out, float value)
{
	append_shortest(out, value, (const char *[]){ "%.7g", "%.8g", "%.9g", NULL }, true);
}
