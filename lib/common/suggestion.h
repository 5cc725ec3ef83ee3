/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* "Did you mean ...?" */
#ifndef PL_COMMON_SUGGESTION_H
#define PL_COMMON_SUGGESTION_H

#include <stddef.h>

/* Finds what a mistyped word meant: set @typed, then offer each valid word. */
struct pl_suggestion {
	const char *typed;
	const char *nearest; /* NULL while nothing is near */
	size_t distance;
};

void pl_suggestion_offer(struct pl_suggestion *suggestion, const char *word);

#endif
