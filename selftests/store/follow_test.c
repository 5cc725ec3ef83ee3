// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pipes, and files that are read while they grow. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "loom.h"
#include "shell.h"

#define COUNT 5000

static struct perfloom_trace *follow(int fd, bool nonblocking)
{
	PERFLOOM_OPTIONS(perfloom_trace_options, options, .follow = true,
			 .nonblocking = nonblocking);
	struct perfloom_trace *trace;

	must(perfloom_trace_open_fd(fd, &options, &trace));
	return trace;
}

static void *write_numbers(void *writer)
{
	struct perfloom_schema schema = numbered_schema("numbers");
	struct perfloom_output *output;

	must(perfloom_writer_add_stream(writer, &schema, &output));
	for (uint32_t i = 0; i < COUNT; i += 25) {
		must(numbered_append(output, i, i + 25));
		must(perfloom_writer_flush(writer));
	}
	must(perfloom_writer_close(writer));
	return NULL;
}

/* Reads on from record @next until the reader gives @end_status, and returns how far it came. */
static long read_on(struct perfloom_reader *reader, long next, int end_status)
{
	struct perfloom_stream_record record;
	int status;

	while ((status = perfloom_reader_next(reader, &record)) > 0)
		g_assert_cmpint(numbered_check(&record), ==, next++);
	g_assert_cmpint(status, ==, end_status);
	return next;
}

static long read_whole(struct perfloom_trace *trace)
{
	struct perfloom_reader *reader;
	long count;

	while (!perfloom_trace_stream(trace, 0))
		must(perfloom_trace_wait(trace, -1));
	reader = reader_of(perfloom_trace_stream(trace, 0));
	count = read_on(reader, 0, 0);
	g_assert_null(perfloom_trace_damage(trace));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
	return count;
}

TEST(a_pipe_carries_a_trace_followed_or_not)
{
	for (int followed = 0; followed < 2; followed++) {
		PERFLOOM_OPTIONS(perfloom_trace_options, options, .follow = followed);
		struct perfloom_writer *writer;
		struct perfloom_trace *trace;
		GThread *thread;
		int ends[2];

		ASSERT_EQ(0, pipe2(ends, O_NONBLOCK));
		fcntl(ends[1], F_SETPIPE_SZ, 4096);
		ASSERT_EQ(0, perfloom_writer_open_fd(ends[1], NULL, &writer));
		close(ends[1]);
		thread = g_thread_new("writer", write_numbers, writer);
		ASSERT_EQ(0, perfloom_trace_open_fd(ends[0], &options, &trace));
		close(ends[0]);
		EXPECT_EQ(COUNT, read_whole(trace));
		g_thread_join(thread);
	}
}

TEST(a_reader_waits_for_a_growing_file)
{
	struct perfloom_writer *writer;
	struct perfloom_trace *trace;
	GThread *thread;

	shell_enter_scratch();
	ASSERT_EQ(0, perfloom_writer_open("t.loom", NULL, &writer));
	trace = follow(open("t.loom", O_RDONLY), false);
	thread = g_thread_new("writer", write_numbers, writer);
	EXPECT_EQ(COUNT, read_whole(trace));
	g_thread_join(thread);
}

TEST(a_file_that_arrives_byte_by_byte_is_never_damaged)
{
	struct perfloom_schema schema = numbered_schema("numbers");
	struct loom loom = loom_start();
	struct perfloom_reader *reader;
	struct perfloom_trace *trace;
	g_autoptr(GBytes) file = NULL;
	const char *bytes;
	size_t size;
	int ends[2];

	must(numbered_append(loom_stream(&loom, &schema), 0, 30));
	file = loom_finish_bytes(&loom);
	bytes = g_bytes_get_data(file, &size);
	ASSERT_EQ(0, pipe(ends));
	trace = follow(ends[0], true);
	for (size_t i = 0; i < size; i++) {
		ASSERT_EQ(1, write(ends[1], bytes + i, 1));
		ASSERT_EQ(i + 1 < size, perfloom_trace_wait(trace, 0));
		ASSERT_EQ(NULL, perfloom_trace_damage(trace));
	}
	reader = reader_of(perfloom_trace_stream(trace, 0));
	EXPECT_EQ(30, read_on(reader, 0, 0));
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST(nonblocking_readers_and_mergers_resume_until_the_writer_is_gone)
{
	struct perfloom_schema busy = numbered_schema("busy"), idle = numbered_schema("idle");
	struct perfloom_reader *reader, *ahead;
	struct perfloom_merger *merger;
	struct perfloom_trace *trace;
	struct perfloom_run run;
	struct loom loom;

	shell_enter_scratch();
	ASSERT_EQ(0, perfloom_writer_open("t.loom", NULL, &loom.writer));
	loom_stream(&loom, &idle);
	must(numbered_append(loom_stream(&loom, &busy), 0, 10));
	must(perfloom_writer_flush(loom.writer));

	trace = follow(open("t.loom", O_RDONLY), true);
	reader = reader_of(perfloom_trace_stream(trace, 1));
	ahead = reader_of(perfloom_trace_stream(trace, 1));
	ASSERT_EQ(0, perfloom_reader_seek_stamp(ahead, 150));
	must(perfloom_merger_open((struct perfloom_stream *[]){ perfloom_trace_stream(trace, 0),
								perfloom_trace_stream(trace, 1) },
				  2, &merger));
	EXPECT_EQ(10, read_on(reader, 0, -EAGAIN));
	ASSERT_EQ(1, perfloom_merger_next(merger, &run));
	EXPECT_EQ(-EAGAIN, perfloom_merger_next(merger, &run));
	EXPECT_EQ(1, perfloom_trace_wait(trace, 1));

	must(numbered_append(loom_stream(&loom, &busy), 10, 20));
	must(numbered_append(loom_stream(&loom, &idle), 9, 10));
	must(perfloom_writer_flush(loom.writer));
	EXPECT_EQ(1, perfloom_trace_wait(trace, -1));
	EXPECT_EQ(20, read_on(reader, 10, -EAGAIN));
	EXPECT_EQ(20, read_on(ahead, 15, -EAGAIN));
	ASSERT_EQ(1, perfloom_merger_next(merger, &run));
	EXPECT_EQ(0, run.input);
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));

	perfloom_writer_discard(loom.writer);
	EXPECT_EQ(0, perfloom_trace_wait(trace, -1));
	EXPECT_EQ(20, read_on(reader, 20, 0));
	EXPECT_NE(NULL, perfloom_trace_damage(trace));
	perfloom_merger_close(merger);
	perfloom_reader_close(reader);
	perfloom_reader_close(ahead);
	perfloom_trace_close(trace);
}

TEST(a_file_abandoned_long_ago_is_not_waited_for)
{
	struct timespec long_ago[2] = { { .tv_sec = time(NULL) - 60 },
					{ .tv_sec = time(NULL) - 60 } };
	struct loom loom = loom_start();
	struct perfloom_trace *trace;

	perfloom_writer_discard(loom.writer);
	ASSERT_EQ(0, futimens(loom.fd, long_ago));
	trace = follow(loom.fd, false);
	EXPECT_EQ(0, perfloom_trace_wait(trace, -1));
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
