/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Randomly nested regions, the same for us and for a peer. */
#ifndef PL_SELFTESTS_REGION_PATTERN_H
#define PL_SELFTESTS_REGION_PATTERN_H

#include <stdint.h>

#define PATTERN_MAX_DEPTH 8
#define PATTERN_NAMES 16

static const char *const pattern_names[PATTERN_NAMES] = {
	"accept", "parse",  "route",  "lookup", "decode", "plan",  "execute", "sort",
	"join",	  "filter", "encode", "commit", "flush",  "reply", "log",     "release",
};

struct region_pattern {
	uint64_t regions_left;
	uint64_t random;
	unsigned int depth;
};

enum {
	PATTERN_END = -1,
	PATTERN_DONE = -2
};

static inline uint32_t pattern_random(struct region_pattern *pattern)
{
	pattern->random = pattern->random * 6364136223846793005u + 1442695040888963407u;
	return pattern->random >> 32;
}

/* The index of a name that begins, or one of the two above. */
static inline int pattern_next(struct region_pattern *pattern)
{
	uint32_t random = pattern_random(pattern);

	if (pattern->regions_left && random % PATTERN_MAX_DEPTH >= pattern->depth) {
		pattern->regions_left--;
		return (2 * pattern->depth++ + random / PATTERN_MAX_DEPTH % 3) % PATTERN_NAMES;
	}
	if (!pattern->depth)
		return PATTERN_DONE;
	pattern->depth--;
	return PATTERN_END;
}

#endif
