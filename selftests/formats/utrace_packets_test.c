// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include <perfloom/utrace.h>

#include "utrace_capture.h"
#include "utrace_check.h"

#define HEADER_SIZE 15

static int open_bytes(const void *data, size_t size, struct perfloom_utrace **utrace)
{
	int fd = utrace_file_of(data, size);
	int error = perfloom_utrace_open_fd(fd, utrace);

	close(fd);
	return error;
}

/* 4 plain bytes on stream 0, 800 encoded ones on stream 1, a sync, and 2 flagged bytes on 0x3ffe. */
static struct capture *four_packets(uint8_t protocol)
{
	struct capture *capture = capture_new(protocol);

	capture_put(capture, 0, 0x64636261, 4);
	capture_send(capture, 0, 4);
	for (int i = 0; i < 100; i++)
		capture_put(capture, 1, 0x0807060504030201, 8);
	capture_send(capture, 1 | CAPTURE_ENCODED, 800);
	capture_send(capture, 0x3fff, 0);
	capture_put(capture, 0x3ffe, 0x7978, 2);
	capture_send(capture, 0x3ffe | CAPTURE_FLAGGED, 2);
	return capture;
}

TEST(packets_come_decoded_with_their_kinds)
{
	for (uint8_t protocol = 5; protocol <= 7; protocol++) {
		AUTO_CAPTURE capture = four_packets(protocol);
		const struct perfloom_utrace_packet *packet;
		struct perfloom_utrace *utrace;

		ASSERT_EQ(0, open_bytes(capture->file->data, capture->file->len, &utrace));
		EXPECT_EQ(4, perfloom_utrace_get_header(utrace)->transport);
		EXPECT_EQ(protocol, perfloom_utrace_get_header(utrace)->protocol);
		EXPECT_EQ(1985, perfloom_utrace_get_header(utrace)->control_port);

		ASSERT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
		EXPECT_TRUE(packet->kind == PERFLOOM_UTRACE_EVENTS && !packet->flags);
		EXPECT_TRUE(packet->offset == HEADER_SIZE && packet->packet_size == 8);
		EXPECT_TRUE(packet->data_size == 4 && !memcmp(packet->data, "abcd", 4));

		ASSERT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
		EXPECT_TRUE(packet->kind == PERFLOOM_UTRACE_IMPORTANT && packet->packet_size < 100);
		EXPECT_EQ(PERFLOOM_UTRACE_ENCODED, packet->flags);
		ASSERT_EQ(800u, packet->data_size);
		EXPECT_EQ(8, ((const uint8_t *)packet->data)[799]);

		ASSERT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
		EXPECT_TRUE(packet->kind == PERFLOOM_UTRACE_SYNC && !packet->data_size);

		ASSERT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
		EXPECT_TRUE(packet->kind == PERFLOOM_UTRACE_THREAD && packet->thread_id == 0x3ffe);
		EXPECT_EQ(protocol == 7 ? PERFLOOM_UTRACE_VERIFICATION : PERFLOOM_UTRACE_PARTIAL,
			  packet->flags);
		EXPECT_EQ(protocol == 7 ? 1u : 0u, packet->verification);
		EXPECT_TRUE(packet->data_size == 2 && !memcmp(packet->data, "xy", 2));
		EXPECT_EQ(0, perfloom_utrace_next_packet(utrace, &packet));
		perfloom_utrace_close(utrace);
	}
}

TEST(headers_give_their_guids_or_have_no_metadata)
{
	static const char guids[] = "2CRT\x24\0\x10\2TRACE-GUID-BYTES\x10\1SESSION-GUID-16B\4\7";
	struct perfloom_utrace *utrace;

	ASSERT_EQ(0, open_bytes(guids, sizeof(guids) - 1, &utrace));
	EXPECT_EQ(0,
		  memcmp(perfloom_utrace_get_header(utrace)->trace_guid, "TRACE-GUID-BYTES", 16));
	EXPECT_EQ(0,
		  memcmp(perfloom_utrace_get_header(utrace)->session_guid, "SESSION-GUID-16B", 16));
	perfloom_utrace_close(utrace);

	ASSERT_EQ(0, open_bytes("ECRT\4\5", 6, &utrace));
	EXPECT_EQ(5, perfloom_utrace_get_header(utrace)->protocol);
	perfloom_utrace_close(utrace);
}

TEST(refusals_name_the_version)
{
	static const struct {
		const char bytes[9];
		const char *message;
	} cases[] = {
		{ "2CRT\0\0\4\4", "has transport 4 and protocol 4" },
		{ "2CRT\0\0\4\10", "has transport 4 and protocol 8" },
		{ "2CRT\0\0\3\5", "has transport 3 and protocol 5" },
		{ "ECRT\2\1", "has transport 2 and protocol 1" },
		{ "\1\0\0\0", "has transport 1 and protocol 0" },
		{ "TRC2\0\0\4\7", "big-endian" },
		{ "TRCE\4\7", "big-endian" },
	};
	struct perfloom_utrace *utrace;
	struct perfloom_trace *trace;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		EXPECT_EQ(-EPROTONOSUPPORT, open_bytes(cases[i].bytes, 8, &utrace));
		EXPECT_NE(NULL, strstr(perfloom_error_message(), cases[i].message));
		EXPECT_EQ(-EPROTONOSUPPORT, utrace_import_bytes(cases[i].bytes, 8, &trace));
		EXPECT_NE(NULL, strstr(perfloom_error_message(), cases[i].message));
	}
	EXPECT_EQ(-EBADMSG, open_bytes("plain text", 10, &utrace));
	EXPECT_EQ(-ENODATA, open_bytes("2CRT\xff\xff\4\7", 8, &utrace));
	EXPECT_EQ(-ENOENT, perfloom_utrace_open("/nonexistent/game.utrace", &utrace));
}

TEST(a_pipe_gives_each_packet_as_soon_as_it_is_whole)
{
	AUTO_CAPTURE capture = four_packets(7);
	const struct perfloom_utrace_packet *packet;
	struct perfloom_utrace *utrace;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(HEADER_SIZE + 8, write(ends[1], capture->file->data, HEADER_SIZE + 8));
	ASSERT_EQ(0, perfloom_utrace_open_fd(ends[0], &utrace));
	EXPECT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
	close(ends[1]);
	EXPECT_EQ(0, perfloom_utrace_next_packet(utrace, &packet));
	perfloom_utrace_close(utrace);
}

TEST(a_file_can_be_read_as_it_grows_by_bytes)
{
	AUTO_CAPTURE capture = four_packets(7);
	int fd = utrace_file_of(capture->file->data, HEADER_SIZE), packets = 0;
	const struct perfloom_utrace_packet *packet;
	struct perfloom_utrace *utrace;

	ASSERT_EQ(0, perfloom_utrace_open_fd(fd, &utrace));
	for (size_t at = HEADER_SIZE; at < capture->file->len; at++) {
		int result;

		ASSERT_EQ(1, pwrite(fd, capture->file->data + at, 1, at));
		result = perfloom_utrace_next_packet(utrace, &packet);
		ASSERT_TRUE(result == 1 || result == -ENODATA);
		packets += result == 1;
	}
	EXPECT_EQ(4, packets);
	perfloom_utrace_close(utrace);
}

TEST(a_bad_block_costs_a_packet_and_a_bad_size_the_rest)
{
	static const char file[] = "2CRT\0\0\4\7\10\0\2\x80\x40\0\x10x\4\0\xff\x3f\5\0\2\x80zzzz";
	const struct perfloom_utrace_packet *packet;
	struct perfloom_utrace *utrace;

	ASSERT_EQ(0, open_bytes(file, sizeof(file) - 1, &utrace));
	ASSERT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
	EXPECT_TRUE(packet->flags & PERFLOOM_UTRACE_DAMAGED && !packet->data_size);
	EXPECT_EQ(1, perfloom_utrace_next_packet(utrace, &packet));
	EXPECT_EQ(-EBADMSG, perfloom_utrace_next_packet(utrace, &packet));
	EXPECT_NE(NULL, strstr(perfloom_error_message(), "byte 20 has the impossible size 5"));
	perfloom_utrace_close(utrace);
}

TEST(the_example_lists_packets)
{
	g_autofree char *example = g_strdup_printf("%s/examples/utrace-packets",
						   getenv("PERFLOOM_BUILD"));
	AUTO_CAPTURE capture = four_packets(7);
	g_autofree char *output = NULL;
	int status;

	ASSERT_EQ(0, dup2(utrace_file_of(capture->file->data, capture->file->len), STDIN_FILENO));
	ASSERT_TRUE(g_spawn_sync(NULL, (char *[]){ example, "-", NULL }, NULL,
				 G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, &output, NULL, &status,
				 NULL));
	EXPECT_EQ(0, status);
	EXPECT_TRUE(g_str_has_prefix(output, "protocol 7\n      15  events"));
	EXPECT_NE(NULL, strstr(output, "800 of data, LZ4\n"));
	EXPECT_TRUE(g_str_has_suffix(output, "verification 1\n"));
}

TEST_HARNESS_MAIN
