/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The bytes of an encoded chunk, sorted by meaning so that like stands beside like. The chunk is
 * one zstd frame for each lane, in order, up to the last that is not empty.
 */
#ifndef PL_STORE_MEMORY_LANES_H
#define PL_STORE_MEMORY_LANES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <zstd.h>

enum lane_name {
	LANE_TOKENS, /* how many entries are as expected, a token, how many again, and so on */
	LANE_OLD_SITES, /* site numbers, less the current one */
	LANE_NEW_SITES, /* ips, less the current one */
	LANE_SHAPES, /* of new sites */
	LANE_CYCLES, /* of steps to old and new sites, and what a step has no room for */
	LANE_LEADERS, /* a distance in entries, and below it a scale */
	LANE_DISTANCES, /* to earlier entries */
	LANE_NEAR_LAST, /* heads of differences */
	LANE_NEAR_EARLIER,
	LANE_LOW_BYTES, /* the rest of both kinds of difference */
	LANE_TOP_BYTES,
	LANE_DATA_METHODS,
	LANE_DATA,
	NR_LANES
};

/*
 * A difference loses the zero bits of its alignment, and has its sign folded in. Its head is a byte
 * that holds, from the top: how many bytes follow, the alignment, and the lowest bits.
 */
#define HEAD_VALUE_BITS 3
#define HEAD_ALIGNMENT_BITS 2
#define HEAD_LENGTH_SHIFT (HEAD_VALUE_BITS + HEAD_ALIGNMENT_BITS)
#define HEAD_LONGEST 7 /* stands for eight bytes */

#define NUMBER_MORE 0x80

struct lane {
	uint8_t *start;
	uint8_t *next;
	uint8_t *end; /* when reading */
};

struct lanes {
	struct lane lane[NR_LANES];
	bool bad; /* what was read makes no sense */
	uint8_t *memory;
	size_t capacity;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
};

/* Empties the lanes, and gives them room for all that @count entries can put there. */
int pl_memory_lanes_prepare(struct lanes *lanes, size_t count);
int pl_memory_lanes_pack(struct lanes *lanes, GByteArray *out);
/* The bytes that unpacking takes. */
size_t pl_memory_lanes_measure(const void *data, size_t size, size_t count);
int pl_memory_lanes_unpack(struct lanes *lanes, const void *data, size_t size, size_t count);
bool pl_memory_lanes_all_read(const struct lanes *lanes);
void pl_memory_lanes_release(struct lanes *lanes);

static inline uint64_t fold_sign(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t unfold_sign(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

/* Alignments 0 to 3 stand for 1, 4, 8 and 16 bytes. */
static inline unsigned int alignment_shift(unsigned int alignment)
{
	return alignment + !!alignment;
}

static inline void put_byte(struct lanes *lanes, enum lane_name name, uint8_t byte)
{
	*lanes->lane[name].next++ = byte;
}

static inline uint8_t take_byte(struct lanes *lanes, enum lane_name name)
{
	struct lane *lane = &lanes->lane[name];

	if (G_LIKELY(lane->next < lane->end))
		return *lane->next++;
	lanes->bad = true;
	return 0;
}

static inline void put_number(struct lanes *lanes, enum lane_name name, uint64_t value)
{
	for (; value >= NUMBER_MORE; value >>= 7)
		put_byte(lanes, name, value | NUMBER_MORE);
	put_byte(lanes, name, value);
}

static inline uint64_t take_number(struct lanes *lanes, enum lane_name name)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = take_byte(lanes, name);

		value |= byte % NUMBER_MORE << shift;
		if (byte < NUMBER_MORE)
			return value;
	}
	lanes->bad = true;
	return 0;
}

static inline void put_difference(struct lanes *lanes, enum lane_name name, uint64_t difference)
{
	unsigned int zeros = __builtin_ctzll(difference | 16);
	unsigned int alignment = zeros - !!zeros;
	uint64_t value = fold_sign((int64_t)difference >> alignment_shift(alignment));
	uint64_t rest = value >> HEAD_VALUE_BITS;
	unsigned int length = rest ? MIN((71 - __builtin_clzll(rest)) / 8, HEAD_LONGEST) : 0;

	put_byte(lanes, name,
		 length << HEAD_LENGTH_SHIFT | alignment << HEAD_VALUE_BITS |
			 value % (1 << HEAD_VALUE_BITS));
	if (!length)
		return;
	for (length += length == HEAD_LONGEST; --length; rest >>= 8)
		put_byte(lanes, LANE_LOW_BYTES, rest);
	put_byte(lanes, LANE_TOP_BYTES, rest);
}

static inline uint64_t take_difference(struct lanes *lanes, enum lane_name name)
{
	unsigned int head = take_byte(lanes, name);
	unsigned int length = head >> HEAD_LENGTH_SHIFT, shift = HEAD_VALUE_BITS;
	unsigned int alignment = (head >> HEAD_VALUE_BITS) % (1 << HEAD_ALIGNMENT_BITS);
	uint64_t value = head % (1 << HEAD_VALUE_BITS);

	if (length) {
		for (length += length == HEAD_LONGEST; --length; shift += 8)
			value |= (uint64_t)take_byte(lanes, LANE_LOW_BYTES) << shift;
		value |= (uint64_t)take_byte(lanes, LANE_TOP_BYTES) << shift;
	}
	return unfold_sign(value) << alignment_shift(alignment);
}

#endif
