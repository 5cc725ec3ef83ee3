/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where an export's bytes, progress and omissions go. */
#ifndef PL_FORMATS_SINK_H
#define PL_FORMATS_SINK_H

#include <zlib.h>

#include "formats/format.h"

struct pl_sink {
	const char *name;
	int fd;
	gzFile file;
	int error;
	uint64_t bytes;
	GString *omitted;
	perfloom_progress_fn progress;
	void *progress_data;
};

/* The caller sets @name, @fd and the progress members first. */
int pl_sink_open(struct pl_sink *sink, bool compress);
/* Writes out what is buffered. @fd stays open. */
int pl_sink_close(struct pl_sink *sink);

#endif
