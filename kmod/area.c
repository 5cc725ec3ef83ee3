// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "area.h"
#include "compat.h"

/* Tracing is never a reason to wake the OOM killer. */
#define AREA_GFP (GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

int pl_area_alloc(struct pl_area *area, kuid_t user, u64 size)
{
	int err;

	size = round_up(size, PAGE_SIZE);
	err = pl_charge(&area->charge, user, size);
	if (err)
		return err;

	area->base = __vmalloc(size, AREA_GFP);
	if (!area->base) {
		pl_uncharge(&area->charge);
		return -ENOMEM;
	}
	area->size = size;
	return 0;
}

void pl_area_free(struct pl_area *area)
{
	vfree(area->base);
	area->base = NULL;
	pl_uncharge(&area->charge);
}

int pl_vma_prepare(struct vm_area_struct *vma, size_t size, bool writable)
{
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_end - vma->vm_start != size)
		return -EINVAL;
	if (!writable && (vma->vm_flags & VM_WRITE))
		return -EACCES;

	pl_vma_change_flags(vma, VM_DONTEXPAND | VM_DONTDUMP, writable ? 0 : VM_MAYWRITE);
	return 0;
}

int pl_vma_hand_over(struct vm_area_struct *vma, struct file *shmem)
{
	vma_set_file(vma, shmem);
	vma->vm_pgoff = 0;
	return pl_file_mmap(shmem, vma);
}

int pl_area_map(const struct pl_area *area, struct vm_area_struct *vma, bool writable)
{
	int err = pl_vma_prepare(vma, area->size, writable);
	size_t offset;

	if (err)
		return err;

	/* A child may get other credentials, and has to ask for itself. */
	pl_vma_change_flags(vma, VM_DONTCOPY | VM_MIXEDMAP, 0);
	for (offset = 0; offset < area->size && !err; offset += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(area->base + offset));
		cond_resched();
	}
	return err;
}
