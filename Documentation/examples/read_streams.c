// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* read_streams FILE: lists the streams of write_streams' file, and moves about its packets. */
#include <inttypes.h>
#include <perfloom/reader.h>
#include <stdio.h>
#include <stdlib.h>

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
	return result;
}

static void list_streams(struct perfloom_trace *trace)
{
	struct perfloom_stream *stream;

	for (size_t i = 0; (stream = perfloom_trace_stream(trace, i)); i++) {
		PERFLOOM_OPTIONS(perfloom_stream_stats, stats);

		check(perfloom_stream_get_stats(stream, &stats));
		printf("%s: %" PRIu64 " records, stamped %" PRIu64 " to %" PRIu64 "\n",
		       perfloom_stream_schema(stream)->name, stats.records, stats.first_stamp,
		       stats.last_stamp);
	}
}

static void show_lengths(struct perfloom_reader *reader, const struct perfloom_field *length)
{
	struct perfloom_stream_record record;

	check(perfloom_reader_seek_stamp(reader, 12345));
	if (check(perfloom_reader_next(reader, &record)))
		printf("first from cycle 12345: packet %" PRIu64 " of %" PRId64 " bytes\n",
		       record.number, perfloom_field_integer(length, &record.entry, 0));

	check(perfloom_reader_seek_end(reader, 0));
	for (int i = 0; i < 2 && check(perfloom_reader_previous(reader, &record)); i++)
		printf("backwards: packet %" PRIu64 " of %" PRId64 " bytes\n", record.number,
		       perfloom_field_integer(length, &record.entry, 0));
}

int main(int argc, char **argv)
{
	const struct perfloom_field *length;
	struct perfloom_stream *packets;
	struct perfloom_reader *reader;
	struct perfloom_trace *trace;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	check(perfloom_trace_open(argv[1], NULL, &trace));
	list_streams(trace);

	packets = perfloom_trace_find_stream(trace, "packets");
	check(perfloom_reader_open(packets, &reader));
	length = perfloom_schema_field(perfloom_stream_schema(packets), "length");
	if (length)
		show_lengths(reader, length);
	perfloom_reader_close(reader);

	if (perfloom_trace_damage(trace))
		fprintf(stderr, "the file is incomplete\n");
	perfloom_trace_close(trace);
	return 0;
}
