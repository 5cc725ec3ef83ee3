// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One user's program writes nonsense all over its domain while another's is being recorded. */
#include <kselftest_harness.h>
#include <perfloom.h>

#include "actor.h"
#include "observer.h"
#include "raw.h"
#include "scenario.h"

#define ROUNDS 24
#define REGIONS_PER_ROUND 50
#define RING_SIZE (32 << 10)

enum {
	WRITTEN,
	READ
};

static const uint8_t types[] = {
	PERFLOOM_REC_BEGIN,    PERFLOOM_REC_END,    PERFLOOM_REC_BEGIN_TEXT,
	PERFLOOM_REC_ARGUMENT, PERFLOOM_REC_WRITER, PERFLOOM_REC_ENTRIES,
	PERFLOOM_REC_FRAGMENT, PERFLOOM_REC_SLOT,   PERFLOOM_REC_TASK,
	PERFLOOM_REC_SWITCH,   PERFLOOM_REC_VALUE,  PERFLOOM_REC_END_COUNTED,
};

static void fill_with_noise(GRand *random, void *memory, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint32_t); i++)
		((uint32_t *)memory)[i] = g_rand_int(random);
}

/* A packet that looks right at first sight. */
static void forge_packet(GRand *random, struct perfloom_record *records, uint32_t clock,
			 int session)
{
	size_t count = PERFLOOM_PACKET_SIZE(RING_SIZE) / sizeof(*records);
	uint32_t tid = gettid();
	uint64_t now = raw_status(session).now.ticks;

	records[0] =
		(struct perfloom_record){ .tag = PERFLOOM_REC_PACKET, .index = clock, .time = now };
	for (size_t i = 1; i < count; i++)
		records[i] = (struct perfloom_record){
			.tag = PERFLOOM_TAG(types[g_rand_int(random) % G_N_ELEMENTS(types)], tid),
			.index = g_rand_int(random) % 4,
			.data = g_rand_int(random) % 48,
			.time = now,
		};
}

static int clock_session;

static void scribble(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint32_t packet = PERFLOOM_PACKET_SIZE(RING_SIZE);
	struct perfloom_geometry geometry;
	struct perfloom_domain *domain;
	struct perfloom_ring *rings;

	become_user2();
	actor_pause();
	domain = raw_attach();
	REQUIRE(domain);
	geometry = domain->geometry;
	rings = (void *)((char *)domain + PERFLOOM_DOMAIN_RINGS);

	for (uint64_t round = 0;; round++) {
		for (size_t i = 0; i <= geometry.nr_cpus; i++) {
			char *data = (char *)(rings + geometry.nr_cpus + 1) + i * RING_SIZE;

			if (round < ROUNDS / 2) {
				forge_packet(random, (void *)(data + round * packet % RING_SIZE),
					     geometry.clock, clock_session);
				rings[i].head = (round + 1) * packet;
			} else {
				fill_with_noise(random, data, packet);
				fill_with_noise(random, &rings[i], sizeof(rings[i]));
			}
		}
		if (round >= ROUNDS / 2)
			fill_with_noise(random, domain,
					offsetof(struct perfloom_domain, writers[64]));
		actor_pause();
	}
}

/* One region stays open from before the first scribble until after the last. */
SCENARIO(honest)
{
	become_user1();
	perfloom_push("whole");
	for (int round = 1; round <= ROUNDS; round++) {
		for (int i = 0; i < REGIONS_PER_ROUND; i++) {
			PERFLOOM_SCOPE("honest");
		}
		scenario_counters()[WRITTEN] = round;
		scenario_await(READ, round);
	}
	perfloom_pop();
}

static void copy_and_list(struct __test_metadata *_metadata)
{
	int reader = raw_open("scribbled", 0);
	int capture = raw_call(reader, PERFLOOM_IOC_CAPTURE, &(struct perfloom_capture){});

	EXPECT_LE(0, capture);
	EXPECT_EQ(2, raw_count_listed());
	close(capture);
	close(reader);
}

TEST(a_scribbler_spoils_only_its_own_rings)
{
	_Atomic uint64_t *counters = scenario_counters();
	struct observer *seen;
	struct actor scribbler;
	size_t inside = 0;

	clock_session = raw_create("", 0);
	scribbler = actor_start(scribble);
	seen = observer_new(SESSION_WITH(.name = "scribbled", .system = true, .no_scheduler = true,
					 .buffer_size = RING_SIZE));
	observer_launch(seen, scenario_command("honest"));
	for (int round = 1; round <= ROUNDS; round++) {
		scenario_await(WRITTEN, round);
		EXPECT_TRUE(actor_resume(&scribbler));
		observer_turn(seen);
		if (round % (ROUNDS / 2) == 0)
			copy_and_list(_metadata);
		counters[READ] = round;
	}
	observer_finish(seen);
	actor_end(&scribbler);

	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(ROUNDS * REGIONS_PER_ROUND, seen_finished(seen, "honest"));
	for (guint i = 0; i < seen->regions->len; i++) {
		const struct seen_region *region = &g_array_index(seen->regions, struct seen_region,
								  i);

		inside += !g_strcmp0(region->parent, "whole");
	}
	EXPECT_EQ(ROUNDS * REGIONS_PER_ROUND, inside);
	EXPECT_EQ(1, seen_finished(seen, "whole"));
	EXPECT_NE(NULL, strstr(seen_omissions(seen), "overwrote"));
	observer_free(seen);
}

TEST_HARNESS_MAIN
