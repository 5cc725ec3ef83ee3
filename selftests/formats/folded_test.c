// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "shell.h"
#include "synthetic.h"

#define FOLD "tracectl convert t.loom --format folded -o - "

static const char regions[] = "0 main begin frame\n"
			      "10 main begin 'a;b\\nc'\n"
			      "40 main end\n"
			      "100 main end\n"
			      "100 main begin frame\n"
			      "105 main end\n"
			      "110 worker begin job\n"
			      "117 worker end\n";
static const char folded_regions[] = "main;frame 75\nmain;frame;a:b c 30\nworker;job 7\n";

TEST(regions_weigh_their_self_time)
{
	shell_enter_scratch();
	synthetic_write("t.loom", regions);
	EXPECT_PRINTS(FOLD, folded_regions);
	EXPECT_EQ(1, shell(FOLD "--stream samples")->status);
	EXPECT_NE(NULL, strstr(shell(FOLD "--stream marks")->err, "'samples' or 'regions'"));
}

TEST(running_samples_come_first)
{
	g_autofree char *script = g_strconcat(regions,
					      "200 main sample start/draw\n"
					      "201 main sample start/draw\n"
					      "202 main blocking start/read\n"
					      "203 worker sample 'start/\\033[2J'\n",
					      NULL);

	shell_enter_scratch();
	synthetic_write("t.loom", script);
	EXPECT_PRINTS(FOLD, "main;start;draw 2\nworker;start;\\x1b[2J 1\n");
	EXPECT_PRINTS(FOLD "--stream regions", folded_regions);
}

TEST(an_unfinished_region_is_only_a_parent)
{
	const struct shell_result *result;

	shell_enter_scratch();
	synthetic_write("t.loom", "0 main begin loop\n5 main begin step\n8 main end\n");
	result = shell(FOLD);
	EXPECT_STREQ("main;loop;step 3\n", result->out);
	EXPECT_NE(NULL, strstr(result->err, "the self time of unfinished regions"));
}

TEST_HARNESS_MAIN
