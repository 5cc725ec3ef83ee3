/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Zeroed memory that is charged to a user and can be mapped. */
#ifndef PL_AREA_H
#define PL_AREA_H

#include <linux/mm_types.h>

#include "quota.h"

struct pl_area {
	void *base;
	size_t size;
	struct pl_charge charge;
};

int pl_area_alloc(struct pl_area *area, kuid_t user, u64 size);
/* Accepts an area that was never allocated. Mapped pages live on until they are unmapped. */
void pl_area_free(struct pl_area *area);
int pl_area_map(const struct pl_area *area, struct vm_area_struct *vma, bool writable);

/* Checks that @vma is shared and takes @size bytes, and settles what it may become. */
int pl_vma_prepare(struct vm_area_struct *vma, size_t size, bool writable);
/* Hands @vma over to a shmem file, so that the mapping does not pin this module. */
int pl_vma_hand_over(struct vm_area_struct *vma, struct file *shmem);

#endif
