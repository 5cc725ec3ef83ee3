/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Consecutive records of one stream: what sessions and readers give, and what writers take. */
#ifndef PERFLOOM_BATCH_H
#define PERFLOOM_BATCH_H

#include <perfloom/schema.h>

PERFLOOM_BEGIN_DECLS

/* Any bytes, not always UTF-8, followed by a NUL that @length leaves out. */
struct perfloom_string {
	const char *text;
	size_t length;
};

/* Records before this batch are missing from a damaged file. */
#define PERFLOOM_BATCH_AFTER_GAP (1u << 0)

struct perfloom_batch {
	size_t count;
	const void *entries; /* packed one after the other, from an address aligned to 8 */
	const uint64_t *offsets; /* VARIABLE streams: count + 1 offsets into @entries; else NULL */
	const uint64_t *times; /* TIMED streams; else NULL */
	const uint32_t *threads; /* THREADED streams; else NULL */
	/* Every STRING field is below @nr_strings, and string 0 is empty. Strings may repeat. */
	const struct perfloom_string *strings;
	uint32_t nr_strings;
	uint32_t flags; /* PERFLOOM_BATCH_* */
	uint64_t first_record; /* the number of the first entry in its stream, from 0 */
	uint64_t reserved[4]; /* zero */
};

/* @batch is valid during the call. A negative errno stops the caller, which returns it. */
typedef int (*perfloom_batch_fn)(const struct perfloom_schema *schema,
				 const struct perfloom_batch *batch, void *data);

PERFLOOM_END_DECLS

#endif
