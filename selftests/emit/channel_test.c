// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Typed streams, written into a live session. */
#include <kselftest_harness.h>
#include <perfloom/channel.h>
#include <perfloom/field.h>
#include <pthread.h>
#include <sys/wait.h>

#include "observer.h"
#include "scenario.h"

#define LOSSLESS SESSION_WITH(.on_full = PERFLOOM_ON_FULL_WAIT, .buffer_size = 64 << 10)
#define STAMPED (PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_THREADED)

struct packet {
	uint32_t number;
	uint32_t peer;
	uint32_t route;
};

static const struct perfloom_field packet_fields[] = {
	PERFLOOM_FIELD(struct packet, number),
	PERFLOOM_STRING_FIELD(struct packet, peer),
	PERFLOOM_STRING_FIELD(struct packet, route),
};
static const struct perfloom_schema packets = PERFLOOM_SCHEMA("packets", struct packet, STAMPED,
							      packet_fields);
static const struct perfloom_schema numbers = PERFLOOM_OPAQUE_SCHEMA("numbers", 4, STAMPED);
static const struct perfloom_schema blobs =
	PERFLOOM_OPAQUE_SCHEMA("blobs", 1, STAMPED | PERFLOOM_STREAM_VARIABLE);

static struct perfloom_channel *channel_of(const struct perfloom_schema *schema)
{
	struct perfloom_channel *channel;

	REQUIRE(!perfloom_channel_register(schema, &channel));
	return channel;
}

static struct observer *observe_batches(const char *scenario,
					const struct perfloom_session_options *options,
					perfloom_batch_fn on_batch, void *data)
{
	struct observer *seen = observer_new(options);

	seen->on_batch = on_batch;
	seen->on_batch_data = data;
	observer_launch(seen, scenario_command(scenario));
	observer_finish(seen);
	g_assert_cmpint(seen->status, ==, 0);
	return seen;
}

TEST(bad_and_conflicting_schemas_are_refused_with_the_reason)
{
	struct perfloom_schema schema = packets;
	struct perfloom_channel *channel;

	EXPECT_EQ(channel_of(&packets), channel_of(&schema));
	schema.entry_size = 16;
	EXPECT_EQ(-EEXIST, perfloom_channel_register(&schema, &channel));
	EXPECT_STREQ("a stream of that name has another size, flags or fields",
		     perfloom_channel_refusal());
	schema.entry_size = 8;
	EXPECT_EQ(-EINVAL, perfloom_channel_register(&schema, &channel));
	EXPECT_STREQ("field 2 (route): it ends past the entry", perfloom_channel_refusal());
	EXPECT_EQ(NULL, channel);
	EXPECT_EQ(-EINVAL, perfloom_channel_register(NULL, &channel));

	for (unsigned int builtin = 0; perfloom_builtin_schema(builtin); builtin++)
		EXPECT_EQ(-EEXIST,
			  perfloom_channel_register(perfloom_builtin_schema(builtin), &channel));
}

#define NUMBERS 30000u

SCENARIO(counting)
{
	struct perfloom_channel *channel = channel_of(&numbers);
	uint32_t *all = g_new(uint32_t, NUMBERS);

	for (uint32_t i = 0; i < NUMBERS; i++)
		all[i] = i;
	perfloom_channel_write(NULL, all, sizeof(*all));
	for (uint32_t i = 0; i < NUMBERS / 3; i++)
		perfloom_channel_write(channel, &all[i], sizeof(*all));
	perfloom_channel_write_batch(channel, &all[NUMBERS / 3], NUMBERS - NUMBERS / 3);
	scenario_counters()[0] = 1;
}

static int check_numbers(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
			 void *data)
{
	uint32_t *writer = data;

	g_assert_true(schema->flags & PERFLOOM_STREAM_ORDERED);
	for (size_t i = 0; i < batch->count; i++) {
		g_assert_cmpuint(((const uint32_t *)batch->entries)[i], ==,
				 batch->first_record + i);
		*writer = *writer ?: batch->threads[i];
		g_assert_cmpuint(batch->threads[i], ==, *writer);
	}
	return 0;
}

TEST(entries_arrive_singly_and_in_batches)
{
	uint32_t writer = 0;

	scenario_counters();
	auto_observer *seen = observe_batches("counting", LOSSLESS, check_numbers, &writer);

	EXPECT_EQ(NUMBERS, seen_records(seen, "numbers"));
	/* It need not be the first thread: one that preempts it can be named earlier. */
	for (uint32_t number = PERFLOOM_THREAD_FIRST; number <= writer; number++) {
		const struct seen_thread *thread = g_hash_table_lookup(seen->threads,
								       GUINT_TO_POINTER(number));

		EXPECT_EQ(number == writer, thread->last.tid == (uint32_t)seen->pid);
	}
	EXPECT_LE(PERFLOOM_THREAD_FIRST, writer);
}

TEST(losses_are_counted_for_their_stream)
{
	auto_observer *seen = observer_new(SESSION_WITH(.buffer_size = 16 << 10));

	scenario_counters();
	observer_launch(seen, scenario_command("counting"));
	scenario_await(0, 1);
	observer_finish(seen);
	EXPECT_LT(0u, seen_lost(seen, "numbers"));
	EXPECT_EQ(NUMBERS, seen_records(seen, "numbers") + seen_lost(seen, "numbers"));
}

static const size_t blob_sizes[] = { 1, 7, 3060, 3061, 3072, 3073, 6120, 70000, 3 << 20, 2 };

static uint8_t blob_byte(size_t size, size_t at)
{
	return (uint8_t)(size + at + at / 251);
}

static void *write_blobs(void *channel)
{
	for (size_t i = 0; i < G_N_ELEMENTS(blob_sizes); i++) {
		g_autofree uint8_t *blob = g_malloc(blob_sizes[i]);

		for (size_t at = 0; at < blob_sizes[i]; at++)
			blob[at] = blob_byte(blob_sizes[i], at);
		perfloom_channel_write(channel, blob, blob_sizes[i]);
	}
	return NULL;
}

SCENARIO(large)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, write_blobs, channel_of(&blobs)));
	write_blobs(channel_of(&blobs));
	pthread_join(thread, NULL);
	scenario_counters()[0] = 1;
}

static int check_blobs(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
		       void *data G_GNUC_UNUSED)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct perfloom_entry entry = perfloom_batch_entry(schema, batch, i);

		for (size_t at = 0; at < entry.size; at++)
			g_assert_true(((const uint8_t *)entry.data)[at] ==
				      blob_byte(entry.size, at));
	}
	return 0;
}

TEST(entries_larger_than_the_ring_arrive_whole)
{
	scenario_counters();
	auto_observer *seen = observe_batches("large", LOSSLESS, check_blobs, NULL);

	EXPECT_EQ(2 * G_N_ELEMENTS(blob_sizes), seen_records(seen, "blobs"));
}

TEST(an_entry_that_misses_a_fragment_is_one_loss)
{
	auto_observer *seen = observer_new(SESSION_WITH(.buffer_size = 64 << 10));

	scenario_counters();
	seen->on_batch = check_blobs;
	observer_launch(seen, scenario_command("large"));
	scenario_await(0, 1);
	observer_finish(seen);
	EXPECT_LE(4u, seen_lost(seen, "blobs"));
	EXPECT_EQ(2 * G_N_ELEMENTS(blob_sizes),
		  seen_records(seen, "blobs") + seen_lost(seen, "blobs"));
}

SCENARIO(with_strings)
{
	struct perfloom_channel *channel = channel_of(&packets);
	const char *strings[] = { "eth0", NULL, "日本" };

	perfloom_channel_write_strings(channel, &(struct packet){ 1, 3, 1 }, 12, strings, 3);
	perfloom_channel_write_strings(channel, &(struct packet){ 2, 4, 1 }, 12, strings, 3);
	perfloom_channel_write_strings(channel, &(struct packet){ 3, 1, 2 }, 12, strings, 2);
	perfloom_channel_write(channel, &(struct packet){ 4, 0, 0 }, 8);
	perfloom_channel_write(channel, &(struct packet){ 5, 0, 0 }, 12);
}

static int print_packets(const struct perfloom_schema *schema G_GNUC_UNUSED,
			 const struct perfloom_batch *batch, void *text)
{
	const struct packet *packet = batch->entries;

	for (size_t i = 0; i < batch->count; i++, packet++)
		g_string_append_printf(text, "%u %s %s;", packet->number,
				       batch->strings[packet->peer].text,
				       batch->strings[packet->route].text);
	return 0;
}

TEST(strings_travel_with_their_entries_and_misfits_are_named)
{
	g_autoptr(GString) text = g_string_new(NULL);
	auto_observer *seen = observe_batches("with_strings", NULL, print_packets, text);

	EXPECT_STREQ("1 日本 eth0;3 eth0 ;5  ;", text->str);
	EXPECT_EQ(2u, seen_lost(seen, "packets"));
	EXPECT_NE(NULL, strstr(seen_omissions(seen), "entries of packets with a wrong size"));
}

SCENARIO(backwards)
{
	struct step {
		uint64_t cycle;
	} steps[] = { { 5 }, { 5 }, { 4 }, { 6 } };
	static const struct perfloom_field fields[] = {
		PERFLOOM_FIELD_WITH(struct step, cycle, PERFLOOM_FIELD_CYCLE, NULL),
	};
	static const struct perfloom_schema schema =
		PERFLOOM_SCHEMA("steps", struct step,
				PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED, fields);

	perfloom_channel_write_batch(channel_of(&schema), steps, G_N_ELEMENTS(steps));
}

TEST(a_cycle_that_runs_backwards_is_a_loss)
{
	auto_observer *seen = observe("backwards", NULL);

	EXPECT_EQ(3u, seen_records(seen, "steps"));
	EXPECT_EQ(1u, seen_lost(seen, "steps"));
}

SCENARIO(namesakes)
{
	for (uint32_t i = 0; i < 3; i++) {
		struct perfloom_schema schema = PERFLOOM_OPAQUE_SCHEMA("shared", 1 + i % 2, 0);

		if (!fork()) {
			perfloom_channel_write(channel_of(&schema), "ab", schema.entry_size);
			_exit(0);
		}
		wait(NULL);
	}
}

TEST(processes_share_equal_streams_and_keep_unequal_ones_apart)
{
	auto_observer *seen = observe("namesakes", NULL);

	EXPECT_EQ(2u, seen_records(seen, "shared"));
	EXPECT_EQ(1u, seen_records(seen, "shared~2"));
}

SCENARIO(too_many)
{
	for (int i = 0; i < 420; i++) {
		struct perfloom_schema schema = PERFLOOM_OPAQUE_SCHEMA(g_strdup_printf("%d", i), 1,
								       0);

		perfloom_channel_write(channel_of(&schema), "", 1);
	}
}

TEST(entries_of_streams_past_the_limit_are_counted)
{
	auto_observer *seen = observe("too_many", NULL);

	EXPECT_EQ(1u, seen_records(seen, "415"));
	EXPECT_EQ(4u, seen_lost(seen, "unknown"));
}

TEST_HARNESS_MAIN
