/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tokens of a thread's stream, for events.c. Only its type tells how long an event is. */
#ifndef PL_UTRACE_TOKENS_H
#define PL_UTRACE_TOKENS_H

#include <glib.h>

#include "types.h"

struct grammar {
	GPtrArray *types; /* by uid */
	uint8_t protocol;
};

enum token_kind {
	TOKEN_CUT,
	TOKEN_UNDESCRIBED,
	TOKEN_INVALID,
	TOKEN_EVENT,
	TOKEN_AUX,
	TOKEN_TERMINATOR,
	TOKEN_ENTER,
	TOKEN_LEAVE,
};

struct token {
	enum token_kind kind;
	unsigned int uid;
	struct pl_utrace_type *type;
	const uint8_t *body; /* after the uid */
	const uint8_t *end;
};

static inline struct pl_utrace_type *find_type(const struct grammar *grammar, unsigned int uid)
{
	return uid < grammar->types->len ? grammar->types->pdata[uid] : NULL;
}

static inline size_t aux_length(const uint8_t *header)
{
	return utrace_load(header, UTRACE_AUX_HEADER) >> UTRACE_AUX_LENGTH_SHIFT;
}

struct marker {
	uint8_t kind; /* enum token_kind; TOKEN_CUT stands for an unused uid */
	uint8_t size; /* after the uid */
};

static const struct marker markers[2][UTRACE_UID_DESCRIBED] = {
	{
		[UTRACE_UID_AUX] = { TOKEN_AUX, 3 },
		[UTRACE_UID_TERMINATOR] = { TOKEN_TERMINATOR, 0 },
		[UTRACE_UID_ENTER] = { TOKEN_ENTER, 0 },
		[UTRACE_UID_LEAVE] = { TOKEN_LEAVE, 0 },
		[UTRACE_UID_ENTER_TIMED] = { TOKEN_ENTER, 7 },
		[UTRACE_UID_LEAVE_DELTA] = { TOKEN_LEAVE, 7 },
	},
	{
		[UTRACE_UID_AUX] = { TOKEN_AUX, 3 },
		[UTRACE_UID_TERMINATOR] = { TOKEN_TERMINATOR, 0 },
		[UTRACE_UID_ENTER] = { TOKEN_ENTER, 0 },
		[UTRACE_UID_LEAVE] = { TOKEN_LEAVE, 0 },
		[UTRACE_UID_ENTER_ABSOLUTE] = { TOKEN_ENTER, 8 },
		[UTRACE_UID_LEAVE_ABSOLUTE] = { TOKEN_LEAVE, 8 },
		[UTRACE_UID_ENTER_TIMED] = { TOKEN_ENTER, 7 },
		[UTRACE_UID_LEAVE_TIMED] = { TOKEN_LEAVE, 7 },
	},
};

static inline struct token token_at(const struct grammar *grammar, const uint8_t *at,
				    const uint8_t *end)
{
	struct token token = { .kind = TOKEN_CUT };
	enum token_kind kind;
	size_t size;

	if (at == end || end - at <= (*at & 1))
		return token;
	token.uid = (*at & 1 ? utrace_load(at, 2) : *at) >> 1;
	token.body = at + 1 + (*at & 1);

	if (token.uid < UTRACE_UID_DESCRIBED) {
		struct marker marker = markers[grammar->protocol >= 7][token.uid];

		kind = marker.kind == TOKEN_CUT ? TOKEN_INVALID : marker.kind;
		size = marker.size;
		if (kind == TOKEN_AUX && (size_t)(end - token.body) >= size)
			size += aux_length(token.body - 1);
	} else if ((token.type = find_type(grammar, token.uid))) {
		kind = TOKEN_EVENT;
		size = token.type->fixed_size +
		       (token.type->flags & UTRACE_NO_SERIAL ? 0 : UTRACE_SERIAL_SIZE);
	} else {
		kind = TOKEN_UNDESCRIBED;
		size = 0;
	}
	if ((size_t)(end - token.body) >= size) {
		token.kind = kind;
		token.end = token.body + size;
	}
	return token;
}

static inline bool is_whole(const struct token *token)
{
	return token->kind >= TOKEN_EVENT;
}

static inline bool opens(const struct token *token)
{
	return token->kind == TOKEN_EVENT && token->type->flags & UTRACE_HAS_AUX;
}

#endif
