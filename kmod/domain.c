// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "domain.h"
#include "eviction.h"
#include "scope.h"

static_assert(sizeof(struct perfloom_rules) == 4096);
static_assert(offsetof(struct perfloom_domain, writers) == 6144);

/* Fills in what decides who shares a domain, with references. */
static int identify(struct pl_domain *key, struct task_struct *task)
{
	rcu_read_lock();
	key->pid_ns = task_active_pid_ns(task);
	if (key->pid_ns)
		get_pid_ns(key->pid_ns);
	rcu_read_unlock();
	if (!key->pid_ns)
		return -ESRCH;

	key->cred = get_task_cred(task);
	task_lock(task);
	key->dumpable = pl_task_is_dumpable(task);
	task_unlock(task);
	return 0;
}

static void put_identity(const struct pl_domain *key)
{
	put_cred(key->cred);
	put_pid_ns(key->pid_ns);
}

static struct pl_domain *look_up(struct pl_session *session, const struct pl_domain *key)
{
	u32 i;

	lockdep_assert_held(&pl_lock);
	for (i = 0; i < session->nr_live_domains; i++) {
		struct pl_domain *domain = session->domains[i];

		if (domain->pid_ns == key->pid_ns && domain->dumpable == key->dumpable &&
		    pl_creds_equal(domain->cred, key->cred))
			return domain;
	}
	return NULL;
}

struct pl_domain *pl_domain_find(struct pl_session *session, struct task_struct *task)
{
	struct pl_domain key, *domain;

	if (identify(&key, task))
		return NULL;
	domain = look_up(session, &key);
	put_identity(&key);
	return domain;
}

/* The writers' user pays, so that one user's programs cannot use up another's quota. */
static struct pl_domain *create(struct pl_session *session, const struct pl_domain *key)
{
	const struct perfloom_geometry *geometry = &session->geometry;
	struct perfloom_domain *header;
	struct pl_domain *domain;
	int err;

	if (session->nr_live_domains == PERFLOOM_MAX_DOMAINS)
		return ERR_PTR(-ENOSPC);
	domain = kzalloc(sizeof(*domain), GFP_KERNEL);
	if (!domain)
		return ERR_PTR(-ENOMEM);
	err = pl_area_alloc(&domain->memory, pl_payer_of(key->cred),
			    PERFLOOM_DOMAIN_SIZE(geometry->nr_cpus, geometry->ring_size));
	if (err) {
		kfree(domain);
		return ERR_PTR(err);
	}

	domain->session = session;
	domain->cred = get_cred(key->cred);
	domain->pid_ns = get_pid_ns(key->pid_ns);
	domain->dumpable = key->dumpable;
	domain->user = pl_scope_user(session, key->cred->euid);
	header = domain->memory.base;
	header->geometry = *geometry;
	header->rules = session->rules;
	header->live = 1;

	kref_init(&domain->references);
	domain->index = session->nr_domains;
	session->domains[session->nr_live_domains++] = domain;
	WRITE_ONCE(session->nr_domains, session->nr_domains + 1);
	wake_up_interruptible_all(&session->rings.readers);
	return domain;
}

static struct pl_domain *create_in_place_of_old(struct pl_session *session,
						const struct pl_domain *key)
{
	struct pl_domain *domain;

	pl_evict_surplus(session);
	do
		domain = create(session, key);
	while (IS_ERR(domain) &&
	       pl_evict_for_room(session, pl_payer_of(key->cred), PTR_ERR(domain)));
	return domain;
}

struct pl_domain *pl_domain_get(struct pl_session *session, struct task_struct *task)
{
	struct pl_domain key, *domain;
	int err = identify(&key, task);

	if (err)
		return ERR_PTR(err);
	/* The task may have changed since it was judged, and its new user would pay for the rings. */
	if (!session->privileged && !pl_cred_may_trace(session->owner, key.cred))
		domain = ERR_PTR(-EPERM);
	else
		domain = look_up(session, &key) ?: create_in_place_of_old(session, &key);
	if (!IS_ERR(domain))
		domain->last_used_ns = ktime_get_ns();
	put_identity(&key);
	return domain;
}

/* A probe that found its last attachment may still read its identity, all of which RCU frees. */
static void free_domain(struct kref *references)
{
	struct pl_domain *domain = container_of(references, struct pl_domain, references);

	pl_area_free(&domain->memory);
	put_identity(domain);
	kfree_rcu(domain, rcu);
}

void pl_domain_put(struct pl_domain *domain)
{
	kref_put(&domain->references, free_domain);
}

void pl_domain_remove(struct pl_domain *domain)
{
	struct pl_session *session = domain->session;
	u32 i, kept = 0;

	lockdep_assert_held(&pl_lock);
	for (i = 0; i < session->nr_live_domains; i++) {
		if (session->domains[i] != domain)
			session->domains[kept++] = session->domains[i];
	}
	session->nr_live_domains = kept;
	WRITE_ONCE(session->nr_evicted, session->nr_evicted + 1);
	pl_domain_put(domain);
}

static void hold_for_mapping(struct vm_area_struct *vma)
{
	struct pl_domain *domain = vma->vm_private_data;

	kref_get(&domain->references);
}

static void put_for_mapping(struct vm_area_struct *vma)
{
	pl_domain_put(vma->vm_private_data);
}

/* A reader's mapping keeps an evicted domain's pages, so it has to keep them charged too. */
static const struct vm_operations_struct reader_operations = {
	.open = hold_for_mapping,
	.close = put_for_mapping,
};

static struct pl_domain *get_by_index(struct pl_session *session, unsigned long index)
{
	struct pl_domain *domain = NULL;
	u32 i;

	mutex_lock(&pl_lock);
	for (i = 0; i < session->nr_live_domains && !domain; i++) {
		if (session->domains[i]->index == index) {
			domain = session->domains[i];
			kref_get(&domain->references);
		}
	}
	mutex_unlock(&pl_lock);
	return domain;
}

int pl_domain_map(struct pl_session *session, unsigned long index, struct vm_area_struct *vma,
		  bool writable)
{
	struct pl_domain *domain = get_by_index(session, index);
	int err;

	if (!domain)
		return -ENXIO;
	err = pl_area_map(&domain->memory, vma, writable);
	if (err) {
		pl_domain_put(domain);
		return err;
	}
	vma->vm_private_data = domain;
	vma->vm_ops = &reader_operations;
	return 0;
}

u32 pl_domains_hold(struct pl_session *session, struct pl_domain **domains)
{
	u32 i;

	mutex_lock(&pl_lock);
	for (i = 0; i < session->nr_live_domains; i++) {
		domains[i] = session->domains[i];
		kref_get(&domains[i]->references);
	}
	mutex_unlock(&pl_lock);
	return i;
}

void pl_domains_list(struct pl_session *session, struct perfloom_domain_list *list)
{
	mutex_lock(&pl_lock);
	for (list->count = 0; list->count < session->nr_live_domains; list->count++) {
		list->indices[list->count] = session->domains[list->count]->index;
		list->users[list->count] = session->domains[list->count]->user;
	}
	mutex_unlock(&pl_lock);
}

void pl_domains_stop(struct pl_session *session)
{
	u32 i;

	for (i = 0; i < session->nr_live_domains; i++) {
		struct perfloom_domain *header = session->domains[i]->memory.base;

		WRITE_ONCE(header->live, 0);
	}
}

void pl_domains_free(struct pl_session *session)
{
	u32 i;

	for (i = 0; i < session->nr_live_domains; i++)
		pl_domain_put(session->domains[i]);
}
