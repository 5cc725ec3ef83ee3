// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "domain.h"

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
	for (i = 0; i < session->nr_domains; i++) {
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

	if (session->nr_domains == PL_MAX_DOMAINS)
		return ERR_PTR(-ENOSPC);
	domain = kzalloc(sizeof(*domain), GFP_KERNEL);
	if (!domain)
		return ERR_PTR(-ENOMEM);
	err = pl_area_alloc(&domain->memory, key->cred->uid,
			    PERFLOOM_DOMAIN_SIZE(geometry->nr_cpus, geometry->ring_size));
	if (err) {
		kfree(domain);
		return ERR_PTR(err);
	}

	domain->session = session;
	domain->cred = get_cred(key->cred);
	domain->pid_ns = get_pid_ns(key->pid_ns);
	domain->dumpable = key->dumpable;
	header = domain->memory.base;
	header->geometry = *geometry;
	header->rules = session->rules;
	header->live = 1;

	session->domains[session->nr_domains] = domain;
	/* Pairs with the acquire in pl_domain_at(). */
	smp_store_release(&session->nr_domains, session->nr_domains + 1);
	wake_up_interruptible_all(&session->rings.readers);
	return domain;
}

struct pl_domain *pl_domain_get(struct pl_session *session, struct task_struct *task)
{
	struct pl_domain key, *domain;
	int err = identify(&key, task);

	if (err)
		return ERR_PTR(err);
	domain = look_up(session, &key) ?: create(session, &key);
	put_identity(&key);
	return domain;
}

struct pl_domain *pl_domain_at(struct pl_session *session, unsigned long index)
{
	/* Pairs with the release in create(). */
	if (index >= smp_load_acquire(&session->nr_domains))
		return NULL;
	return session->domains[array_index_nospec(index, PL_MAX_DOMAINS)];
}

void pl_domains_stop(struct pl_session *session)
{
	u32 i;

	for (i = 0; i < session->nr_domains; i++) {
		struct perfloom_domain *header = session->domains[i]->memory.base;

		WRITE_ONCE(header->live, 0);
	}
}

void pl_domains_free(struct pl_session *session)
{
	u32 i;

	for (i = 0; i < session->nr_domains; i++) {
		pl_area_free(&session->domains[i]->memory);
		put_identity(session->domains[i]);
		kfree(session->domains[i]);
	}
}
