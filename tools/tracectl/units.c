// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>

#include "units.h"

#define SECOND PL_NS_PER_SECOND
#define MAX_DECIMALS_SCALE 1000000000000000000ull

bool parse_number(const char *text, uint64_t *value)
{
	return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, value, NULL);
}

/* In integers, since a double cannot hold every nanosecond of a long uptime. */
static bool parse_quantity(const char *text, const struct pl_unit *units, uint64_t *value)
{
	unsigned __int128 whole = 0, fraction = 0, scale = 1, total;

	if (!g_ascii_isdigit(text[text[0] == '.']))
		return false;
	for (; g_ascii_isdigit(*text); text++) {
		whole = whole * 10 + (*text - '0');
		if (whole > UINT64_MAX)
			return false;
	}
	for (text += *text == '.'; g_ascii_isdigit(*text); text++) {
		if (scale < MAX_DECIMALS_SCALE) {
			fraction = fraction * 10 + (*text - '0');
			scale *= 10;
		}
	}
	text += *text == ' ';

	while (units->name && g_ascii_strcasecmp(units->name, text))
		units++;
	total = whole * units->factor + fraction * units->factor / scale;
	*value = total;
	return units->name && total <= UINT64_MAX;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct pl_unit units[] = {
		{ "", 1 },
		{ "B", 1 },
		{ "K", 1 << 10 },
		{ "KB", 1 << 10 },
		{ "KiB", 1 << 10 },
		{ "M", 1 << 20 },
		{ "MB", 1 << 20 },
		{ "MiB", 1 << 20 },
		{ "G", 1 << 30 },
		{ "GB", 1 << 30 },
		{ "GiB", 1 << 30 },
		{ "T", 1ull << 40 },
		{ "TB", 1ull << 40 },
		{ "TiB", 1ull << 40 },
		{},
	};

	return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct pl_unit units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "µs", 1000 },
		{ "ms", 1000000 },
		{ "s", SECOND },
		{ "", SECOND },
		{ "m", 60 * SECOND },
		{ "min", 60 * SECOND },
		{ "h", 3600 * SECOND },
		{},
	};

	return parse_quantity(text, units, ns);
}
