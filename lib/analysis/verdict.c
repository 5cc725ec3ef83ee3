// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From a finding's figures to its cause. */
#include "analysis/explain.h"
#include "analysis/pool.h"
#include "analysis/words.h"

/* A counter stands out from this multiple of its p50. */
#define ODD_COUNTER_RATIO 2
/* An instance is unusual if it is this part of the p50 above it. */
#define UNUSUAL_DIVISOR 4

enum perfloom_cause pl_greatest_cause(const struct perfloom_states *states,
				      const struct perfloom_wait *wait)
{
	if (states->running_ns >= MAX(states->runnable_ns, states->blocked_ns))
		return PERFLOOM_CAUSE_COMPUTING;
	if (states->runnable_ns > states->blocked_ns)
		return PERFLOOM_CAUSE_PREEMPTED;
	return wait ? wait->cause : PERFLOOM_CAUSE_BLOCKED;
}

static uint64_t less(uint64_t value, uint64_t taken)
{
	return value - MIN(value, taken);
}

/*
 * A frame that always computes for 12 ms and once waits for 8 more was slow because it waited. So
 * take off a p50, split as the region's other instances split their time.
 */
static struct perfloom_states excess_states(const struct pl_finding *finding)
{
	const struct perfloom_states *own = &finding->instance->states;
	uint64_t p50 = finding->result.peers->p50_ns;
	struct perfloom_states others;
	double scale;

	if (!finding->region || finding->instance->ending != PERFLOOM_ENDING_FINISHED ||
	    less(finding->instance->duration_ns, p50) <= p50 / UNUSUAL_DIVISOR)
		return *own;
	others = (struct perfloom_states){
		less(finding->region->known_states.running_ns, own->running_ns),
		less(finding->region->known_states.runnable_ns, own->runnable_ns),
		less(finding->region->known_states.blocked_ns, own->blocked_ns),
	};
	scale = (double)p50 / (double)MAX(pl_states_sum(&others), 1);
	return (struct perfloom_states){
		less(own->running_ns, scale * (double)others.running_ns),
		less(own->runnable_ns, scale * (double)others.runnable_ns),
		less(own->blocked_ns, scale * (double)others.blocked_ns),
	};
}

static uint64_t counter_p50(const struct perfloom_region_summary *region, const char *name)
{
	for (size_t i = 0; i < region->nr_counters; i++) {
		if (region->counters[i].name == name)
			return region->counters[i].p50;
	}
	return PERFLOOM_UNKNOWN;
}

static void find_odd_counter(struct pl_finding *finding)
{
	double greatest = ODD_COUNTER_RATIO;

	for (size_t i = 0; i < finding->instance->nr_counters; i++) {
		struct perfloom_instance_counter *counter =
			(struct perfloom_instance_counter *)&finding->instance->counters[i];
		double ratio;

		counter->p50 = counter_p50(finding->region, counter->name);
		if (counter->value == PERFLOOM_UNKNOWN || counter->p50 == PERFLOOM_UNKNOWN)
			continue;
		ratio = (double)counter->value / (double)MAX(counter->p50, 1);
		if (ratio >= greatest) {
			greatest = ratio;
			finding->result.odd_counter = counter;
		}
	}
}

void pl_finding_conclude(struct pl_finding *finding)
{
	struct perfloom_finding *result = &finding->result;

	if (pl_states_known(&finding->instance->states)) {
		struct perfloom_states excess = excess_states(finding);

		result->cause = pl_greatest_cause(&excess,
						  result->nr_waits ? result->waits[0] : NULL);
	}
	find_odd_counter(finding);
	result->headline = pl_pool_take(finding->pool, pl_finding_headline(result));
}
