/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sampling a program through the library, and counting its stacks. */
#ifndef SELFTESTS_PROFILE_H
#define SELFTESTS_PROFILE_H

#include <glib.h>

#include <perfloom/session.h>

struct profile {
	struct perfloom_session *session;
	GPtrArray *running; /* stacks, with ';' around each frame */
	GPtrArray *blocking;
	uint64_t running_ns;
	uint64_t lost; /* of "samples" */
	pid_t pid;
};

/* Of a program in the build's selftests/sampling, for g_free(). */
char *profile_program(const char *name);

/* False on PREEMPT_RT, where the module does not record them. */
bool profile_follows_mappings(void);

/* Each returns 0 or a negative errno. */
int profile_start(struct profile *profile, struct perfloom_session_options options,
		  struct perfloom_sample_options sampling);
/* @line is a program of selftests/sampling and its arguments. */
int profile_launch(struct profile *profile, const char *line);
int profile_drain(struct profile *profile);
/* Drains until the command has ended. */
int profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

/* How many of @stacks match @pattern, in which * stands for any text. */
unsigned int profile_count(const GPtrArray *stacks, const char *pattern);

#endif
