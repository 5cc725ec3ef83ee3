// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A typed stream of the program's own, on the timeline beside its regions.
 *
 *   tracectl record -o run.loom -- build/examples/channel
 *   tracectl dump run.loom --stream packets --where peer=backup
 */
#include <perfloom/channel.h>
#include <stdio.h>

enum direction {
	RECEIVED,
	SENT
};

struct packet {
	uint32_t length;
	uint32_t peer; /* a string */
	uint8_t address[4];
	enum direction direction;
};

static const struct perfloom_label directions[] = {
	{ "received", RECEIVED },
	{ "sent", SENT },
	{ 0 },
};

static const struct perfloom_field fields[] = {
	PERFLOOM_FIELD_WITH(struct packet, length, 0, "bytes"),
	PERFLOOM_STRING_FIELD(struct packet, peer),
	PERFLOOM_ARRAY_FIELD(struct packet, address),
	PERFLOOM_ENUM_FIELD(struct packet, direction, directions),
};

static const struct perfloom_schema schema =
	PERFLOOM_SCHEMA("packets", struct packet, PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_THREADED,
			fields);

int main(void)
{
	struct perfloom_channel *packets;

	/* The program can go on without it: writing to a NULL channel does nothing. */
	if (perfloom_channel_register(&schema, &packets))
		fprintf(stderr, "packets are not traced: %s\n", perfloom_channel_refusal());

	for (uint8_t i = 0; i < 10; i++) {
		struct packet packet = { 64u * (i + 1u), 1, { 192, 0, 2, i }, SENT };
		const char *peer = i % 2 ? "backup" : "primary";

		PERFLOOM_SCOPE("send");
		perfloom_channel_write_strings(packets, &packet, sizeof(packet), &peer, 1);
	}
	return 0;
}
