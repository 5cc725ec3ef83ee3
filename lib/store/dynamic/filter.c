// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stream of some of another's records. */
#include "common/error.h"
#include "common/options.h"
#include "store/dynamic/pass.h"

struct filter {
	struct perfloom_stream *input;
	struct perfloom_filter_options options;
};

struct cursor {
	const struct filter *filter;
	struct perfloom_reader *reader;
	bool past_window;
};

static void close_filter(void *data)
{
	struct cursor *cursor = data;

	perfloom_reader_close(cursor->reader);
	g_free(cursor);
}

static int open_filter(void *data, void **result)
{
	struct cursor *cursor = g_new0(struct cursor, 1);
	const struct filter *filter = data;
	int error = perfloom_reader_open(filter->input, &cursor->reader);

	if (!error && filter->options.from)
		error = perfloom_reader_seek_stamp(cursor->reader, filter->options.from);
	if (error) {
		close_filter(cursor);
		return error;
	}
	cursor->filter = filter;
	*result = cursor;
	return 0;
}

static inline int judge(struct cursor *cursor, const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_filter_options *options = &cursor->filter->options;
	const struct pl_layout *layout = &cursor->filter->input->layout;
	struct perfloom_stream_record record = pl_record_at(layout, batch, index);

	if (options->to && record.stamp >= options->to) {
		cursor->past_window = layout->ordered;
		return 0;
	}
	if (record.stamp < options->from)
		return 0;
	return options->keep ? options->keep(&record, options->data) : 1;
}

static int next_kept(void *data, struct perfloom_output *output)
{
	struct cursor *cursor = data;
	const struct perfloom_batch *batch;
	int status = perfloom_reader_next_batch(cursor->reader, &batch);
	size_t begin = 0;

	if (status <= 0)
		return status;
	status = pl_output_copy_run(output, &(struct perfloom_run){ .batch = batch }, NULL);
	for (size_t i = 0; !status && i < batch->count && !cursor->past_window; i++) {
		int verdict = judge(cursor, batch, i);

		if (verdict > 0)
			continue;
		status = begin < i ? pl_output_copy(output, batch, begin, i) : 0;
		status = status ?: verdict;
		begin = i + 1;
	}
	if (status || cursor->past_window)
		return status;
	return pl_output_copy(output, batch, begin, batch->count) ?: PERFLOOM_NEXT_DELIVER;
}

int perfloom_filter_create(struct perfloom_stream *input,
			   const struct perfloom_filter_options *given,
			   struct perfloom_stream **stream)
{
	struct filter filter = { .input = input };
	struct perfloom_schema schema;
	PERFLOOM_OPTIONS(perfloom_dynamic, dynamic, .schema = &schema, .finalise = g_free,
			 .open = open_filter, .close = close_filter, .next = next_kept);
	int error = pl_import_options(&filter.options, given);

	if (error)
		return error;
	if (!input)
		return pl_error(-ENOENT, "there is no such stream");
	schema = *input->layout.schema;
	if ((filter.options.from || filter.options.to) && !input->layout.stamped)
		return pl_error(-EINVAL, "stream \"%s\" has neither times nor cycles", schema.name);

	schema.name = filter.options.name ?: schema.name;
	dynamic.data = g_memdup2(&filter, sizeof(filter));
	error = perfloom_stream_create(&dynamic, stream);
	if (error)
		g_free(dynamic.data);
	return error;
}
