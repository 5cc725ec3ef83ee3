// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* However a program ends, all that it wrote is there. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <sys/resource.h>

#include "observer.h"
#include "scenario.h"

#define ROUNDS 100

static void work(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	perfloom_push("open at the end");
	for (int i = 0; i < ROUNDS; i++) {
		PERFLOOM_SCOPE("step");
	}
	perfloom_mark("last words");
}

SCENARIO(killed)
{
	work();
	raise(SIGKILL);
}

SCENARIO(faulting)
{
	work();
	signal(SIGSEGV, SIG_DFL);
	*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

SCENARIO(exiting)
{
	work();
	_exit(3);
}

TEST(every_record_survives_and_open_regions_are_unfinished)
{
	static const struct {
		const char *scenario;
		int status;
	} ends[] = { { "killed", 128 + SIGKILL }, { "faulting", 128 + SIGSEGV }, { "exiting", 3 } };

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		auto_observer *seen = observe(ends[i].scenario, NULL);

		EXPECT_EQ(ends[i].status, seen->status);
		EXPECT_EQ((size_t)ROUNDS, seen_finished(seen, "step"));
		EXPECT_EQ(1u, seen_unfinished(seen, "open at the end"));
		EXPECT_EQ(1u, seen_records(seen, "marks"));
		EXPECT_EQ(0u, seen_lost(seen, "regions"));
	}
}

SCENARIO(flat_out)
{
	for (_Atomic uint64_t *done = scenario_counters();; ++*done) {
		perfloom_push("a name that takes a while to copy into the ring");
		perfloom_pop();
	}
}

static void kill_at_random(struct __test_metadata *_metadata, uint64_t losses_allowed)
{
	_Atomic uint64_t *done = scenario_counters();

	for (unsigned int round = 0; round < 4; round++) {
		auto_observer *seen = observer_new(SESSION_WITH(.on_full = PERFLOOM_ON_FULL_WAIT));

		*done = 0;
		observer_launch(seen, scenario_command("flat_out"));
		while (*done < 1 + round * 3000)
			observer_turn(seen);
		kill(seen->pid, SIGKILL);
		observer_finish(seen);

		/* It may have died between a pop and counting it. */
		EXPECT_LE(seen_finished(seen, "a name") - *done, 1u);
		EXPECT_LE(seen_unfinished(seen, ""), 1u);
		EXPECT_LE(seen_lost(seen, "regions"), losses_allowed);
	}
}

TEST(a_kill_at_any_instruction_leaves_no_half_record)
{
	kill_at_random(_metadata, 0);
}

TEST(a_kill_in_the_spill_ring_costs_one_record_at_most)
{
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	kill_at_random(_metadata, 1);
}

TEST_HARNESS_MAIN
