// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The text of a bookmark. Its format comes from the file, so each conversion is parsed and built
 * anew before printf() sees it. One that has no fitting argument stays as it was written.
 */
#include "values.h"

#define MAX_WIDTH 256

struct arguments {
	const uint8_t *codes;
	size_t count;
	const uint8_t *next;
	const uint8_t *end;
};

struct argument {
	uint8_t class; /* UTRACE_ARGUMENT_*, or 0 if there is none */
	unsigned int size; /* of a number, or of a string's characters */
	struct pl_utrace_bytes bytes;
};

struct conversion {
	char flags[8];
	int width; /* negative to align left */
	int precision; /* negative if there is none */
	char letter;
};

static struct argument next_argument(struct arguments *arguments)
{
	size_t left = arguments->end - arguments->next, length = 0;
	struct argument argument = { 0 };
	uint8_t class;

	if (!arguments->count)
		return argument;
	class = *arguments->codes & ~UTRACE_ARGUMENT_SIZE_MASK;
	argument.size = *arguments->codes & UTRACE_ARGUMENT_SIZE_MASK;
	if (!argument.size || argument.size > sizeof(uint64_t))
		return argument;
	if (class == UTRACE_ARGUMENT_STRING)
		while (length + argument.size <= left &&
		       utrace_load(arguments->next + length, argument.size))
			length += argument.size;
	length += argument.size;
	if (length > left) {
		arguments->count = 0;
		return argument;
	}

	argument.class = class;
	argument.bytes = (struct pl_utrace_bytes){ arguments->next, length };
	arguments->next += length;
	arguments->codes++;
	arguments->count--;
	return argument;
}

static int parse_number(const char **format, struct arguments *arguments)
{
	int64_t number = 0;

	if (**format == '*') {
		struct argument argument = next_argument(arguments);

		(*format)++;
		if (argument.class == UTRACE_ARGUMENT_INTEGER)
			number = utrace_extend_sign(utrace_load(argument.bytes.data, argument.size),
						    argument.size);
		return CLAMP(number, -MAX_WIDTH, MAX_WIDTH);
	}
	for (; g_ascii_isdigit(**format); (*format)++)
		number = MIN(number * 10 + (**format - '0'), MAX_WIDTH);
	return number;
}

/* @format points past the percent sign. Returns where the conversion ends. */
static const char *parse_conversion(const char *format, struct arguments *arguments,
				    struct conversion *conversion)
{
	*conversion = (struct conversion){ .precision = -1 };
	for (; *format && strchr("-+ #0", *format); format++)
		if (!strchr(conversion->flags, *format))
			conversion->flags[strlen(conversion->flags)] = *format;
	conversion->width = parse_number(&format, arguments);
	if (*format == '.') {
		format++;
		conversion->precision = parse_number(&format, arguments);
	}
	/* The argument has its own size. I32 and I64 are Microsoft's. */
	if (g_str_has_prefix(format, "I32") || g_str_has_prefix(format, "I64"))
		format += 3;
	format += strspn(format, "hlLqjztIw");
	conversion->letter = *format;
	return format + !!*format;
}

static void append_padded(GString *text, const struct conversion *conversion,
			  struct pl_utrace_bytes characters, unsigned int size)
{
	bool left = conversion->width < 0 || strchr(conversion->flags, '-');
	int padding = ABS(conversion->width) - (int)(characters.size / size);

	if (padding > 0 && !left)
		g_string_append_printf(text, "%*s", padding, "");
	pl_utrace_append_text(text, characters, size);
	if (padding > 0 && left)
		g_string_append_printf(text, "%*s", padding, "");
}

static bool append_string(GString *text, const struct conversion *conversion,
			  struct argument string)
{
	size_t count = MIN(string.bytes.size / string.size - 1, UTRACE_MAX_NAME);

	if (conversion->precision >= 0)
		count = MIN(count, (size_t)conversion->precision);
	string.bytes.size = count * string.size;
	append_padded(text, conversion, string.bytes, string.size);
	return true;
}

static bool append_integer(GString *text, const struct conversion *conversion,
			   struct argument number)
{
	unsigned long long value = utrace_load(number.bytes.data, number.size);
	char format[24];

	if (strchr("cC", conversion->letter)) {
		append_padded(text, conversion, number.bytes, number.size);
		return true;
	}
	if (conversion->letter == 'p') {
		g_string_append_printf(text, "0x%llx", value);
		return true;
	}
	if (!strchr("diouxX", conversion->letter))
		return false;
	if (strchr("di", conversion->letter))
		value = utrace_extend_sign(value, number.size);
	g_snprintf(format, sizeof(format), "%%%s*.*ll%c", conversion->flags, conversion->letter);
	g_string_append_printf(text, format, conversion->width, conversion->precision, value);
	return true;
}

static bool append_float(GString *text, const struct conversion *conversion, struct argument number)
{
	char format[24];

	if (!strchr("aAeEfFgG", conversion->letter) ||
	    (number.size != sizeof(float) && number.size != sizeof(double)))
		return false;
	g_snprintf(format, sizeof(format), "%%%s*.*%c", conversion->flags, conversion->letter);
	g_string_append_printf(text, format, conversion->width, conversion->precision,
			       utrace_load_float(number.bytes.data, number.size));
	return true;
}

static bool append_conversion(GString *text, const struct conversion *conversion,
			      struct arguments *arguments)
{
	struct argument argument;

	if (conversion->letter == '%') {
		g_string_append_c(text, '%');
		return true;
	}
	if (!g_ascii_isalpha(conversion->letter))
		return false;
	argument = next_argument(arguments);
	switch (argument.class) {
	case UTRACE_ARGUMENT_INTEGER:
		return append_integer(text, conversion, argument);
	case UTRACE_ARGUMENT_FLOAT:
		return append_float(text, conversion, argument);
	case UTRACE_ARGUMENT_STRING:
		return strchr("sS", conversion->letter) &&
		       append_string(text, conversion, argument);
	default:
		return false;
	}
}

void pl_utrace_format(GString *text, const char *format, struct pl_utrace_bytes packed)
{
	struct arguments arguments = { 0 };

	if (packed.size && packed.data[0] < packed.size)
		arguments = (struct arguments){
			.codes = packed.data + 1,
			.count = packed.data[0],
			.next = packed.data + 1 + packed.data[0],
			.end = packed.data + packed.size,
		};

	g_string_truncate(text, 0);
	while (*format && text->len <= UTRACE_MAX_NAME) {
		const char *end = strchrnul(format, '%');
		struct conversion conversion;

		if (end == format)
			end = parse_conversion(format + 1, &arguments, &conversion);
		if (*format != '%' || !append_conversion(text, &conversion, &arguments))
			g_string_append_len(text, format, end - format);
		format = end;
	}
	pl_utrace_shorten(text, UTRACE_MAX_NAME);
}
