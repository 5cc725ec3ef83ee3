/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Child processes that play other users, a step at a time. They check things with REQUIRE(). */
#ifndef SELFTESTS_ACTOR_H
#define SELFTESTS_ACTOR_H

#include <stdbool.h>
#include <sys/types.h>

#define USER1 1000
#define USER2 1001

struct actor {
	pid_t pid;
	int socket;
};

/* Forks, and runs @play up to its first pause. After @play the actor pauses for good. */
struct actor actor_start(void (*play)(void));
/* Runs the actor up to its next pause. False if it died instead. */
bool actor_resume(const struct actor *actor);
void actor_end(const struct actor *actor);
/* For the actor, which exits here if the test has ended. */
void actor_pause(void);

/* From root to that user and group, with no other groups, and dumpable as after an exec. */
void become_user(uid_t id);
/* The same, but keeps one capability. */
void become_user_with(uid_t id, int capability);
void become_user1(void);
void become_user2(void);
/* Returns in a child that is the first process of a new pid namespace. */
void enter_pid_namespace(void);

#endif
