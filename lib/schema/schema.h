/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Checking schemas and turning them into bytes and back. Both libraries compile this folder, so it
 * uses libc alone, allocates nothing and is async-signal-safe.
 */
#ifndef PL_SCHEMA_SCHEMA_H
#define PL_SCHEMA_SCHEMA_H

#include <perfloom/schema.h>

#define PL_SCHEMA_MAX_BYTES (64u << 10) /* serialised */

struct pl_schema_fault {
	const char *reason; /* static text */
	int field; /* the index of the field at fault, or -1 */
};

/* Returns 0 or -EINVAL. All else here takes only schemas that have passed. */
int pl_schema_check(const struct perfloom_schema *schema, struct pl_schema_fault *fault);
bool pl_is_builtin_name(const char *name);

/* Returns the size, and has filled @buffer if that is no more than @capacity. */
size_t pl_schema_serialise(const struct perfloom_schema *schema, void *buffer, size_t capacity);
uint64_t pl_schema_type_id(const struct perfloom_schema *schema);

/*
 * Builds a checked schema at the start of @memory, which is aligned like a pointer; its names point
 * into @data. Returns the memory needed, and has built nothing if that is more than @capacity.
 * Returns -EINVAL for bytes that are no schema, which a call with too little memory may not notice.
 */
long pl_schema_parse(const void *data, size_t size, void *memory, size_t capacity,
		     struct pl_schema_fault *fault);

/* 0 for an unknown type. */
static inline uint32_t pl_type_size(uint32_t type)
{
	static const uint8_t sizes[] = { 0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 1, 4 };

	return type < sizeof(sizes) ? sizes[type] : 0;
}

/* The elements within entry_size; none for a tail. */
static inline uint32_t pl_field_elements(const struct perfloom_field *field)
{
	if (field->flags & PERFLOOM_FIELD_TAIL)
		return 0;
	return field->count ? field->count : 1;
}

#endif
