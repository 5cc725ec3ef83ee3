// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "loom.h"
#include "shell.h"
#include "synthetic.h"

TEST(bad_and_conflicting_schemas_are_refused_with_the_reason)
{
	struct perfloom_schema schema = numbered_schema("a"), other = schema;
	struct loom loom = loom_start();
	struct perfloom_output *first = loom_stream(&loom, &schema), *output;

	EXPECT_EQ(first, loom_stream(&loom, &schema));
	other.flags = 0;
	EXPECT_EQ(-EEXIST, perfloom_writer_add_stream(loom.writer, &other, &output));
	EXPECT_STREQ("stream \"a\" exists already, with other flags", perfloom_error_message());
	other.entry_size = 8;
	EXPECT_EQ(-EINVAL, perfloom_writer_add_stream(loom.writer, &other, &output));
	EXPECT_STREQ("stream \"a\", field 2 (\"name\"): it ends past the entry",
		     perfloom_error_message());
	EXPECT_EQ(-EINVAL, perfloom_writer_add_stream(loom.writer, NULL, &output));
	perfloom_trace_close(loom_finish(&loom));
}

TEST(a_type_id_follows_the_fields_alone)
{
	struct perfloom_schema a = numbered_schema("a"), b = numbered_schema("b");

	b.flags = 0;
	EXPECT_EQ(perfloom_schema_type_id(&a), perfloom_schema_type_id(&b));
	b.nr_fields--;
	EXPECT_NE(perfloom_schema_type_id(&a), perfloom_schema_type_id(&b));
}

TEST(a_bad_entry_is_refused_and_the_writer_goes_on)
{
	struct perfloom_schema schema = numbered_schema("a");
	struct loom loom = loom_start();
	struct perfloom_output *output = loom_stream(&loom, &schema);
	struct numbered entry = { .name = 99 };
	struct perfloom_trace *trace;

	ASSERT_EQ(0, numbered_append(output, 0, 5));
	EXPECT_EQ(-EINVAL, numbered_append(output, 3, 4));
	EXPECT_STREQ("stream \"a\" is ordered, but time 30 follows 40", perfloom_error_message());
	EXPECT_EQ(-EINVAL, perfloom_output_append(output, 50, &entry, 4));
	EXPECT_STREQ("stream \"a\": an entry has 4 bytes, and needs 12", perfloom_error_message());
	EXPECT_EQ(-EINVAL, perfloom_output_append(output, 50, &entry, sizeof(entry)));
	EXPECT_STREQ("stream \"a\": an entry uses string 99, which does not exist",
		     perfloom_error_message());
	EXPECT_EQ(-EINVAL,
		  perfloom_output_write(output,
					&(struct perfloom_batch){ .count = 1, .entries = &entry }));
	EXPECT_STREQ("stream \"a\": a batch has no times", perfloom_error_message());
	EXPECT_EQ(-EINVAL, perfloom_output_commit(output, 1));

	ASSERT_EQ(0, numbered_append(output, 5, 6));
	trace = loom_finish(&loom);
	EXPECT_EQ(6, stats_of(perfloom_trace_stream(trace, 0)).records);
	perfloom_trace_close(trace);
}

TEST(room_and_interned_strings_outlive_a_flush)
{
	struct perfloom_schema schema = numbered_schema("a");
	struct loom loom = loom_start();
	struct perfloom_output *output = loom_stream(&loom, &schema);
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	struct perfloom_trace *trace;
	uint32_t count = 0;

	for (int round = 0; count < 70000; round++) {
		struct perfloom_space space;
		struct numbered *entries;

		ASSERT_EQ(0, perfloom_output_reserve(output, 9000, &space));
		entries = space.entries;
		for (size_t i = 0; i < space.count; i++, count++) {
			const char name[] = { 'n', '0' + count % 7 };

			entries[i] = (struct numbered){ count, count * count,
							perfloom_output_intern(output, name, 2) };
			space.times[i] = 10ull * count;
		}
		if (round == 1)
			ASSERT_EQ(0, perfloom_writer_flush(loom.writer));
		ASSERT_EQ(0, perfloom_output_commit(output, space.count));
	}
	trace = loom_finish(&loom);
	reader = reader_of(perfloom_trace_stream(trace, 0));
	while (must(perfloom_reader_next(reader, &record)))
		ASSERT_EQ(record.number, numbered_check(&record));
	EXPECT_EQ(count, perfloom_reader_tell(reader));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

/* Values that lead the column coder down each of its paths. */
static uint64_t patterned(GRand *random, unsigned int pattern, size_t i)
{
	uint64_t noise = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	const uint64_t values[] = { 42,
				    i * 3,
				    noise,
				    noise % 3,
				    noise % 50 ? noise >> 56 : noise,
				    UINT64_MAX - i * 1000 + noise % 5000,
				    i % 9 << 40 };

	return values[pattern % G_N_ELEMENTS(values)];
}

static void round_trip(GRand *random, uint32_t entry_size, uint32_t flags, size_t count)
{
	struct perfloom_schema schema = PERFLOOM_OPAQUE_SCHEMA("random", entry_size, flags);
	g_autofree uint64_t *offsets = g_new0(uint64_t, count + 1), *times = g_new(uint64_t, count);
	g_autofree uint32_t *threads = g_new(uint32_t, count);
	g_autofree uint8_t *entries = g_malloc(count * (entry_size + 16) + 8);
	unsigned int pattern = g_rand_int(random) % 1000, spread = g_rand_boolean(random);
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	struct perfloom_trace *trace;
	struct loom loom = loom_start();

	for (size_t i = 0; i < count; i++) {
		size_t size = entry_size +
			      (flags & PERFLOOM_STREAM_VARIABLE ? g_rand_int(random) % 16 : 0);

		for (size_t at = 0; at < size; at += 8)
			memcpy(entries + offsets[i] + at,
			       &(uint64_t){ patterned(random, pattern + at * spread, i) }, 8);
		offsets[i + 1] = offsets[i] + size;
		times[i] = patterned(random, pattern / 7, i);
		threads[i] = patterned(random, pattern / 49, i);
	}
	must(perfloom_output_write(loom_stream(&loom, &schema),
				   &(struct perfloom_batch){ .count = count,
							     .entries = entries,
							     .offsets = offsets,
							     .times = times,
							     .threads = threads }));

	trace = loom_finish(&loom);
	reader = reader_of(perfloom_trace_stream(trace, 0));
	for (size_t i = 0; i < count; i++) {
		g_assert_cmpint(perfloom_reader_next(reader, &record), ==, 1);
		g_assert_cmpmem(record.entry.data, record.entry.size, entries + offsets[i],
				offsets[i + 1] - offsets[i]);
		g_assert_cmpuint(record.stamp, ==, flags & PERFLOOM_STREAM_TIMED ? times[i] : 0);
		g_assert_cmpuint(record.thread, ==,
				 flags & PERFLOOM_STREAM_THREADED ? threads[i] : 0);
	}
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST(random_layouts_and_values_come_back)
{
	static const size_t counts[] = { 1, 2, 63, 64, 513, 1500 };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	for (int i = 0; i < 150; i++) {
		uint32_t flags = g_rand_int(random) &
				 (PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_VARIABLE |
				  PERFLOOM_STREAM_THREADED);

		round_trip(random, g_rand_int_range(random, 1, i % 10 ? 41 : 200), flags,
			   counts[i % G_N_ELEMENTS(counts)]);
	}
	round_trip(random, 1, 0, 70000);
	round_trip(random, 32, PERFLOOM_STREAM_TIMED, 40000);
}

TEST(an_atomic_file_appears_only_when_it_is_whole)
{
	PERFLOOM_OPTIONS(perfloom_writer_options, options, .atomic = true);
	struct perfloom_writer *writer;

	shell_enter_scratch();
	ASSERT_EQ(0, perfloom_writer_open("t.loom", &options, &writer));
	perfloom_writer_discard(writer);
	ASSERT_EQ(0, perfloom_writer_open("t.loom", &options, &writer));
	EXPECT_NE(0, access("t.loom", F_OK));
	EXPECT_EQ(0, perfloom_writer_close(writer));
	EXPECT_EQ(0, access("t.loom", F_OK));
	EXPECT_EQ(-ENOSPC, perfloom_writer_open("/dev/full", NULL, &writer));
	EXPECT_STREQ("cannot write /dev/full: No space left on device", perfloom_error_message());
}

TEST(lost_is_the_sum_of_the_loss_records_and_the_last_property_wins)
{
	struct perfloom_trace *trace = synthetic_trace("0 - property host old\n"
						       "1 main begin work\n"
						       "2 - lost regions 3\n"
						       "3 - losing regions\n"
						       "4 - lost marks 10\n"
						       "5 - lost regions 4\n"
						       "6 - property host new\n");

	EXPECT_EQ(17, perfloom_trace_lost(trace));
	EXPECT_EQ(7, stats_of(perfloom_trace_find_stream(trace, "regions")).lost);
	EXPECT_EQ(0, stats_of(perfloom_trace_find_stream(trace, "threads")).lost);
	EXPECT_STREQ("new", perfloom_trace_property(trace, "host"));
	EXPECT_EQ(NULL, perfloom_trace_property_key(trace, 1));
	perfloom_trace_close(trace);
}

TEST(what_only_a_later_release_could_know_is_refused)
{
	PERFLOOM_OPTIONS(perfloom_writer_options, options, .reserved[6] = 1);
	struct {
		struct perfloom_schema schema;
		uint64_t later;
	} grown = { numbered_schema("a"), 0 };
	struct loom loom = loom_start();
	struct perfloom_writer *writer;

	EXPECT_EQ(-E2BIG, perfloom_writer_open("/dev/null", &options, &writer));
	grown.schema.size = sizeof(grown);
	EXPECT_EQ(-E2BIG, perfloom_output_write(loom_stream(&loom, &grown.schema),
						&(struct perfloom_batch){ .reserved[3] = 1 }));
	grown.later = 1;
	EXPECT_EQ(-EINVAL, perfloom_schema_check(&grown.schema));
	perfloom_trace_close(loom_finish(&loom));
}

TEST_HARNESS_MAIN
