// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/memory/lanes.h"

#include <stdlib.h>

#include "common/error.h"
#include "store/memory/model.h"

/* Level 7 saves another 3%, and makes encoding a third slower. */
#define COMPRESSION_LEVEL 4
#define LONGEST_NUMBER 10

/* The most that one entry adds. A long run before a token is paid for by its own entries. */
static const uint8_t bytes_per_entry[NR_LANES] = {
	[LANE_TOKENS] = 2,
	[LANE_OLD_SITES] = 3,
	[LANE_NEW_SITES] = LONGEST_NUMBER,
	[LANE_SHAPES] = LONGEST_NUMBER,
	[LANE_CYCLES] = 3 + LONGEST_NUMBER,
	[LANE_LEADERS] = 2,
	[LANE_DISTANCES] = 5,
	[LANE_NEAR_LAST] = 1,
	[LANE_NEAR_EARLIER] = 1,
	[LANE_LOW_BYTES] = 7,
	[LANE_TOP_BYTES] = 1,
	[LANE_DATA_METHODS] = 1,
	[LANE_DATA] = LONGEST_NUMBER,
};

/* One more for the run that ends each round of the model, which lasts MAX_SITES - 1 or more. */
static size_t room(enum lane_name name, size_t count)
{
	return (count + count / (MAX_SITES - 1) + 1) * bytes_per_entry[name];
}

static int no_memory(void)
{
	return pl_error(-ENOMEM, "no memory for a chunk of memory accesses");
}

static bool reserve(struct lanes *lanes, size_t size)
{
	if (size >= lanes->capacity) {
		free(lanes->memory);
		lanes->memory = malloc(size + 1);
		lanes->capacity = lanes->memory ? size + 1 : 0;
	}
	return lanes->memory;
}

/* Few of these pages are ever touched. */
int pl_memory_lanes_prepare(struct lanes *lanes, size_t count)
{
	size_t total = 0;
	uint8_t *start;

	for (int name = 0; name < NR_LANES; name++)
		total += room(name, count);
	if (!reserve(lanes, total))
		return no_memory();
	start = lanes->memory;
	for (int name = 0; name < NR_LANES; start += room(name++, count))
		lanes->lane[name] = (struct lane){ start, start, start };
	lanes->bad = false;
	return 0;
}

int pl_memory_lanes_pack(struct lanes *lanes, GByteArray *out)
{
	const struct lane *end = lanes->lane + NR_LANES;

	if (!lanes->compressor)
		lanes->compressor = ZSTD_createCCtx();
	if (!lanes->compressor)
		return no_memory();
	while (end > lanes->lane && end[-1].next == end[-1].start)
		end--;
	for (const struct lane *lane = lanes->lane; lane < end; lane++) {
		size_t size = lane->next - lane->start, offset = out->len;

		g_byte_array_set_size(out, offset + ZSTD_compressBound(size));
		size = ZSTD_compressCCtx(lanes->compressor, out->data + offset, out->len - offset,
					 lane->start, size, COMPRESSION_LEVEL);
		if (ZSTD_isError(size))
			return pl_error(-ENOMEM, "zstd: %s", ZSTD_getErrorName(size));
		g_byte_array_set_size(out, offset + size);
	}
	return 0;
}

/* Where a frame does not say, zstd gives a huge number. */
static size_t unpacked_room(enum lane_name name, const void *frame, size_t size, size_t count)
{
	return MIN(ZSTD_getFrameContentSize(frame, size), room(name, count));
}

size_t pl_memory_lanes_measure(const void *data, size_t size, size_t count)
{
	const uint8_t *frame = data;
	size_t total = 0;

	for (int name = 0; size && name < NR_LANES; name++) {
		size_t packed = ZSTD_findFrameCompressedSize(frame, size);

		if (ZSTD_isError(packed))
			break;
		total += unpacked_room(name, frame, packed, count);
		frame += packed;
		size -= packed;
	}
	return total;
}

int pl_memory_lanes_unpack(struct lanes *lanes, const void *data, size_t size, size_t count)
{
	const uint8_t *frame = data;
	uint8_t *start;

	if (!lanes->decompressor)
		lanes->decompressor = ZSTD_createDCtx();
	if (!lanes->decompressor || !reserve(lanes, pl_memory_lanes_measure(data, size, count)))
		return no_memory();

	start = lanes->memory;
	lanes->bad = false;
	for (int name = 0; name < NR_LANES; name++) {
		size_t packed = size ? ZSTD_findFrameCompressedSize(frame, size) : 0,
		       unpacked = packed;

		if (packed && !ZSTD_isError(packed))
			unpacked = ZSTD_decompressDCtx(lanes->decompressor, start,
						       unpacked_room(name, frame, packed, count),
						       frame, packed);
		if (ZSTD_isError(unpacked))
			return pl_error(-EBADMSG, "lane %d of the memory accesses: %s", name,
					ZSTD_getErrorName(unpacked));
		lanes->lane[name] = (struct lane){ start, start, start + unpacked };
		start += unpacked;
		frame += packed;
		size -= packed;
	}
	return size ? pl_error(-EBADMSG, "bytes follow the memory accesses") : 0;
}

bool pl_memory_lanes_all_read(const struct lanes *lanes)
{
	for (int name = 0; name < NR_LANES; name++) {
		if (lanes->lane[name].next != lanes->lane[name].end)
			return false;
	}
	return true;
}

void pl_memory_lanes_release(struct lanes *lanes)
{
	ZSTD_freeCCtx(lanes->compressor);
	ZSTD_freeDCtx(lanes->decompressor);
	free(lanes->memory);
}
