// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A CPU's PMU: in the arm64 guest, QEMU's under the kernel's own driver. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <pthread.h>

#include "counted_run.h"
#include "counting.h"
#include "known_work.h"
#include "scenario.h"
#include "shell.h"

#define LOOP 10000000
/* QEMU's counters also take in what the other CPU runs meanwhile, such as kernel threads. */
#define MOST_OF_A_LOOP (1.5 * LOOP)
#define TRIES 5
#define USER_ACCESS "/proc/sys/kernel/perf_user_access"
/* Ten spellings of one event, for a PMU with six counters. */
#define TOO_MANY "r8,r08,r008,r0008,r00008,r8:uk,r08:uk,r008:uk,r0008:uk,r00008:uk"

static struct counting count_loop(const char *source, enum perfloom_monitor_scope scope,
				  const char *names, uint64_t length)
{
	struct counting counting = counting_begin(open_source(source, NULL), scope, names);

	run_instructions(length);
	counting_end(&counting);
	return counting;
}

/* The other CPU only ever adds to a count, so the run with the least is the one it left alone. */
static struct counting least_disturbed(struct counting (*count)(const char *), const char *source)
{
	struct counting least = count(source);

	for (int i = 1; i < TRIES; i++) {
		struct counting next = count(source);

		if (next.values[0].value < least.values[0].value)
			least = next;
	}
	return least;
}

static struct counting count_four_ways(const char *source)
{
	return count_loop(source, PERFLOOM_MONITOR_THREAD, "cycles,instructions:u,inst_retired,r08",
			  LOOP);
}

TEST(the_module_counts_a_known_loop_as_perf_does)
{
	struct counting ours = least_disturbed(count_four_ways, "module");
	struct counting perfs = least_disturbed(count_four_ways, "perf");

	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(PERFLOOM_QUALITY_EXACT, ours.values[i].quality);
		EXPECT_WITHIN(LOOP, ours.values[i].value, LOOP / 100.0);
		EXPECT_WITHIN(perfs.values[i].value, ours.values[i].value, LOOP / 100.0);
	}
}

static struct counting count_on_two_cpus(const char *source)
{
	struct counting counting = counting_begin(open_source(source, NULL),
						  PERFLOOM_MONITOR_SYSTEM, "instructions:u");

	run_instructions(LOOP);
	change_cpu();
	run_instructions(LOOP);
	counting_end(&counting);
	return counting;
}

TEST(the_module_counts_on_every_cpu)
{
	struct counting counting = least_disturbed(count_on_two_cpus, "module");

	EXPECT_WITHIN(2 * LOOP, counting.values[0].value, LOOP / 50.0);
}

TEST(too_many_events_take_turns_and_are_scaled)
{
	struct counting counting = count_loop("module", PERFLOOM_MONITOR_THREAD, TOO_MANY,
					      10 * LOOP);

	for (int i = 0; i < 10; i++) {
		EXPECT_EQ(PERFLOOM_QUALITY_SCALED, counting.values[i].quality);
		EXPECT_WITHIN(10 * LOOP, counting.values[i].value, LOOP / 2.0);
	}
}

TEST(a_plain_user_counts_user_space_with_perf_locked)
{
	const struct shell_result *ran = shell(
		"chmod 666 /dev/perfloom; "
		"su user1 -c 'tracectl stat -e instructions,instructions:k,cs -o - -- "
		"/build/selftests/programs/counted loop 10000000'; chmod 660 /dev/perfloom");

	EXPECT_TRUE(g_regex_match_simple("10,\\d{3},\\d{3}  instructions +user space only\n"
					 " +denied  instructions:k .*\n +\\d+  cs\n",
					 ran->out, 0, 0))
	TH_LOG("%s%s", ran->out, ran->err);
}

static pthread_barrier_t together;

static void move_together(int cpu)
{
	pthread_barrier_wait(&together);
	stay_on_cpu(cpu);
	pthread_barrier_wait(&together);
}

static void *loop_twice(void *unused)
{
	move_together(0);
	PERFLOOM_SCOPE("loops");

	run_instructions(LOOP / 2);
	move_together(1);
	run_instructions(LOOP / 2);
	return unused;
}

/* QEMU's counters take in what the other CPU runs meanwhile, so that one is kept idle. */
static void begin_loops(unsigned int threads)
{
	pthread_barrier_init(&together, NULL, threads);
	kill(getppid(), SIGSTOP);
}

SCENARIO(competing_loops)
{
	pthread_t threads[3];

	begin_loops(3);
	for (int i = 0; i < 3; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, loop_twice, NULL));
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	kill(getppid(), SIGCONT);
}

SCENARIO(empty_regions)
{
	for (int i = 0; i < 10; i++) {
		PERFLOOM_SCOPE("empty");
	}
	begin_loops(1);
	if (!fork())
		_exit(loop_twice(NULL) != NULL);
	wait(NULL);
	kill(getppid(), SIGCONT);
}

FIXTURE(way){};

FIXTURE_VARIANT(way)
{
	const char *user_access;
	enum perfloom_backend backend;
};

FIXTURE_VARIANT_ADD(way, module){ "0", PERFLOOM_BACKEND_MODULE };
FIXTURE_VARIANT_ADD(way, perf){ "0", PERFLOOM_BACKEND_PORTABLE };
FIXTURE_VARIANT_ADD(way, user_space){ "1", PERFLOOM_BACKEND_MODULE };
FIXTURE_VARIANT_ADD(way, portable_user_space){ "1", PERFLOOM_BACKEND_PORTABLE };

FIXTURE_SETUP(way)
{
	put_file(USER_ACCESS, variant->user_access);
}

FIXTURE_TEARDOWN(way)
{
	put_file(USER_ACCESS, "0");
}

TEST_F(way, regions_count_across_preemption_and_migration)
{
	auto_run *run = count_scenario("competing_loops", "instructions:u,cycles:u",
				       variant->backend);

	EXPECT_SERIES(run, "loops instructions:u", 3, 0.99 * LOOP, MOST_OF_A_LOOP);
	EXPECT_SERIES(run, "loops cycles:u", 3, 0.99 * LOOP, MOST_OF_A_LOOP);
	EXPECT_LT(series_of(run, "loops instructions:u").min, 1.1 * LOOP);
}

TEST_F(way, the_kernel_is_entered_only_where_it_must_be)
{
	auto_run *run = count_scenario("empty_regions", "instructions:k,instructions:u",
				       variant->backend);

	EXPECT_EQ(*variant->user_access == '1', series_of(run, "empty instructions:k").min == 0);
	EXPECT_SERIES(run, "loops instructions:u", 1, 0.99 * LOOP, MOST_OF_A_LOOP);
}

TEST_F(way, what_does_not_fit_the_pmu_is_not_counted)
{
	auto_run *run = count_scenario("empty_regions", TOO_MANY, variant->backend);

	EXPECT_SERIES(run, "empty r8", 10, 1, LOOP);
	EXPECT_EQ(10, series_of(run, "empty r00008:uk").unknown);
	EXPECT_NE(NULL, strstr(run->omissions, "for want of a hardware counter"));
}

TEST_HARNESS_MAIN
