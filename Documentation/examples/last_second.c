// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* last_second IN OUT: writes the last second of a trace as a trace of its own. */
#include <perfloom/edit.h>
#include <stdio.h>
#include <stdlib.h>

#define SECOND 1000000000

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
	return result;
}

int main(int argc, char **argv)
{
	PERFLOOM_OPTIONS(perfloom_writer_options, when_whole, .atomic = true);
	PERFLOOM_OPTIONS(perfloom_cut_options, slice);
	struct perfloom_stream *stream;
	struct perfloom_writer *writer;
	struct perfloom_trace *trace;

	if (argc != 3) {
		fprintf(stderr, "usage: %s IN OUT\n", argv[0]);
		return 2;
	}
	check(perfloom_trace_open(argv[1], NULL, &trace));
	for (size_t i = 0; (stream = perfloom_trace_stream(trace, i)); i++) {
		PERFLOOM_OPTIONS(perfloom_stream_stats, stats);

		check(perfloom_stream_get_stats(stream, &stats));
		if ((perfloom_stream_schema(stream)->flags & PERFLOOM_STREAM_TIMED) &&
		    stats.last_stamp > slice.from + SECOND)
			slice.from = stats.last_stamp - SECOND;
	}

	check(perfloom_writer_open(argv[2], &when_whole, &writer));
	check(perfloom_trace_cut(trace, writer, &slice));
	check(perfloom_writer_close(writer));
	perfloom_trace_close(trace);
	return 0;
}
