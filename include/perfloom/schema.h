/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How a stream's entries are laid out. Both libraries take these descriptions. */
#ifndef PERFLOOM_SCHEMA_H
#define PERFLOOM_SCHEMA_H

#include <perfloom/base.h>

PERFLOOM_BEGIN_DECLS

enum perfloom_field_type {
	PERFLOOM_TYPE_U8 = 1,
	PERFLOOM_TYPE_U16,
	PERFLOOM_TYPE_U32,
	PERFLOOM_TYPE_U64,
	PERFLOOM_TYPE_I8,
	PERFLOOM_TYPE_I16,
	PERFLOOM_TYPE_I32,
	PERFLOOM_TYPE_I64,
	PERFLOOM_TYPE_F32,
	PERFLOOM_TYPE_F64,
	PERFLOOM_TYPE_CHAR, /* an array of these is text, which a NUL may end early */
	PERFLOOM_TYPE_STRING, /* a uint32_t index into the strings of the entry's batch */
};

#define PERFLOOM_FIELD_CYCLE (1u << 0) /* the stamp of a PERFLOOM_STREAM_CYCLES stream */
#define PERFLOOM_FIELD_HEX (1u << 1) /* best shown in hexadecimal */
#define PERFLOOM_FIELD_THREAD (1u << 2) /* a thread number of the trace's "threads" stream */
#define PERFLOOM_FIELD_TAIL (1u << 3) /* an array that runs to the end of a variable entry */

struct perfloom_label {
	const char *name;
	int64_t value;
};

struct perfloom_field {
	const char *name;
	uint32_t type; /* enum perfloom_field_type */
	uint32_t offset;
	uint32_t count; /* of an array's elements; 0 for a single value and for a tail */
	uint32_t flags; /* PERFLOOM_FIELD_* */
	const struct perfloom_label *labels; /* make an integer an enum; a NULL name ends them */
	const char *unit; /* or NULL */
};

#define PERFLOOM_STREAM_TIMED (1u << 0) /* each entry has a time in nanoseconds beside it */
#define PERFLOOM_STREAM_CYCLES (1u << 1) /* each entry holds a PERFLOOM_FIELD_CYCLE field */
#define PERFLOOM_STREAM_ORDERED (1u << 2) /* those stamps never decrease, so they can be sought */
#define PERFLOOM_STREAM_VARIABLE (1u << 3) /* entries have entry_size bytes or more */
#define PERFLOOM_STREAM_THREADED (1u << 4) /* each entry has its writer's thread beside it */

struct perfloom_schema {
	size_t size; /* of this struct */
	const char *name;
	uint32_t entry_size;
	uint32_t flags; /* PERFLOOM_STREAM_* */
	const struct perfloom_field *fields; /* optional: bytes that no field covers are kept too */
	size_t nr_fields;
};

PERFLOOM_END_DECLS

#endif
