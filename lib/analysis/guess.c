// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * With no wake-ups in the trace, a guess at who held a thread up: the region of another thread
 * that ran through most of the sleep and ended closest to its end.
 */
#include <string.h>

#include "analysis/explain.h"
#include "analysis/pool.h"

/* On a busy machine, either thread may wait some time slices for a CPU. */
#define SLACK_DIVISOR 4
#define MAX_SLACK_NS 20000000

struct guess_probe {
	struct pl_probe probe;
	struct pl_finding *finding;
	const struct perfloom_wait *wait;
	uint64_t distance;
};

static void consider(struct pl_probe *base, const struct pl_thread *thread, uint64_t now)
{
	struct guess_probe *probe = (struct guess_probe *)base;
	const struct perfloom_identity *sleeper = &probe->finding->instance->thread;
	const struct pl_region *region = pl_innermost_region(thread);
	uint64_t end = probe->wait->start_ns + probe->wait->duration_ns;
	uint64_t distance = now > end ? now - end : end - now;
	GPtrArray *pool = probe->finding->pool;
	struct perfloom_guess *guess;

	if (region->start_ns > probe->wait->start_ns + probe->wait->duration_ns / 4 ||
	    distance >= probe->distance || thread->identity.number == sleeper->number ||
	    strcmp(thread->identity.host, sleeper->host))
		return;
	/* It slept for longer still, so it is just another waiter. */
	if (thread->slept_ns < end && thread->awoke_ns > end)
		return;
	guess = pl_pool_alloc(pool, struct perfloom_guess, 1);
	guess->thread = pl_pool_identity(pool, thread->identity);
	guess->region = pl_pool_text(pool, pl_region_text(thread, region));
	probe->finding->result.guess = guess;
	probe->distance = distance;
}

static void finish(struct pl_probe *probe)
{
	g_free(probe);
}

void pl_finding_probe_guess(struct pl_finding *finding, GPtrArray *probes)
{
	static const struct pl_probe_ops ops = { .any_region_ends = consider, .finish = finish };
	const struct perfloom_wait *wait = finding->result.nr_waits ? *finding->result.waits : NULL;
	struct guess_probe *probe;
	uint64_t end, slack;

	if (!wait || wait->cause != PERFLOOM_CAUSE_BLOCKED || wait->pending ||
	    (finding->instance->thread.flags & PERFLOOM_THREAD_WOKEN))
		return;
	end = wait->start_ns + wait->duration_ns;
	slack = MIN(wait->duration_ns / SLACK_DIVISOR, MAX_SLACK_NS);
	probe = g_new(struct guess_probe, 1);
	*probe = (struct guess_probe){
		.probe = { &ops, PERFLOOM_THREAD_NONE, end - slack, end + slack },
		.finding = finding,
		.wait = wait,
		.distance = UINT64_MAX,
	};
	g_ptr_array_add(probes, probe);
}
