// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* In a session of the whole system, one user's program writes under the thread ids of others. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <perfloom/flight.h>

#include "actor.h"
#include "known_work.h"
#include "observer.h"
#include "raw.h"
#include "scenario.h"

#define RING_SIZE (256 << 10)
/* Each takes two switches and two wake-ups of 16 bytes. */
#define ROUND_TRIPS_TO_WRAP (2 * PERFLOOM_RING_MIN / 64)
#define FORGED "forged"

/* What the impostor knows. */
static int clock_session;
static pid_t victims[2];

static void append(struct perfloom_domain *domain, uint32_t tag, uint16_t index,
		   const void *payload, uint16_t length)
{
	struct perfloom_ring *rings = (void *)((char *)domain + PERFLOOM_DOMAIN_RINGS);
	char *at = (char *)(rings + domain->geometry.nr_cpus + 1) + rings->head;
	const struct perfloom_record record = {
		.tag = tag,
		.index = index,
		.data = length,
		.time = raw_status(clock_session).now.ticks,
	};

	memcpy(mempcpy(at, &record, sizeof(record)), payload, length);
	__atomic_store_n(&rings->head, rings->head + PERFLOOM_REC_SIZE(length), __ATOMIC_RELEASE);
}

/* Ends whatever is open, and begins a region. */
static void forge(struct perfloom_domain *domain, uint32_t id, uint32_t victim)
{
	const struct perfloom_task claim = { victim, victim, .event = PERFLOOM_TASK_SEEN };

	append(domain, PERFLOOM_TAG(PERFLOOM_REC_WRITER, id), 0, &claim, sizeof(claim));
	append(domain, PERFLOOM_TAG(PERFLOOM_REC_END, id), 1, "", 0);
	append(domain, PERFLOOM_TAG(PERFLOOM_REC_BEGIN_TEXT, id), 1, FORGED, strlen(FORGED));
}

static void impersonate(void)
{
	struct perfloom_domain *domain;

	become_user2();
	domain = raw_attach();
	REQUIRE(domain);
	append(domain, PERFLOOM_REC_PACKET, domain->geometry.clock, "", 0);
	for (;;) {
		actor_pause();
		forge(domain, victims[0], victims[0]);
		forge(domain, victims[1], victims[1]);
		/* An id that no thread has, and an alias, each of which says that it is the victim. */
		forge(domain, PERFLOOM_TID_ALIAS - 1, victims[0]);
		forge(domain, PERFLOOM_TID_ALIAS, victims[0]);
	}
}

static void write_one_region(void)
{
	become_user1();
	actor_pause();
	perfloom_push("honest");
	actor_pause();
	perfloom_pop();
}

FIXTURE(users)
{
	struct observer *seen;
};

FIXTURE_VARIANT(users)
{
	uint32_t on_full;
	uint64_t kernel_buffer_size;
};

FIXTURE_VARIANT_ADD(users, drained){ PERFLOOM_ON_FULL_DROP, 4 << 20 };
FIXTURE_VARIANT_ADD(users, wrapped){ PERFLOOM_ON_FULL_OVERWRITE, PERFLOOM_RING_MIN };

/* On one CPU, so that one kernel ring has all the news of these threads. */
FIXTURE_SETUP(users)
{
	stay_on_cpu(0);
	clock_session = raw_create("", 0);
	self->seen = observer_new(SESSION_WITH(.system = true, .on_full = variant->on_full,
					       .buffer_size = RING_SIZE,
					       .kernel_buffer_size = variant->kernel_buffer_size));
}

FIXTURE_TEARDOWN(users)
{
}

static struct observer *read_all(struct observer *live, uint32_t on_full)
{
	struct perfloom_session *snapshot;

	if (on_full == PERFLOOM_ON_FULL_OVERWRITE) {
		REQUIRE(!perfloom_session_snapshot(live->session, NULL, &snapshot));
		live = observer_of(snapshot);
	}
	observer_finish(live);
	return live;
}

/* The first victim has exited by the end. The second is root's, and records nothing. */
TEST_F(users, forged_records_reach_no_thread_of_another_user)
{
	struct actor victim = actor_start(write_one_region), impostor;
	const struct seen_region *honest;
	struct observer *seen;
	size_t forged = 0;

	victims[0] = victim.pid;
	victims[1] = getpid();
	impostor = actor_start(impersonate);
	for (int step = 0; step < 2; step++) {
		ASSERT_TRUE(actor_resume(&impostor));
		ASSERT_TRUE(actor_resume(&victim));
	}
	ASSERT_TRUE(actor_resume(&impostor));
	for (size_t i = 0; i < ROUND_TRIPS_TO_WRAP; i++)
		ASSERT_TRUE(actor_resume(&victim));
	actor_end(&victim);
	seen = read_all(self->seen, variant->on_full);
	actor_end(&impostor);

	honest = seen_first(seen, "honest");
	EXPECT_EQ(victim.pid, (pid_t)honest->thread->last.tid);
	EXPECT_LT(0, honest->thread->switches);
	for (guint i = 0; i < seen->regions->len; i++) {
		const struct seen_region *region = &g_array_index(seen->regions, struct seen_region,
								  i);

		if (strcmp(region->name, FORGED))
			continue;
		/* The second round of four came while the honest region was open. */
		if (forged++ / 4 == 1)
			EXPECT_LT(region->begin_ns, honest->end_ns);
		for (size_t j = 0; j < G_N_ELEMENTS(victims); j++) {
			EXPECT_NE(victims[j], (pid_t)region->thread->last.tid);
			EXPECT_NE(victims[j], (pid_t)region->thread->last.pid);
		}
	}
	EXPECT_EQ(3 * 4, forged);
	EXPECT_NE(NULL, strstr(seen_omissions(seen), "under another user's"));
}

static void drop_root_inside_a_region(void)
{
	struct perfloom_domain *roots;

	perfloom_push("starting");
	roots = raw_attach();
	become_user1();
	raw_await_revoke(roots);
	perfloom_mark("as a user");
	perfloom_pop();
}

TEST(a_daemon_that_drops_root_stays_one_thread)
{
	auto_observer *seen = observer_new(SESSION_WITH(.system = true));
	struct actor daemon = actor_start(drop_root_inside_a_region);

	actor_end(&daemon);
	observer_finish(seen);
	ASSERT_EQ(1, seen_finished(seen, "starting"));
	EXPECT_EQ(daemon.pid, (pid_t)seen_first(seen, "starting")->thread->last.tid);
	EXPECT_EQ(NULL, strstr(seen_omissions(seen), "under another user's"));
}

TEST_HARNESS_MAIN
