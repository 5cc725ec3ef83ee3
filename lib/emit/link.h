/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The link between this process and the session that it feeds. */
#ifndef PL_EMIT_LINK_H
#define PL_EMIT_LINK_H

#include <stddef.h>

#include "ring/layout.h"

/*
 * A writer can be stopped anywhere for any time, so an address range that has held a domain stays
 * mapped for ever, and is used again for later sessions. Before it stores, a writer checks the
 * generation inside its restartable sequence, or holds the link.
 *
 * Links lie in memory that fork() wipes, so a child's threads find every generation changed.
 */
struct pl_link {
	uint32_t generation; /* 0 while it leads nowhere; no value comes twice */
	uint32_t nr_cpus;
	struct perfloom_domain *domain;
	char *data;
	uint64_t ring_mask;
	uint64_t packet_mask;
	uint32_t ring_shift;
	uint32_t clock;
	uint32_t mode;
	bool foreign; /* the session numbers threads differently */
	int segment; /* of the portable back end; else -1 */
	uint64_t session;
	int64_t boottime_offset;
	size_t size; /* of the range at @domain */
	uint32_t holders __attribute__((aligned(64)));
};

/* What a back end has mapped. */
struct pl_mapping {
	struct perfloom_domain *domain;
	size_t size;
	struct perfloom_geometry geometry;
	bool foreign;
	int segment;
};

/*
 * Gives the link, attaching first if need be. Returns 1, 0 if nobody records this process, or a
 * negative errno. Call it with signals blocked. It changes errno.
 */
int pl_link_establish(struct pl_link **link, uint32_t *generation);
/* True while attaching is put off, after a failure that may pass. */
bool pl_link_is_resting(void);

/* The back ends. Each returns -ESRCH if it has no session for this process. */
int pl_portable_map(struct pl_mapping *mapping);
void pl_portable_forget(void);
bool pl_portable_recorder_died(const struct pl_link *link);
int pl_module_map(struct pl_mapping *mapping);
/* Makes perfloom_listening() false until the module has news since the last pl_module_map(). */
void pl_module_fall_quiet(void);
/* Keeps errno. */
void pl_module_trigger(const struct perfloom_trigger_call *call);
bool pl_module_identify(const struct pl_link *link, struct perfloom_task *task);

static inline bool pl_link_is_live(const struct pl_link *link, uint32_t generation)
{
	return pl_load(link->generation) == generation && pl_load(link->domain->live);
}

static inline void pl_link_release(struct pl_link *link)
{
	/* Pairs with the look at the holders in find_spare(). */
	__atomic_fetch_sub(&link->holders, 1, __ATOMIC_RELEASE);
}

/* Keeps the range from being used for another session, and the link's fields as they are. */
static inline bool pl_link_hold(struct pl_link *link, uint32_t generation)
{
	/* Pairs with retire(): either we see the generation gone, or find_spare() sees us. */
	__atomic_fetch_add(&link->holders, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&link->generation, __ATOMIC_SEQ_CST) == generation)
		return true;
	pl_link_release(link);
	return false;
}

void pl_sleep_ns(long nanoseconds);

#endif
