// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The page as text. host/browser_test.c runs its script. */
#include <kselftest_harness.h>

#include "shell.h"
#include "synthetic.h"

#define DATA "sed -n 's|^<script id=\"data\"[^>]*>\\(.*\\)</script>$|\\1|p' t.html"

TEST(a_stall_has_its_wakers_timeline_and_losses_come_first)
{
	shell_enter_scratch();
	synthetic_write("t.loom",
			"0 main run\n0 writer run cpu=1\n"
			"1ms main begin commit\n1ms writer begin flush\n2ms main sleep\n"
			"5ms writer value depth 3\n30ms writer wake main\n30ms writer end\n"
			"31ms main run\n32ms main end\n33ms main mark m\n33ms - lost marks 7\n");
	ASSERT_EQ(0, shell("tracectl report t.loom --html -o t.html")->status);
	EXPECT_PRINTS(
		"grep -A1 'id=\"losses\"' t.html",
		"<ul id=\"losses\" class=\"lossy\">\n<li>7 records were lost: 7 of marks.</li>\n");
	EXPECT_PRINTS(DATA
		      " | jq -c '.names as $names | [.regions[] | [$names[.name], .total]],"
		      " (.slowest[0] | [.blocked, .timelines[].thread, $names[.plots[].name]]),"
		      " [.regionTree.calls[] | $names[.[0]]]'",
		      "[[\"commit\",31000000],[\"flush\",29000000]]\n"
		      "[28000000,\"main [100/102]\",\"writer [100/103]\",\"depth\"]\n"
		      "[\"commit\",\"flush\"]\n");
	EXPECT_EQ(0, shell("tracectl report t.loom --html | cmp - t.html")->status);
	EXPECT_EQ(1, shell("tracectl report t.loom --html --strict")->status);
	EXPECT_EQ(2, shell("tracectl report t.loom --html --json")->status);
}

TEST(sampled_stacks_make_a_flame_graph)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1 a sample main/parse period=10\n2 a sample main period=10\n"
				  "3 b sample main/parse period=10\n4 a blocking main/wait\n"
				  "5 a sample main/main period=5\n");
	EXPECT_PRINTS("tracectl convert t.loom -o t.html; " DATA " | jq -c '.names as $names |"
		      " .sampleTree | .total, (.calls[] | .[0] |= $names[.])'",
		      "35\n[\"main\",0,4,35,10]\n[\"parse\",1,2,20,20]\n[\"main\",1,1,5,5]\n");
}

TEST(losses_that_nobody_counted_are_told_too)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1 - overwritten regions\n2 - losing scheduler\n3 a mark x\n");
	EXPECT_PRINTS(
		"tracectl report t.loom --html | grep -A3 'id=\"losses\"'",
		"<ul id=\"losses\" class=\"lossy\">\n"
		"<li>Records are missing for some stretches of time.</li>\n"
		"<li>This is the end of a longer run: older records were overwritten.</li>\n</ul>\n");
}

TEST(names_are_never_markup_and_nothing_is_fetched)
{
	shell_enter_scratch();
	synthetic_write("t.loom",
			"0 - property command '</title><evil>'\n0 - property host '<evil>'\n"
			"0 - property omissions '<evil>'\n"
			"1 a thread name='<evil>'\n1 a begin '</script><!--<evil>\\377'\n"
			"1 a text '<evil>' '<evil>'\n2 a end\n");
	EXPECT_PRINTS("tracectl convert t.loom -o t.html", "");
	EXPECT_EQ(1, shell("grep -E '<evil|https?:|src=|href=|url\\(|innerHTML' t.html")->status);
	EXPECT_PRINTS(DATA " | jq -r '.names[0]'", "</script><!--<evil>\\xff\n");
}

TEST(many_long_names_stay_under_5_mb)
{
	g_autofree char *padding = g_strnfill(300, '<');
	struct synthetic *script;

	shell_enter_scratch();
	script = synthetic_start("t.loom");
	for (int i = 0; i < 5000; i++)
		synthetic_add(script, "+1 a begin '%d%s'\n+%d a end", i, padding, i + 1);
	synthetic_finish(script);
	EXPECT_PRINTS("tracectl convert t.loom -o t.html", "");
	EXPECT_GT(5000000, atol(shell("wc -c <t.html")->out));
	EXPECT_PRINTS(DATA " | jq -c '[.regionCount, (.regions | length), .regionTree.pruned]'",
		      "[5000,1024,true]\n");
}

TEST_HARNESS_MAIN
