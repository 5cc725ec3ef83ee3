// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/memory/codec.h"

#include <stdlib.h>

#include "common/error.h"
#include "store/memory/state.h"

/* A walk in random order is paid for once a chunk; seeks and buffers grow with the chunk. */
#define CHUNK_ENTRIES (1u << 20)

static bool accepts(const struct perfloom_schema *schema)
{
	return perfloom_memory_type(schema) >= 0;
}

static int get_state(void **kept, struct memory_state **state)
{
	*state = *kept;
	if (*state)
		return 0;
	*state = aligned_alloc(_Alignof(struct memory_state), sizeof(**state));
	if (!*state)
		return pl_error(-ENOMEM, "no memory for a model of memory accesses");
	(*state)->lanes = (struct lanes){ 0 };
	*kept = *state;
	return 0;
}

static void free_state(void *kept)
{
	struct memory_state *state = kept;

	pl_memory_lanes_release(&state->lanes);
	free(state);
}

static int encode(void **kept, const struct perfloom_schema *schema, const void *entries,
		  size_t count, GByteArray *out)
{
	struct memory_state *state;
	int error = get_state(kept, &state);

	if (!error)
		error = pl_memory_lanes_prepare(&state->lanes, count);
	if (error)
		return error;
	pl_memory_encode(state, perfloom_memory_type(schema), entries, count);
	return pl_memory_lanes_pack(&state->lanes, out);
}

static int decode(void **kept, const struct perfloom_schema *schema, const void *data, size_t size,
		  void *entries, size_t count)
{
	int error, type = perfloom_memory_type(schema);
	struct memory_state *state;

	if (type < 0 || !size || count > CHUNK_ENTRIES)
		return pl_error(-EBADMSG, "not a chunk of memory accesses");
	error = get_state(kept, &state);
	if (!error)
		error = pl_memory_lanes_unpack(&state->lanes, data, size, count);
	if (!error && !pl_memory_decode(state, type, entries, count))
		error = pl_error(-EBADMSG, "the memory accesses do not decode");
	return error;
}

static size_t memory_to_decode(const void *data, size_t size, size_t count)
{
	return sizeof(struct memory_state) + pl_memory_lanes_measure(data, size, count);
}

const struct pl_codec pl_memory_codec = {
	.id = PL_CODEC_MEMORY,
	.chunk_entries = CHUNK_ENTRIES,
	.accepts = accepts,
	.encode = encode,
	.decode = decode,
	.memory_to_decode = memory_to_decode,
	.free_state = free_state,
};
