// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Full rings: written = read + lost, and no region is made from two. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <pthread.h>
#include <sys/wait.h>

#include "observer.h"
#include "scenario.h"

#define TINY (16 << 10)
#define THREADS 3
#define ROUNDS (2000 + scaled(100000))
#define REGION_RECORDS ((uint64_t)THREADS * ROUNDS * 5)

enum {
	STARTED,
	ENDED
};

/* The outer region's name and its last argument both hold its number. */
static void *write_numbered(void *unused)
{
	for (unsigned int i = ROUNDS; i > 0; i--) {
		char name[16];

		snprintf(name, sizeof(name), "%u", i);
		perfloom_push(name);
		{
			PERFLOOM_SCOPE("inner");
			perfloom_mark("mark");
		}
		perfloom_arg_uint("number", i);
		perfloom_pop();
	}
	return unused;
}

SCENARIO(numbered)
{
	pthread_t threads[THREADS];

	perfloom_init();
	scenario_counters()[STARTED] = 1;
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, write_numbered, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	scenario_counters()[ENDED] = 1;
}

static void expect_accounted_for(struct __test_metadata *_metadata, struct observer *seen)
{
	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(REGION_RECORDS, seen_records(seen, "regions") + seen_lost(seen, "regions"));
	EXPECT_EQ((uint64_t)THREADS * ROUNDS,
		  seen_records(seen, "marks") + seen_lost(seen, "marks"));
	EXPECT_EQ(0u, seen->strays);

	for (guint i = 0; i < seen->regions->len; i++) {
		const struct seen_region *region = &g_array_index(seen->regions, struct seen_region,
								  i);
		bool inner = !strcmp(region->name, "inner");

		ASSERT_LE(region->nr_arguments, inner ? 0u : 1u);
		ASSERT_TRUE(inner || !region->parent);
		if (region->nr_arguments)
			ASSERT_EQ(strtoull(region->name, NULL, 10), region->argument);
	}
}

FIXTURE(rings){};
FIXTURE_VARIANT(rings)
{
	const char *tunables;
};
FIXTURE_VARIANT_ADD(rings, rseq){ "" };
FIXTURE_VARIANT_ADD(rings, spill){ "glibc.pthread.rseq=0" };

FIXTURE_SETUP(rings)
{
	setenv("GLIBC_TUNABLES", variant->tunables, 1);
	scenario_counters();
}

FIXTURE_TEARDOWN(rings)
{
}

TEST_F(rings, a_slow_reader_is_told_every_loss)
{
	auto_observer *seen = observer_new(SESSION_WITH(.buffer_size = TINY));

	observer_launch(seen, scenario_command("numbered"));
	while (!seen_lost(seen, "regions") && observer_turn(seen))
		usleep(100000);
	observer_finish(seen);
	EXPECT_LT(0u, seen_lost(seen, "regions"));
	expect_accounted_for(_metadata, seen);
}

TEST_F(rings, a_stopped_reader_holds_nobody_up)
{
	auto_observer *seen = observer_new(SESSION_WITH(.buffer_size = TINY));

	observer_launch(seen, scenario_command("numbered"));
	scenario_await(ENDED, 1);
	observer_finish(seen);
	EXPECT_LT(0u, seen_finished(seen, "inner"));
	expect_accounted_for(_metadata, seen);
}

TEST_F(rings, waiting_loses_nothing)
{
	auto_observer *seen = observe("numbered", SESSION_WITH(.buffer_size = 4 * TINY,
							       .on_full = PERFLOOM_ON_FULL_WAIT));

	EXPECT_EQ(0u, seen_lost(seen, "regions") + seen_lost(seen, "marks"));
	EXPECT_EQ(0u, seen_unfinished(seen, ""));
	expect_accounted_for(_metadata, seen);
}

TEST_F(rings, waiting_for_a_stuck_reader_ends)
{
	auto_observer *seen = observer_new(SESSION_WITH(.buffer_size = TINY,
							.on_full = PERFLOOM_ON_FULL_WAIT,
							.wait_timeout_ms = 50));

	observer_launch(seen, scenario_command("numbered"));
	scenario_await(ENDED, 1);
	observer_finish(seen);
	expect_accounted_for(_metadata, seen);
}

TEST_F(rings, waiting_for_a_killed_reader_ends_at_once)
{
	pid_t recorder = fork();

	if (!recorder) {
		observer_launch(observer_new(SESSION_WITH(.buffer_size = TINY,
							  .on_full = PERFLOOM_ON_FULL_WAIT,
							  .wait_timeout_ms = 600000)),
				scenario_command("numbered"));
		pause();
	}
	scenario_await(STARTED, 1);
	kill(recorder, SIGKILL);
	ASSERT_EQ(recorder, waitpid(recorder, NULL, 0));
	scenario_await(ENDED, 1);
}

TEST_HARNESS_MAIN
