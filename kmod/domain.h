/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The user rings and registry of one session and one set of credentials. */
#ifndef PL_DOMAIN_H
#define PL_DOMAIN_H

#include "session.h"

struct pl_domain {
	struct pl_area memory; /* the module writes its header once, and acts on none of it */
	struct pl_session *session;
	const struct cred *cred;
	struct pid_namespace *pid_ns;
	bool dumpable;
};

/* Under pl_lock. A domain lives as long as its session. The second makes one if need be. */
struct pl_domain *pl_domain_find(struct pl_session *session, struct task_struct *task);
struct pl_domain *pl_domain_get(struct pl_session *session, struct task_struct *task);
void pl_domains_stop(struct pl_session *session);

/* Needs no lock. NULL past the last. */
struct pl_domain *pl_domain_at(struct pl_session *session, unsigned long index);
void pl_domains_free(struct pl_session *session);

#endif
