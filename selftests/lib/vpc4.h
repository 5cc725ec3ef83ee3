/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stand-in for Simutrace, which no distribution has: Burtscher's VPC4 predictors, then LZMA. */
#ifndef SELFTESTS_VPC4_H
#define SELFTESTS_VPC4_H

#include <perfloom/memory.h>

/* The bytes that the accesses would take, without a container. Uses the current folder, and xz. */
size_t vpc4_size(const struct perfloom_access64 *accesses, size_t count);

#endif
