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

#define PERFLOOM_NAME_MAX 255 /* bytes in the name of a stream, field, label or unit */
#define PERFLOOM_FIELDS_MAX 256
#define PERFLOOM_ENTRY_MAX (32u << 20)

/* In libperfloom-control. Returns 0, or -EINVAL with the reason as the error message. */
PERFLOOM_API int perfloom_schema_check(const struct perfloom_schema *schema);
/*
 * In libperfloom-control. The same on every machine and in every release for one entry size and
 * list of fields, whatever the stream's name and flags. 0 for a bad schema.
 */
PERFLOOM_API uint64_t perfloom_schema_type_id(const struct perfloom_schema *schema);

PERFLOOM_END_DECLS

/*
 * Initialisers that take types, offsets and sizes from a struct:
 *
 *	static const struct perfloom_field fields[] = {
 *		PERFLOOM_FIELD(struct packet, length),
 *		PERFLOOM_ARRAY_FIELD(struct packet, address),
 *	};
 *	static const struct perfloom_schema schema =
 *		PERFLOOM_SCHEMA("packets", struct packet, PERFLOOM_STREAM_TIMED, fields);
 *
 * A plain char is text; use uint8_t or int8_t for numbers.
 */
#define PERFLOOM_FIELD(type, member) PERFLOOM_FIELD_WITH(type, member, 0, NULL)
#define PERFLOOM_FIELD_WITH(type, member, flags, unit)                                            \
	{                                                                                         \
#member, PERFLOOM_TYPE_OF(((type *)0)->member), offsetof(type, member), 0, flags, \
			NULL, unit                                                                \
	}
#define PERFLOOM_ENUM_FIELD(type, member, labels)                                             \
	{                                                                                     \
#member, PERFLOOM_TYPE_OF(((type *)0)->member), offsetof(type, member), 0, 0, \
			labels, NULL                                                          \
	}
#define PERFLOOM_ARRAY_FIELD(type, member)                                                     \
	{                                                                                      \
#member, PERFLOOM_TYPE_OF(((type *)0)->member[0]), offsetof(type, member),     \
			sizeof(((type *)0)->member) / sizeof(((type *)0)->member[0]), 0, NULL, \
			NULL                                                                   \
	}
/* A uint32_t that indexes the strings of its batch. */
#define PERFLOOM_STRING_FIELD(type, member)                                           \
	{                                                                             \
#member, sizeof(((type *)0)->member) == 4 ? PERFLOOM_TYPE_STRING : 0, \
			offsetof(type, member), 0, 0, NULL, NULL                      \
	}
/* A flexible array member. */
#define PERFLOOM_TAIL_FIELD(type, member)                                                     \
	{                                                                                     \
#member, PERFLOOM_TYPE_OF(((type *)0)->member[0]), offsetof(type, member), 0, \
			PERFLOOM_FIELD_TAIL, NULL, NULL                                       \
	}

#define PERFLOOM_SCHEMA(name, type, flags, fields)                                 \
	{                                                                          \
		sizeof(struct perfloom_schema), name, sizeof(type), flags, fields, \
			sizeof(fields) / sizeof((fields)[0])                       \
	}
/* For variable entries, whose least size is the offset of @tail and not the padded size. */
#define PERFLOOM_VARIABLE_SCHEMA(name, type, tail, flags, fields)           \
	{                                                                   \
		sizeof(struct perfloom_schema), name, offsetof(type, tail), \
			(flags) | PERFLOOM_STREAM_VARIABLE, fields,         \
			sizeof(fields) / sizeof((fields)[0])                \
	}
/* For entries of @entry_size bytes with no fields. */
#define PERFLOOM_OPAQUE_SCHEMA(name, entry_size, flags)                          \
	{                                                                        \
		sizeof(struct perfloom_schema), name, entry_size, flags, NULL, 0 \
	}

#define PERFLOOM_INTEGER_TYPE(first, size) ((first) + ((size) > 1) + ((size) > 2) + ((size) > 4))

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

template <typename T> constexpr uint32_t perfloom_type_of()
{
	if constexpr (std::is_enum_v<T>) {
		return perfloom_type_of<std::underlying_type_t<T>>();
	} else if constexpr (std::is_same_v<T, char>) {
		return PERFLOOM_TYPE_CHAR;
	} else if constexpr (std::is_floating_point_v<T>) {
		static_assert(sizeof(T) <= 8, "a field has at most 64 bits");
		return sizeof(T) == 4 ? PERFLOOM_TYPE_F32 : PERFLOOM_TYPE_F64;
	} else {
		static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "not a field's type");
		return PERFLOOM_INTEGER_TYPE(std::is_signed_v<T> ? PERFLOOM_TYPE_I8 :
								   PERFLOOM_TYPE_U8,
					     sizeof(T));
	}
}
}
#define PERFLOOM_TYPE_OF(value) perfloom_type_of<std::decay_t<decltype(value)>>()
#else
/* clang-format off */
#define PERFLOOM_TYPE_OF(value) _Generic((value),				\
	bool: PERFLOOM_TYPE_U8,							\
	char: PERFLOOM_TYPE_CHAR,						\
	unsigned char: PERFLOOM_TYPE_U8,					\
	unsigned short: PERFLOOM_TYPE_U16,					\
	unsigned int: PERFLOOM_TYPE_U32,					\
	unsigned long: PERFLOOM_INTEGER_TYPE(PERFLOOM_TYPE_U8, sizeof(long)),	\
	unsigned long long: PERFLOOM_TYPE_U64,					\
	signed char: PERFLOOM_TYPE_I8,						\
	short: PERFLOOM_TYPE_I16,						\
	int: PERFLOOM_TYPE_I32,							\
	long: PERFLOOM_INTEGER_TYPE(PERFLOOM_TYPE_I8, sizeof(long)),		\
	long long: PERFLOOM_TYPE_I64,						\
	float: PERFLOOM_TYPE_F32,						\
	double: PERFLOOM_TYPE_F64)
/* clang-format on */
#endif

#endif
