/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that differs between the kernels we build for. */
#ifndef PL_COMPAT_H
#define PL_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
static inline void pl_vma_change_flags(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#else
#define pl_vma_change_flags vm_flags_mod
#endif

/* Elsewhere a hardened copy_from_user_nofault() takes a lock that an interrupt can find held. */
#define PL_INTERRUPTS_CAN_READ_USER                         \
	(!IS_ENABLED(CONFIG_HARDENED_USERCOPY) ||           \
	 LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 10) ||  \
	 (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 36) && \
	  LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)))

/* Since Linux 6.7, a mapping of a file on overlayfs holds the file beneath. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define pl_file_user_path(file) (&(file)->f_path)
#else
#define pl_file_user_path file_user_path
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void pl_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#else
#define pl_hrtimer_setup hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define PL_EXIT_PROBE_ARGS struct task_struct *task
#else
#define PL_EXIT_PROBE_ARGS struct task_struct *task, bool group_dead
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define pl_file_mmap call_mmap
#else
#define pl_file_mmap vfs_mmap
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define PL_NEWTASK_PROBE_ARGS struct task_struct *task, unsigned long clone_flags
#else
#define PL_NEWTASK_PROBE_ARGS struct task_struct *task, u64 clone_flags
#endif

/* Pages are accounted as they are touched. Linux 7.0 made the flags a bitmap. */
#ifdef mk_vma_flags
#define PL_SHMEM_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define PL_SHMEM_NORESERVE VM_NORESERVE
#endif

#endif
