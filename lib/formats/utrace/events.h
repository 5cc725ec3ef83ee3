/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Joins packets into streams, and cuts those into events. Each stream keeps its own order. */
#ifndef PL_UTRACE_EVENTS_H
#define PL_UTRACE_EVENTS_H

#include <glib.h>

#include <perfloom/utrace.h>

#include "types.h"

/* Of events that are not whole yet, or wait for their type, in all streams together. */
#define UTRACE_MAX_WAITING_BYTES (32 << 20)
#define UTRACE_MAX_DESCRIPTION_BYTES (4 << 20)
/* Events within one another's aux data. */
#define UTRACE_MAX_NESTING 32

enum pl_utrace_role {
	UTRACE_PLAIN,
	UTRACE_ENTER, /* it names a scope that begins; without a type if nothing named the scope */
	UTRACE_LEAVE, /* never has a type */
};

enum pl_utrace_stamp {
	UTRACE_UNTIMED,
	UTRACE_SINCE_START,
	UTRACE_ABSOLUTE,
};

struct pl_utrace_bytes {
	const uint8_t *data;
	size_t size;
};

struct pl_utrace_event {
	struct pl_utrace_type *type;
	const uint8_t *fixed;
	const struct pl_utrace_bytes *aux; /* by field */
	/* Its serial or else its thread's last, made to count on past 2^24. 0 before the first. */
	uint64_t order;
	uint64_t cycle; /* of a scope's marker */
	enum pl_utrace_stamp stamp;
	enum pl_utrace_role role;
	uint16_t stream;
	bool has_serial;
};

struct pl_utrace_decoder;

typedef int (*pl_utrace_event_fn)(const struct pl_utrace_event *event, void *data);

struct pl_utrace_decoder *pl_utrace_decoder_new(uint8_t protocol, pl_utrace_event_fn deliver,
						void *data);
void pl_utrace_decoder_free(struct pl_utrace_decoder *decoder);
/* Damage is no failure: it costs an event or the rest of a stream, and is noted. */
int pl_utrace_decoder_feed(struct pl_utrace_decoder *decoder,
			   const struct perfloom_utrace_packet *packet);
int pl_utrace_decoder_finish(struct pl_utrace_decoder *decoder);
/* The first damage, or NULL. */
const char *pl_utrace_decoder_damage(const struct pl_utrace_decoder *decoder);
/* How many serials between the least and the greatest no event had. */
uint64_t pl_utrace_decoder_holes(const struct pl_utrace_decoder *decoder);

#endif
