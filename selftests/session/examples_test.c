// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The manual's examples of sessions, and tracectl doctor. */
#include <kselftest_harness.h>

#include "shell.h"

#define EXAMPLE(name) "$PERFLOOM_BUILD/examples/" name " "
#define REGION_NAMES "draw\ndraw\ndraw\nload level 1\nupload\nupload\nupload\n"

static bool has_module(void)
{
	return !g_strcmp0(getenv("PERFLOOM_TEST_BACKEND"), "module");
}

TEST(a_program_records_a_command)
{
	shell_enter_scratch();
	EXPECT_PRINTS(EXAMPLE("session") "run.loom " EXAMPLE("regions"),
		      "7 regions, 0 records lost\n");
	EXPECT_PRINTS("tracectl dump run.loom --stream flows | wc -l", "6\n");
}

TEST(a_program_writes_a_typed_stream)
{
	shell_enter_scratch();
	EXPECT_PRINTS("tracectl record -q -- " EXAMPLE("channel"), "");
	EXPECT_PRINTS("tracectl dump trace.loom --stream packets --where peer=backup --json | "
		      "grep -c '\"direction\":\"sent\"'",
		      "5\n");
}

TEST(packets_are_read_in_place)
{
	EXPECT_PRINTS(EXAMPLE("packets") EXAMPLE("regions") "| cut -d ' ' -f 2- | sort",
		      REGION_NAMES);
}

TEST(the_header_alone_is_enough_where_the_module_is_loaded)
{
	const struct shell_result *ran = shell(EXAMPLE("raw_rings") EXAMPLE("regions") "| sort");

	if (has_module()) {
		EXPECT_TRUE(g_regex_match_simple("^[1-9][0-9]* switches\n" REGION_NAMES "$",
						 ran->out, 0, 0));
	} else if (access("/dev/perfloom", F_OK)) {
		EXPECT_STREQ("raw_rings: /dev/perfloom: No such file or directory\n", ran->err);
	}
}

TEST(doctor_says_whether_the_module_serves)
{
	const struct shell_result *ran = shell("tracectl doctor");

	EXPECT_EQ(0, ran->status);
	EXPECT_NE(NULL, strstr(ran->out, "portable   yes"));
	if (has_module()) {
		EXPECT_NE(NULL, strstr(ran->out, "module     yes"));
	} else if (access("/sys/module/perfloom", F_OK)) {
		EXPECT_NE(NULL, strstr(ran->out, "$ sudo modprobe perfloom"));
	}

	ran = shell("GLIBC_TUNABLES=glibc.pthread.rseq=0 tracectl doctor --json");
	EXPECT_NE(NULL, strstr(ran->out, "\"unset GLIBC_TUNABLES\""));
}

TEST_HARNESS_MAIN
