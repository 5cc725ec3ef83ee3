// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is learnt of a trace before its first replay. */
#include <string.h>

#include "analysis/replay.h"

int pl_source_scan(const struct pl_source *source, enum perfloom_builtin builtin, uint64_t from,
		   int (*fn)(const struct perfloom_batch *batch, void *data), void *data)
{
	struct perfloom_stream *stream = perfloom_trace_builtin(source->trace, builtin);
	const struct perfloom_batch *batch;
	struct perfloom_reader *reader;
	int result;

	if (!stream)
		return 0;
	result = perfloom_reader_open(stream, &reader);
	if (result)
		return result;
	if (from)
		result = perfloom_reader_seek_stamp(reader, from);
	while (!result && (result = perfloom_reader_next_batch(reader, &batch)) > 0)
		result = fn(batch, data);
	perfloom_reader_close(reader);
	return MIN(result, 0);
}

static int scan_losses(const struct perfloom_batch *batch, void *data)
{
	const char *scheduler = perfloom_builtin_schema(PERFLOOM_BUILTIN_SCHEDULER)->name;
	const struct perfloom_loss_entry *losses = batch->entries;
	struct pl_source *source = data;

	for (size_t i = 0; i < batch->count; i++) {
		source->lost += losses[i].count;
		if (losses[i].kind == PERFLOOM_LOSS_OVERWRITTEN &&
		    !strcmp(batch->strings[losses[i].stream].text, scheduler))
			source->scheduled_from_ns = batch->times[i];
	}
	return 0;
}

static int find_time_range(struct pl_source *source)
{
	source->start_ns = UINT64_MAX;
	for (int builtin = 0; perfloom_builtin_schema(builtin); builtin++) {
		struct perfloom_stream *stream = perfloom_trace_builtin(source->trace, builtin);
		PERFLOOM_OPTIONS(perfloom_stream_stats, stats);
		int error = stream ? perfloom_stream_get_stats(stream, &stats) : 0;

		if (error)
			return error;
		if (!stats.records)
			continue;
		source->start_ns = MIN(source->start_ns, stats.first_stamp);
		source->end_ns = MAX(source->end_ns, stats.last_stamp);
	}
	source->start_ns = MIN(source->start_ns, source->end_ns);
	return 0;
}

int pl_source_init(struct pl_source *source, struct perfloom_trace *trace, size_t max_names)
{
	*source = (struct pl_source){ .trace = trace };
	pl_names_init(&source->names, max_names);
	pl_names_init(&source->counters, PL_MAX_COUNTERS);
	return pl_source_scan(source, PERFLOOM_BUILTIN_LOSSES, 0, scan_losses, source) ?:
		       find_time_range(source);
}

void pl_source_release(struct pl_source *source)
{
	pl_names_release(&source->names);
	pl_names_release(&source->counters);
}
