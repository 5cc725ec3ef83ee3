/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opening and closing the traces that a command reads. */
#ifndef TRACECTL_TRACE_H
#define TRACECTL_TRACE_H

#include <perfloom/reader.h>

#include "command.h"

extern bool strict;

#define STRICT_OPTION                                                               \
	{                                                                           \
		"strict", 0, "exit with 1 if the trace is damaged or lost records", \
			SETS_FLAG(&strict)                                          \
	}

/* Any format, with progress. Says why, and returns NULL, if it cannot be opened. */
struct perfloom_trace *trace_open(const char *path);
struct perfloom_trace *trace_follow(const char *path);
/*
 * Warns of damage and losses, and closes @trace. @status is the command's exit status so far,
 * and the result is its final one.
 */
int trace_finish(struct perfloom_trace *trace, const char *path, int status);
/* The same for a trace that a library call has opened and closed. @damage may be NULL. */
int trace_warn(const char *path, const char *damage, uint64_t lost, int status);

uint64_t trace_lost(struct perfloom_trace *trace);
/* Says which streams there are, and returns NULL, if @name is none of them. */
struct perfloom_stream *trace_need_stream(struct perfloom_trace *trace, const char *name);

#endif
