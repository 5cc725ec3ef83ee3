// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>
#include <math.h>

#include "common/json.h"
#include "common/text.h"
#include "tracectl/units.h"

#define EXPECT_APPENDS(expected, append, ...)                \
	do {                                                 \
		g_autoptr(GString) out = g_string_new(NULL); \
		append(out, __VA_ARGS__);                    \
		EXPECT_STREQ(expected, out->str);            \
	} while (0)

#define EXPECT_TEXT(expected, text) EXPECT_APPENDS(expected, g_string_append, text)

#define EXPECT_PARSES(expected, parse, text)            \
	do {                                            \
		uint64_t value = 0;                     \
		EXPECT_TRUE(parse(text, &value));       \
		EXPECT_EQ((uint64_t)(expected), value); \
	} while (0)

TEST(terminals_see_only_text)
{
	EXPECT_APPENDS("描画 é", pl_text_append_terminal, "描画 é", -1);
	EXPECT_APPENDS("\\x1b[2J\\n\\x0d\\x7f", pl_text_append_terminal, "\033[2J\n\r\177", -1);
	EXPECT_APPENDS("\\u009b\\u202e", pl_text_append_terminal, "\xc2\x9b\xe2\x80\xae", -1);
	EXPECT_APPENDS("\\xff\\x00\\xe6\\x8f", pl_text_append_terminal, "\xff\0\xe6\x8f\x8f", 4);
	EXPECT_EQ(6, pl_text_width("描画 e\u0301"));
}

TEST(json_and_html_keep_text_as_text)
{
	EXPECT_APPENDS("\"\\\"\\\\\\u001b\\u007f\\u009b\uFFFD\uFFFD描\"", pl_json_append_string,
		       "\"\\\033\177\xc2\x9b\xff\0描", 11);
	EXPECT_APPENDS("null", pl_json_append_double, NAN);
	EXPECT_APPENDS("&lt;b&gt;&amp;&quot;&apos;\\xff", pl_text_append_html, "<b>&\"'\xff", -1);
}

TEST(any_bytes_give_valid_output)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) json = g_string_new(NULL);
		g_autofree char *shown = NULL, *valid = NULL;
		struct json_object *parsed;
		char bytes[12];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = g_rand_int(random);
		shown = pl_text_for_terminal(bytes, sizeof(bytes));
		ASSERT_TRUE(g_utf8_validate(shown, -1, NULL));
		for (const char *next = shown; *next; next = g_utf8_next_char(next))
			ASSERT_FALSE(g_unichar_iscntrl(g_utf8_get_char(next)));

		pl_json_append_string(json, bytes, sizeof(bytes));
		valid = pl_text_valid(bytes, sizeof(bytes));
		parsed = json_tokener_parse(json->str);
		ASSERT_NE(NULL, parsed);
		ASSERT_STREQ(valid, json_object_get_string(parsed));
		json_object_put(parsed);
	}
}

TEST(numbers_read_back)
{
	EXPECT_APPENDS("18446744073709551615", pl_text_append_uint, UINT64_MAX);
	EXPECT_APPENDS("-9223372036854775808", pl_text_append_int, INT64_MIN);
	EXPECT_APPENDS("0.1", pl_text_append_double, 0.1);
	EXPECT_APPENDS("0.30000000000000004", pl_text_append_double, 0.1 + 0.2);
	EXPECT_APPENDS("1e+300", pl_text_append_double, 1e300);
	EXPECT_APPENDS("0.1", pl_text_append_float, 0.1f);
}

TEST(units_have_three_digits)
{
	EXPECT_TEXT("999 ns", duration_text(999));
	EXPECT_TEXT("30.2 ms", duration_text(30200000));
	EXPECT_TEXT("1.00 ms", duration_text(999600));
	EXPECT_TEXT("10.0 us", duration_text(9999));
	EXPECT_TEXT("1.50 MiB", size_text(3 << 19));
	EXPECT_TEXT("18,446,744,073,709,551,615", count_text(UINT64_MAX));
}

TEST(sizes_and_durations_are_parsed_exactly)
{
	static const char *const bad[] = { "", "K", "-1", "1e3", "1..2", "5x", "99999999999999T",
					   "." };
	uint64_t ignored;

	EXPECT_PARSES(64 << 10, parse_size, "64K");
	EXPECT_PARSES(3 << 19, parse_size, "1.5MiB");
	EXPECT_PARSES(250000000, pl_parse_duration, "250ms");
	EXPECT_PARSES(5000000000, pl_parse_duration, "5");
	EXPECT_PARSES(123456789123456789, pl_parse_duration, "123456789.123456789s");
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		EXPECT_FALSE(parse_size(bad[i], &ignored));
		EXPECT_FALSE(pl_parse_duration(bad[i], &ignored));
	}
}

TEST(patterns_and_names_can_be_any_bytes)
{
	EXPECT_TRUE(pl_text_matches("*\xcb\xcb", "a\xcb\xcb"));
	EXPECT_TRUE(pl_text_matches("a?", "a\xf0"));
	EXPECT_TRUE(pl_text_matches("*operator[]", "v::operator[]"));
	EXPECT_FALSE(pl_text_matches("page-*\xcb", "page-faults"));
}

TEST_HARNESS_MAIN
