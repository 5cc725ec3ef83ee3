// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "shell.h"

#define SIMULATE "\"$PERFLOOM_BUILD\"/examples/cache_simulator "

/* Twice over @lines lines of one set. */
static void add_loop(GString *log, unsigned int ip, unsigned int address, unsigned int lines)
{
	for (unsigned int i = 0; i < 2 * lines; i++)
		g_string_append_printf(log, "I  %08x,4\n L %08x,8\n", ip,
				       address + i % lines * 4096);
}

TEST(eight_lines_fit_a_set_and_nine_do_not)
{
	g_autoptr(GString) log = g_string_new("");

	add_loop(log, 0x100, 0x10000, 8);
	add_loop(log, 0x200, 0x10040, 9);
	g_string_append(log, "I  00000300,4\n S 000500bc,8\n L 000500c0,4\n");
	shell_enter_scratch();
	ASSERT_TRUE(g_file_set_contents("log", log->str, -1, NULL));
	ASSERT_EQ(0, shell("tracectl convert log -o memory.loom")->status);

	EXPECT_PRINTS(SIMULATE "memory.loom 0x100 0x200", "16 accesses, 8 misses\n");
	EXPECT_PRINTS(SIMULATE "memory.loom 0x200 0x300", "18 accesses, 18 misses\n");
	EXPECT_PRINTS(SIMULATE "memory.loom 0x300 0x301", "2 accesses, 1 misses\n");
	EXPECT_PRINTS(SIMULATE "memory.loom 0 1", "0 accesses, 0 misses\n");
	EXPECT_PRINTS(SIMULATE "log", "36 accesses, 27 misses\n");
	EXPECT_SHELL(SIMULATE "log 0 main", 1, "",
		     "usage: cache_simulator TRACE [FIRST_IP END_IP]\n");
}

TEST_HARNESS_MAIN
