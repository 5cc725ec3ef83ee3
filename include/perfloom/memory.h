/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Entries for memory accesses. A stream of these is stored by a codec that predicts each access
 * from those before it, and gives back every byte as it was written.
 */
#ifndef PERFLOOM_MEMORY_H
#define PERFLOOM_MEMORY_H

#include <perfloom/schema.h>

PERFLOOM_BEGIN_DECLS

enum perfloom_access_kind {
	PERFLOOM_ACCESS_LOAD,
	PERFLOOM_ACCESS_STORE,
	PERFLOOM_ACCESS_MODIFY, /* a load and a store of the same bytes */
};

struct perfloom_access64 {
	uint64_t cycle; /* never decreases; a count of instructions serves too */
	uint64_t ip;
	uint64_t address;
	uint32_t size; /* in bytes */
	uint8_t kind; /* enum perfloom_access_kind */
	uint8_t reserved[3]; /* zero */
};

struct perfloom_access32 {
	uint64_t cycle;
	uint32_t ip;
	uint32_t address;
	uint32_t size;
	uint8_t kind;
	uint8_t reserved[3];
};

/* @data is the value that was loaded or stored. Write a wider access as several entries. */
struct perfloom_data_access64 {
	struct perfloom_access64 access;
	uint64_t data;
};

struct perfloom_data_access32 {
	struct perfloom_access32 access;
	uint64_t data;
};

/* A type is any union of these. Type 0 is struct perfloom_access64, with virtual addresses. */
#define PERFLOOM_MEMORY_32BIT (1u << 0)
#define PERFLOOM_MEMORY_DATA (1u << 1)
#define PERFLOOM_MEMORY_PHYSICAL (1u << 2)

/*
 * The schema of a stream named "memory", or NULL for an unknown type. It lives as long as the
 * program. For a stream per CPU, copy it and change the name.
 */
PERFLOOM_API const struct perfloom_schema *perfloom_memory_schema(unsigned int type);
/* The type whose entries @schema describes, whatever its name, or -EINVAL. */
PERFLOOM_API int perfloom_memory_type(const struct perfloom_schema *schema);

PERFLOOM_END_DECLS

#endif
