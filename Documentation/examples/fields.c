// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints one field of any stream, with each record's thread, from a trace in any format. Then it
 * saves the stream as a table.
 *
 *	fields run.loom scheduler kind scheduler.csv
 */
#include <stdio.h>

#include <perfloom/convert.h>
#include <perfloom/field.h>
#include <perfloom/threads.h>

static void print_batch(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
			const struct perfloom_field *field, const struct perfloom_threads *threads)
{
	const struct perfloom_field *thread_field = perfloom_schema_field(schema, "thread");

	for (size_t i = 0; i < batch->count; i++) {
		struct perfloom_entry entry = perfloom_batch_entry(schema, batch, i);
		const char *label = perfloom_field_label(field,
							 perfloom_field_integer(field, &entry, 0));
		const struct perfloom_thread *thread = NULL;

		if (thread_field)
			thread = perfloom_threads_find(threads, perfloom_field_integer(thread_field,
										       &entry, 0));
		if (thread)
			printf("tid %u: ", thread->tid);
		if (label)
			puts(label);
		else
			printf("%g\n", perfloom_field_double(field, &entry, 0));
	}
}

static int print_field(struct perfloom_trace *trace, struct perfloom_stream *stream,
		       const struct perfloom_field *field)
{
	struct perfloom_threads *threads = NULL;
	struct perfloom_reader *reader = NULL;
	const struct perfloom_batch *batch;
	int status = perfloom_threads_open(trace, &threads);

	if (!status)
		status = perfloom_reader_open(stream, &reader);
	while (status >= 0 && (status = perfloom_reader_next_batch(reader, &batch)) > 0)
		print_batch(perfloom_stream_schema(stream), batch, field, threads);
	perfloom_reader_close(reader);
	perfloom_threads_close(threads);
	return status;
}

static const char *run(struct perfloom_trace *trace, const char *stream_name,
		       const char *field_name, const char *output)
{
	PERFLOOM_OPTIONS(perfloom_convert_options, options, .stream = stream_name);
	struct perfloom_stream *stream = perfloom_trace_find_stream(trace, stream_name);
	const struct perfloom_field *field;

	if (!stream)
		return "no such stream";
	field = perfloom_schema_field(perfloom_stream_schema(stream), field_name);
	if (!field)
		return "no such field";
	if (print_field(trace, stream, field) ||
	    perfloom_trace_export(trace, output, &options, NULL))
		return perfloom_error_message();
	return NULL;
}

int main(int argc, char **argv)
{
	struct perfloom_trace *trace = NULL;
	const char *error;

	if (argc != 5)
		error = "usage: fields TRACE STREAM FIELD TABLE";
	else if (perfloom_trace_open(argv[1], NULL, &trace))
		error = perfloom_error_message();
	else
		error = run(trace, argv[2], argv[3], argv[4]);
	if (error)
		fprintf(stderr, "%s\n", error);
	perfloom_trace_close(trace);
	return error ? 1 : 0;
}
