// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>

#include "common/error.h"
#include "common/units.h"
#include "formats/table/condition.h"

enum outcome {
	LESS = 1 << 0,
	EQUAL = 1 << 1,
	GREATER = 1 << 2,
	UNLIKE = 1 << 3,
};

#define COMPARE(left, right) ((left) < (right) ? LESS : (left) > (right) ? GREATER : EQUAL)

static const struct comparison {
	const char *sign;
	unsigned int outcomes;
} comparisons[] = {
	{ "!=", LESS | GREATER | UNLIKE },
	{ "<=", LESS | EQUAL },
	{ ">=", GREATER | EQUAL },
	{ "==", EQUAL },
	{ "=", EQUAL },
	{ "<", LESS },
	{ ">", GREATER },
};

static void parse_number(struct pl_condition *condition)
{
	const char *digits = condition->value + (condition->value[0] == '-');
	bool is_hex = !g_ascii_strncasecmp(digits, "0x", 2);
	uint64_t magnitude = 0;
	char *end;

	condition->is_integer = g_ascii_string_to_unsigned(digits + 2 * is_hex, is_hex ? 16 : 10, 0,
							   UINT64_MAX, &magnitude, NULL);
	condition->integer = digits == condition->value ? magnitude : -(__int128)magnitude;
	condition->number = g_ascii_strtod(condition->value, &end);
	condition->is_number = end != condition->value && !*end && !isnan(condition->number);
}

/* "duration_ns>5ms" */
static void parse_duration(struct pl_condition *condition)
{
	uint64_t ns;

	if (!g_str_has_suffix(condition->field, "_ns") || !pl_parse_duration(condition->value, &ns))
		return;
	condition->is_integer = condition->is_number = true;
	condition->integer = ns;
	condition->number = ns;
}

int pl_condition_parse(struct pl_condition *condition, const char *text)
{
	size_t name_length = strcspn(text, "=!<>");

	for (size_t i = 0; name_length && i < G_N_ELEMENTS(comparisons); i++) {
		if (!g_str_has_prefix(text + name_length, comparisons[i].sign))
			continue;
		condition->field = g_strstrip(g_strndup(text, name_length));
		condition->value = text + name_length + strlen(comparisons[i].sign);
		/* "size > 4" has spaces on both sides, and "name= x" means its space. */
		if (text[name_length - 1] == ' ')
			condition->value += strspn(condition->value, " ");
		condition->value_length = strlen(condition->value);
		condition->outcomes = comparisons[i].outcomes;
		parse_number(condition);
		if (!condition->is_number)
			parse_duration(condition);
		return 0;
	}
	return pl_error(-EINVAL, "'%s' is not FIELD=VALUE, nor that with !=, <, <=, > or >=", text);
}

void pl_condition_clear(struct pl_condition *condition)
{
	g_free(condition->field);
}

static int check_label(const struct pl_condition *condition, const struct perfloom_label *labels)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct perfloom_label *label = labels; label->name; label++) {
		if (!strcmp(label->name, condition->value))
			return 0;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", label->name);
	}
	return pl_error(-EINVAL, "the field '%s' has no value '%s'; it has: %s", condition->field,
			condition->value, names->str);
}

int pl_condition_check(const struct pl_condition *condition, const struct pl_column *column)
{
	if (condition->is_number || !column->holds_numbers)
		return 0;
	if (column->field && column->field->labels)
		return check_label(condition, column->field->labels);
	return pl_error(-EINVAL, "the field '%s' holds numbers, and '%s' is none", condition->field,
			condition->value);
}

static enum outcome compare_text(const struct pl_condition *condition, const struct pl_cell *cell)
{
	int order = memcmp(cell->text, condition->value,
			   MIN(cell->length, condition->value_length));

	return order ? COMPARE(order, 0) : COMPARE(cell->length, condition->value_length);
}

static enum outcome compare_double(const struct pl_condition *condition, double value,
				   double wanted)
{
	return condition->is_number && !isnan(value) ? COMPARE(value, wanted) : UNLIKE;
}

static enum outcome compare_integer(const struct pl_condition *condition, __int128 value)
{
	if (condition->is_integer)
		return COMPARE(value, condition->integer);
	return compare_double(condition, value, condition->number);
}

static enum outcome compare(const struct pl_condition *condition, const struct pl_cell *cell)
{
	switch (cell->type) {
	case PL_CELL_UINT:
	case PL_CELL_HEX:
		return compare_integer(condition, cell->as_uint);
	case PL_CELL_INT:
		return compare_integer(condition, cell->as_int);
	case PL_CELL_FLOAT:
		return compare_double(condition, cell->as_double, (float)condition->number);
	case PL_CELL_DOUBLE:
		return compare_double(condition, cell->as_double, condition->number);
	case PL_CELL_LABEL:
		if (condition->is_number && compare_text(condition, cell) != EQUAL)
			return compare_integer(condition, cell->as_int);
		return compare_text(condition, cell);
	case PL_CELL_TEXT:
	case PL_CELL_JSON:
		return compare_text(condition, cell);
	default:
		return UNLIKE;
	}
}

bool pl_condition_holds(const struct pl_condition *condition, struct pl_columns *row,
			const struct pl_column *column)
{
	struct pl_cell cell = column->get(row, column);

	if (column->role == PL_COLUMN_THREAD && !condition->is_integer) {
		const struct perfloom_thread *thread = pl_column_thread(row, column);

		cell = pl_text_cell(thread ? thread->name : NULL);
	}
	return compare(condition, &cell) & condition->outcomes;
}
