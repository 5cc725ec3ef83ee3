/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Setting the message behind perfloom_error_message(). */
#ifndef PL_COMMON_ERROR_H
#define PL_COMMON_ERROR_H

#include <errno.h>

/* The arguments may include the current message, to put context before it. */
void pl_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Appends errno's text to the message, and leaves errno alone. */
void pl_set_system_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Changes with each message of this thread, which shows whether a callback has set one. */
unsigned int pl_message_count(void);

/* Macros, so that compilers and analysers see which value comes back. */
#define pl_error(error, ...) (pl_set_message(__VA_ARGS__), (error))
#define pl_system_error(...) (pl_set_system_message(__VA_ARGS__), pl_negative_errno())

static inline int pl_negative_errno(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

#endif
