/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What cutting, merging and rewriting share: pouring streams into a writer. */
#ifndef PL_STORE_EDIT_COPY_H
#define PL_STORE_EDIT_COPY_H

#include <perfloom/edit.h>

#include "store/browse.h"
#include "store/dynamic/pass.h"

struct pl_copy {
	struct perfloom_writer *writer;
	perfloom_progress_fn progress;
	void *progress_data;
	uint64_t done; /* records */
	uint64_t total; /* or 0 */
};

/* Appends all of @stream to the writer's stream of its name. */
int pl_copy_stream(struct pl_copy *copy, struct perfloom_stream *stream);
int pl_copy_properties(struct pl_copy *copy, struct perfloom_trace *trace);
/* After the streams, since reading them can find more. */
int pl_copy_damage(struct pl_copy *copy, struct perfloom_trace *trace);

#endif
