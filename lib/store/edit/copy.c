// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/progress.h"
#include "store/edit/copy.h"

struct pouring {
	struct pl_copy *copy;
	struct perfloom_output *output;
};

static int pour(const struct perfloom_batch *batch, void *data)
{
	struct pouring *pouring = data;
	struct pl_copy *copy = pouring->copy;

	copy->done += batch->count;
	return perfloom_output_write(pouring->output, batch) ?:
		       pl_progress(copy->progress, copy->done, copy->total, copy->progress_data);
}

int pl_copy_stream(struct pl_copy *copy, struct perfloom_stream *stream)
{
	struct pouring pouring = { .copy = copy };

	return perfloom_writer_add_stream(copy->writer, stream->layout.schema, &pouring.output) ?:
		       pl_each_batch(stream, 0, pour, &pouring);
}

int pl_copy_properties(struct pl_copy *copy, struct perfloom_trace *trace)
{
	const char *key;
	int error = 0;

	for (size_t i = 0; !error && (key = perfloom_trace_property_key(trace, i)); i++)
		error = perfloom_writer_set_property(copy->writer, key,
						     perfloom_trace_property(trace, key));
	return error;
}

int pl_copy_damage(struct pl_copy *copy, struct perfloom_trace *trace)
{
	const char *damage = perfloom_trace_damage(trace);

	return damage ? perfloom_writer_set_property(copy->writer, PERFLOOM_PROPERTY_DAMAGE,
						     damage) :
			0;
}
