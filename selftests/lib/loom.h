/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* .loom files in memory, and a stream of numbered records, for tests of the store. */
#ifndef SELFTESTS_LOOM_H
#define SELFTESTS_LOOM_H

#include <glib.h>
#include <perfloom/reader.h>
#include <perfloom/writer.h>

/* Aborts with the library's message if @result is negative, and else returns it. */
int must(int result);

struct loom {
	int fd;
	struct perfloom_writer *writer;
};

struct loom loom_start(void);
struct perfloom_output *loom_stream(struct loom *loom, const struct perfloom_schema *schema);
/* Each closes the writer and the descriptor. */
struct perfloom_trace *loom_finish(struct loom *loom);
GBytes *loom_finish_bytes(struct loom *loom);
int loom_open_bytes(const void *data, size_t size, struct perfloom_trace **trace);

/* Record N has the time 10 * N, the value N * N and the name "nN % 7". It has 12 bytes. */
struct numbered {
	uint32_t number;
	uint32_t value;
	uint32_t name;
};

struct perfloom_schema numbered_schema(const char *name);
/* Appends the records @begin to @end - 1. */
int numbered_append(struct perfloom_output *output, uint32_t begin, uint32_t end);
/* The number in @record, or -1 if the rest of it does not fit that. */
long numbered_check(const struct perfloom_stream_record *record);
/* The stream "numbers", with the records from 0 in chunks of @per_chunk. */
struct perfloom_trace *numbered_trace(uint32_t count, uint32_t per_chunk);

struct perfloom_reader *reader_of(struct perfloom_stream *stream);
struct perfloom_stream_stats stats_of(struct perfloom_stream *stream);

#endif
