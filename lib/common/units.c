// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/units.h"

#define MAX_DECIMALS_SCALE 1000000000000000000ull

/* Three significant digits, in the first unit that needs no more. */
static struct pl_unit_text format_scaled(uint64_t value, const struct pl_unit *units)
{
	const struct pl_unit *unit = units;
	struct pl_unit_text result;
	double scaled = value;
	int decimals = 0;

	while (scaled >= 999.5 && unit[1].name)
		scaled = (double)value / (++unit)->factor;
	if (unit != units)
		decimals = (scaled < 9.995) + (scaled < 99.95);
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, scaled, unit->name);
	return result;
}

struct pl_unit_text pl_format_duration(uint64_t ns)
{
	static const struct pl_unit units[] = {
		{ "ns", 1 },
		{ "us", PL_NS_PER_US },
		{ "ms", PL_NS_PER_MS },
		{ "s", PL_NS_PER_S },
		{ "min", 60 * PL_NS_PER_S },
		{ "h", 3600 * PL_NS_PER_S },
		{},
	};

	return format_scaled(ns, units);
}

struct pl_unit_text pl_format_size(uint64_t bytes)
{
	static const struct pl_unit units[] = {
		{ "B", 1 },	    { "KiB", 1 << 10 },	   { "MiB", 1 << 20 },
		{ "GiB", 1 << 30 }, { "TiB", 1ull << 40 }, {},
	};

	return format_scaled(bytes, units);
}

struct pl_unit_text pl_format_count(uint64_t count)
{
	struct pl_unit_text result = {};
	char digits[24], *next = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}

char *pl_format_amount(double amount, const char *unit)
{
	const char *rate = g_str_has_suffix(unit, "/s") ? "/s" : "";
	g_autofree char *base = g_strndup(unit, strlen(unit) - strlen(rate));
	bool fits = amount >= 0 && amount < 0x1p64;

	if (fits && !strcmp(base, "ns"))
		return g_strconcat(duration_text(amount), rate, NULL);
	if (fits && !strcmp(base, "B"))
		return g_strconcat(size_text(amount), rate, NULL);
	if (fits && !*base && amount >= 1000)
		return g_strconcat(count_text(amount), rate, NULL);
	return g_strdup_printf("%.2f%s%s", amount, *base && *base != '%' ? " " : "", unit);
}

bool pl_parse_realtime_offset(const char *text, int64_t *offset_ns)
{
	return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, offset_ns, NULL);
}

char *pl_format_date(const char *realtime_offset, uint64_t time_ns)
{
	g_autoptr(GDateTime) date = NULL;
	int64_t offset_ns;

	if (!pl_parse_realtime_offset(realtime_offset, &offset_ns))
		return NULL;
	date = g_date_time_new_from_unix_utc((int64_t)(time_ns + offset_ns) / (int64_t)PL_NS_PER_S);
	return g_date_time_format(date, "%F %T UTC");
}

/* In integers, since a double cannot hold every nanosecond of a long uptime. */
bool pl_parse_quantity(const char *text, const struct pl_unit *units, uint64_t *value)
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

bool pl_parse_duration(const char *text, uint64_t *ns)
{
	static const struct pl_unit units[] = {
		{ "ns", 1 },
		{ "us", PL_NS_PER_US },
		{ "µs", PL_NS_PER_US },
		{ "ms", PL_NS_PER_MS },
		{ "s", PL_NS_PER_S },
		{ "", PL_NS_PER_S },
		{ "m", 60 * PL_NS_PER_S },
		{ "min", 60 * PL_NS_PER_S },
		{ "h", 3600 * PL_NS_PER_S },
		{},
	};

	return pl_parse_quantity(text, units, ns);
}
