// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The times for which a CPU's scheduler records are missing. */
#include "session/sources.h"

static void report(struct pl_timeline *timeline, enum perfloom_loss_kind kind, uint32_t cpu,
		   uint64_t time)
{
	pl_output_loss(&timeline->output, time, kind, pl_lost_stream_name(PERFLOOM_LOST_SCHEDULER),
		       cpu, 0);
}

void pl_outage_begin(struct pl_outage *outage, struct pl_timeline *timeline, uint32_t cpu,
		     uint64_t time)
{
	if (!outage->open)
		report(timeline, PERFLOOM_LOSS_BEGINS, cpu, time);
	*outage = (struct pl_outage){ .open = true };
	timeline->tasks.on_cpu[cpu] = 0;
}

void pl_outage_end(struct pl_outage *outage, struct pl_timeline *timeline, uint32_t cpu,
		   uint64_t time)
{
	if (outage->open)
		report(timeline, PERFLOOM_LOSS_ENDS, cpu, time);
	outage->open = false;
}

/* A CPU that has fallen quiet writes no record to end it. With room again, silence is true. */
void pl_outage_review(struct pl_outage *outage, struct pl_timeline *timeline, uint32_t cpu,
		      uint64_t time)
{
	if (outage->drained && !timeline->held_up && !timeline->last_drain)
		pl_outage_end(outage, timeline, cpu, time);
	outage->drained = true;
}
