/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a fuzz target defines, and what it may call. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* The target defines these two. The first returns 0; the second calls fuzz_add_seed*(). */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz_make_seeds(void);

/* Small valid inputs, for mutation to start from. */
void fuzz_add_seed(const void *data, size_t size);
void fuzz_add_seed_file(const char *path);

/* The path of a file that holds @data, until the next call. */
const char *fuzz_input_file(const void *data, size_t size);
/* A path at which the target may make and replace a file. It is removed at exit. */
const char *fuzz_scratch_file(void);

void fuzz_fail(const char *file, int line, const char *condition) __attribute__((noreturn));
#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

#endif
