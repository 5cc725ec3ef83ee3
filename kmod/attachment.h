/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A traced process's mapping of a domain, which the module can take back. */
#ifndef PL_ATTACHMENT_H
#define PL_ATTACHMENT_H

#include "domain.h"

/* Under pl_lock. */
int pl_attachment_create(struct pl_domain *domain, struct vm_area_struct *vma);
void pl_attachments_revoke(const struct pl_session *session);
void pl_attachments_count_elsewhere(struct pl_session *session);

/* With preemption off: revokes current's mappings soon, if its credentials have changed. */
void pl_attachments_recheck_current(void);
void pl_attachments_exit(void);

#endif
