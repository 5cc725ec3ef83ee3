/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers as people read and type them. */
#ifndef PL_COMMON_UNITS_H
#define PL_COMMON_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "ring/clock.h"

struct pl_unit {
	const char *name; /* NULL ends a table */
	uint64_t factor;
};

struct pl_unit_text {
	char text[32];
};

struct pl_unit_text pl_format_duration(uint64_t ns);
struct pl_unit_text pl_format_size(uint64_t bytes);
struct pl_unit_text pl_format_count(uint64_t count);
/* A counter's figure in its @unit, which may be a rate such as "B/s". The caller frees it. */
char *pl_format_amount(double amount, const char *unit);
/* The value of a trace's "realtime_offset_ns", which may be NULL. False if it is no number. */
bool pl_parse_realtime_offset(const char *text, int64_t *offset_ns);
/* By a trace's "realtime_offset_ns". NULL if that is NULL, and else the caller frees it. */
char *pl_format_date(const char *realtime_offset, uint64_t time_ns);

/* A decimal number and then one of @units, which may have one with an empty name. */
bool pl_parse_quantity(const char *text, const struct pl_unit *units, uint64_t *value);
/* 80ns, 5us, 250ms, 1.5s, 2m, 1h. A bare number is seconds. */
bool pl_parse_duration(const char *text, uint64_t *ns);

/* Strings that last until the end of the statement. */
#define duration_text(ns) (pl_format_duration(ns).text) /* "30.2 ms" */
#define size_text(bytes) (pl_format_size(bytes).text) /* "1.50 MiB" */
#define count_text(count) (pl_format_count(count).text) /* "1,234,567" */

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
