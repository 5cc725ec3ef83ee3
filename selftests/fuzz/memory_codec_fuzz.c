// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The first byte picks a type, and two more a count. The rest is tried as a chunk, as lanes that
 * have got past zstd, and as entries that must come back.
 */
#include "accesses.h"
#include "fuzz.h"
#include "store/memory/codec.h"
#include "store/memory/state.h"

#define HEADER_SIZE 3
#define SEED_ENTRIES 60

static void *state;

static GByteArray *encode(unsigned int type, const void *entries, size_t count)
{
	GByteArray *chunk = g_byte_array_new();

	FUZZ_CHECK(!pl_memory_codec.encode(&state, perfloom_memory_schema(type), entries, count,
					   chunk));
	return chunk;
}

/* Returns the entries, or NULL. */
static void *decode(unsigned int type, const void *data, size_t size, size_t count)
{
	g_autofree void *entries = g_malloc(count * entry_size(type));

	if (pl_memory_codec.decode(&state, perfloom_memory_schema(type), data, size, entries,
				   count))
		return NULL;
	return g_steal_pointer(&entries);
}

static void check_round_trip(unsigned int type, const void *data, size_t count)
{
	g_autofree void *entries = g_memdup2(data, count * entry_size(type));
	g_autoptr(GByteArray) chunk = encode(type, entries, count);
	g_autofree void *decoded = decode(type, chunk->data, chunk->len, count);

	FUZZ_CHECK(decoded && !memcmp(decoded, entries, count * entry_size(type)));
}

/* Each lane is a byte of length, and then its bytes. */
static void try_lanes(unsigned int type, const uint8_t *data, size_t size, size_t count)
{
	g_autoptr(GByteArray) chunk = g_byte_array_new();
	const uint8_t *end = data + size;

	for (int name = 0; name < NR_LANES && data < end; name++) {
		uint8_t frame[ZSTD_COMPRESSBOUND(UINT8_MAX)];
		size_t length = MIN(*data, end - data - 1);

		g_byte_array_append(chunk, frame,
				    ZSTD_compress(frame, sizeof(frame), data + 1, length, 1));
		data += 1 + length;
	}
	g_free(decode(type, chunk->data, chunk->len, count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int type;
	size_t count;

	if (size < HEADER_SIZE)
		return 0;
	type = data[0] % 4;
	count = 1 + (data[1] | data[2] % 16 << 8);
	data += HEADER_SIZE;
	size -= HEADER_SIZE;

	g_free(decode(type, data, size, count));
	try_lanes(type, data, size, count);
	count = MIN(size / entry_size(type), pl_memory_codec.chunk_entries);
	if (count)
		check_round_trip(type, data, count);
	return 0;
}

static void add_seed(unsigned int type, const void *body, size_t size)
{
	const uint8_t header[HEADER_SIZE] = { type, SEED_ENTRIES - 1 };
	g_autoptr(GByteArray) seed = g_byte_array_new();

	g_byte_array_append(g_byte_array_append(seed, header, HEADER_SIZE), body, size);
	fuzz_add_seed(seed->data, seed->len);
}

void fuzz_make_seeds(void)
{
	for (unsigned int type = 0; type < 4; type++) {
		g_autofree void *entries = make_accesses(type, SEED_ENTRIES, type);
		g_autoptr(GByteArray) chunk = encode(type, entries, SEED_ENTRIES);
		g_autoptr(GByteArray) lanes = g_byte_array_new();

		for (int name = 0; name < NR_LANES; name++) {
			const struct lane *lane = &((struct memory_state *)state)->lanes.lane[name];
			uint8_t length = lane->next - lane->start;

			g_byte_array_append(g_byte_array_append(lanes, &length, 1), lane->start,
					    length);
		}
		add_seed(type, entries, SEED_ENTRIES * entry_size(type));
		add_seed(type, chunk->data, chunk->len);
		add_seed(type, lanes->data, lanes->len);
	}
}
