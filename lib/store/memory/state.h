/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the memory codec works on, and its two directions. */
#ifndef PL_STORE_MEMORY_STATE_H
#define PL_STORE_MEMORY_STATE_H

#include "store/memory/lanes.h"
#include "store/memory/model.h"

#define SITE_INDEX_BITS 17
#define LINE_INDEX_BITS 14
#define PAGE_INDEX_BITS 11
#define STRIDE_INDEX_BITS 10

/* Where the encoder looks for things to refer to. It checks what it finds; no file depends on it. */
struct search {
	uint16_t sites[1 << SITE_INDEX_BITS]; /* by ip and shape */
	uint32_t lines[1 << LINE_INDEX_BITS]; /* the last entry to touch each */
	uint32_t pages[1 << PAGE_INDEX_BITS];
	uint32_t strides[1 << STRIDE_INDEX_BITS]; /* the last entry to move by each */
};

struct memory_state {
	struct model model;
	struct search search;
	struct lanes lanes;
};

/* Entries to prepared lanes. */
void pl_memory_encode(struct memory_state *state, unsigned int type, const void *entries,
		      size_t count);
/* Unpacked lanes to entries. Returns false if they make no sense. */
bool pl_memory_decode(struct memory_state *state, unsigned int type, void *entries, size_t count);

#endif
