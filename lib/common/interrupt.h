/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* SIGINT, SIGQUIT, SIGTERM and SIGHUP, for work that must end in good order. */
#ifndef PL_COMMON_INTERRUPT_H
#define PL_COMMON_INTERRUPT_H

#include <sys/types.h>

/* From now on they are counted, and no longer end this process. Those that are ignored stay so. */
void pl_interrupts_catch(void);
/* Gives them back the actions that they had. */
void pl_interrupts_release(void);
/* Also passes them on to @pid, unless the terminal has sent them to both. 0 ends that. */
void pl_interrupts_forward(pid_t pid);
pid_t pl_interrupts_recipient(void);
unsigned int pl_interrupts_count(void);

#endif
