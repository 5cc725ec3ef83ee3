// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <kselftest_harness.h>

#include "accesses.h"
#include "store/memory/codec.h"
#include "store/memory/state.h"

#define NR_TYPES 8

/* The encoded size, or -1 unless the entries come back. One state serves all, as in a stream. */
static long round_trip(unsigned int type, const void *entries, size_t count)
{
	static void *encoder, *decoder;
	const struct perfloom_schema *schema = perfloom_memory_schema(type);
	g_autoptr(GByteArray) chunk = g_byte_array_new();
	size_t size = count * schema->entry_size;
	g_autofree void *decoded = memset(g_malloc(size), 0xa5, size);

	if (pl_memory_codec.encode(&encoder, schema, entries, count, chunk) ||
	    pl_memory_codec.decode(&decoder, schema, chunk->data, chunk->len, decoded, count) ||
	    memcmp(entries, decoded, size))
		return -1;
	return chunk->len;
}

static int decode(const void *data, size_t size, size_t count)
{
	static void *decoder;
	g_autofree void *entries = g_new(struct perfloom_access64, count);

	return pl_memory_codec.decode(&decoder, perfloom_memory_schema(0), data, size, entries,
				      count);
}

TEST(types_are_told_by_layout_not_name)
{
	static const uint32_t sizes[] = { 32, 24, 40, 32 };

	for (int type = 0; type < NR_TYPES; type++) {
		struct perfloom_schema schema = *perfloom_memory_schema(type);

		schema.name = "cpu 3";
		ASSERT_EQ(0, perfloom_schema_check(&schema));
		EXPECT_EQ(sizes[type % 4], schema.entry_size);
		EXPECT_EQ(entry_size(type), schema.entry_size);
		EXPECT_EQ(type, perfloom_memory_type(&schema));
		EXPECT_EQ(&pl_memory_codec, pl_codec_for_schema(&schema));
		schema.entry_size += 8;
		EXPECT_EQ(-EINVAL, perfloom_memory_type(&schema));
	}
	EXPECT_EQ(NULL, perfloom_memory_schema(NR_TYPES));
	EXPECT_EQ(-EINVAL, perfloom_memory_type(NULL));
}

TEST(every_type_comes_back_small)
{
	for (unsigned int type = 0; type < NR_TYPES; type++) {
		g_autofree void *entries = make_accesses(type, 20000, type);
		long size = round_trip(type, entries, 20000);

		EXPECT_GT(size, 0);
		EXPECT_LT(size, type & PERFLOOM_MEMORY_DATA ? 24000 : 10000);
		for (size_t count = 1; count < 20; count++)
			EXPECT_GT(round_trip(type, entries, count), 0);
	}
}

/* Noise also has more sites than the model holds, so it starts afresh inside the chunk. */
TEST(noise_comes_back_and_grows_little)
{
	const size_t count = MAX_SITES + 500;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree uint32_t *words = g_new(uint32_t, count * 10);

	for (size_t i = 0; i < count * 10; i++)
		words[i] = g_rand_int(random);
	for (unsigned int type = 1; type <= 2; type++) {
		long size = round_trip(type, words, count);

		EXPECT_GT(size, 0);
		EXPECT_LT(size, (long)(count * entry_size(type) * 5 / 4));
	}
	EXPECT_GT(round_trip(0, words, MAX_SITES - 1), 0);
}

/* A token for every entry, and a last run for every round, fill the lane of tokens to the brim. */
TEST(many_rounds_of_new_sites_come_back)
{
	const size_t count = 4 * MAX_SITES;
	g_autofree struct perfloom_access64 *entries = g_new0(struct perfloom_access64, count);

	for (size_t i = 0; i < count; i++)
		entries[i].ip = i + 1;
	EXPECT_GT(round_trip(0, entries, count), 0);
}

TEST(extreme_values_come_back)
{
	static const uint64_t values[] = {
		0,	    1,		16,	    STEP_MAX_CYCLES - 1, STEP_MAX_CYCLES,
		UINT32_MAX, 1ull << 31, 1ull << 32, 1ull << 58,		 INT64_MAX,
		1ull << 63, UINT64_MAX
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	uint64_t words[5 * 2000];

	for (unsigned int round = 0; round < 24; round++) {
		for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
			words[i] = values[g_rand_int_range(random, 0, 1 + round / 2)];
		EXPECT_GT(round_trip(round % 4, words, 2000), 0);
	}
}

TEST(an_index_is_paid_for_once)
{
	const size_t count = 30000;
	g_autofree struct perfloom_access64 *entries = g_new0(struct perfloom_access64, count);
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	uint64_t key = 0;

	/* Three arrays, with elements of 2, 4 and 8 bytes, take the same random 16-bit index. */
	for (size_t i = 0; i < count; i++) {
		key = i % 3 ? key : g_rand_int(random) % 65536;
		entries[i].cycle = i;
		entries[i].ip = i % 3;
		entries[i].address = ((i % 3 + 1) << 24) + (key << (i % 3 + 1));
	}
	EXPECT_GT(round_trip(0, entries, count), 0);
	EXPECT_LT(round_trip(0, entries, count), (long)count / 3 * 3);
}

TEST(cut_padded_and_miscounted_chunks_are_refused)
{
	g_autofree void *entries = make_accesses(0, 300, 4);
	g_autoptr(GByteArray) chunk = g_byte_array_new();
	void *encoder = NULL;

	ASSERT_EQ(0,
		  pl_memory_codec.encode(&encoder, perfloom_memory_schema(0), entries, 300, chunk));
	pl_memory_codec.free_state(encoder);
	for (size_t size = 0; size < chunk->len; size++)
		EXPECT_EQ(-EBADMSG, decode(chunk->data, size, 300));
	EXPECT_EQ(-EBADMSG, decode(NULL, 0, 300));
	EXPECT_STREQ("not a chunk of memory accesses", perfloom_error_message());
	EXPECT_EQ(-EBADMSG, decode(chunk->data, chunk->len, 299));
	EXPECT_EQ(-EBADMSG, decode(chunk->data, chunk->len, 301));
	EXPECT_EQ(0, decode(chunk->data, chunk->len, 300));
	g_byte_array_append(chunk, (const uint8_t *)"", 1);
	EXPECT_EQ(-EBADMSG, decode(chunk->data, chunk->len, 300));
}

TEST_HARNESS_MAIN
