// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/launch.h"

#include <glib.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "common/interrupt.h"

/* How often a child is checked on where there is no pidfd. */
#define CHECK_INTERVAL_MS 5

char **pl_environment_with(char *const extra[])
{
	char **environment = g_get_environ();

	for (; extra && *extra; extra++) {
		const char *equals = strchrnul(*extra, '=');
		g_autofree char *name = g_strndup(*extra, equals - *extra);

		environment = g_environ_setenv(environment, name, *equals ? equals + 1 : "", TRUE);
	}
	return environment;
}

/* The caller's handlers must not run in the held child. */
static void drop_handlers(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	}
}

static _Noreturn void exec_when_released(int channel, char *const argv[], char **environment)
{
	char released;
	int error;

	if (TEMP_FAILURE_RETRY(read(channel, &released, 1)) != 1)
		_exit(PL_EXIT_CANNOT_RUN);
	execvpe(argv[0], argv, environment);
	error = errno;
	send(channel, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? PL_EXIT_NOT_FOUND : PL_EXIT_CANNOT_RUN);
}

static pid_t fork_held_child(const int channel[2], char *const argv[], char **environment)
{
	struct sigaction on_child;
	sigset_t all, original;
	pid_t pid;

	/* With SIGCHLD ignored, the kernel would throw the child's status away. */
	sigaction(SIGCHLD, NULL, &on_child);
	if (on_child.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);
	pid = fork();
	if (!pid) {
		close(channel[0]);
		sigaction(SIGCHLD, &on_child, NULL);
		drop_handlers();
		pthread_sigmask(SIG_SETMASK, &original, NULL);
		exec_when_released(channel[1], argv, environment);
	}
	pthread_sigmask(SIG_SETMASK, &original, NULL);
	return pid;
}

int pl_launch_prepare(char *const argv[], char *const extra_environment[], struct pl_launch *launch)
{
	g_auto(GStrv) environment = pl_environment_with(extra_environment);
	int channel[2];
	pid_t pid;

	*launch = (struct pl_launch){ .pidfd = -1, .channel = -1, .ended = true };
	if (!argv || !argv[0])
		return pl_error(-EINVAL, "no command to run");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel))
		return pl_system_error("cannot start %s", argv[0]);
	pid = fork_held_child(channel, argv, environment);
	if (pid < 0) {
		int error = pl_system_error("cannot start %s", argv[0]);

		close(channel[0]);
		close(channel[1]);
		return error;
	}
	close(channel[1]);
	*launch = (struct pl_launch){
		.pid = pid,
		.pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
		.channel = channel[0],
		.command = argv[0],
	};
	return 0;
}

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int pl_launch_release(struct pl_launch *launch)
{
	int error = 0;

	if (launch->channel < 0)
		return pl_error(-EINVAL, "the command is not being held");
	/* A good exec closes the channel. So does a child that was killed, as its status will show. */
	if (send(launch->channel, "", 1, MSG_NOSIGNAL) == 1)
		TEMP_FAILURE_RETRY(recv(launch->channel, &error, sizeof(error), MSG_WAITALL));
	close_once(&launch->channel);
	if (!error)
		return 0;
	pl_launch_wait(launch, -1);
	errno = error;
	return pl_system_error("cannot run %s", launch->command);
}

void pl_launch_forward_signals(const struct pl_launch *launch)
{
	if (launch->ended || pl_interrupts_recipient())
		return;
	pl_interrupts_forward(launch->pid);
	pl_interrupts_catch();
}

static int reap(struct pl_launch *launch)
{
	pid_t pid = TEMP_FAILURE_RETRY(waitpid(launch->pid, &launch->status, 0));
	int result = pid < 0 ? pl_system_error("cannot wait for %s", launch->command) : 1;

	if (pl_interrupts_recipient() == launch->pid)
		pl_interrupts_release();
	launch->ended = true;
	close_once(&launch->pidfd);
	close_once(&launch->channel);
	return result;
}

static bool is_gone(const struct pl_launch *launch, int options)
{
	siginfo_t info = { 0 };

	return TEMP_FAILURE_RETRY(waitid(P_PID, launch->pid, &info, WEXITED | WNOWAIT | options)) ||
	       info.si_pid;
}

bool pl_launch_has_exited(const struct pl_launch *launch, int timeout_ms)
{
	if (launch->ended)
		return true;
	if (timeout_ms < 0)
		return is_gone(launch, 0);
	while (!is_gone(launch, WNOHANG)) {
		struct pollfd end = { .fd = launch->pidfd, .events = POLLIN };
		int step_ms = end.fd < 0 ? MIN(timeout_ms, CHECK_INTERVAL_MS) : timeout_ms;

		if (!timeout_ms)
			return false;
		timeout_ms = poll(&end, 1, step_ms) ? 0 : timeout_ms - step_ms;
	}
	return true;
}

int pl_launch_wait(struct pl_launch *launch, int timeout_ms)
{
	if (launch->ended)
		return 1;
	return pl_launch_has_exited(launch, timeout_ms) ? reap(launch) : 0;
}

void pl_launch_cancel(struct pl_launch *launch)
{
	if (launch->ended || launch->pid <= 0)
		return;
	kill(launch->pid, SIGKILL);
	reap(launch);
}
