// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/overflow.h>
#include <linux/slab.h>

#include "capture.h"
#include "domain.h"
#include "ring_copy.h"
#include "scope.h"

#define COPY_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)
#define COPY_ATTEMPTS 3
/* For threads that are born between counting and listing. */
#define SPARE_TASKS 256

/* Holds a session's domains, which could otherwise be evicted under the copy. */
struct originals {
	u32 count;
	struct pl_domain *domains[PERFLOOM_MAX_DOMAINS];
};

static void free_capture(struct kref *references)
{
	struct pl_capture *capture = container_of(references, struct pl_capture, references);
	u32 i;

	for (i = 0; i < capture->status.nr_domains; i++)
		pl_area_free(&capture->domains[i]);
	pl_area_free(&capture->tasks);
	pl_area_free(&capture->cursors);
	pl_area_free(&capture->kernel_rings);
	kvfree(capture);
}

void pl_capture_put(struct pl_capture *capture)
{
	kref_put(&capture->references, free_capture);
}

static int add_area(struct pl_capture *capture, struct pl_area *area, kuid_t user, u64 size)
{
	int err = pl_area_alloc(area, user, size);

	capture->bytes += area->size;
	return err;
}

static int allocate_rings(struct pl_capture *capture, const struct pl_session *session,
			  const struct originals *originals, kuid_t user)
{
	int err = add_area(capture, &capture->kernel_rings, user, session->rings.memory.size) ?:
			  add_area(capture, &capture->cursors, user, session->rings.cursors.size);
	u32 i;

	for (i = 0; i < originals->count && !err; i++)
		err = add_area(capture, &capture->domains[i], user,
			       originals->domains[i]->memory.size);
	return err;
}

static void plan_copies(struct pl_ring_copy *copy, const struct pl_capture *capture,
			const struct pl_session *session, const struct originals *originals)
{
	const struct perfloom_geometry *geometry = &session->geometry;
	const struct pl_rings *set = &session->rings;
	u32 i, ring;

	for (ring = 0; ring < set->count; ring++, copy++) {
		pl_ring_copy_init(copy, set->memory.base, capture->kernel_rings.base, set->count,
				  ring, set->ring_size);
		copy->from_cursor = set->rings[ring].cursor;
		copy->to_cursor = (struct perfloom_cursor *)capture->cursors.base + ring;
	}
	for (i = 0; i < originals->count; i++) {
		const void *from = originals->domains[i]->memory.base + PERFLOOM_DOMAIN_RINGS;
		void *to = capture->domains[i].base + PERFLOOM_DOMAIN_RINGS;

		for (ring = 0; ring <= geometry->nr_cpus; ring++, copy++) {
			pl_ring_copy_init(copy, from, to, geometry->nr_cpus + 1, ring,
					  geometry->ring_size);
			copy->spill = ring == geometry->nr_cpus;
		}
	}
}

static int copy_rings(struct pl_capture *capture, struct pl_session *session,
		      const struct originals *originals)
{
	size_t count = session->rings.count + originals->count * (session->geometry.nr_cpus + 1);
	struct pl_ring_copy *copies = kvcalloc(count, sizeof(*copies), COPY_GFP);
	int attempts = COPY_ATTEMPTS;
	u32 i;

	if (!copies)
		return -ENOMEM;
	plan_copies(copies, capture, session, originals);

	/* The time comes before the heads, so that no ring lacks a record that is older. */
	do
		pl_session_status(session, &capture->status);
	while (!pl_ring_copies_run(copies, count, session->rings.overwrite) && --attempts);
	kvfree(copies);

	capture->status.state |= PERFLOOM_STATUS_STOPPED | PERFLOOM_STATUS_CAPTURE;
	capture->status.nr_domains = originals->count;

	/* After the rings, so that every name that they use is there. */
	for (i = 0; i < originals->count; i++) {
		memcpy(capture->domains[i].base, originals->domains[i]->memory.base,
		       PERFLOOM_DOMAIN_RINGS);
		cond_resched();
	}
	return 0;
}

static int copy_tasks(struct pl_capture *capture, struct pl_session *session, kuid_t user)
{
	u32 capacity = pl_scope_list(session, NULL, 0) + SPARE_TASKS;
	int err = add_area(capture, &capture->tasks, user, capacity * sizeof(struct perfloom_task));

	if (!err)
		capture->nr_tasks = min(pl_scope_list(session, capture->tasks.base, capacity),
					capacity);
	return err;
}

/* A capture numbers its domains afresh. */
static void list_domains(struct perfloom_domain_list *list, const struct originals *originals)
{
	for (list->count = 0; list->count < originals->count; list->count++) {
		list->indices[list->count] = list->count;
		list->users[list->count] = originals->domains[list->count]->user;
	}
}

static struct pl_capture *copy_session(struct pl_session *session,
				       const struct originals *originals, kuid_t user)
{
	struct pl_capture *capture = kvzalloc(struct_size(capture, domains, originals->count),
					      COPY_GFP);
	int err;

	if (!capture)
		return ERR_PTR(-ENOMEM);
	kref_init(&capture->references);
	capture->status.nr_domains = originals->count;
	list_domains(&capture->domain_list, originals);

	err = allocate_rings(capture, session, originals, user) ?:
		      copy_rings(capture, session, originals)	?:
								  copy_tasks(capture, session, user);
	if (err) {
		pl_capture_put(capture);
		return ERR_PTR(err);
	}
	return capture;
}

struct pl_capture *pl_capture_make(struct pl_session *session, kuid_t user)
{
	struct originals *originals = kmalloc(sizeof(*originals), GFP_KERNEL);
	struct pl_capture *capture;
	u32 i;

	if (!originals)
		return ERR_PTR(-ENOMEM);

	originals->count = pl_domains_hold(session, originals->domains);
	capture = copy_session(session, originals, user);
	for (i = 0; i < originals->count; i++)
		pl_domain_put(originals->domains[i]);
	kfree(originals);
	return capture;
}
