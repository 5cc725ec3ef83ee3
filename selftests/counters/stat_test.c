// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tracectl stat and tracectl counters, as a user runs them. */
#include <kselftest_harness.h>

#include "shell.h"

#define TOUCH "$PERFLOOM_BUILD/selftests/programs/counted touch "

TEST(stat_leaves_the_streams_and_the_status_to_the_command)
{
	shell_enter_scratch();
	EXPECT_SHELL("echo in | tracectl stat -o counts -- sh -c 'cat; echo err >&2; exit 7'", 7,
		     "in\n", "err\n");
	EXPECT_PRINTS("grep -c -e task-clock -e elapsed counts", "2\n");
	EXPECT_EQ(128 + 9, shell("tracectl stat -- sh -c 'kill -9 $$'")->status);
	EXPECT_SHELL("tracectl stat -- ./missing", 127, "",
		     "tracectl: cannot run ./missing: No such file or directory\n");
	EXPECT_EQ(1, shell("tracectl stat -o no/folder -- touch ran")->status);
	EXPECT_EQ(1, shell("test -e ran")->status);
}

TEST(stat_counts_children)
{
	EXPECT_PRINTS(
		"tracectl stat --json -o - -e faults:u,process.minor-faults -- "
		"sh -c '" TOUCH "3000; " TOUCH "3000' | "
		"jq -c '[.counters[] | [.name, .quality, .value >= 6000 and .value < 20000]]'",
		"[[\"faults:u\",\"exact\",true],[\"process.minor-faults\",\"exact\",true]]\n");
}

TEST(intervals_add_up_to_the_total)
{
	EXPECT_PRINTS(
		"tracectl stat --json -o - -I 10ms -e page-faults -- "
		"sh -c '" TOUCH "500; sleep 0.1' | jq -s "
		"'length > 2 and ([.[:-1][].counters[0].value] | add) == .[-1].counters[0].value'",
		"true\n");
}

TEST(what_is_unknown_is_never_zero)
{
	EXPECT_PRINTS("tracectl stat --json -o - -e cs:u -- true | "
		      "jq -c '.counters[0] | [.value, .quality, .reason != null]'",
		      "[null,\"unsupported\",true]\n");
	EXPECT_PRINTS("tracectl stat -o - -e cs:u -- true | grep -c 'unsupported  cs:u'", "1\n");
}

TEST(a_wrong_name_stops_before_the_command_runs)
{
	const struct shell_result *ran = shell("tracectl stat -e page-fault -- echo ran");

	EXPECT_EQ(2, ran->status);
	EXPECT_STREQ("", ran->out);
	EXPECT_NE(NULL, strstr(ran->err, "did you mean 'page-faults'"));
}

TEST(counters_gives_a_reason_for_all_that_is_unavailable)
{
	EXPECT_PRINTS("tracectl counters --json | jq -c '[(.counters[0] | .name, .type, .unit), "
		      "([.counters[], .sources[]] | all(.available or .reason != null))]'",
		      "[\"task-clock\",\"u64\",\"ns\",true]\n");
	EXPECT_PRINTS("tracectl counters peak | grep -c process.peak-rss", "1\n");
	EXPECT_EQ(1, shell("tracectl counters nonesuch")->status);
}

TEST(the_example_counts_with_a_source_of_its_own)
{
	EXPECT_PRINTS("$PERFLOOM_BUILD/examples/counters | "
		      "grep -c -e '^task-clock: [1-9]' -e '^sort.comparisons: [1-9]'",
		      "2\n");
}

TEST(report_and_explain_show_what_record_counted)
{
	shell_enter_scratch();
	EXPECT_PRINTS("tracectl record -q -o t.loom -e page-faults -e task-clock -- "
		      "$PERFLOOM_BUILD/selftests/programs/counted frames 20",
		      "");
	EXPECT_PRINTS("tracectl report t.loom | grep -c page-faults", "1\n");
	/* Alone, since the time of that frame can grow by more than its faults do. */
	EXPECT_PRINTS("tracectl record -q -o t.loom -e page-faults -- "
		      "$PERFLOOM_BUILD/selftests/programs/counted frames 20",
		      "");
	EXPECT_PRINTS("tracectl explain t.loom --top 20 | grep -c 'page-faults.*3,00'", "1\n");
	EXPECT_EQ(2, shell("tracectl record -o t.loom -e page-fault -- true")->status);
}

TEST_HARNESS_MAIN
