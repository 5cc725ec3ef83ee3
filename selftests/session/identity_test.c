// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A thread is one lifetime, with the right name, whatever becomes of its id. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "observer.h"
#include "scenario.h"

/* Without perf, the portable back end knows only what a thread says when it first records. */
#define NEED_THE_KERNEL(seen)                                           \
	do {                                                            \
		if (strstr(seen_omissions(seen), "thread lifetimes"))   \
			SKIP(return, "perf_event_open is denied here"); \
	} while (0)

static void *be_renamed(void *unused)
{
	PERFLOOM_SCOPE("in the worker");
	scenario_counters()[0] = (uint64_t)gettid();
	prctl(PR_SET_NAME, "\"日本\"\x1b\xff");
	return unused;
}

SCENARIO(renaming)
{
	pthread_t thread;

	PERFLOOM_SCOPE("in main");
	REQUIRE(!pthread_create(&thread, NULL, be_renamed, NULL));
	pthread_join(thread, NULL);
	_exit(7);
}

TEST(threads_have_their_ids_parents_last_names_and_switches)
{
	_Atomic uint64_t *tid = scenario_counters();
	auto_observer *seen = observe("renaming", NULL);
	const struct seen_thread *leader = seen_first(seen, "in main")->thread;
	const struct seen_thread *worker = seen_first(seen, "in the worker")->thread;

	EXPECT_EQ((uint32_t)seen->pid, leader->last.tid);
	EXPECT_EQ((uint32_t)seen->pid, worker->last.pid);
	EXPECT_EQ((uint32_t)*tid, worker->last.tid);
	EXPECT_STREQ("identity_test", leader->name);
	NEED_THE_KERNEL(seen);
	EXPECT_STREQ("\"日本\"\x1b\xff", worker->name);
	EXPECT_EQ(leader->last.thread, worker->last.parent);
	EXPECT_EQ(PERFLOOM_THREAD_EXITED, worker->last.kind);
	EXPECT_TRUE(leader->last.flags & PERFLOOM_THREAD_SCHEDULED);
	EXPECT_LT(0u, leader->switches + worker->switches);
}

SCENARIO(executed)
{
	PERFLOOM_SCOPE("after exec");
}

static void *execute(void *unused)
{
	perfloom_push("before exec");
	scenario_exec("executed");
	return unused;
}

SCENARIO(executing_in_a_thread)
{
	pthread_t thread;

	perfloom_push("in the old leader");
	REQUIRE(!pthread_create(&thread, NULL, execute, NULL));
	pause();
}

TEST(a_thread_that_takes_its_leaders_id_stays_itself)
{
	auto_observer *seen = observe("executing_in_a_thread", NULL);
	const struct seen_region *after = seen_first(seen, "after exec");

	EXPECT_EQ(2u, seen_unfinished(seen, ""));
	EXPECT_EQ(NULL, after->parent);
	EXPECT_EQ((uint32_t)seen->pid, after->thread->last.tid);
	NEED_THE_KERNEL(seen);
	EXPECT_EQ(seen_first(seen, "before exec")->thread, after->thread);
	EXPECT_NE(seen_first(seen, "in the old leader")->thread, after->thread);
}

TEST_HARNESS_MAIN
