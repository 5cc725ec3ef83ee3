/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The module's sessions, and notices that they have changed, by generic netlink. */
#ifndef PERFLOOM_LISTING_H
#define PERFLOOM_LISTING_H

#include <perfloom/session.h>

PERFLOOM_BEGIN_DECLS

/* The library makes this, and may add to its end. */
struct perfloom_listed_session {
	uint64_t id; /* never used twice while the module is loaded */
	const char *name; /* NULL if it is anonymous */
	uint64_t age_ns;
	uint64_t memory; /* bytes, with those of its captures */
	uint64_t written; /* bytes */
	uint64_t lost; /* records; those that were overwritten are not among them */
	uint64_t triggered; /* captures that triggers have made */
	uint64_t held_back; /* triggers that came too soon after another */
	uint64_t captures_lost; /* pushed out by later ones, or never made for want of room */
	uint32_t captures; /* held now */
	uint32_t watchers; /* handles that ask for captures */
	uint32_t owner; /* a user id */
	uint32_t on_full; /* enum perfloom_on_full */
	uint32_t processes; /* that write to it */
	uint32_t domains; /* sets of buffers, one for each user and container */
	uint32_t buffer_size;
	uint32_t buffer_fill; /* the unread bytes of the fullest */
	uint32_t kernel_buffer_size;
	uint32_t kernel_buffer_fill;
	bool system;
	bool has_reader;
	bool has_triggers;
};

/* @session is valid during the call. A negative errno ends the listing, which returns it. */
typedef int (*perfloom_listed_fn)(const struct perfloom_listed_session *session, void *data);

/* Those that the caller may see, oldest first. Fails with -ENODEV without the module. */
PERFLOOM_API int perfloom_sessions_list(perfloom_listed_fn fn, void *data);

/* Hears when any session starts, stops, gains or loses a reader, a watcher or a capture. */
struct perfloom_listener;

PERFLOOM_API int perfloom_listener_open(struct perfloom_listener **listener);
PERFLOOM_API void perfloom_listener_close(struct perfloom_listener *listener);
/* For the caller's own poll(); when it is readable, wait with a timeout of 0. */
PERFLOOM_API int perfloom_listener_fd(const struct perfloom_listener *listener);
/*
 * Returns 1 if something has changed since the last call: list the sessions to learn what. Returns
 * 0 after @timeout_ms (-1 for never) or a signal handler, and -ENODEV once the module has gone.
 */
PERFLOOM_API int perfloom_listener_wait(struct perfloom_listener *listener, int timeout_ms);

PERFLOOM_END_DECLS

#endif
