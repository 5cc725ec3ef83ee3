// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <math.h>

#include "common/json.h"
#include "common/text.h"
#include "formats/table/cell.h"

/* Whether @text can stand with no quotes, in CSV and between spaces. */
static bool is_word(const char *text, size_t length)
{
	static const bool is_special[256] = {
		[0 ... ' '] = true, ['"'] = true,  [','] = true,
		[';'] = true,	    ['\\'] = true, [0x7f ... 0xff] = true,
	};
	bool special = !length;

	for (size_t i = 0; i < length; i++)
		special |= is_special[(unsigned char)text[i]];
	return !special;
}

static bool begins_formula(gunichar first)
{
	return first == '=' || first == '+' || first == '-' || first == '@';
}

/* Spreadsheets pass over leading blanks, and some take the full-width signs too. */
static bool is_formula(const char *text)
{
	gunichar first;

	if (*text == '\t' || *text == '\r' || *text == '\n')
		return true;
	while (g_unichar_isspace(g_utf8_get_char(text)))
		text = g_utf8_next_char(text);
	first = g_utf8_get_char(text);
	if (first >= 0xff01 && first <= 0xff5e)
		first -= 0xff01 - '!';
	return begins_formula(first);
}

static void append_csv_text(GString *out, const char *text, size_t length)
{
	g_autofree char *valid = NULL;

	if (is_word(text, length) && !begins_formula(text[0])) {
		pl_text_append(out, text, length);
		return;
	}
	valid = pl_text_valid(text, length);
	g_string_append(out, is_formula(valid) ? "\"'" : "\"");
	for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
		size_t size = g_utf8_next_char(next) - next;

		if (*next == '"')
			g_string_append(out, "\"\"");
		else if (g_unichar_iscntrl(g_utf8_get_char(next)) && !strchr("\t\r\n", *next))
			pl_text_append_terminal(out, next, size);
		else
			pl_text_append(out, next, size);
	}
	g_string_append_c(out, '"');
}

static void append_quoted_text(GString *out, const char *text, size_t length)
{
	size_t copied = 0;

	if (is_word(text, length)) {
		pl_text_append(out, text, length);
		return;
	}
	g_string_append_c(out, '"');
	for (size_t i = 0; i < length; i++) {
		if (text[i] != '"' && text[i] != '\\')
			continue;
		pl_text_append_terminal(out, text + copied, i - copied);
		g_string_append_c(out, '\\');
		copied = i;
	}
	pl_text_append_terminal(out, text + copied, length - copied);
	g_string_append_c(out, '"');
}

static void append_text(GString *out, enum pl_style style, const char *text, size_t length)
{
	if (style == PL_STYLE_JSON)
		pl_json_append_string(out, text, length);
	else if (style == PL_STYLE_CSV)
		append_csv_text(out, text, length);
	else
		append_quoted_text(out, text, length);
}

static void append_unknown(GString *out, enum pl_style style)
{
	if (style != PL_STYLE_CSV)
		g_string_append(out, style == PL_STYLE_JSON ? "null" : "unknown");
}

static void append_hex(GString *out, uint64_t value)
{
	char digits[18], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = "0123456789abcdef"[value & 15];
		value >>= 4;
	} while (value);
	*--first = 'x';
	*--first = '0';
	pl_text_append(out, first, end - first);
}

void pl_cell_append(GString *out, enum pl_style style, const struct pl_cell *cell)
{
	switch (cell->type) {
	case PL_CELL_ABSENT:
	case PL_CELL_UNKNOWN:
		append_unknown(out, style);
		break;
	case PL_CELL_HEX:
	case PL_CELL_UINT:
		if (cell->type == PL_CELL_HEX && style == PL_STYLE_TEXT)
			append_hex(out, cell->as_uint);
		else
			pl_text_append_uint(out, cell->as_uint);
		break;
	case PL_CELL_INT:
		pl_text_append_int(out, cell->as_int);
		break;
	case PL_CELL_FLOAT:
	case PL_CELL_DOUBLE:
		if (!isfinite(cell->as_double) && style != PL_STYLE_TEXT)
			append_unknown(out, style);
		else if (cell->type == PL_CELL_FLOAT)
			pl_text_append_float(out, cell->as_double);
		else
			pl_text_append_double(out, cell->as_double);
		break;
	case PL_CELL_TEXT:
	case PL_CELL_LABEL:
		append_text(out, style, cell->text, cell->length);
		break;
	case PL_CELL_JSON:
		if (style == PL_STYLE_CSV)
			append_csv_text(out, cell->text, cell->length);
		else
			pl_text_append(out, cell->text, cell->length);
		break;
	}
}

void pl_cell_append_prefix(GString *out, enum pl_style style, const char *name)
{
	g_string_append_c(out, style == PL_STYLE_TEXT ? ' ' : ',');
	if (style == PL_STYLE_CSV)
		return;
	append_text(out, style, name, strlen(name));
	g_string_append_c(out, style == PL_STYLE_TEXT ? '=' : ':');
}
