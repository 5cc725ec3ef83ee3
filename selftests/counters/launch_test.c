// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>
#include <signal.h>

#include "common/launch.h"

#define SHELL(script) ((char *[]){ "sh", "-c", script, NULL })

static int run(char *const argv[], char *const environment[])
{
	struct pl_launch launch;

	if (pl_launch_prepare(argv, environment, &launch) || pl_launch_release(&launch) ||
	    pl_launch_wait(&launch, -1) != 1)
		return -1;
	return pl_exit_code(launch.status);
}

TEST(exit_codes_are_a_shells)
{
	EXPECT_EQ(7, run(SHELL("exit 7"), NULL));
	EXPECT_EQ(128 + SIGKILL, run(SHELL("kill -9 $$"), NULL));
}

TEST(extra_variables_replace_inherited_ones)
{
	setenv("CODE", "1", 1);
	EXPECT_EQ(9, run(SHELL("exit $CODE"), (char *[]){ "CODE=9", NULL }));
}

TEST(status_survives_an_ignored_sigchld)
{
	signal(SIGCHLD, SIG_IGN);
	EXPECT_EQ(3, run(SHELL("exit 3"), NULL));
}

TEST(failed_exec_gives_its_errno)
{
	char *missing[] = { "/no/such/program", NULL };
	char *not_a_program[] = { "/dev/null", NULL };
	struct pl_launch launch;

	ASSERT_EQ(0, pl_launch_prepare(missing, NULL, &launch));
	EXPECT_EQ(-ENOENT, pl_launch_release(&launch));
	EXPECT_EQ(127, pl_exit_code(launch.status));
	ASSERT_EQ(0, pl_launch_prepare(not_a_program, NULL, &launch));
	EXPECT_EQ(-EACCES, pl_launch_release(&launch));
	EXPECT_EQ(126, pl_exit_code(launch.status));
}

TEST(child_is_held_until_released_even_without_a_pidfd)
{
	char **argv = SHELL("exit 0");
	struct pl_launch launch;

	ASSERT_EQ(0, pl_launch_prepare(argv, NULL, &launch));
	EXPECT_EQ(0, pl_launch_wait(&launch, 20));
	close(launch.pidfd);
	launch.pidfd = -1;
	EXPECT_EQ(0, pl_launch_wait(&launch, 20));
	ASSERT_EQ(0, pl_launch_release(&launch));
	EXPECT_EQ(1, pl_launch_wait(&launch, 20000));
}

TEST(cancel_leaves_no_child)
{
	char **argv = SHELL("exit 0");
	struct pl_launch launch;

	ASSERT_EQ(0, pl_launch_prepare(argv, NULL, &launch));
	pl_launch_cancel(&launch);
	EXPECT_EQ(-1, kill(launch.pid, 0));
}

TEST(signals_are_passed_on)
{
	char *argv[] = { "sleep", "20", NULL };
	struct pl_launch launch;

	ASSERT_EQ(0, pl_launch_prepare(argv, NULL, &launch));
	pl_launch_forward_signals(&launch);
	ASSERT_EQ(0, pl_launch_release(&launch));
	kill(getpid(), SIGTERM);
	ASSERT_EQ(1, pl_launch_wait(&launch, -1));
	EXPECT_EQ(128 + SIGTERM, pl_exit_code(launch.status));
}

TEST(forwarding_leaves_ignored_signals_alone_and_ends_with_the_child)
{
	char **argv = SHELL("exit 0");
	struct pl_launch launch;

	signal(SIGHUP, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	ASSERT_EQ(0, pl_launch_prepare(argv, NULL, &launch));
	pl_launch_forward_signals(&launch);
	EXPECT_TRUE(signal(SIGHUP, SIG_IGN) == SIG_IGN);
	pl_launch_cancel(&launch);
	EXPECT_TRUE(signal(SIGTERM, SIG_DFL) == SIG_DFL);
}

TEST_HARNESS_MAIN
