// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <glib.h>
#include <signal.h>

#include "common/interrupt.h"

static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
static struct sigaction displaced_actions[G_N_ELEMENTS(numbers)];
static volatile sig_atomic_t count;
static volatile sig_atomic_t recipient;

static void on_interrupt(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	int saved_errno = errno;
	pid_t pid = recipient;

	count++;
	if (pid && info->si_code != SI_KERNEL && info->si_pid != pid)
		kill(pid, number);
	errno = saved_errno;
}

void pl_interrupts_catch(void)
{
	struct sigaction action = { .sa_sigaction = on_interrupt,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		sigaction(numbers[i], NULL, &displaced_actions[i]);
		if (displaced_actions[i].sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

void pl_interrupts_release(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaction(numbers[i], &displaced_actions[i], NULL);
	recipient = 0;
}

void pl_interrupts_forward(pid_t pid)
{
	recipient = pid;
}

pid_t pl_interrupts_recipient(void)
{
	return recipient;
}

unsigned int pl_interrupts_count(void)
{
	return (unsigned int)count;
}
