// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <string.h>
#include <xxhash.h>

#include "store/format.h"

#define check_of(header) ((uint32_t)XXH3_64bits(header, sizeof(*(header)) - sizeof(uint32_t)))

struct pl_file_header pl_file_header(uint32_t version)
{
	struct pl_file_header header = { .version = version };

	memcpy(header.magic, PL_FILE_MAGIC, sizeof(header.magic));
	header.check = check_of(&header);
	return header;
}

void pl_chunk_seal(struct pl_chunk_header *header, const void *payload)
{
	memcpy(header->magic, PL_CHUNK_MAGIC, sizeof(header->magic));
	header->payload_check = XXH3_64bits(payload, header->size);
	header->check = check_of(header);
}

bool pl_chunk_header_ok(const struct pl_chunk_header *header)
{
	return !memcmp(header->magic, PL_CHUNK_MAGIC, sizeof(header->magic)) &&
	       header->check == check_of(header) && header->size <= PL_MAX_PAYLOAD;
}

bool pl_chunk_payload_ok(const struct pl_chunk_header *header, const void *payload)
{
	return header->payload_check == (uint32_t)XXH3_64bits(payload, header->size);
}

const void *pl_chunk_find(const void *data, size_t size)
{
	const char *next = data, *end = next + size;
	struct pl_chunk_header header;

	while ((next = memmem(next, end - next, PL_CHUNK_MAGIC, sizeof(header.magic))) &&
	       (size_t)(end - next) >= sizeof(header)) {
		memcpy(&header, next, sizeof(header));
		if (pl_chunk_header_ok(&header))
			return next;
		next++;
	}
	return NULL;
}

bool pl_loom_sniff(const void *head, size_t size)
{
	const char *chunk = size ? pl_chunk_find(head, size) : NULL;
	uint64_t offset;

	if (size >= 2 && !memcmp(head, PL_FILE_MAGIC, MIN(size, strlen(PL_FILE_MAGIC))))
		return true;
	if (!chunk)
		return false;
	/* An archive may hold a .loom file as it is, but not at the offsets that it records. */
	memcpy(&offset, chunk + offsetof(struct pl_chunk_header, offset), sizeof(offset));
	return offset == (uint64_t)(chunk - (const char *)head);
}

void pl_totals_add(struct pl_totals *totals, const struct pl_chunk_header *data)
{
	totals->min_stamp = totals->records ? MIN(totals->min_stamp, data->min_stamp) :
					      data->min_stamp;
	totals->max_stamp = MAX(totals->max_stamp, data->max_stamp);
	totals->records += data->count;
	totals->bytes += pl_chunk_span(data);
}
