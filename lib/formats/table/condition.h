/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* "FIELD=VALUE" and its kin, tested against rows. */
#ifndef PL_FORMATS_TABLE_CONDITION_H
#define PL_FORMATS_TABLE_CONDITION_H

#include "formats/table/columns.h"

struct pl_condition {
	char *field;
	const char *value; /* points into the text that was parsed */
	size_t value_length;
	unsigned int outcomes; /* those of a comparison that satisfy it */
	bool is_integer;
	bool is_number;
	__int128 integer;
	double number;
};

int pl_condition_parse(struct pl_condition *condition, const char *text);
void pl_condition_clear(struct pl_condition *condition);
/* Fails, saying why, if no value of @column could ever be compared with the condition's. */
int pl_condition_check(const struct pl_condition *condition, const struct pl_column *column);
bool pl_condition_holds(const struct pl_condition *condition, struct pl_columns *row,
			const struct pl_column *column);

#endif
