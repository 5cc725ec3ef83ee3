// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Lists the packets of an Unreal trace, from a file or a pipe.
 *
 *   utrace-packets game.utrace
 *   zcat game.utrace.gz | utrace-packets -
 */
#include <inttypes.h>
#include <stdio.h>

#include <perfloom/utrace.h>

static void print_packet(const struct perfloom_utrace_packet *packet)
{
	static const char *const kinds[] = { "events", "important", "thread", "sync" };

	printf("%8" PRIu64 "  %-9s %5u  %5u bytes, %5u of data", packet->offset,
	       kinds[packet->kind], packet->thread_id, packet->packet_size, packet->data_size);
	if (packet->flags & PERFLOOM_UTRACE_ENCODED)
		printf(", LZ4");
	if (packet->flags & PERFLOOM_UTRACE_PARTIAL)
		printf(", partial");
	if (packet->flags & PERFLOOM_UTRACE_VERIFICATION)
		printf(", verification %" PRIu64, packet->verification);
	if (packet->flags & PERFLOOM_UTRACE_DAMAGED)
		printf(", damaged");
	putchar('\n');
}

int main(int argc, char **argv)
{
	const struct perfloom_utrace_packet *packet;
	struct perfloom_utrace *utrace;
	int result;

	if (perfloom_utrace_open(argc > 1 ? argv[1] : "-", &utrace)) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		return 1;
	}
	printf("protocol %u\n", perfloom_utrace_get_header(utrace)->protocol);

	while ((result = perfloom_utrace_next_packet(utrace, &packet)) > 0)
		print_packet(packet);
	if (result < 0)
		fprintf(stderr, "%s\n", perfloom_error_message());
	perfloom_utrace_close(utrace);
	return result < 0;
}
