/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Running a command that is held before exec, so that counters or a session can be bound to it. */
#ifndef PL_COMMON_LAUNCH_H
#define PL_COMMON_LAUNCH_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/wait.h>

/* As a shell has them. */
#define PL_EXIT_CANNOT_RUN 126
#define PL_EXIT_NOT_FOUND 127
#define PL_EXIT_SIGNAL_BASE 128

static inline int pl_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? PL_EXIT_SIGNAL_BASE + WTERMSIG(wait_status) :
					  WEXITSTATUS(wait_status);
}

struct pl_launch {
	pid_t pid;
	/* Readable once the child has ended; -1 where there is no pidfd, which poll() skips. */
	int pidfd;
	/* The child has been reaped, and @status is its wait status. */
	bool ended;
	int status;

	int channel;
	const char *command;
};

/*
 * Forks the child. @extra_environment is NULL or a NULL-terminated list of NAME=VALUE, which
 * replace variables of the same names. @argv must outlive @launch.
 *
 * The command gets the standard streams, signal mask and ignored signals that the caller has now,
 * so change those afterwards. If the caller dies first, the command never runs.
 */
int pl_launch_prepare(char *const argv[], char *const extra_environment[],
		      struct pl_launch *launch);

/* Lets the child exec. If that fails, returns its errno; the child has then ended with 126 or 127. */
int pl_launch_release(struct pl_launch *launch);

/*
 * Returns 1 if the child has ended, or 0 once @timeout_ms have passed or a signal handler has run.
 * A negative timeout waits for the end, through any signal.
 */
int pl_launch_wait(struct pl_launch *launch, int timeout_ms);
/* Waits likewise, but leaves the child unreaped, so that /proc still has its totals. */
bool pl_launch_has_exited(const struct pl_launch *launch, int timeout_ms);

/*
 * For commands, since it installs handlers: until the child ends, SIGINT, SIGQUIT, SIGTERM and
 * SIGHUP no longer stop the caller, and are passed on unless the terminal sent them to both.
 */
void pl_launch_forward_signals(const struct pl_launch *launch);

/* Kills and reaps the child unless it has ended. An ended launch holds no resources. */
void pl_launch_cancel(struct pl_launch *launch);

/* Our environment, with the NAME=VALUE texts of @extra set. Free it with g_strfreev(). */
char **pl_environment_with(char *const extra[]);

#endif
