/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Freeing the domains of processes that have gone, so that a session can run for months. */
#ifndef PL_EVICTION_H
#define PL_EVICTION_H

#include "session.h"

/* Under pl_lock, before a new domain is made. */
void pl_evict_surplus(struct pl_session *session);
/* The same, after making one for @user has failed with @err. False if nothing would help. */
bool pl_evict_for_room(struct pl_session *session, kuid_t user, int err);

#endif
