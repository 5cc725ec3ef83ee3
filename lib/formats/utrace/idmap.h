/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A map from nearly consecutive ids to numbers, which keeps what exceeds 1 MiB in a file. */
#ifndef PL_UTRACE_IDMAP_H
#define PL_UTRACE_IDMAP_H

#include <stdint.h>

#define PL_IDMAP_MAX_ID ((1u << 28) - 1)

struct pl_idmap;

struct pl_idmap *pl_idmap_new(void);
void pl_idmap_free(struct pl_idmap *map);
int pl_idmap_set(struct pl_idmap *map, uint32_t id, uint32_t value);
/* @value is 0 for an id that was never set. */
int pl_idmap_get(struct pl_idmap *map, uint32_t id, uint32_t *value);

#endif
