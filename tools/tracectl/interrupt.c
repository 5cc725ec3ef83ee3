// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counting and passing on the signals that ask a command to end. */
#include <errno.h>
#include <glib.h>
#include <signal.h>

#include "interrupt.h"

static volatile sig_atomic_t count;
static volatile sig_atomic_t recipient;

static void on_interrupt(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	int saved_errno = errno;

	count++;
	if (recipient && info->si_code != SI_KERNEL && info->si_pid != recipient)
		kill(recipient, number);
	errno = saved_errno;
}

void interrupts_catch(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_sigaction = on_interrupt,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction before;

		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

void interrupts_forward(pid_t pid)
{
	recipient = pid;
}

unsigned int interrupts_count(void)
{
	return (unsigned int)count;
}
