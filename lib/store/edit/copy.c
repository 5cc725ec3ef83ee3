// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/error.h"
#include "store/edit/copy.h"

struct pouring {
	struct pl_copy *copy;
	struct perfloom_output *output;
};

int pl_each_batch(struct perfloom_stream *stream, perfloom_batch_fn fn, void *data)
{
	const struct perfloom_batch *batch;
	struct perfloom_reader *reader;
	int status;

	if (!stream)
		return 0;
	status = perfloom_reader_open(stream, &reader);
	if (status)
		return status;
	while (!status && (status = perfloom_reader_next_batch(reader, &batch)) > 0)
		status = fn(stream->layout.schema, batch, data);
	perfloom_reader_close(reader);
	return MIN(status, 0);
}

static int pour(const struct perfloom_schema *schema G_GNUC_UNUSED,
		const struct perfloom_batch *batch, void *data)
{
	struct pouring *pouring = data;
	struct pl_copy *copy = pouring->copy;
	int error = perfloom_output_write(pouring->output, batch);

	copy->done += batch->count;
	if (error || !copy->progress)
		return error;
	error = copy->progress(copy->done, copy->total, copy->progress_data);
	return error < 0 ? pl_error(error, "cancelled") : 0;
}

int pl_copy_stream(struct pl_copy *copy, struct perfloom_stream *stream)
{
	struct pouring pouring = { .copy = copy };

	return perfloom_writer_add_stream(copy->writer, stream->layout.schema, &pouring.output) ?:
		       pl_each_batch(stream, pour, &pouring);
}
