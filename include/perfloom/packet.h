/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading a session's rings in place. The records are those of <linux/perfloom.h>. */
#ifndef PERFLOOM_PACKET_H
#define PERFLOOM_PACKET_H

#include <perfloom/session.h>
#include <linux/perfloom.h>

PERFLOOM_BEGIN_DECLS

enum perfloom_ring_kind {
	PERFLOOM_RING_KERNEL, /* the portable back end has none */
	PERFLOOM_RING_USER,
	PERFLOOM_RING_SPILL,
};

/* The committed records of one packet that were not given before. Releases may add members. */
struct perfloom_packet {
	const void *data; /* in the ring: traced programs can change it, so check what you copy */
	size_t length;
	uint64_t position; /* of @data in its ring, counted from the session's start */
	uint64_t lost; /* records that the ring has had no room for so far */
	uint32_t kind; /* enum perfloom_ring_kind */
	uint32_t cpu; /* PERFLOOM_CPU_NONE for a spill ring */
	uint32_t domain; /* user and spill rings */
	uint32_t clock; /* PERFLOOM_CLOCK_* */
};

/*
 * Returns 1, or 0 once every ring has been emptied; poll then. Rings come one after the other, not
 * in the order of time. Release each packet before asking for the next. A session that has been
 * drained cannot be read this way, nor the reverse.
 */
PERFLOOM_API int perfloom_session_next_packet(struct perfloom_session *session,
					      const struct perfloom_packet **packet);
/* Gives the packet's room back to the writers. */
PERFLOOM_API void perfloom_session_release_packet(struct perfloom_session *session);

/*
 * Steps through a packet, from an @offset of 0. Copies the header to @record, and points @payload
 * at the record->data bytes after it, or at NULL. Passes over the records that only frame others.
 * Returns 1, 0 at the end, or -EBADMSG.
 */
PERFLOOM_API int perfloom_packet_next_record(const struct perfloom_packet *packet, size_t *offset,
					     struct perfloom_record *record, const void **payload);

/* The name behind a PERFLOOM_REC_BEGIN's id, or NULL. Valid until the session's next call. */
PERFLOOM_API const char *perfloom_session_site_name(struct perfloom_session *session,
						    uint32_t domain, uint16_t id);
/* A record's time as nanoseconds of CLOCK_BOOTTIME. */
PERFLOOM_API uint64_t perfloom_session_time_ns(const struct perfloom_session *session,
					       uint64_t ticks);

PERFLOOM_END_DECLS

#endif
