// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Snapshots: what they hold after wraps and crashes, and that they are never torn. */
#include <perfloom/channel.h>
#include <pthread.h>
#include <sched.h>

#include "flight.h"
#include "known_work.h"

#define WRAPS 100
#define WRITERS 3

enum {
	ROUNDS,
	FINISH
};

struct order {
	uint32_t quantity;
};

static const struct perfloom_field order_fields[] = { PERFLOOM_FIELD(struct order, quantity) };
static const struct perfloom_schema orders = PERFLOOM_SCHEMA("orders", struct order,
							     PERFLOOM_STREAM_TIMED, order_fields);

static void pin(unsigned int cpu)
{
	stay_on_cpu((int)(cpu % (unsigned int)sysconf(_SC_NPROCESSORS_ONLN)));
}

SCENARIO(wrapping_then_crashing)
{
	struct perfloom_channel *channel;

	pin(0);
	prctl(PR_SET_NAME, "till");
	REQUIRE(!perfloom_channel_register(&orders, &channel));
	/* A round takes more than 64 bytes. */
	for (uint32_t i = 1; i <= WRAPS * SMALL_RING / 64; i++) {
		PERFLOOM_SCOPE_IN("shop", "checkout");

		perfloom_channel_write(channel, &(struct order){ i }, sizeof(struct order));
		perfloom_mark("paid");
	}
	perfloom_push("fatal");
	raise(SIGKILL);
}

static int see_orders(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
		      void *last)
{
	REQUIRE(!strcmp(schema->name, "orders") && !strcmp(schema->fields[0].name, "quantity"));
	if (batch->count)
		*(uint32_t *)last =
			((const struct order *)batch->entries)[batch->count - 1].quantity;
	return 0;
}

TEST_F(flight, names_and_schemas_outlive_wraps_a_crash_and_every_handle)
{
	struct perfloom_session *snapshot, *session = start(FLIGHT_WITH(.name = "shop"));
	pid_t pid = launch(session, "wrapping_then_crashing");
	auto_observer *seen = NULL;
	uint32_t last_order = 0;

	perfloom_session_close(session);
	ASSERT_EQ(128 + SIGKILL, reap(pid));
	must(perfloom_session_observe("shop", &session));
	ASSERT_GT(listed(session).written, (uint64_t)WRAPS * SMALL_RING);
	must(perfloom_session_snapshot(session, NULL, &snapshot));
	seen = observer_of(snapshot);
	seen->on_batch = see_orders;
	seen->on_batch_data = &last_order;
	observer_finish(seen);

	EXPECT_GT(seen_finished(seen, "checkout"), SMALL_RING / 2 / 96);
	EXPECT_EQ(seen_finished(seen, ""), seen_finished(seen, "checkout"));
	EXPECT_STREQ("shop", seen_first(seen, "checkout")->category);
	EXPECT_STREQ("till", seen_first(seen, "checkout")->thread->name);
	EXPECT_EQ((uint32_t)pid, seen_first(seen, "checkout")->thread->last.pid);
	EXPECT_EQ(1u, seen_unfinished(seen, "fatal"));
	EXPECT_EQ(WRAPS * SMALL_RING / 64, last_order);
	EXPECT_EQ(0u, seen_lost(seen, "regions"));
	EXPECT_STREQ("", seen_omissions(seen));
}

static void *count_in_regions(void *unused)
{
	char name[64];

	for (unsigned int i = 1; !scenario_counters()[FINISH]; i++) {
		snprintf(name, sizeof(name), "%u%.*s", i, i % 23, "-----------------------");
		perfloom_push(name);
		if (i % 97 == 0)
			pin(i / 97);
		perfloom_arg_uint("i", i);
		perfloom_pop();
		scenario_counters()[ROUNDS]++;
	}
	return unused;
}

SCENARIO(counting)
{
	pthread_t thread;

	for (int i = 1; i < WRITERS; i++)
		REQUIRE(!pthread_create(&thread, NULL, count_in_regions, NULL));
	count_in_regions(NULL);
}

/* Each thread's regions must count up without a gap, and agree with their arguments. */
static size_t count_flaws(const struct observer *seen)
{
	g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
	size_t flaws = 0;

	for (guint i = 0; i < seen->regions->len; i++) {
		const struct seen_region *region = &g_array_index(seen->regions, struct seen_region,
								  i);
		size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(last, region->thread));
		size_t number = strtoul(region->name, NULL, 10);

		flaws += !number || (before && number != before + 1) || region->parent ||
			 (region->end_ns && region->argument != number);
		g_hash_table_insert(last, (gpointer)region->thread, GSIZE_TO_POINTER(number));
	}
	return flaws;
}

TEST_F(flight, snapshots_of_busy_migrating_writers_have_no_gap)
{
	struct perfloom_session *session = start(FLIGHT_WITH());
	pid_t pid = launch(session, "counting");
	size_t regions = 0;

	for (int i = 1; i <= 20; i++) {
		auto_observer *seen = NULL;

		scenario_await(ROUNDS, scenario_counters()[ROUNDS] + 300);
		seen = look_back(session, 0);
		ASSERT_EQ(0u, count_flaws(seen));
		ASSERT_STREQ("", seen_omissions(seen));
		regions += seen_finished(seen, "");
	}
	EXPECT_GT(regions, 200u);
	scenario_counters()[FINISH] = 1;
	EXPECT_EQ(0, reap(pid));
}

SCENARIO(counting_to_an_end)
{
	char name[16];

	for (unsigned int i = 1; i <= 2000; i++) {
		snprintf(name, sizeof(name), "%u", i);
		perfloom_push(name);
		perfloom_arg_uint("i", i);
		perfloom_pop();
	}
}

TEST_F(flight, the_spill_ring_wraps_too)
{
	struct perfloom_session *session = start(FLIGHT_WITH());
	auto_observer *seen = NULL;

	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	ASSERT_EQ(0, reap(launch(session, "counting_to_an_end")));
	seen = look_back(session, 0);
	EXPECT_EQ(0u, count_flaws(seen));
	EXPECT_GT(seen_finished(seen, ""), 50u);
	EXPECT_EQ(1u, seen_finished(seen, "2000"));
	EXPECT_EQ(0u, seen_lost(seen, "regions"));
}

SCENARIO(filling)
{
	pin(0);
	for (int i = 0; i < 2000; i++) {
		PERFLOOM_SCOPE("step");
	}
}

TEST_F(flight, a_snapshot_takes_nothing_from_the_reader)
{
	auto_observer *reader = observer_new(SESSION_WITH(.buffer_size = SMALL_RING));
	auto_observer *seen = NULL;

	ASSERT_EQ(0, reap(launch(reader->session, "filling")));
	seen = look_back(reader->session, 0);
	observer_finish(reader);
	EXPECT_GT(seen_lost(reader, "regions"), 0u);
	EXPECT_EQ(seen_lost(reader, "regions"), seen_lost(seen, "regions"));
	EXPECT_EQ(seen_finished(reader, "step"), seen_finished(seen, "step"));
}

SCENARIO(early_and_late)
{
	perfloom_push("early");
	perfloom_pop();
	usleep(200000);
	scenario_counters()[ROUNDS] = (uint64_t)g_get_monotonic_time();
	usleep(100000);
	perfloom_push("late");
	perfloom_pop();
}

TEST_F(flight, last_leaves_out_what_is_older)
{
	struct perfloom_session *session = start(FLIGHT_WITH());
	auto_observer *all = NULL, *recent = NULL;
	uint64_t last_ns;

	ASSERT_EQ(0, reap(launch(session, "early_and_late")));
	/* A stopped session ends at a fixed time, however slow this machine is. */
	must(perfloom_session_stop(session));
	all = look_back(session, UINT64_MAX);
	ASSERT_EQ(2u, seen_finished(all, ""));

	last_ns = info_of(all).end_ns - seen_first(all, "late")->begin_ns + 100 * MS;
	recent = look_back(session, last_ns);
	EXPECT_EQ(0u, seen_finished(recent, "early"));
	EXPECT_EQ(1u, seen_finished(recent, "late"));
	EXPECT_LT(info_of(recent).end_ns - info_of(recent).whole_from_ns, last_ns + MS);
	EXPECT_GT(info_of(recent).end_ns - info_of(recent).whole_from_ns, last_ns - MS);
	EXPECT_EQ(PERFLOOM_REASON_SNAPSHOT, info_of(recent).reason);
}

SCENARIO(outlasting_the_scheduler_rings)
{
	pin(0);
	perfloom_push("old");
	usleep(1000);
	perfloom_pop();
	for (unsigned int i = 0; i < SMALL_RING / 32; i++)
		usleep(200);
	/* On a stalled host, one sleep can be over before the thread has left its CPU. */
	perfloom_push("new");
	for (int i = 0; i < 5; i++)
		usleep(5000);
	perfloom_pop();
}

TEST_F(flight, states_are_unknown_before_the_scheduler_rings_begin)
{
	prepare_shell();
	ASSERT_EQ(0,
		  shell("tracectl start s --buffer 16K -- $RUN outlasting_the_scheduler_rings && "
			"tracectl stop s -q -o s.loom")
			  ->status);
	EXPECT_PRINTS(
		"tracectl report s.loom --json | grep '\"old\"' | grep -c 'blocked_ns\":null'",
		"1\n");
	EXPECT_PRINTS(
		"tracectl report s.loom --json | grep '\"new\"' | grep -c 'blocked_ns\":[1-9]'",
		"1\n");
}

TEST_F(flight, what_cannot_be_read_that_way_says_so)
{
	struct perfloom_session *other, *session = start(FLIGHT_WITH(.name = "f"));
	auto_observer *seen = look_back(session, 0);

	EXPECT_EQ(-EINVAL, perfloom_session_drain(session, NULL, NULL));
	EXPECT_STREQ("a flight recorder is read by taking a snapshot", perfloom_error_message());
	EXPECT_EQ(-EINVAL, perfloom_session_snapshot(seen->session, NULL, &other));
	perfloom_session_close(session);
	EXPECT_EQ(-EINVAL, perfloom_session_open("f", &other));
	must(perfloom_session_observe("f", &other));
	EXPECT_EQ(-EPERM, perfloom_session_drain(other, NULL, NULL));

	session = start(SESSION_WITH(.backend = PERFLOOM_BACKEND_PORTABLE));
	EXPECT_EQ(-EOPNOTSUPP, perfloom_session_snapshot(session, NULL, &other));
}

TEST_HARNESS_MAIN
