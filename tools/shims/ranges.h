/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the annotations of NVTX and ROCTx have in common. */
#ifndef PL_SHIM_RANGES_H
#define PL_SHIM_RANGES_H

#include "shim.h"

/* Both return the range's level, from 0. A pop with no range open returns -1. */
int range_push(const char *category, const char *name);
int range_pop(void);

/* These ranges need not nest, and may end in another thread: a mark, and a flow to their end. */
uint64_t range_start(const char *name);
void range_stop(uint64_t id);

#endif
