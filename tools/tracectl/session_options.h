/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The options of every command that starts a session. */
#ifndef TRACECTL_SESSION_OPTIONS_H
#define TRACECTL_SESSION_OPTIONS_H

#include <perfloom/session.h>

#include "command.h"

struct session_choices {
	struct perfloom_session_options options;
	const char **pids;
	const char **muted;
};

extern struct session_choices session_choices;

/* clang-format off */
#define SESSION_OPTIONS \
	{ "all", 'a', "record every process (needs the module and CAP_PERFMON)", \
	  SETS_FLAG(&session_choices.options.system) }, \
	{ "pid", 'p', "record running processes and their descendants (needs the module)", \
	  TAKES_LIST("PID,...", &session_choices.pids) }, \
	{ "buffer", 'b', "buffer for each CPU; 8M, or less on more than 16 CPUs", \
	  TAKES_SIZE(&session_choices.options.buffer_size), .min = 1 }, \
	{ "kernel-buffer", 0, "scheduler buffer for each CPU; like --buffer by default", \
	  TAKES_SIZE(&session_choices.options.kernel_buffer_size), .min = 1 }, \
	{ "mute", 0, "leave out the regions of these categories", \
	  TAKES_LIST("CATEGORY,...", &session_choices.muted) }, \
	{ "no-scheduler", 0, "record no switches and no wake-ups", \
	  SETS_FLAG(&session_choices.options.no_scheduler) }
/* clang-format on */

/* Creates the chosen session and attaches the chosen processes. Returns an exit status. */
int session_start(struct perfloom_session **session);

#endif
