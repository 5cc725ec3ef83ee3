/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A begin or an end, as it waits to be sorted. Begins and ends come in no order that a CPU could
 * predict, so both take the same path.
 *
 *	short	3 bytes of kind and elapsed time, and for a begin 3 of operand
 *	long	a byte with the kind above UTRACE_LONG_STEP, and then both numbers whole
 */
#ifndef PL_UTRACE_STEP_H
#define PL_UTRACE_STEP_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum pl_utrace_step {
	UTRACE_STEP_END,
	UTRACE_STEP_LOST_END,
	UTRACE_STEP_BEGIN, /* a name of the catalog */
	UTRACE_STEP_TIMER, /* these three: an id for which there is no name */
	UTRACE_STEP_METADATA,
	UTRACE_STEP_COROUTINE,
	UTRACE_STEP_UNNAMED,
};

#define UTRACE_STEP_BITS 3
#define UTRACE_LONG_STEP ((1u << UTRACE_STEP_BITS) - 1)
#define UTRACE_STEP_WORD 3
#define UTRACE_STEP_WORD_MASK ((1u << 8 * UTRACE_STEP_WORD) - 1)
/* Both functions may touch this many bytes, however short the step. */
#define UTRACE_STEP_ROOM (1 + 2 * sizeof(uint64_t))

struct pl_utrace_move {
	enum pl_utrace_step step;
	uint64_t elapsed_ns;
	uint64_t operand; /* read as 0 for an end */
};

static inline uint8_t *pl_utrace_step_put(uint8_t *at, struct pl_utrace_move move)
{
	size_t begins = move.step >= UTRACE_STEP_BEGIN;
	uint64_t head = move.elapsed_ns << UTRACE_STEP_BITS | move.step;
	uint64_t operand = move.operand & -begins;
	uint64_t words = GUINT64_TO_LE(head | operand << 8 * UTRACE_STEP_WORD);

	if (G_UNLIKELY((head | operand) > UTRACE_STEP_WORD_MASK)) {
		*at = move.step << UTRACE_STEP_BITS | UTRACE_LONG_STEP;
		at = mempcpy(at + 1, &move.elapsed_ns, sizeof(move.elapsed_ns));
		return mempcpy(at, &operand, sizeof(operand));
	}
	memcpy(at, &words, sizeof(words));
	return at + (UTRACE_STEP_WORD << begins);
}

static inline const uint8_t *pl_utrace_step_get(const uint8_t *at, struct pl_utrace_move *move)
{
	uint64_t words;
	size_t begins;

	memcpy(&words, at, sizeof(words));
	words = GUINT64_FROM_LE(words);
	if (G_UNLIKELY((words & UTRACE_LONG_STEP) == UTRACE_LONG_STEP)) {
		move->step = *at >> UTRACE_STEP_BITS;
		memcpy(&move->elapsed_ns, at + 1, sizeof(uint64_t));
		memcpy(&move->operand, at + 1 + sizeof(uint64_t), sizeof(uint64_t));
		return at + UTRACE_STEP_ROOM;
	}
	move->step = words & UTRACE_LONG_STEP;
	begins = move->step >= UTRACE_STEP_BEGIN;
	move->elapsed_ns = (words & UTRACE_STEP_WORD_MASK) >> UTRACE_STEP_BITS;
	move->operand = words >> 8 * UTRACE_STEP_WORD & UTRACE_STEP_WORD_MASK & -begins;
	return at + (UTRACE_STEP_WORD << begins);
}

#endif
