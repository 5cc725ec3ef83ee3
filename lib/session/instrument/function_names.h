/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the file and address by which the shim names a function to its symbol. */
#ifndef PL_SESSION_FUNCTION_NAMES_H
#define PL_SESSION_FUNCTION_NAMES_H

#include <perfloom/instrument.h>

struct pl_function_names;

struct pl_function {
	struct perfloom_string name;
	bool wanted;
};

struct pl_function_names *pl_function_names_new(const struct perfloom_instrument_options *options);
void pl_function_names_free(struct pl_function_names *names);
/* NULL if @text names no function. Valid until pl_function_names_trim(). */
const struct pl_function *pl_function_names_find(struct pl_function_names *names, const char *text);
/* Keeps the memory flat when a command runs ever more programs. */
void pl_function_names_trim(struct pl_function_names *names);
/* How many files were gone or had changed. */
uint64_t pl_function_names_missed(const struct pl_function_names *names);

#endif
