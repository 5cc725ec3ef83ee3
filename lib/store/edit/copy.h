/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What cutting and merging share: pouring streams into a writer. */
#ifndef PL_STORE_EDIT_COPY_H
#define PL_STORE_EDIT_COPY_H

#include <perfloom/edit.h>

#include "store/dynamic/pass.h"

struct pl_copy {
	struct perfloom_writer *writer;
	perfloom_progress_fn progress;
	void *progress_data;
	uint64_t done; /* records */
	uint64_t total; /* or 0 */
};

/* Calls @fn for each batch of @stream, until it returns other than 0. A NULL stream is empty. */
int pl_each_batch(struct perfloom_stream *stream, perfloom_batch_fn fn, void *data);
/* Appends all of @stream to the writer's stream of its name. */
int pl_copy_stream(struct pl_copy *copy, struct perfloom_stream *stream);

#endif
