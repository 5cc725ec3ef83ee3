// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Viewers pair each end with the latest begin, so a begin whose end was lost would take another's.
 * A first pass, over the regions alone, scouts for those.
 */
#include "common/error.h"
#include "formats/timeline/walk.h"

#define OUTPUT_SIZE (256u << 10)
#define SCOUT_MEMORY (4u << 20)

/*
 * Of equal times, the earlier here comes first, so a thread exits after its regions of that moment.
 * The first three are enough to pair regions.
 */
static const struct {
	enum perfloom_builtin stream;
	void (*take)(struct walk *walk, const struct perfloom_batch *batch, size_t index);
} inputs[] = {
	{ PERFLOOM_BUILTIN_THREADS, pl_walk_thread_change },
	{ PERFLOOM_BUILTIN_REGIONS, pl_walk_region },
	{ PERFLOOM_BUILTIN_THREADS, pl_walk_thread_exit },
	{ PERFLOOM_BUILTIN_LOSSES, pl_walk_loss },
	{ PERFLOOM_BUILTIN_SCHEDULER, pl_walk_scheduler },
	{ PERFLOOM_BUILTIN_MARKS, pl_walk_mark },
	{ PERFLOOM_BUILTIN_VALUES, pl_walk_value },
	{ PERFLOOM_BUILTIN_FRAMES, pl_walk_frame },
	{ PERFLOOM_BUILTIN_FLOWS, pl_walk_flow },
	{ PERFLOOM_BUILTIN_COUNTERS, pl_walk_counter },
	{ PERFLOOM_BUILTIN_FENCES, pl_walk_fence },
	{ PERFLOOM_BUILTIN_SAMPLES, pl_walk_sample },
};

#define NR_PAIRING_INPUTS 3

static void write_output(struct walk *walk)
{
	GString *out = walk->viewer->out;

	walk->error = walk->error ?: pl_export_write(walk->job, out->str, out->len);
	g_string_truncate(out, 0);
}

static void close_all_regions(struct walk *walk, enum pl_slice_state state)
{
	for (size_t i = 0; i < walk->thread_list->len; i++)
		pl_walk_close_regions(walk, walk->thread_list->pdata[i], state);
}

static void take_run(struct walk *walk, const struct perfloom_run *run)
{
	const struct perfloom_batch *batch = run->batch;

	if (run->new_batch && (batch->flags & PERFLOOM_BATCH_AFTER_GAP) &&
	    inputs[run->input].stream == PERFLOOM_BUILTIN_REGIONS)
		close_all_regions(walk, PL_SLICE_ABANDONED);

	for (size_t i = run->begin; i < run->end && !walk->error; i++) {
		walk->now_ns = MAX(walk->now_ns, batch->times[i]);
		inputs[run->input].take(walk, batch, i);
		if (walk->viewer->out->len >= OUTPUT_SIZE)
			write_output(walk);
	}
}

static int walk_inputs(struct walk *walk, size_t count)
{
	struct perfloom_stream *streams[G_N_ELEMENTS(inputs)];
	struct perfloom_merger *merger;
	uint64_t done = 0, total = 0;
	struct perfloom_run run;
	int result;

	for (size_t i = 0; i < count; i++) {
		PERFLOOM_OPTIONS(perfloom_stream_stats, stats);

		streams[i] = perfloom_trace_builtin(walk->job->trace, inputs[i].stream);
		if (streams[i] && !perfloom_stream_stats(streams[i], &stats))
			total += stats.records;
	}
	result = perfloom_merger_open(streams, count, &merger);
	if (result)
		return result;

	walk->now_ns = 0;
	walk->nr_regions = 0;
	while (!walk->error && (result = perfloom_merger_next(merger, &run)) > 0) {
		take_run(walk, &run);
		done += run.end - run.begin;
		if (run.new_batch && !walk->error)
			walk->error = pl_export_progress(walk->job, MIN(done, total), total);
	}
	perfloom_merger_close(merger);
	if (walk->error || result)
		return walk->error ?: result;

	close_all_regions(walk, PL_SLICE_OPEN);
	return walk->error;
}

static void note_other_streams(struct pl_export *job)
{
	struct perfloom_stream *stream;

	for (size_t i = 0; (stream = perfloom_trace_stream(job->trace, i)); i++) {
		bool known = stream == perfloom_trace_builtin(job->trace, PERFLOOM_BUILTIN_CLOCK);

		for (size_t input = 0; input < G_N_ELEMENTS(inputs); input++)
			known |= stream == perfloom_trace_builtin(job->trace, inputs[input].stream);
		if (!known)
			pl_export_omit(job, "the stream '%s'",
				       perfloom_stream_schema(stream)->name);
	}
}

static int walk_everything(struct walk *walk)
{
	int error;

	walk->scouting = true;
	error = walk_inputs(walk, NR_PAIRING_INPUTS);
	if (error)
		return error;

	walk->scouting = false;
	pl_walk_next_unannounced(walk);
	error = walk_inputs(walk, G_N_ELEMENTS(inputs));
	if (error)
		return error;

	for (size_t i = 0; i < walk->thread_list->len; i++)
		pl_walk_end_state(walk, walk->thread_list->pdata[i]);
	pl_walk_end_events(walk);
	note_other_streams(walk->job);
	return 0;
}

int pl_timeline_walk(struct pl_export *job, const struct pl_viewer *viewer, void *data)
{
	const char *backend = perfloom_trace_property(job->trace, PERFLOOM_PROPERTY_BACKEND);
	struct walk walk = {
		.job = job,
		.viewer = viewer,
		.data = data,
		.unannounced = pl_sorter_new(SCOUT_MEMORY),
		.next_unannounced = UINT64_MAX,
		.arguments = g_array_new(false, false, sizeof(struct pl_argument)),
		.flows_cross_processes = !g_strcmp0(backend, "chrome"),
	};
	int error = pl_walk_add_threads(&walk);

	if (!error && viewer->regions_only)
		error = walk_inputs(&walk, NR_PAIRING_INPUTS);
	else if (!error)
		error = walk_everything(&walk);
	if (!error)
		write_output(&walk);

	g_clear_pointer(&walk.flows, g_hash_table_unref);
	g_clear_pointer(&walk.fences, g_hash_table_unref);
	g_array_unref(walk.arguments);
	pl_sorter_free(walk.unannounced);
	pl_walk_free_tracks(&walk);
	return error ?: walk.error;
}
