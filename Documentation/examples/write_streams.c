// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* write_streams FILE: a toy network simulator stores its packets and its log, with no session. */
#include <perfloom/writer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PACKETS 100000

struct packet {
	uint64_t cycle;
	uint32_t length;
	uint16_t port;
	uint16_t protocol;
};

struct message {
	uint64_t cycle;
	char text[];
};

static const struct perfloom_label protocols[] = { { "tcp", 6 }, { "udp", 17 }, { NULL, 0 } };

static const struct perfloom_field packet_fields[] = {
	PERFLOOM_FIELD_WITH(struct packet, cycle, PERFLOOM_FIELD_CYCLE, NULL),
	PERFLOOM_FIELD_WITH(struct packet, length, 0, "bytes"),
	PERFLOOM_FIELD(struct packet, port),
	PERFLOOM_ENUM_FIELD(struct packet, protocol, protocols),
};

static const struct perfloom_field message_fields[] = {
	PERFLOOM_FIELD_WITH(struct message, cycle, PERFLOOM_FIELD_CYCLE, NULL),
	PERFLOOM_TAIL_FIELD(struct message, text),
};

#define BY_CYCLE (PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED)

static const struct perfloom_schema packet_schema = PERFLOOM_SCHEMA("packets", struct packet,
								    BY_CYCLE, packet_fields);
static const struct perfloom_schema message_schema =
	PERFLOOM_VARIABLE_SCHEMA("log", struct message, text, BY_CYCLE, message_fields);

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
	return result;
}

static void log_message(struct perfloom_output *log, uint64_t cycle, const char *text)
{
	size_t size = sizeof(struct message) + strlen(text);
	struct message *message = malloc(size);

	if (!message)
		abort();
	message->cycle = cycle;
	memcpy(message->text, text, strlen(text));
	check(perfloom_output_append(log, 0, message, size));
	free(message);
}

/* Fills the writer's own buffer, so that nothing is copied. */
static void send_packets(struct perfloom_output *output)
{
	for (uint64_t sent = 0; sent < PACKETS;) {
		struct perfloom_space space;
		struct packet *packets;

		check(perfloom_output_reserve(output, PACKETS - sent, &space));
		packets = space.entries;
		for (size_t i = 0; i < space.count; i++, sent++)
			packets[i] = (struct packet){ 10 * sent, 64 + sent % 1400, sent % 4,
						      sent % 5 ? 6 : 17 };
		check(perfloom_output_commit(output, space.count));
	}
}

int main(int argc, char **argv)
{
	struct perfloom_output *packets, *log;
	struct perfloom_writer *writer;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	check(perfloom_writer_open(argv[1], NULL, &writer));
	check(perfloom_writer_set_property(writer, "model", "four ports"));
	check(perfloom_writer_add_stream(writer, &packet_schema, &packets));
	check(perfloom_writer_add_stream(writer, &message_schema, &log));

	log_message(log, 5, "link up");
	send_packets(packets);
	log_message(log, 10 * PACKETS, "link down");
	check(perfloom_writer_close(writer));
	return 0;
}
