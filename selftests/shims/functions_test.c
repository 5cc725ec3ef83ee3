// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* record --functions */
#include <kselftest_harness.h>

#include "outline.h"

#define INSTRUMENTED " -finstrument-functions -shared -fPIC "

FIXTURE(functions){};

FIXTURE_SETUP(functions)
{
	enter_scratch_with_subjects();
}

FIXTURE_TEARDOWN(functions)
{
}

TEST_F(functions, each_call_is_a_region)
{
	EXPECT_PRINTS(RECORD "--functions" CALLS "tree" OUTLINE,
		      "main(branch(leaf()slow_leaf())leaf())");
	EXPECT_PRINTS(RECORD "--functions" CALLS "threads; tracectl report trace.loom --json | "
			     "jq -c '[.regions[] | [.name, .count]] | sort'",
		      "[[\"in_thread\",100],[\"leaf\",100],[\"main\",1]]\n");
}

TEST_F(functions, filters_go_by_name_depth_and_duration)
{
	EXPECT_PRINTS(RECORD "--functions --only '*leaf' --only main --skip 'slow*'" CALLS
			     "tree" OUTLINE,
		      "main(leaf()leaf())");
	EXPECT_PRINTS(RECORD "--functions --max-depth 2" CALLS "tree" OUTLINE,
		      "main(branch()leaf())");
	EXPECT_PRINTS(RECORD "--functions --min-duration 280ms --json" CALLS "tree 2>&1 | "
			     "jq .regions" OUTLINE,
		      "3\nmain(branch(slow_leaf()))");
}

/* clang calls no exit hooks while it unwinds. */
TEST_F(functions, an_exception_in_a_plugin_ends_the_functions_that_it_leaves)
{
	static const char *const compilers[] = { "g++", "clang++" };

	EXPECT_PRINTS("cc" SUBJECT("plugins.c") "-o plugins", "");
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_setenv("CXX", compilers[i], TRUE);
		EXPECT_PRINTS("$CXX" INSTRUMENTED SUBJECT(
				      "throw.cc") "-o game.so; " RECORD
						  "--functions ./plugins ./game.so" OUTLINE
						  "| sed 's/load(int)/load/; "
						  "s/start()(/start(/; s/recover()(/recover(/'",
			      "play(game::start(game::load())game::recover())");
	}
}

TEST_F(functions, a_library_at_anothers_addresses_has_its_own_names)
{
	EXPECT_PRINTS(
		"cc" SUBJECT(
			"plugins.c") "-o plugins; for name in one two six; do "
				     "echo \"static int $name(void) { return 0; } int play(void) { return $name(); }\" |"
				     "cc" INSTRUMENTED
				     "-x c - -o $name.so; done; strip six.so; " RECORD
				     "--functions ./plugins ./one.so ./two.so ./six.so" OUTLINE
				     "| sed 's/0x[0-9a-f]*/X/'",
		"play(one())play(two())play(six.so+X())");
}

TEST_F(functions, what_is_missing_is_said)
{
	const struct shell_result *ran = shell("tracectl record --functions true");

	EXPECT_NE(NULL, strstr(ran->err, "nothing that ran was built with -finstrument-functions"));
	ran = shell(
		"cp" CALLS "gone; tracectl record --functions sh -c "
		"'kill -STOP $PPID; ./gone jump; cp /bin/true new; mv new gone; kill -CONT $PPID'");
	EXPECT_NE(NULL, strstr(ran->err, "functions whose file was gone or had changed (1 file)"));
	EXPECT_PRINTS(":" OUTLINE "| cut -c 1-7", "gone+0x\n");
}

TEST_F(functions, patterns_that_leave_nothing_are_named)
{
	EXPECT_NE(NULL, strstr(shell("tracectl record --functions --only mai" CALLS "jump")->err,
			       "the patterns left out all"));
	EXPECT_EQ(NULL, strstr(shell("tracectl record --functions --only main" CALLS "jump")->err,
			       "functions:"));
}

TEST_F(functions, bad_usage_is_named)
{
	EXPECT_EQ(2, shell("tracectl record --wrap '' true")->status);
	EXPECT_NE(NULL, strstr(shell("tracectl record --only x true")->err, "need --functions"));
	EXPECT_NE(NULL, strstr(shell("tracectl record --wrap net true")->err, "not 'net'"));
	EXPECT_NE(NULL, strstr(shell("tracectl record --wrap io -p 1")->err, "needs a command"));
}

TEST_HARNESS_MAIN
