// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a waker did during the wait that it ended. Its region at the moment of the wake-up will
 * not do: a thread often leaves the slow region just before it unlocks.
 */
#include "analysis/explain.h"
#include "analysis/pool.h"
#include "analysis/ledger.h"

struct waker_probe {
	struct pl_probe probe;
	struct perfloom_wait *wait;
	GPtrArray *pool;
	struct pl_ledger regions;
	uint64_t in_regions_ns;
	struct perfloom_states states;
};

struct visited_region {
	const char *name;
	uint32_t depth;
};

static void count_region(struct pl_probe *base, const struct pl_probed_region *probed)
{
	struct waker_probe *probe = (struct waker_probe *)base;
	uint64_t ns = probed->end_ns - probed->start_ns;
	const struct pl_region *region = probed->region;
	struct pl_ledger_entry *longest;
	struct visited_region *visited;

	if (!probed->depth)
		probe->in_regions_ns += ns;
	if (!ns || region->same_name)
		return;
	longest = pl_ledger_add(&probe->regions, region->name->id, ns);
	if (!longest)
		return;
	longest->longest = visited = pl_pool_alloc(longest->pool, struct visited_region, 1);
	visited->name = pl_pool_text(longest->pool, pl_region_text(probed->thread, region));
	visited->depth = probed->depth;
}

static void count_stretch(struct pl_probe *base, const struct pl_probed_stretch *probed)
{
	pl_states_add_stretch(&((struct waker_probe *)base)->states, &probed->stretch);
}

static bool is_deeper(const struct visited_region *region, const struct visited_region *than)
{
	return !than || region->depth > than->depth;
}

/* If no region has most of the wait, the greatest will do, unless more was spent in none. */
static void name_regions(struct waker_probe *probe)
{
	g_autoptr(GList) ranked = pl_ledger_rank(&probe->regions);
	const struct visited_region *inner = NULL, *outer = NULL;
	uint64_t wait_ns = probe->wait->duration_ns;

	for (GList *link = ranked; link; link = link->next) {
		struct pl_ledger_entry *entry = link->data;
		const struct visited_region *region;

		if (entry->total_ns <= wait_ns / 2 &&
		    (link != ranked || entry->total_ns < wait_ns - probe->in_regions_ns))
			break;
		region = pl_ledger_keep(entry, probe->pool);
		if (is_deeper(region, inner)) {
			outer = inner;
			inner = region;
		} else if (is_deeper(region, outer)) {
			outer = region;
		}
	}
	probe->wait->region = inner ? inner->name : NULL;
	probe->wait->outer_region = outer ? outer->name : NULL;
}

static void finish(struct pl_probe *base)
{
	struct waker_probe *probe = (struct waker_probe *)base;
	struct perfloom_wait *wait = probe->wait;
	uint64_t known_ns = pl_states_sum(&probe->states);

	name_regions(probe);
	if (known_ns == wait->duration_ns)
		wait->waker_states = probe->states;
	if (known_ns > wait->duration_ns / 2)
		wait->waker_cause = pl_greatest_cause(&probe->states, wait->next);
	pl_ledger_release(&probe->regions);
	g_free(probe);
}

void pl_finding_probe_wakers(struct pl_finding *finding, GPtrArray *probes)
{
	static const struct pl_probe_ops ops = {
		.region = count_region,
		.stretch = count_stretch,
		.finish = finish,
	};

	for (size_t i = 0; i < finding->result.nr_waits; i++) {
		for (const struct perfloom_wait *wait = finding->result.waits[i];
		     wait && wait->kind == PERFLOOM_WAKER_TASK; wait = wait->next) {
			struct waker_probe *probe = g_new0(struct waker_probe, 1);

			probe->probe = pl_probe_of_waker(&ops, wait);
			probe->wait = (struct perfloom_wait *)wait;
			probe->pool = finding->pool;
			g_ptr_array_add(probes, probe);
		}
	}
}
