/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Making a trace of an input in any format. */
#ifndef PL_FORMATS_IMPORT_H
#define PL_FORMATS_IMPORT_H

#include "formats/format.h"

/* Sets @format to NULL for a .loom file, and for what may be one whose start is damaged. */
int pl_input_format(struct pl_input *input, const struct pl_format **format);
/* Writes the whole of @input to @fd as a .loom file. */
int pl_import_to_fd(const struct pl_format *format, struct pl_input *input, int fd);
/* A NULL @format is .loom. */
int pl_trace_from_input(const struct pl_format *format, struct pl_input *input,
			const struct perfloom_trace_options *options,
			struct perfloom_trace **trace);

#endif
