// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One event a line. The format has no tracks but threads, so every other track poses as one. */
#include "common/json.h"
#include "common/text.h"
#include "formats/chrome/chrome.h"

struct chrome_writer {
	GString *out;
	bool has_events;
	bool has_trace_process;
	uint64_t nr_abandoned;
};

#define PUT(out, literal) pl_text_append(out, literal, sizeof(literal) - 1)

static void put_text(GString *out, struct perfloom_string text)
{
	pl_json_append_string(out, text.text, text.length);
}

static void put_microseconds(GString *out, uint64_t ns)
{
	const char fraction[] = { '.', '0' + ns / 100 % 10, '0' + ns / 10 % 10, '0' + ns % 10 };

	pl_text_append_uint(out, ns / 1000);
	if (ns % 1000)
		pl_text_append(out, fraction, sizeof(fraction));
}

static void open_event(struct chrome_writer *writer, char phase, const struct pl_track *track,
		       uint64_t time_ns, struct perfloom_string name)
{
	GString *out = writer->out;

	if (writer->has_events)
		g_string_append_c(out, ',');
	writer->has_events = true;
	PUT(out, "\n{\"ph\":\"");
	g_string_append_c(out, phase);
	PUT(out, "\",\"pid\":");
	pl_text_append_uint(out, track->pid ?: PL_FIRST_SPARE_ID);
	if (track->kind == PL_TRACK_THREAD || track->kind == PL_TRACK_SLICES) {
		PUT(out, ",\"tid\":");
		pl_text_append_uint(out, track->tid);
	}
	PUT(out, ",\"ts\":");
	put_microseconds(out, time_ns);
	PUT(out, ",\"name\":");
	put_text(out, name);
}

static void put_recorded_identity(GString *out, const struct pl_track *track)
{
	const struct perfloom_thread *thread = track->thread;

	if (*thread->host) {
		PUT(out, ",\"" KEY_HOST "\":");
		put_text(out, pl_string(thread->host));
	}
	if (thread->pid != track->pid || thread->tid != track->tid)
		g_string_append_printf(out, ",\"" KEY_PID "\":%u,\"" KEY_TID "\":%u", thread->pid,
				       thread->tid);
}

static void put_name(struct chrome_writer *writer, const struct pl_track *track, const char *name)
{
	open_event(writer, 'M', track, 0,
		   pl_string(track->kind == PL_TRACK_PROCESS ? "process_name" : "thread_name"));
	PUT(writer->out, ",\"args\":{\"name\":");
	/* Perfetto counts an empty name as an error. */
	put_text(writer->out, pl_string(*name ? name : " "));
	if (track->thread)
		put_recorded_identity(writer->out, track);
	PUT(writer->out, "}}");
}

static void put_track(void *data, struct pl_track *track)
{
	static const struct pl_track trace_process = { .kind = PL_TRACK_PROCESS };
	struct chrome_writer *writer = data;
	const struct pl_track *parent = track->parent;
	g_autofree char *name = NULL;

	if (!track->pid && !writer->has_trace_process) {
		writer->has_trace_process = true;
		put_name(writer, &trace_process, "trace");
	}
	if (parent && parent->kind == PL_TRACK_THREAD)
		name = g_strdup_printf("%s %u: %s", parent->name, parent->tid, track->name);
	if (track->kind != PL_TRACK_COUNTER)
		put_name(writer, track, name ?: track->name);
}

static void put_argument(GString *out, const struct pl_argument *argument)
{
	double number;

	put_text(out, argument->name);
	g_string_append_c(out, ':');
	memcpy(&number, &argument->value, sizeof(number));
	if (argument->type == PERFLOOM_ARGUMENT_TEXT)
		put_text(out, argument->text);
	else if (argument->type == PERFLOOM_ARGUMENT_DOUBLE)
		pl_json_append_double(out, number);
	else if (argument->type == PERFLOOM_ARGUMENT_INT)
		pl_text_append_int(out, argument->value);
	else
		pl_text_append_uint(out, argument->value);
}

/*
 * A viewer would end an abandoned region with the one around it. As an asynchronous event it stays
 * open, and apart.
 */
/* A region's category that looks like one of ours gets the prefix twice. */
static void put_category(GString *out, const struct pl_slice *slice)
{
	const size_t length = strlen(PL_CATEGORY_PREFIX);
	size_t quote;

	PUT(out, ",\"cat\":");
	quote = out->len;
	put_text(out, slice->category);
	if (slice->is_region && !strncmp(out->str + quote + 1, PL_CATEGORY_PREFIX, length))
		g_string_insert(out, quote + 1, PL_CATEGORY_PREFIX);
}

static void put_slice(void *data, const struct pl_slice *slice)
{
	static const char phases[] = {
		[PL_SLICE_FINISHED] = 'X',
		[PL_SLICE_INSTANT] = 'i',
		[PL_SLICE_OPEN] = 'B',
		[PL_SLICE_ABANDONED] = 'b',
	};
	struct chrome_writer *writer = data;
	GString *out = writer->out;

	open_event(writer, phases[slice->state], slice->track, slice->start_ns, slice->name);
	if (slice->state == PL_SLICE_FINISHED) {
		PUT(out, ",\"dur\":");
		put_microseconds(out, slice->end_ns - slice->start_ns);
	} else if (slice->state == PL_SLICE_INSTANT) {
		PUT(out, ",\"s\":\"t\"");
	} else if (slice->state == PL_SLICE_ABANDONED) {
		PUT(out, ",\"id\":");
		pl_text_append_uint(out, ++writer->nr_abandoned);
		PUT(out, ",\"" KEY_ABANDONED "\":");
		put_microseconds(out, slice->end_ns);
	}
	if (slice->category.length || slice->state == PL_SLICE_ABANDONED)
		put_category(out, slice);
	for (size_t i = 0; i < slice->nr_arguments; i++) {
		g_string_append(out, i ? "," : ",\"args\":{");
		put_argument(out, &slice->arguments[i]);
	}
	if (slice->nr_arguments)
		g_string_append_c(out, '}');
	g_string_append_c(out, '}');
}

static void put_counter(void *data, struct pl_track *track, uint64_t time_ns, double value)
{
	struct chrome_writer *writer = data;
	g_autofree char *name = *track->unit ?
					g_strdup_printf("%s (%s)", track->name, track->unit) :
					NULL;

	open_event(writer, 'C', track, time_ns, pl_string(name ?: track->name));
	PUT(writer->out, ",\"args\":{\"value\":");
	pl_json_append_double(writer->out, value);
	PUT(writer->out, "}}");
}

static void put_flow(void *data, struct pl_track *thread, uint64_t time_ns,
		     enum perfloom_flow_kind kind, uint64_t id)
{
	struct chrome_writer *writer = data;

	open_event(writer, "stf"[kind], thread, time_ns, pl_string("flow"));
	PUT(writer->out, ",\"cat\":\"flow\",\"bp\":\"e\",\"id\":");
	pl_text_append_uint(writer->out, id);
	g_string_append_c(writer->out, '}');
}

static void put_head(GString *out, const struct perfloom_trace *trace)
{
	const char *key;

	PUT(out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"" KEY_VERSION
		 "\":\"" PERFLOOM_VERSION "\"");
	for (size_t i = 0; (key = perfloom_trace_property_key(trace, i)); i++) {
		g_autofree char *name = g_strconcat(PROPERTY_PREFIX, key, NULL);

		g_string_append_c(out, ',');
		put_text(out, pl_string(name));
		g_string_append_c(out, ':');
		put_text(out, pl_string(perfloom_trace_property(trace, key)));
	}
	PUT(out, "},\n\"traceEvents\":[");
}

int pl_chrome_export(struct pl_export *job)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct chrome_writer writer = { .out = out };
	const struct pl_viewer viewer = {
		.track = put_track,
		.slice = put_slice,
		.counter = put_counter,
		.flow = put_flow,
		.out = out,
	};

	put_head(out, job->trace);
	return pl_timeline_walk(job, &viewer, &writer) ?: pl_export_write(job, "\n]}\n", 4);
}
