// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>
#include <perfloom/dynamic.h>

#include "loom.h"

/* Gives the numbered records @first, @first + @step, ... before @end, and then @outcome. */
struct generator {
	uint32_t first, step, end;
	int outcome;
	int initialised, finalised, opened, closed;
};

struct pass {
	struct generator *generator;
	uint32_t next;
};

static int initialise(void *data)
{
	struct generator *generator = data;

	generator->initialised++;
	return generator->step ? 0 : -EDOM;
}

static void finalise(void *data)
{
	((struct generator *)data)->finalised++;
}

static int open_pass(void *data, void **cursor)
{
	struct generator *generator = data;

	generator->opened++;
	*cursor = g_memdup2(&(struct pass){ generator, generator->first }, sizeof(struct pass));
	return 0;
}

static void close_pass(void *cursor)
{
	((struct pass *)cursor)->generator->closed++;
	g_free(cursor);
}

static int next(void *cursor, struct perfloom_output *output)
{
	struct pass *pass = cursor;
	uint32_t number = pass->next;

	if (number >= pass->generator->end)
		return pass->generator->outcome;
	pass->next += pass->generator->step;
	return numbered_append(output, number, number + 1) ?: PERFLOOM_NEXT_MORE;
}

static int create(struct generator *generator, struct perfloom_stream **stream)
{
	struct perfloom_schema schema = numbered_schema("made");
	PERFLOOM_OPTIONS(perfloom_dynamic, dynamic, .schema = &schema, .data = generator,
			 .initialise = initialise, .finalise = finalise, .open = open_pass,
			 .close = close_pass, .next = next);

	return perfloom_stream_create(&dynamic, stream);
}

static struct perfloom_stream *generated(struct generator *generator)
{
	struct perfloom_stream *stream;

	must(create(generator, &stream));
	return stream;
}

/* "0 2 4 end", or the error in place of "end". Valid until the next call. */
static const char *listed(struct perfloom_stream *stream)
{
	struct perfloom_reader *reader = reader_of(stream);
	struct perfloom_stream_record record;
	static char text[256];
	size_t length = 0;
	int status;

	while ((status = perfloom_reader_next(reader, &record)) > 0)
		length += sprintf(text + length, "%ld ", numbered_check(&record));
	g_assert_cmpint(perfloom_reader_next(reader, &record), ==, status);
	strcpy(text + length, status ? perfloom_error_message() : "end");
	perfloom_reader_close(reader);
	return text;
}

static int keep_multiples(const struct perfloom_stream_record *record, void *divisor)
{
	return divisor ? numbered_check(record) % GPOINTER_TO_INT(divisor) == 0 : -EDOM;
}

static struct perfloom_stream *multiples(struct perfloom_stream *input, int divisor)
{
	PERFLOOM_OPTIONS(perfloom_filter_options, options, .keep = keep_multiples,
			 .data = GINT_TO_POINTER(divisor));
	struct perfloom_stream *stream;

	must(perfloom_filter_create(input, &options, &stream));
	return stream;
}

static struct perfloom_stream *multiplexed(struct perfloom_stream *const *inputs, size_t count,
					   uint32_t order)
{
	PERFLOOM_OPTIONS(perfloom_multiplexer_options, options, .order = order);
	struct perfloom_stream *stream;

	must(perfloom_multiplexer_create(inputs, count, &options, &stream));
	return stream;
}

#define DESTROY(...)                                                                            \
	for (struct perfloom_stream **each = (struct perfloom_stream *[]){ __VA_ARGS__, NULL }; \
	     *each; each++)                                                                     \
	perfloom_stream_destroy(*each)

TEST(callbacks_are_paired_and_a_long_stream_goes_both_ways)
{
	struct generator generator = { .step = 1, .end = 20000 }, refusing = {};
	struct perfloom_stream *stream = generated(&generator);
	struct perfloom_reader *reader = reader_of(stream);
	struct perfloom_stream_record record;
	long expected = 20000;

	EXPECT_EQ(199990, stats_of(stream).last_stamp);
	ASSERT_EQ(0, perfloom_reader_seek_end(reader, 0));
	while (must(perfloom_reader_previous(reader, &record)))
		ASSERT_EQ(--expected, numbered_check(&record));
	EXPECT_EQ(0, expected);
	perfloom_reader_close(reader);
	perfloom_stream_destroy(stream);
	EXPECT_EQ(4, generator.opened);
	EXPECT_EQ(4, generator.closed);
	EXPECT_EQ(1, generator.initialised);
	EXPECT_EQ(1, generator.finalised);

	EXPECT_EQ(-EDOM, create(&refusing, &stream));
	EXPECT_STREQ("stream \"made\": Numerical argument out of domain", perfloom_error_message());
	EXPECT_EQ(0, refusing.finalised);
	EXPECT_EQ(-EINVAL, perfloom_stream_create(NULL, &stream));
}

TEST(filters_and_multiplexers_stack)
{
	struct generator odd = { .first = 1, .step = 2, .end = 10 };
	PERFLOOM_OPTIONS(perfloom_filter_options, window, .from = 25, .to = 90, .name = "window");
	struct perfloom_trace *trace = numbered_trace(13, 5);
	struct perfloom_stream *inputs[] = { multiples(perfloom_trace_stream(trace, 0), 2),
					     generated(&odd) };
	struct perfloom_stream *by_time = multiplexed(inputs, 2, PERFLOOM_MULTIPLEX_BY_STAMP);
	struct perfloom_stream *thirds = multiples(by_time, 3), *slice, *turns;

	EXPECT_STREQ("0 1 2 3 4 5 6 7 8 9 10 12 end", listed(by_time));
	EXPECT_STREQ("0 3 6 9 12 end", listed(thirds));
	ASSERT_EQ(0, perfloom_filter_create(thirds, &window, &slice));
	EXPECT_STREQ("3 6 end", listed(slice));
	EXPECT_STREQ("window", perfloom_stream_schema(slice)->name);
	turns = multiplexed((struct perfloom_stream *[]){ slice, inputs[1] }, 2,
			    PERFLOOM_MULTIPLEX_ROUND_ROBIN);
	EXPECT_STREQ("3 1 6 3 5 7 9 end", listed(turns));
	DESTROY(turns, slice, thirds, by_time, inputs[0], inputs[1]);
	perfloom_trace_close(trace);
}

TEST(an_error_is_never_an_end)
{
	struct generator failing = { .step = 1, .end = 3, .outcome = -EIO },
			 good = { .step = 1, .end = 9 };
	struct perfloom_stream *inputs[] = { generated(&failing), generated(&good) };
	struct perfloom_stream *filter = multiples(inputs[0], 2),
			       *refusing = multiples(inputs[1], 0);
	struct perfloom_stream *by_time = multiplexed(inputs, 2, PERFLOOM_MULTIPLEX_BY_STAMP);
	struct perfloom_stream *turns = multiplexed(inputs, 2, PERFLOOM_MULTIPLEX_ROUND_ROBIN);
	PERFLOOM_OPTIONS(perfloom_stream_stats, stats);

	EXPECT_STREQ("0 2 stream \"made\": Input/output error", listed(filter));
	EXPECT_STREQ("0 0 1 1 2 stream \"made\": Input/output error", listed(by_time));
	EXPECT_STREQ("0 0 1 1 2 2 stream \"made\": Input/output error", listed(turns));
	EXPECT_STREQ("stream \"made\": Numerical argument out of domain", listed(refusing));
	EXPECT_EQ(-EIO, perfloom_stream_get_stats(turns, &stats));
	DESTROY(turns, by_time, filter, refusing, inputs[0], inputs[1]);
}

TEST(a_stream_that_has_nothing_yet_resumes)
{
	struct generator generator = { .step = 1, .end = 1, .outcome = -EAGAIN };
	struct perfloom_stream *stream = generated(&generator), *filter = multiples(stream, 1);
	struct perfloom_reader *reader = reader_of(filter);
	struct perfloom_stream_record record;

	ASSERT_EQ(1, perfloom_reader_next(reader, &record));
	EXPECT_EQ(-EAGAIN, perfloom_reader_next(reader, &record));
	generator.end = 2;
	ASSERT_EQ(1, perfloom_reader_next(reader, &record));
	EXPECT_EQ(1, numbered_check(&record));
	perfloom_reader_close(reader);
	DESTROY(filter, stream);
}

TEST(gaps_pass_through_a_filter_to_the_next_record_kept)
{
	struct perfloom_schema schema = numbered_schema("a");
	struct loom loom = loom_start();
	struct perfloom_output *output = loom_stream(&loom, &schema);
	struct perfloom_stream *filter;
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	struct perfloom_trace *trace;

	must(numbered_append(output, 0, 6));
	must(perfloom_output_write(output,
				   &(struct perfloom_batch){ .flags = PERFLOOM_BATCH_AFTER_GAP }));
	must(numbered_append(output, 7, 9));
	must(perfloom_writer_flush(loom.writer));
	must(numbered_append(output, 9, 16));
	trace = loom_finish(&loom);
	filter = multiples(perfloom_trace_stream(trace, 0), 5);
	reader = reader_of(filter);
	while (must(perfloom_reader_next(reader, &record)))
		EXPECT_EQ(numbered_check(&record) == 10 ? PERFLOOM_BATCH_AFTER_GAP : 0,
			  record.flags);
	EXPECT_EQ(4, perfloom_reader_tell(reader));
	perfloom_reader_close(reader);
	perfloom_stream_destroy(filter);
	perfloom_trace_close(trace);
}

TEST(mixed_types_are_tagged_and_keep_their_strings_in_a_file)
{
	struct perfloom_schema bytes =
		PERFLOOM_OPAQUE_SCHEMA("bytes", 1, PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_ORDERED);
	struct generator generator = { .step = 1, .end = 3 };
	struct perfloom_stream *inputs[2], *mixed;
	struct perfloom_trace *trace, *saved;
	struct perfloom_untagged untagged;
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	g_autoptr(GString) text = g_string_new(NULL);
	struct loom loom = loom_start();

	must(perfloom_output_append(loom_stream(&loom, &bytes), 15, "x", 1));
	trace = loom_finish(&loom);
	inputs[0] = perfloom_trace_stream(trace, 0);
	inputs[1] = generated(&generator);
	mixed = multiplexed(inputs, 2, PERFLOOM_MULTIPLEX_BY_STAMP);

	loom = loom_start();
	reader = reader_of(mixed);
	while (must(perfloom_reader_next(reader, &record)))
		must(perfloom_output_copy(loom_stream(&loom, perfloom_stream_schema(mixed)),
					  &record));
	perfloom_reader_close(reader);
	saved = loom_finish(&loom);

	reader = reader_of(perfloom_trace_find_stream(saved, "multiplexed"));
	while (must(perfloom_reader_next(reader, &record))) {
		ASSERT_EQ(0, perfloom_untag(&record, &untagged));
		EXPECT_EQ(record.stamp, untagged.record.stamp);
		if (untagged.input)
			g_string_append_printf(text, "%ld", numbered_check(&untagged.record));
		else
			g_string_append_len(text, untagged.record.entry.data,
					    untagged.record.entry.size);
		record.entry.size -= 8;
		EXPECT_EQ(-EBADMSG, perfloom_untag(&record, &untagged));
	}
	EXPECT_STREQ("01x2", text->str);
	perfloom_reader_close(reader);
	DESTROY(mixed, inputs[1]);
	perfloom_trace_close(saved);
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
