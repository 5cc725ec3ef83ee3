/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers as people type and read them. */
#ifndef TRACECTL_UNITS_H
#define TRACECTL_UNITS_H

#include <stdbool.h>
#include <stdint.h>

bool parse_number(const char *text, uint64_t *value);
/* 4096, 64K, 1.5M, 2GiB: always powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* 80ns, 5us, 250ms, 1.5s, 2m, 1h. A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns);

struct unit_text {
	char text[32];
};

struct unit_text format_duration(uint64_t ns);
struct unit_text format_size(uint64_t bytes);
struct unit_text format_count(uint64_t count);

/* Strings that last until the end of the statement. */
#define duration_text(ns) (format_duration(ns).text) /* "30.2 ms" */
#define size_text(bytes) (format_size(bytes).text) /* "1.50 MiB" */
#define count_text(count) (format_count(count).text) /* "1,234,567" */

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
