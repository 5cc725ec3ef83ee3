// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The largest entries, the most streams and the deepest indices. */
#include <kselftest_harness.h>

#include "loom.h"

TEST(entries_of_one_byte_to_the_limit_come_back)
{
	static const size_t sizes[] = { 1, 0, 3 << 20, 7, PERFLOOM_ENTRY_MAX, 1 };
	struct perfloom_schema schema = PERFLOOM_OPAQUE_SCHEMA("blobs", 0,
							       PERFLOOM_STREAM_VARIABLE);
	g_autofree uint32_t *data = g_malloc(PERFLOOM_ENTRY_MAX + sizeof(*data));
	struct loom loom = loom_start();
	struct perfloom_output *output = loom_stream(&loom, &schema);
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	struct perfloom_trace *trace;

	for (uint32_t i = 0; i < PERFLOOM_ENTRY_MAX / sizeof(*data); i++)
		data[i] = (i + 1) * 2654435761u;
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		ASSERT_EQ(0, perfloom_output_append(output, 0, data, sizes[i]));
	EXPECT_EQ(-EMSGSIZE, perfloom_output_append(output, 0, data, PERFLOOM_ENTRY_MAX + 1));

	trace = loom_finish(&loom);
	reader = reader_of(perfloom_trace_stream(trace, 0));
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		ASSERT_EQ(1, perfloom_reader_next(reader, &record));
		ASSERT_EQ(sizes[i], record.entry.size);
		EXPECT_EQ(0, memcmp(data, record.entry.data, sizes[i]));
	}
	EXPECT_EQ(0, perfloom_reader_next(reader, &record));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST(the_most_streams_can_be_written_and_merged)
{
	enum {
		STREAMS = 4096,
		EACH = 10
	};
	struct perfloom_schema schema = numbered_schema("one too many");
	struct loom loom = loom_start();
	struct perfloom_output *output;
	struct perfloom_merger *merger;
	struct perfloom_trace *trace;
	struct perfloom_run run;
	size_t runs = 0;

	for (int i = 0; i < STREAMS; i++) {
		g_autofree char *name = g_strdup_printf("s%d", i);
		struct perfloom_schema named = numbered_schema(name);

		must(numbered_append(loom_stream(&loom, &named), 0, EACH));
	}
	EXPECT_EQ(-E2BIG, perfloom_writer_add_stream(loom.writer, &schema, &output));
	trace = loom_finish(&loom);
	must(perfloom_merger_open(NULL, 0, &merger));
	for (int i = 0; i < STREAMS; i++)
		ASSERT_EQ(i, perfloom_merger_add(merger, perfloom_trace_stream(trace, i)));
	for (; must(perfloom_merger_next(merger, &run)); runs++) {
		ASSERT_EQ(runs % STREAMS, run.input);
		ASSERT_EQ(runs / STREAMS, run.begin);
	}
	EXPECT_EQ(STREAMS * EACH, runs);
	perfloom_merger_close(merger);
	perfloom_trace_close(trace);
}

TEST(seeks_find_their_way_through_three_levels_of_index)
{
	enum {
		COUNT = 128 * 128 + 129
	};
	struct perfloom_trace *trace = numbered_trace(COUNT, 1);
	struct perfloom_reader *reader = reader_of(perfloom_trace_stream(trace, 0));
	struct perfloom_stream_record record;

	/* The second round has the index that a scan builds. */
	for (int round = 0; round < 2; round++) {
		for (long i = COUNT - 1; i >= 0; i -= 127) {
			must(perfloom_reader_seek_stamp(reader, 10 * i));
			ASSERT_EQ(1, perfloom_reader_next(reader, &record));
			ASSERT_EQ(i, numbered_check(&record));
		}
		must(perfloom_trace_verify(trace));
	}
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
