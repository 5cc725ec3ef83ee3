/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The packets of an Unreal Engine trace (.utrace): transport 4, protocols 5 to 7. Each packet
 * carries the next bytes of one stream. For the events in them, use perfloom_trace_open().
 */
#ifndef PERFLOOM_UTRACE_H
#define PERFLOOM_UTRACE_H

#include <perfloom/base.h>

PERFLOOM_BEGIN_DECLS

struct perfloom_utrace;

/* The library owns these structs, and later releases may add members at their ends. */
struct perfloom_utrace_header {
	uint8_t transport;
	uint8_t protocol;
	uint16_t control_port; /* this and the GUIDs are zero where the file has none */
	uint8_t session_guid[16];
	uint8_t trace_guid[16];
};

/* Thread ids that stand for no thread. The others are the trace's own, not the system's. */
#define PERFLOOM_UTRACE_ID_EVENTS 0
#define PERFLOOM_UTRACE_ID_IMPORTANT 1
#define PERFLOOM_UTRACE_ID_SYNC 0x3fff

enum perfloom_utrace_kind {
	PERFLOOM_UTRACE_EVENTS, /* descriptions of event types */
	PERFLOOM_UTRACE_IMPORTANT, /* events that every recording repeats, such as names */
	PERFLOOM_UTRACE_THREAD, /* one thread's events */
	PERFLOOM_UTRACE_SYNC, /* belongs to no stream */
};

#define PERFLOOM_UTRACE_ENCODED (1u << 0) /* the file holds @data as an LZ4 block */
#define PERFLOOM_UTRACE_PARTIAL (1u << 1) /* protocols 5 and 6: @data begins inside a value */
#define PERFLOOM_UTRACE_VERIFICATION (1u << 2) /* protocol 7: @verification is set */
#define PERFLOOM_UTRACE_DAMAGED (1u << 3) /* the LZ4 block is not valid, so @data is empty */

struct perfloom_utrace_packet {
	uint64_t offset; /* in the input */
	uint64_t verification; /* counts the packets that have one, from 1 */
	const void *data; /* the payload, decoded */
	uint32_t data_size;
	uint32_t flags; /* PERFLOOM_UTRACE_* */
	uint32_t kind; /* enum perfloom_utrace_kind */
	uint16_t packet_size; /* in the input: with its header, without a verification value */
	uint16_t thread_id;
};

/*
 * Reads the header. A @path of "-" is standard input. Fails with -EBADMSG if this is no Unreal
 * trace, -ENODATA if it ends within the header, and -EPROTONOSUPPORT for other versions.
 */
PERFLOOM_API int perfloom_utrace_open(const char *path, struct perfloom_utrace **utrace);
/* Reads on from the position of @fd, through a duplicate. It may be a blocking pipe or socket. */
PERFLOOM_API int perfloom_utrace_open_fd(int fd, struct perfloom_utrace **utrace);
PERFLOOM_API void perfloom_utrace_close(struct perfloom_utrace *utrace);

/* Valid until @utrace is closed. */
PERFLOOM_API const struct perfloom_utrace_header *perfloom_utrace_get_header(
	const struct perfloom_utrace *utrace);

/*
 * Returns 1 as soon as a whole packet has arrived, or 0 at the end. The packet is valid until the
 * next call. -ENODATA: the input ends within a packet; call again if a file may have grown.
 * -EBADMSG: a packet has an impossible size, so no later one can be found.
 */
PERFLOOM_API int perfloom_utrace_next_packet(struct perfloom_utrace *utrace,
					     const struct perfloom_utrace_packet **packet);

PERFLOOM_END_DECLS

#endif
