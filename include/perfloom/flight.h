/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The flight recorder: snapshots of a running session, and the captures that its triggers leave in
 * the module. All of it needs the module. Documentation/flight-recorder.md explains it.
 *
 * A snapshot is a stopped session. Record it, drain it or read its packets, then close it.
 */
#ifndef PERFLOOM_FLIGHT_H
#define PERFLOOM_FLIGHT_H

#include <signal.h>

#include <perfloom/session.h>

PERFLOOM_BEGIN_DECLS

#define PERFLOOM_SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
/* All but the four by which programs are ended in the ordinary course of things. */
#define PERFLOOM_CRASH_SIGNALS                                         \
	(~(PERFLOOM_SIGNAL_BIT(SIGHUP) | PERFLOOM_SIGNAL_BIT(SIGINT) | \
	   PERFLOOM_SIGNAL_BIT(SIGPIPE) | PERFLOOM_SIGNAL_BIT(SIGTERM)))

struct perfloom_time_limit {
	const char *region; /* up to 55 bytes; a last '*' stands for any rest */
	uint64_t limit_ns;
};

/* For perfloom_session_options.triggers: what makes the module capture the session by itself. */
struct perfloom_trigger_options {
	size_t size;
	const struct perfloom_time_limit *limits; /* the first that matches a region applies */
	size_t nr_limits; /* up to 16 */
	uint64_t signals; /* a process dies of one of these, as PERFLOOM_SIGNAL_BIT() */
	uint64_t interval_ns; /* the least time between two captures of one kind; default 1 s */
	uint32_t max_captures; /* how many the module holds; default 4, at most 64 */
	bool on_request; /* a program calls perfloom_trigger() */
	uint8_t reserved[3];
};

/* Opens a named session without becoming its reader: to snapshot it, add to it or stop it. */
PERFLOOM_API int perfloom_session_observe(const char *name, struct perfloom_session **session);
/*
 * Covers this process, and replaces it by a command from PATH. Only for a named session. After a
 * failure the process may still be covered.
 */
PERFLOOM_API int perfloom_session_exec(struct perfloom_session *session, char *const argv[]);

struct perfloom_snapshot_options {
	size_t size;
	/* Leave out what is older: than now, than the trigger, or than a slow region's begin. */
	uint64_t last_ns;
};

/* Copies what the session's buffers hold. It goes on undisturbed; it may also have stopped. */
PERFLOOM_API int perfloom_session_snapshot(struct perfloom_session *session,
					   const struct perfloom_snapshot_options *options,
					   struct perfloom_session **snapshot);

/* Gives the oldest held capture that this handle has not given yet. Returns 1, or 0 for none. */
PERFLOOM_API int perfloom_session_next_capture(struct perfloom_session *session,
					       const struct perfloom_snapshot_options *options,
					       struct perfloom_session **snapshot);
/*
 * Returns 1 once there is a next capture, 0 after @timeout_ms (-1 for never) or a signal handler,
 * and -ESHUTDOWN if the session has stopped and has none.
 */
PERFLOOM_API int perfloom_session_wait_capture(struct perfloom_session *session, int timeout_ms);
/* The module holds a capture until this is called or later ones push it out. */
PERFLOOM_API int perfloom_session_discard_capture(struct perfloom_session *session,
						  uint64_t serial);

enum perfloom_snapshot_reason {
	PERFLOOM_REASON_SNAPSHOT, /* no trigger */
	PERFLOOM_REASON_REQUEST,
	PERFLOOM_REASON_SLOW,
	PERFLOOM_REASON_SIGNAL,
};

/* "snapshot", "request", "slow" or "signal". */
PERFLOOM_API const char *perfloom_snapshot_reason_name(enum perfloom_snapshot_reason reason);

/* The text belongs to the snapshot. */
struct perfloom_snapshot_info {
	size_t size;
	uint64_t whole_from_ns; /* from here on it has the records of every program */
	uint64_t end_ns;
	uint64_t time_ns; /* of the trigger, or else the end */
	uint64_t realtime_ns; /* the same moment */
	uint32_t reason; /* enum perfloom_snapshot_reason; the rest is for triggers */
	int32_t signal;
	uint64_t serial; /* among the session's captures, from 1 */
	uint64_t duration_ns; /* of the slow region */
	uint32_t pid;
	uint32_t tid;
	const char *thread;
	const char *text; /* the program's reason, or the slow region's name */
};

PERFLOOM_API int perfloom_snapshot_get_info(const struct perfloom_session *snapshot,
					    struct perfloom_snapshot_info *info);

PERFLOOM_END_DECLS

#endif
