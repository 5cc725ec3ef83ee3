// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The regions and states of an instance's thread, and of its wakers, for drawing. */
#include "analysis/explain.h"
#include "analysis/order.h"
#include "analysis/pool.h"

#define MAX_TIMELINES 4

struct timeline_probe {
	struct pl_probe probe;
	struct perfloom_timeline *timeline;
	GPtrArray *pool;
	GArray *spans; /* which own their names */
	size_t max_spans;
	uint64_t least_ns; /* that a span needs to be kept */
};

static void clear_span(void *span)
{
	g_free((char *)((struct perfloom_span *)span)->name);
}

/* A parent never sorts after its child, so no region is kept without those around it. */
static int by_duration(const void *left, const void *right)
{
	const struct perfloom_span *a = left, *b = right;

	return PL_COMPARE(b->duration_ns, a->duration_ns) ?: PL_COMPARE(a->depth, b->depth);
}

static int by_start(const void *left, const void *right)
{
	const struct perfloom_span *a = left, *b = right;
	int order = PL_COMPARE(a->start_ns, b->start_ns) ?: PL_COMPARE(a->depth, b->depth);

	return order ?: PL_COMPARE(a->kind, b->kind);
}

static void keep_longest(struct timeline_probe *probe)
{
	GArray *spans = probe->spans;

	if (spans->len <= probe->max_spans)
		return;
	g_array_sort(spans, by_duration);
	probe->timeline->omitted += spans->len - probe->max_spans;
	g_array_set_size(spans, probe->max_spans);
	probe->least_ns = g_array_index(spans, struct perfloom_span, spans->len - 1).duration_ns;
}

static void add_span(struct timeline_probe *probe, struct perfloom_span span)
{
	if (!span.duration_ns)
		return;
	if (span.duration_ns < probe->least_ns) {
		probe->timeline->omitted++;
		return;
	}
	span.name = g_strdup(span.name);
	g_array_append_val(probe->spans, span);
	if (probe->spans->len / 2 >= probe->max_spans)
		keep_longest(probe);
}

static void add_region(struct pl_probe *probe, const struct pl_probed_region *probed)
{
	struct perfloom_span span = {
		.name = pl_region_text(probed->thread, probed->region),
		.start_ns = probed->start_ns,
		.duration_ns = probed->end_ns - probed->start_ns,
		.depth = probed->depth,
		.kind = PERFLOOM_SPAN_REGION,
	};

	add_span((struct timeline_probe *)probe, span);
}

static void add_stretch(struct pl_probe *probe, const struct pl_probed_stretch *probed)
{
	struct perfloom_span span = {
		.start_ns = probed->stretch.start_ns,
		.duration_ns = probed->stretch.end_ns - probed->stretch.start_ns,
		.kind = (enum perfloom_span_kind)probed->stretch.state,
	};

	add_span((struct timeline_probe *)probe, span);
}

static void finish(struct pl_probe *base)
{
	struct timeline_probe *probe = (struct timeline_probe *)base;
	struct perfloom_timeline *timeline = probe->timeline;

	keep_longest(probe);
	g_array_sort(probe->spans, by_start);
	timeline->nr_spans = probe->spans->len;
	timeline->spans = pl_pool_take(probe->pool, g_array_free(probe->spans, false));
	for (size_t i = 0; i < timeline->nr_spans; i++)
		pl_pool_take(probe->pool, (char *)timeline->spans[i].name);
	g_free(probe);
}

static void add_timeline(struct pl_finding *finding, const struct perfloom_identity *thread,
			 size_t max_spans, GPtrArray *probes)
{
	static const struct pl_probe_ops ops = {
		.region = add_region,
		.stretch = add_stretch,
		.finish = finish,
	};
	struct perfloom_timeline *timelines = (struct perfloom_timeline *)finding->result.timelines;
	struct timeline_probe *probe;

	for (size_t i = 0; i < finding->result.nr_timelines; i++) {
		if (timelines[i].thread.number == thread->number)
			return;
	}
	probe = g_new0(struct timeline_probe, 1);
	probe->probe = pl_probe_of_instance(&ops, finding->instance);
	probe->probe.thread = thread->number;
	probe->timeline = &timelines[finding->result.nr_timelines++];
	probe->timeline->thread = *thread;
	probe->pool = finding->pool;
	probe->max_spans = max_spans;
	probe->spans = g_array_new(false, false, sizeof(struct perfloom_span));
	g_array_set_clear_func(probe->spans, clear_span);
	g_ptr_array_add(probes, probe);
}

void pl_finding_probe_timelines(struct pl_finding *finding, size_t max_spans, GPtrArray *probes)
{
	struct perfloom_finding *result = &finding->result;
	const struct perfloom_wait *wait = result->nr_waits ? result->waits[0] : NULL;

	result->timelines = pl_pool_alloc(finding->pool, struct perfloom_timeline, MAX_TIMELINES);
	add_timeline(finding, &finding->instance->thread, max_spans, probes);
	for (; wait && wait->kind == PERFLOOM_WAKER_TASK && result->nr_timelines < MAX_TIMELINES;
	     wait = wait->next)
		add_timeline(finding, &wait->waker, max_spans, probes);
}

void pl_finding_probe_guessed_timeline(struct pl_finding *finding, size_t max_spans,
				       GPtrArray *probes)
{
	if (finding->result.guess && finding->result.nr_timelines == 1)
		add_timeline(finding, &finding->result.guess->thread, max_spans, probes);
}
