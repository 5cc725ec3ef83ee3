/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One form for the entries of every memory type. */
#ifndef PL_STORE_MEMORY_ACCESS_H
#define PL_STORE_MEMORY_ACCESS_H

#include <string.h>

#include <perfloom/memory.h>

struct access {
	uint64_t cycle;
	uint64_t ip;
	uint64_t address;
	uint64_t shape; /* size, kind and the reserved bytes, which make one word in every type */
	uint64_t data;
};

static inline size_t shape_offset(unsigned int type)
{
	return type & PERFLOOM_MEMORY_32BIT ? offsetof(struct perfloom_access32, size) :
					      offsetof(struct perfloom_access64, size);
}

static inline size_t data_offset(unsigned int type)
{
	return shape_offset(type) + sizeof(uint64_t);
}

static inline size_t entry_size(unsigned int type)
{
	return data_offset(type) + (type & PERFLOOM_MEMORY_DATA ? sizeof(uint64_t) : 0);
}

static inline struct access load_access(const void *entries, unsigned int type, size_t index)
{
	const void *entry = (const uint8_t *)entries + index * entry_size(type);
	struct access access;

	if (type & PERFLOOM_MEMORY_32BIT) {
		const struct perfloom_access32 *from = entry;

		access = (struct access){ .cycle = from->cycle,
					  .ip = from->ip,
					  .address = from->address };
	} else {
		const struct perfloom_access64 *from = entry;

		access = (struct access){ .cycle = from->cycle,
					  .ip = from->ip,
					  .address = from->address };
	}
	memcpy(&access.shape, (const uint8_t *)entry + shape_offset(type), sizeof(access.shape));
	if (type & PERFLOOM_MEMORY_DATA)
		memcpy(&access.data, (const uint8_t *)entry + data_offset(type),
		       sizeof(access.data));
	return access;
}

static inline void store_access(void *entries, unsigned int type, size_t index,
				const struct access *access)
{
	void *entry = (uint8_t *)entries + index * entry_size(type);

	if (type & PERFLOOM_MEMORY_32BIT) {
		struct perfloom_access32 *to = entry;

		to->cycle = access->cycle;
		to->ip = access->ip;
		to->address = access->address;
	} else {
		struct perfloom_access64 *to = entry;

		to->cycle = access->cycle;
		to->ip = access->ip;
		to->address = access->address;
	}
	memcpy((uint8_t *)entry + shape_offset(type), &access->shape, sizeof(access->shape));
	if (type & PERFLOOM_MEMORY_DATA)
		memcpy((uint8_t *)entry + data_offset(type), &access->data, sizeof(access->data));
}

#endif
