// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actor.h"
#include "scenario.h"

static int own_socket = -1;

struct actor actor_start(void (*play)(void))
{
	int sockets[2];
	char byte;
	pid_t pid;

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	pid = fork();
	REQUIRE(pid >= 0);
	if (!pid) {
		close(sockets[0]);
		own_socket = sockets[1];
		play();
		for (;;)
			actor_pause();
	}
	close(sockets[1]);
	REQUIRE(read(sockets[0], &byte, 1) == 1);
	return (struct actor){ pid, sockets[0] };
}

bool actor_resume(const struct actor *actor)
{
	char byte = 0;

	return send(actor->socket, &byte, 1, MSG_NOSIGNAL) == 1 &&
	       read(actor->socket, &byte, 1) == 1;
}

void actor_end(const struct actor *actor)
{
	kill(actor->pid, SIGKILL);
	waitpid(actor->pid, NULL, 0);
	close(actor->socket);
}

void actor_pause(void)
{
	char byte = 0;

	if (send(own_socket, &byte, 1, MSG_NOSIGNAL) != 1 || read(own_socket, &byte, 1) != 1)
		_exit(0);
}

void become_user(uid_t id)
{
	REQUIRE(!setgroups(0, NULL) && !setresgid(id, id, id) && !setresuid(id, id, id));
	REQUIRE(!prctl(PR_SET_DUMPABLE, 1));
}

void become_user_with(uid_t id, int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	REQUIRE(!prctl(PR_SET_KEEPCAPS, 1));
	become_user(id);
	sets[CAP_TO_INDEX(capability)].permitted = 1U << capability % 32;
	sets[CAP_TO_INDEX(capability)].effective = 1U << capability % 32;
	REQUIRE(!syscall(SYS_capset, &header, sets));
}

void become_user1(void)
{
	become_user(USER1);
}

void become_user2(void)
{
	become_user(USER2);
}

void enter_pid_namespace(void)
{
	pid_t child;

	REQUIRE(!unshare(CLONE_NEWPID));
	child = fork();
	REQUIRE(child >= 0);
	if (child) {
		waitpid(child, NULL, 0);
		_exit(0);
	}
}
