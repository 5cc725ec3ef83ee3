// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "formats/input.h"
#include "shell.h"

/* The lines of a file, each followed by a bar, and long ones as their length. */
static char *read_lines(const char *path, char **damage)
{
	GString *lines = g_string_new(NULL);
	struct pl_input *input;
	const char *line;
	size_t length;
	int status;

	g_assert(!pl_input_open(path, &input));
	while ((status = pl_input_line(input, &line, &length)) > 0) {
		g_assert(strlen(line) == length);
		if (length > 100)
			g_string_append_printf(lines, "%zu|", length);
		else
			g_string_append_printf(lines, "%s|", line);
	}
	*damage = g_strdup(status ? perfloom_error_message() : pl_input_damage(input) ?: "");
	pl_input_close(input);
	return g_string_free(lines, false);
}

#define EXPECT_LINES(command, expected)                             \
	do {                                                        \
		g_autofree char *damage = NULL, *lines = NULL;      \
		ASSERT_EQ(0, shell("{ %s; } >x", command)->status); \
		lines = read_lines("x", &damage);                   \
		EXPECT_STREQ(expected, lines);                      \
		EXPECT_STREQ("", damage);                           \
	} while (0)

TEST(lines_read_alike_however_they_were_saved)
{
	shell_enter_scratch();
	EXPECT_LINES("printf 'a\\n\\nb\\n'", "a||b|");
	EXPECT_LINES("printf '\\357\\273\\277a\\r\\n\\r\\nb'", "a||b|");
	EXPECT_LINES("printf 'a\\n\\n' | gzip; printf b | gzip", "a||b|");
	EXPECT_LINES(":", "");
}

TEST(a_long_line_is_cut_and_the_next_is_whole)
{
	shell_enter_scratch();
	EXPECT_LINES("printf '%01048576d\\nb\\n' 0", "1048576|b|");
	EXPECT_LINES("printf '%01048577d\\nb\\n' 0", "1048576|b|");
	EXPECT_LINES("printf 'a\\n%05000000d\\nb\\n' 0", "a|1048576|b|");
}

TEST(cut_gzip_gives_what_it_has_and_damaged_gzip_fails)
{
	g_autofree char *cut = NULL, *damaged = NULL, *lines = NULL;

	shell_enter_scratch();
	shell("seq 10000 | gzip >z; head -c 9000 z >cut; { head -c -8 z; printf 12345678; } >bad");
	lines = read_lines("cut", &cut);
	EXPECT_TRUE(g_str_has_prefix(lines, "1|2|3|"));
	EXPECT_STREQ("the gzip data is cut short", cut);
	g_free(read_lines("bad", &damaged));
	EXPECT_TRUE(g_str_has_prefix(damaged, "the gzip data is damaged before byte "));
}

TEST(peeks_and_reads_agree_across_refills)
{
	enum {
		SIZE = 1500000
	};
	g_autofree char *bytes = g_malloc(SIZE), *copy = g_malloc(SIZE);
	struct pl_input *input;
	const char *data;

	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = i % 251;
	ASSERT_EQ(0, pl_input_open_memory(bytes, SIZE, &input));
	ASSERT_EQ(300001, pl_input_read(input, copy, 300001));
	ASSERT_LE(700000, pl_input_peek(input, 700000, &data));
	memcpy(copy + 300001, data, 700000);
	pl_input_consume(input, 700000);
	EXPECT_EQ(1000001, pl_input_offset(input));
	EXPECT_EQ(SIZE - 1000001, pl_input_peek(input, SIZE_MAX / 2, &data));
	EXPECT_EQ(SIZE - 1000001, pl_input_read(input, copy + 1000001, SIZE));
	EXPECT_EQ(0, pl_input_read(input, copy, 1));
	EXPECT_EQ(0, memcmp(bytes, copy, SIZE));
	pl_input_close(input);
}

TEST_HARNESS_MAIN
