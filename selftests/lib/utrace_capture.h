/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Unreal captures for tests, built byte by byte. This shares no code with the library's encoder,
 * and can build what that never would. Bytes gather per stream until capture_send() cuts a packet.
 */
#ifndef SELFTESTS_UTRACE_CAPTURE_H
#define SELFTESTS_UTRACE_CAPTURE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CAPTURE_START 5000000000000ull /* with a cycle of 100 ns */

#define CAPTURE_FLAGGED 0x4000
#define CAPTURE_ENCODED 0x8000

#define CAPTURE_AUX 2
#define CAPTURE_NO_SERIAL 4
#define CAPTURE_SPEC 7

/* The uids that capture_describe_engine() gives. */
enum capture_uid {
	UID_NEW_TRACE = 16,
	UID_THREAD_INFO,
	UID_THREAD_TIMING,
	UID_TIMER,
	UID_BATCH_V1,
	UID_BATCH_V2,
	UID_BATCH_V3,
	UID_METADATA,
	UID_END_THREAD,
	UID_COUNTER,
	UID_COUNTER_INT,
	UID_COUNTER_FLOAT,
	UID_BOOKMARK_SPEC,
	UID_BOOKMARK,
	UID_BEGIN_FRAME,
	UID_END_FRAME,
	UID_FREE = 200,
};

struct capture {
	GByteArray *file;
	GHashTable *pending; /* by stream */
	GHashTable *types; /* by uid */
	uint8_t protocol;
	uint32_t serial; /* the next */
	uint64_t verification;
};

/* Only the header. */
struct capture *capture_new(uint8_t protocol);
/* With the engine's types and the clock, all sent. */
struct capture *capture_start(uint8_t protocol);
void capture_free(struct capture *capture);
void capture_clear(struct capture **capture);
#define AUTO_CAPTURE __attribute__((cleanup(capture_clear))) struct capture *

/* @fields is like "Id:02 Name:88", with type bytes. "@Target:02" is a reference, "!:02" a definition. */
void capture_describe(struct capture *capture, uint16_t uid, const char *name, uint8_t flags,
		      const char *fields);
void capture_describe_engine(struct capture *capture);

/*
 * One value for each field, separated by "|": a number, text, or numbers with commas for an array.
 * Wide text may hold \uXXXX. capture_open() leaves out the terminator.
 */
void capture_event(struct capture *capture, uint16_t stream, uint16_t uid, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
void capture_open(struct capture *capture, uint16_t stream, uint16_t uid, const char *values);
void capture_aux(struct capture *capture, uint16_t stream, int field, const void *data,
		 size_t size);
/* Varints separated by spaces. "T+B" is T << shift | B, and T may begin with "@" for CAPTURE_START. */
void capture_batch(struct capture *capture, uint16_t stream, uint16_t uid, const char *entries);
void capture_put(struct capture *capture, uint16_t stream, uint64_t value, size_t size);
void capture_put_varint(GByteArray *bytes, uint64_t value);

/* Sends up to @size pending bytes as one packet. @stream may have CAPTURE_FLAGGED or _ENCODED. */
void capture_send(struct capture *capture, uint16_t stream, size_t size);
/* Sends all that is pending, by rising stream. */
void capture_flush(struct capture *capture);

/* A capture with some of everything that @protocol has. */
struct capture *capture_example(uint8_t protocol);

#endif
