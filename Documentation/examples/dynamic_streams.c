// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * dynamic_streams FILE: filters the packets of write_streams' file, and reads them by cycle
 * together with a stream that is computed here.
 */
#include <errno.h>
#include <inttypes.h>
#include <perfloom/dynamic.h>
#include <stdio.h>
#include <stdlib.h>

#define LAST_CYCLE 100
#define UDP 17

struct tick {
	uint64_t cycle;
};

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
	return result;
}

static int open_ticks(void *data, void **cursor)
{
	(void)data;
	*cursor = calloc(1, sizeof(struct tick));
	return *cursor ? 0 : -ENOMEM;
}

static int next_tick(void *cursor, struct perfloom_output *output)
{
	struct tick *tick = cursor;
	int error;

	tick->cycle += 40;
	if (tick->cycle > LAST_CYCLE)
		return PERFLOOM_NEXT_END;
	error = perfloom_output_append(output, 0, tick, sizeof(*tick));
	return error ? error : PERFLOOM_NEXT_MORE;
}

static struct perfloom_stream *make_ticks(void)
{
	static const struct perfloom_field fields[] = {
		PERFLOOM_FIELD_WITH(struct tick, cycle, PERFLOOM_FIELD_CYCLE, NULL),
	};
	static const struct perfloom_schema schema =
		PERFLOOM_SCHEMA("ticks", struct tick,
				PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED, fields);
	PERFLOOM_OPTIONS(perfloom_dynamic, dynamic, .schema = &schema, .open = open_ticks,
			 .close = free, .next = next_tick);
	struct perfloom_stream *ticks;

	check(perfloom_stream_create(&dynamic, &ticks));
	return ticks;
}

static int is_udp(const struct perfloom_stream_record *record, void *protocol)
{
	return protocol && perfloom_field_integer(protocol, &record->entry, 0) == UDP;
}

static struct perfloom_stream *make_udp(struct perfloom_stream *packets)
{
	PERFLOOM_OPTIONS(perfloom_filter_options, options, .name = "udp", .keep = is_udp,
			 .to = LAST_CYCLE + 1);
	struct perfloom_stream *udp;

	if (packets)
		options.data = (void *)perfloom_schema_field(perfloom_stream_schema(packets),
							     "protocol");
	check(perfloom_filter_create(packets, &options, &udp));
	return udp;
}

int main(int argc, char **argv)
{
	struct perfloom_stream *inputs[2], *both;
	struct perfloom_stream_record record;
	struct perfloom_untagged untagged;
	struct perfloom_reader *reader;
	struct perfloom_trace *trace;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	check(perfloom_trace_open(argv[1], NULL, &trace));
	inputs[0] = make_udp(perfloom_trace_find_stream(trace, "packets"));
	inputs[1] = make_ticks();
	check(perfloom_multiplexer_create(inputs, 2, NULL, &both));

	check(perfloom_reader_open(both, &reader));
	while (check(perfloom_reader_next(reader, &record))) {
		check(perfloom_untag(&record, &untagged));
		printf("%" PRIu64 " %s\n", record.stamp,
		       perfloom_stream_schema(inputs[untagged.input])->name);
	}
	perfloom_reader_close(reader);

	perfloom_stream_destroy(both);
	perfloom_stream_destroy(inputs[0]);
	perfloom_stream_destroy(inputs[1]);
	perfloom_trace_close(trace);
	return 0;
}
