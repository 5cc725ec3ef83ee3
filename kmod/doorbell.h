/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page through which running programs notice a new session. */
#ifndef PL_DOORBELL_H
#define PL_DOORBELL_H

#include <linux/mm_types.h>

int pl_doorbell_init(void);
void pl_doorbell_exit(void);
int pl_doorbell_map(struct vm_area_struct *vma);
void pl_doorbell_ring(void);

#endif
