/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading the fields of any stream's entries, by its schema. */
#ifndef PERFLOOM_FIELD_H
#define PERFLOOM_FIELD_H

#include <perfloom/batch.h>

PERFLOOM_BEGIN_DECLS

/* One entry, valid as long as its batch. */
struct perfloom_entry {
	const struct perfloom_batch *batch;
	const void *data;
	size_t size;
};

PERFLOOM_API struct perfloom_entry perfloom_batch_entry(const struct perfloom_schema *schema,
							const struct perfloom_batch *batch,
							size_t index);

/* NULL if there is none. Look a field up once, and use it for every entry. */
PERFLOOM_API const struct perfloom_field *perfloom_schema_field(
	const struct perfloom_schema *schema, const char *name);

/* The elements that @field has in @entry: 1 unless it is an array. */
PERFLOOM_API size_t perfloom_field_length(const struct perfloom_field *field,
					  const struct perfloom_entry *entry);
/*
 * One element, converted if need be; @element is 0 for a single value. Past the last, they give 0.
 * Cast the integer of a PERFLOOM_TYPE_U64 field to uint64_t.
 */
PERFLOOM_API int64_t perfloom_field_integer(const struct perfloom_field *field,
					    const struct perfloom_entry *entry, size_t element);
PERFLOOM_API double perfloom_field_double(const struct perfloom_field *field,
					  const struct perfloom_entry *entry, size_t element);
/* A STRING element, or the whole of a CHAR array, which a NUL need not follow. Otherwise NULL. */
PERFLOOM_API const char *perfloom_field_text(const struct perfloom_field *field,
					     const struct perfloom_entry *entry, size_t element,
					     size_t *length);
/* The name that an enum gives @value, or NULL. */
PERFLOOM_API const char *perfloom_field_label(const struct perfloom_field *field, int64_t value);

PERFLOOM_END_DECLS

#endif
