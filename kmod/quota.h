/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Limits on what users can make the module allocate. */
#ifndef PL_QUOTA_H
#define PL_QUOTA_H

#include <linux/types.h>
#include <linux/uidgid.h>

struct cred;
struct pl_account;

/* All zero while nothing is charged. */
struct pl_charge {
	struct pl_account *account;
	u64 bytes;
};

/* The user whose limits apply to @cred. */
kuid_t pl_payer_of(const struct cred *cred);
/* Fails with -EDQUOT past the user's limit, and with -ENOSPC past the machine's. */
int pl_charge(struct pl_charge *charge, kuid_t user, u64 bytes);
bool pl_quota_has_room(kuid_t user, u64 bytes);
void pl_uncharge(struct pl_charge *charge);

#endif
