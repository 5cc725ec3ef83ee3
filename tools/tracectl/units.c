// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>

#include "units.h"

bool parse_number(const char *text, uint64_t *value)
{
	return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, value, NULL);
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

	return pl_parse_quantity(text, units, bytes);
}
