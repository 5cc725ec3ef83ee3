/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Printing the records of any streams, one a line. */
#ifndef PERFLOOM_DUMP_H
#define PERFLOOM_DUMP_H

#include <stdio.h>

#include <perfloom/reader.h>

PERFLOOM_BEGIN_DECLS

struct perfloom_dump_options {
	size_t size;
	const char *const *streams; /* names, which a NULL ends; default: all */
	/* "FIELD=VALUE", or with !=, <, <=, > or >=. A NULL ends them, and all must hold. */
	const char *const *conditions;
	/* Times, or cycles if no chosen stream has times. @to is left out, and 0 is no limit. */
	uint64_t from;
	uint64_t to;
	uint64_t limit; /* of records printed; 0 for none */
	perfloom_progress_fn progress;
	void *progress_data;
	bool json; /* an object a line, rather than text that is safe for a terminal */
	uint8_t reserved[7];
};

/*
 * Prints the streams that are ordered by time as one sequence, and then each of the others. A trace
 * opened with @follow and @nonblocking is printed as it grows, until its writer ends it.
 * Returns -ENOENT for a stream that the trace lacks, and -EINVAL for a condition that fits none.
 */
PERFLOOM_API int perfloom_trace_dump(struct perfloom_trace *trace,
				     const struct perfloom_dump_options *options, FILE *out);

PERFLOOM_END_DECLS

#endif
