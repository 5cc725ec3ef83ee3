/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Made-up memory accesses, for tests and fuzz seeds. */
#ifndef SELFTESTS_ACCESSES_H
#define SELFTESTS_ACCESSES_H

#include <perfloom/memory.h>

/*
 * Entries of @type from a program that pushes to a stack, sweeps an array, walks a list and looks
 * things up at random. Free them with g_free().
 */
void *make_accesses(unsigned int type, size_t count, uint32_t seed);

#endif
