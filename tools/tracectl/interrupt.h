/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* SIGINT, SIGQUIT, SIGTERM and SIGHUP, for commands that must end in good order. */
#ifndef TRACECTL_INTERRUPT_H
#define TRACECTL_INTERRUPT_H

#include <sys/types.h>

/* From now on they are counted, and no longer end this process. Those that are ignored stay so. */
void interrupts_catch(void);
/* Also passes them on to @pid, unless the terminal has sent them to both. 0 ends that. */
void interrupts_forward(pid_t pid);
unsigned int interrupts_count(void);

#endif
