// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The page is a shmem file's, so that programs can keep it after this module has gone. */
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/shmem_fs.h>

#include "area.h"
#include "compat.h"
#include "doorbell.h"

static struct file *shmem;
/* Our reference keeps it the file's page, and in memory. */
static struct page *page;

int pl_doorbell_init(void)
{
	shmem = shmem_file_setup("perfloom-doorbell", PAGE_SIZE, PL_SHMEM_NORESERVE);
	if (IS_ERR(shmem))
		return PTR_ERR(shmem);

	/* Nobody may write, cut or punch it, even by way of /proc/PID/map_files. */
	file_inode(shmem)->i_flags |= S_IMMUTABLE;
	SHMEM_I(file_inode(shmem))->seals |= F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE;

	/* Not movable, since it stays pinned. */
	page = shmem_read_mapping_page_gfp(shmem->f_mapping, 0, GFP_KERNEL);
	if (IS_ERR(page)) {
		fput(shmem);
		return PTR_ERR(page);
	}
	set_page_dirty_lock(page);
	return 0;
}

void pl_doorbell_exit(void)
{
	put_page(page);
	fput(shmem);
}

int pl_doorbell_map(struct vm_area_struct *vma)
{
	return pl_vma_prepare(vma, PAGE_SIZE, false) ?: pl_vma_hand_over(vma, shmem);
}

void pl_doorbell_ring(void)
{
	atomic_t *word = kmap_local_page(page);

	/* Fully ordered: a program that sees the new value will find what caused it. */
	atomic_fetch_inc(word);
	kunmap_local(word);
}
