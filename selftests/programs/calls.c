// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Built with -finstrument-functions. calls tree|jump|signal|threads */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf landing;

static void leaf(void)
{
}

static void slow_leaf(void)
{
	usleep(300000);
}

static void branch(void)
{
	leaf();
	slow_leaf();
}

static void descend(int levels, int number)
{
	if (levels)
		descend(levels - 1, number);
	else if (number)
		raise(number);
	else
		siglongjmp(landing, 1);
}

static __attribute__((noinline)) void on_signal(int number)
{
	siglongjmp(landing, number);
}

/* Its frame is larger than those that were jumped out of. */
static __attribute__((noinline)) void afterwards(void)
{
	volatile char room[8192];

	room[0] = 0;
	room[1] = room[0];
}

static void jump(int number)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	if (!sigsetjmp(landing, 1))
		descend(1, number);
	afterwards();
}

static void *in_thread(void *unused)
{
	leaf();
	return unused;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(kind, "tree")) {
		branch();
		leaf();
	} else if (!strcmp(kind, "threads")) {
		for (int i = 0; i < 100 && !pthread_create(&thread, NULL, in_thread, NULL); i++)
			pthread_join(thread, NULL);
	} else {
		jump(strcmp(kind, "signal") ? 0 : SIGUSR1);
	}
	return 0;
}
