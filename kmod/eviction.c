// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Every container and every short-lived user leaves a domain behind. The last few are kept, since
 * a crashed program's records are what a flight recorder is for. A session that does not
 * overwrite keeps all that its recorder has yet to read.
 */
#include <linux/moduleparam.h>

#include "attachment.h"
#include "eviction.h"
#include "usage.h"

static unsigned int max_idle_domains = 4;
module_param(max_idle_domains, uint, 0644);
MODULE_PARM_DESC(max_idle_domains,
		 "Domains with no process that a session keeps when it makes another (default 4)");

static bool is_idle(const struct pl_domain *domain)
{
	struct pl_usage usage = {};

	if (domain->nr_attachments)
		return false;
	if (domain->session->geometry.mode == PERFLOOM_MODE_OVERWRITE)
		return true;
	pl_usage_add_domain(domain, &usage);
	return !usage.user_fill;
}

/* The longest unused of the idle domains of @user, or of all if that is invalid. */
static struct pl_domain *find_oldest(struct pl_session *session, kuid_t user, u32 *count)
{
	struct pl_domain *oldest = NULL;
	u32 i;

	*count = 0;
	for (i = 0; i < session->nr_live_domains; i++) {
		struct pl_domain *domain = session->domains[i];

		if (!is_idle(domain) ||
		    (uid_valid(user) && !uid_eq(pl_payer_of(domain->cred), user)))
			continue;
		++*count;
		if (!oldest || domain->last_used_ns < oldest->last_used_ns)
			oldest = domain;
	}
	return oldest;
}

static void evict(struct pl_domain *domain)
{
	struct pl_session *session = domain->session;
	struct pl_usage usage = {};

	pl_usage_add_domain(domain, &usage);
	session->evicted_written += usage.written;
	session->evicted_lost += usage.lost;
	pl_domain_remove(domain);
}

void pl_evict_surplus(struct pl_session *session)
{
	struct pl_domain *oldest;
	u32 count;

	/* This is what notices the processes that have gone. */
	pl_attachments_revoke(NULL);
	while ((oldest = find_oldest(session, INVALID_UID, &count)) &&
	       count > READ_ONCE(max_idle_domains))
		evict(oldest);
}

bool pl_evict_for_room(struct pl_session *session, kuid_t user, int err)
{
	struct pl_domain *oldest;
	u32 count;

	if (err != -EDQUOT && err != -ENOSPC)
		return false;
	oldest = find_oldest(session, err == -EDQUOT ? user : INVALID_UID, &count);
	if (oldest)
		evict(oldest);
	return oldest;
}
