// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Our own files. Writing one from another gives a cut or damaged file its index back. */
#include "formats/sink.h"
#include "store/format.h"

static enum pl_match sniff_loom(const char *head, size_t size)
{
	return pl_loom_sniff(head, size) ? PL_MATCH_YES : PL_MATCH_NO;
}

static int copy_stream(struct pl_export *job, struct perfloom_stream *stream,
		       struct perfloom_writer *writer)
{
	struct perfloom_stream_stats stats = { .size = sizeof(stats) };
	const struct perfloom_batch *batch;
	struct perfloom_output *output;
	struct perfloom_reader *reader;
	int status = perfloom_writer_add_stream(writer, perfloom_stream_schema(stream), &output);

	status = status ?: perfloom_stream_get_stats(stream, &stats);
	status = status ?: perfloom_reader_open(stream, &reader);
	if (status)
		return status;
	while (!status && (status = perfloom_reader_next_batch(reader, &batch)) > 0) {
		status = pl_export_progress(job, batch->first_record, stats.records);
		status = status ?: perfloom_output_write(output, batch);
	}
	perfloom_reader_close(reader);
	return status;
}

static int copy_trace(struct pl_export *job, struct perfloom_writer *writer)
{
	struct perfloom_trace *trace = job->trace;
	struct perfloom_stream *stream;
	const char *key;
	int error = 0;

	for (size_t i = 0; !error && (key = perfloom_trace_property_key(trace, i)); i++)
		error = perfloom_writer_set_property(writer, key,
						     perfloom_trace_property(trace, key));
	for (size_t i = 0; !error && (stream = perfloom_trace_stream(trace, i)); i++)
		error = copy_stream(job, stream, writer);
	if (!error && perfloom_trace_damage(trace))
		error = perfloom_writer_set_property(writer, PERFLOOM_PROPERTY_DAMAGE,
						     perfloom_trace_damage(trace));
	return error ?: perfloom_writer_flush(writer);
}

static int export_loom(struct pl_export *job)
{
	struct perfloom_writer *writer;
	int error = perfloom_writer_open_fd(job->sink->fd, NULL, &writer);

	if (error)
		return error;
	error = copy_trace(job, writer);
	if (error) {
		perfloom_writer_discard(writer);
		return error;
	}
	job->sink->bytes = perfloom_writer_bytes(writer);
	return perfloom_writer_close(writer);
}

static const struct pl_format loom_format = {
	.name = "loom",
	.summary = "Perfloom's own",
	.extensions = ".loom",
	.is_binary = true,
	.sniff = sniff_loom,
	.export = export_loom,
};
PL_REGISTER_FORMAT(loom_format)
