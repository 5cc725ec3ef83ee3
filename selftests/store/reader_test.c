// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>
#include <perfloom/dynamic.h>

#include "loom.h"

#define COUNT 3000

/* Makes random moves, and compares each with the place that it should lead to. */
static void *wander(void *stream)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct perfloom_reader *reader = reader_of(stream);
	const struct perfloom_batch *batch;
	struct perfloom_stream_record record;
	long place = 0;

	for (int move = 0; move < 1500; move++) {
		long target = g_rand_int_range(random, -50, COUNT + 50);

		target = CLAMP(target, 0, COUNT);
		switch (g_rand_int_range(random, 0, 7)) {
		case 0:
			g_assert_cmpint(perfloom_reader_next(reader, &record), ==, place < COUNT);
			if (place < COUNT)
				g_assert_cmpint(numbered_check(&record), ==, place++);
			break;
		case 1:
			g_assert_cmpint(perfloom_reader_previous(reader, &record), ==, place > 0);
			if (place)
				g_assert_cmpint(numbered_check(&record), ==, --place);
			break;
		case 2:
			if (!must(perfloom_reader_next_batch(reader, &batch)))
				break;
			g_assert_cmpint((uintptr_t)batch->entries % 8, ==, 0);
			g_assert_cmpint(((const struct numbered *)batch->entries)->number, ==,
					place);
			g_assert_cmpint(batch->times[0], ==, 10 * place);
			place += batch->count;
			break;
		case 3:
			if (!must(perfloom_reader_previous_batch(reader, &batch)))
				break;
			place -= batch->count;
			g_assert_cmpint(batch->first_record, ==, place);
			g_assert_cmpint(((const struct numbered *)batch->entries)->number, ==,
					place);
			break;
		case 4:
			must(perfloom_reader_seek_record(reader, place = target));
			break;
		case 5:
			must(perfloom_reader_seek_stamp(reader, MAX(10 * target - move % 10, 0)));
			place = target;
			break;
		default:
			if (move % 16)
				break;
			must(perfloom_reader_seek_end(reader, target));
			place = COUNT - target;
		}
		g_assert_cmpint(perfloom_reader_tell(reader), ==, place);
	}
	perfloom_reader_close(reader);
	return NULL;
}

TEST(many_threads_move_about_one_stream)
{
	struct perfloom_trace *trace = numbered_trace(COUNT, 11);
	GThread *threads[3];

	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		threads[i] = g_thread_new("reader", wander, perfloom_trace_stream(trace, 0));
	EXPECT_EQ(0, perfloom_trace_verify(trace));
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		g_thread_join(threads[i]);
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));
	perfloom_trace_close(trace);
}

TEST(a_dynamic_stream_allows_the_same_moves)
{
	struct perfloom_trace *trace = numbered_trace(COUNT, 700);
	struct perfloom_stream *stream;

	ASSERT_EQ(0, perfloom_filter_create(perfloom_trace_stream(trace, 0), NULL, &stream));
	wander(stream);
	perfloom_stream_destroy(stream);
	perfloom_trace_close(trace);
}

struct access {
	uint32_t cycle;
	float weight;
};

static const struct perfloom_field access_fields[] = {
	PERFLOOM_FIELD_WITH(struct access, cycle, PERFLOOM_FIELD_CYCLE, NULL),
	PERFLOOM_FIELD(struct access, weight),
};

static struct perfloom_trace *trace_of_cycles(uint32_t flags, const uint32_t *cycles, size_t count)
{
	struct perfloom_schema schema = PERFLOOM_SCHEMA("accesses", struct access,
							PERFLOOM_STREAM_CYCLES | flags,
							access_fields);
	struct loom loom = loom_start();

	for (size_t i = 0; i < count; i++) {
		must(perfloom_output_append(loom_stream(&loom, &schema), 0,
					    &(struct access){ cycles[i], i / 2.0 },
					    sizeof(struct access)));
		if (i % 2)
			must(perfloom_writer_flush(loom.writer));
	}
	return loom_finish(&loom);
}

static uint64_t place_of(struct perfloom_reader *reader, uint64_t stamp)
{
	must(perfloom_reader_seek_stamp(reader, stamp));
	return perfloom_reader_tell(reader);
}

TEST(a_seek_by_cycle_finds_the_first_of_equals_and_fields_have_names)
{
	static const uint32_t cycles[] = { 3, 5, 5, 5, 5, 9 };
	struct perfloom_trace *trace = trace_of_cycles(PERFLOOM_STREAM_ORDERED, cycles, 6);
	struct perfloom_stream *stream = perfloom_trace_find_stream(trace, "accesses");
	struct perfloom_reader *reader = reader_of(stream);
	struct perfloom_stream_record record;

	EXPECT_EQ(6, place_of(reader, 10));
	EXPECT_EQ(1, place_of(reader, 5));
	EXPECT_EQ(5, place_of(reader, 6));
	ASSERT_EQ(1, perfloom_reader_next(reader, &record));
	EXPECT_EQ(9, record.stamp);
	EXPECT_TRUE(perfloom_field_double(perfloom_schema_field(perfloom_stream_schema(stream),
								"weight"),
					  &record.entry, 0) == 2.5);
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST(an_unordered_stream_has_a_range_and_can_be_sought_but_not_merged)
{
	static const uint32_t cycles[] = { 4, 8, 2, 3, 1, 9 };
	struct perfloom_trace *trace = trace_of_cycles(0, cycles, 6);
	struct perfloom_stream *stream = perfloom_trace_stream(trace, 0);
	struct perfloom_reader *reader = reader_of(stream);
	struct perfloom_merger *merger;

	EXPECT_EQ(1, stats_of(stream).first_stamp);
	EXPECT_EQ(9, stats_of(stream).last_stamp);
	EXPECT_EQ(1, place_of(reader, 5));
	EXPECT_EQ(5, place_of(reader, 9));
	EXPECT_EQ(-EINVAL, perfloom_merger_open(&stream, 1, &merger));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST(an_empty_stream_has_no_records_either_way)
{
	struct perfloom_trace *trace = numbered_trace(0, 1);
	struct perfloom_reader *reader = reader_of(perfloom_trace_stream(trace, 0));
	struct perfloom_stream_record record;

	EXPECT_EQ(0, perfloom_reader_next(reader, &record));
	EXPECT_EQ(0, place_of(reader, 7));
	EXPECT_EQ(0, perfloom_reader_seek_record(reader, 5));
	EXPECT_EQ(0, perfloom_reader_previous(reader, &record));
	perfloom_reader_close(reader);
	EXPECT_EQ(-ENOENT,
		  perfloom_reader_open(perfloom_trace_find_stream(trace, "none"), &reader));
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
