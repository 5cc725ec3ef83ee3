// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads a session's rings in place, and prints each region as it begins.
 *
 *   build/examples/packets build/examples/regions
 */
#include <inttypes.h>
#include <perfloom/packet.h>
#include <stdio.h>

static int print_packet(struct perfloom_session *session, const struct perfloom_packet *packet)
{
	struct perfloom_record record;
	const void *payload;
	size_t offset = 0;
	int result;

	while ((result = perfloom_packet_next_record(packet, &offset, &record, &payload)) > 0) {
		uint64_t time_ns = perfloom_session_time_ns(session, record.time);
		const char *name;

		if (PERFLOOM_TAG_LOW(record.tag) == PERFLOOM_REC_BEGIN) {
			name = perfloom_session_site_name(session, packet->domain, record.data);
			printf("%" PRIu64 " %s\n", time_ns, name ? name : "?");
		} else if (PERFLOOM_TAG_LOW(record.tag) == PERFLOOM_REC_BEGIN_TEXT) {
			printf("%" PRIu64 " %.*s\n", time_ns, record.data, (const char *)payload);
		}
	}
	return result;
}

static int print_packets(struct perfloom_session *session)
{
	const struct perfloom_packet *packet;
	int result;

	while ((result = perfloom_session_next_packet(session, &packet)) > 0) {
		if (print_packet(session, packet) < 0)
			fprintf(stderr, "packets: the program overwrote part of its ring\n");
		perfloom_session_release_packet(session);
	}
	return result;
}

static int follow(struct perfloom_session *session, char **command)
{
	int running = perfloom_session_launch(session, command);

	while (running > 0) {
		int err;

		running = perfloom_session_poll(session);
		err = print_packets(session);
		if (err)
			return err;
	}
	return running;
}

int main(int argc, char **argv)
{
	struct perfloom_session *session;
	int err;

	if (argc < 2) {
		fprintf(stderr, "usage: packets COMMAND...\n");
		return 2;
	}

	err = perfloom_session_create(NULL, &session);
	if (!err)
		err = follow(session, argv + 1);
	if (err)
		fprintf(stderr, "packets: %s\n", perfloom_error_message());
	perfloom_session_close(session);
	return err ? 1 : 0;
}
