// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loom.h"

#define NAMES 7

int must(int result)
{
	if (result < 0)
		g_error("%s (%d)", perfloom_error_message(), result);
	return result;
}

struct loom loom_start(void)
{
	struct loom loom = { .fd = must(memfd_create("loom", MFD_CLOEXEC)) };

	must(perfloom_writer_open_fd(loom.fd, NULL, &loom.writer));
	return loom;
}

struct perfloom_output *loom_stream(struct loom *loom, const struct perfloom_schema *schema)
{
	struct perfloom_output *output;

	must(perfloom_writer_add_stream(loom->writer, schema, &output));
	return output;
}

struct perfloom_trace *loom_finish(struct loom *loom)
{
	struct perfloom_trace *trace;

	must(perfloom_writer_close(loom->writer));
	must(perfloom_trace_open_fd(loom->fd, NULL, &trace));
	close(loom->fd);
	return trace;
}

GBytes *loom_finish_bytes(struct loom *loom)
{
	size_t size;
	void *data;

	must(perfloom_writer_close(loom->writer));
	size = lseek(loom->fd, 0, SEEK_END);
	data = g_malloc(size);
	must(pread(loom->fd, data, size, 0));
	close(loom->fd);
	return g_bytes_new_take(data, size);
}

int loom_open_bytes(const void *data, size_t size, struct perfloom_trace **trace)
{
	int error, fd = must(memfd_create("loom", MFD_CLOEXEC));

	if (size)
		must(write(fd, data, size));
	error = perfloom_trace_open_fd(fd, NULL, trace);
	close(fd);
	return error;
}

struct perfloom_schema numbered_schema(const char *name)
{
	static const struct perfloom_field fields[] = {
		PERFLOOM_FIELD(struct numbered, number),
		PERFLOOM_FIELD(struct numbered, value),
		PERFLOOM_STRING_FIELD(struct numbered, name),
	};

	return (struct perfloom_schema)PERFLOOM_SCHEMA(
		name, struct numbered, PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_ORDERED, fields);
}

int numbered_append(struct perfloom_output *output, uint32_t begin, uint32_t end)
{
	int error = 0;

	for (uint32_t i = begin; !error && i < end; i++) {
		const char name[] = { 'n', '0' + i % NAMES };
		struct numbered entry = {
			i, i * i, must(perfloom_output_intern(output, name, sizeof(name)))
		};

		error = perfloom_output_append(output, 10ull * i, &entry, sizeof(entry));
	}
	return error;
}

long numbered_check(const struct perfloom_stream_record *record)
{
	const struct numbered *entry = record->entry.data;
	const char name[] = { 'n', '0' + entry->number % NAMES, '\0' };

	if (record->entry.size != sizeof(*entry) || record->stamp != 10ull * entry->number ||
	    entry->value != entry->number * entry->number ||
	    strcmp(record->entry.batch->strings[entry->name].text, name))
		return -1;
	return entry->number;
}

struct perfloom_trace *numbered_trace(uint32_t count, uint32_t per_chunk)
{
	struct perfloom_schema schema = numbered_schema("numbers");
	struct loom loom = loom_start();
	struct perfloom_output *output = loom_stream(&loom, &schema);

	for (uint32_t i = 0; i < count; i += per_chunk) {
		must(numbered_append(output, i, MIN(i + per_chunk, count)));
		must(perfloom_writer_flush(loom.writer));
	}
	return loom_finish(&loom);
}

struct perfloom_reader *reader_of(struct perfloom_stream *stream)
{
	struct perfloom_reader *reader;

	must(perfloom_reader_open(stream, &reader));
	return reader;
}

struct perfloom_stream_stats stats_of(struct perfloom_stream *stream)
{
	PERFLOOM_OPTIONS(perfloom_stream_stats, stats);

	must(perfloom_stream_get_stats(stream, &stats));
	return stats;
}
