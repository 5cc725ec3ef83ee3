// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A traced program under gdb and under valgrind. */
#include <kselftest_harness.h>

#include "observer.h"

static void expect_three_steps(struct __test_metadata *_metadata, const char *wrapper)
{
	g_autofree char *line = g_strdup_printf("%s $PERFLOOM_BUILD/selftests/programs/steps 3 "
						">/dev/null </dev/null",
						wrapper);
	auto_observer *seen = observer_new(NULL);
	g_auto(GStrv) command = g_strsplit("sh -c", " ", -1);

	observer_launch(seen, (char *[]){ command[0], command[1], line, NULL });
	observer_finish(seen);
	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(3u, seen_finished(seen, "step"));
	EXPECT_EQ(1u, seen_finished(seen, "run"));
	EXPECT_EQ(0u, seen_lost(seen, "regions"));
}

/* Every single step restarts a sequence, so only the spill ring lets the program get on. */
TEST(single_steps_get_through_a_region)
{
	expect_three_steps(_metadata,
			   "gdb -nx -batch -return-child-result "
			   "-iex 'set debuginfod enabled off' -ex 'break step' -ex run "
			   "-ex continue -ex delete -ex 'stepi 3000' -ex continue --args");
}

TEST(valgrind_finds_nothing)
{
	expect_three_steps(_metadata, "valgrind -q --leak-check=full --error-exitcode=9");
}

TEST_HARNESS_MAIN
