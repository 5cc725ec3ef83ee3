// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "formats/input.h"
#include "shell.h"

static char *read_all(const char *path, char **damage)
{
	GString *text = g_string_new(NULL);
	struct pl_input *input;
	const char *data;
	ssize_t size;

	g_assert(!pl_input_open(path, &input));
	while ((size = pl_input_peek(input, 1, &data)) > 0) {
		g_string_append_len(text, data, size);
		pl_input_consume(input, size);
	}
	*damage = g_strdup(size ? perfloom_error_message() : pl_input_damage(input) ?: "");
	pl_input_close(input);
	return g_string_free(text, false);
}

TEST(gzip_members_are_joined)
{
	g_autofree char *damage = NULL, *text = NULL;

	shell_enter_scratch();
	shell("{ printf a | gzip; printf b | gzip; } >z");
	text = read_all("z", &damage);
	EXPECT_STREQ("ab", text);
	EXPECT_STREQ("", damage);
}

TEST(cut_gzip_gives_what_it_has_and_damaged_gzip_fails)
{
	g_autofree char *cut = NULL, *damaged = NULL, *lines = NULL;

	shell_enter_scratch();
	shell("seq 10000 | gzip >z; head -c 9000 z >cut; { head -c -8 z; printf 12345678; } >bad");
	lines = read_all("cut", &cut);
	EXPECT_TRUE(g_str_has_prefix(lines, "1\n2\n3\n"));
	EXPECT_STREQ("the gzip data is cut short", cut);
	g_free(read_all("bad", &damaged));
	EXPECT_TRUE(g_str_has_prefix(damaged, "the gzip data is damaged before byte "));
}

TEST(peeks_keep_their_place_across_refills)
{
	enum {
		SIZE = 1500000
	};
	g_autofree char *bytes = g_malloc(SIZE);
	struct pl_input *input;
	const char *data;

	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = i % 251;
	ASSERT_EQ(0, pl_input_open_memory(bytes, SIZE, &input));
	ASSERT_LE(300001, pl_input_peek(input, 300001, &data));
	pl_input_consume(input, 300001);
	ASSERT_LE(700000, pl_input_peek(input, 700000, &data));
	EXPECT_EQ(0, memcmp(bytes + 300001, data, 700000));
	pl_input_consume(input, 700000);
	EXPECT_EQ(1000001, pl_input_offset(input));
	ASSERT_EQ(SIZE - 1000001, pl_input_peek(input, SIZE_MAX / 2, &data));
	EXPECT_EQ(0, memcmp(bytes + 1000001, data, SIZE - 1000001));
	pl_input_consume(input, SIZE);
	EXPECT_EQ(0, pl_input_peek(input, 1, &data));
	pl_input_close(input);
}

TEST_HARNESS_MAIN
