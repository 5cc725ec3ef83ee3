// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each attachment's mapping belongs to an empty shmem file of its own, with the domain's pages
 * put in by hand. Revoking unmaps that file. The process's next access then finds private zeros,
 * which its library reads as "detached": it gets no signal, and this module may be long gone.
 */
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/irq_work.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "access.h"
#include "attachment.h"
#include "compat.h"
#include "scope.h"

/* Bounds the walk that each context switch makes. */
#define MAX_PER_PROCESS 4
/* About what a file, an inode and this structure take. */
#define ATTACHMENT_COST 4096

struct pl_attachment {
	struct hlist_node by_mm;
	const struct mm_struct *mm; /* only a key: a stale match revokes what nobody maps */
	const struct cred *cred;
	struct pl_domain *domain; /* valid while the attachment is hashed */
	bool changed;
	struct file *shmem;
	struct pid *process;
	struct pl_charge charge;
	struct list_head revoking;
	struct rcu_head rcu;
};

static DEFINE_HASHTABLE(attachments, 10);
static LIST_HEAD(revoking);

static void revoke_changed(struct work_struct *work);
static DECLARE_DELAYED_WORK(revoke_work, revoke_changed);

static void queue_revoke_work(struct irq_work *work)
{
	schedule_delayed_work(&revoke_work, 0);
}

static DEFINE_IRQ_WORK(revoke_kick, queue_revoke_work);

static bool is_abandoned(const struct pl_attachment *attachment)
{
	return file_count(attachment->shmem) == 1;
}

static void unhash(struct pl_attachment *attachment)
{
	attachment->domain->nr_attachments--;
	attachment->domain->last_used_ns = ktime_get_ns();
	hash_del_rcu(&attachment->by_mm);
	list_add(&attachment->revoking, &revoking);
}

static void free_attachment(struct pl_attachment *attachment)
{
	fput(attachment->shmem);
	put_pid(attachment->process);
	put_cred(attachment->cred);
	pl_uncharge(&attachment->charge);
	kfree_rcu(attachment, rcu);
}

static void unmap_unhashed(void)
{
	struct pl_attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, &revoking, revoking) {
		struct address_space *mapping = attachment->shmem->f_mapping;

		/* mmap() links the area to the file only after our handler has returned. */
		if (!mapping_mapped(mapping) && !is_abandoned(attachment)) {
			schedule_delayed_work(&revoke_work, 1);
			continue;
		}
		unmap_mapping_range(mapping, 0, 0, 1);
		list_del(&attachment->revoking);
		free_attachment(attachment);
	}
}

/* Also revokes those of @session, which may be NULL. */
void pl_attachments_revoke(const struct pl_session *session)
{
	struct pl_attachment *attachment;
	struct hlist_node *next;
	unsigned int bucket;

	lockdep_assert_held(&pl_lock);
	hash_for_each_safe(attachments, bucket, next, attachment, by_mm) {
		if (attachment->domain->session == session || READ_ONCE(attachment->changed) ||
		    is_abandoned(attachment))
			unhash(attachment);
	}
	unmap_unhashed();
}

static void revoke_changed(struct work_struct *work)
{
	mutex_lock(&pl_lock);
	pl_attachments_revoke(NULL);
	mutex_unlock(&pl_lock);
}

void pl_attachments_recheck_current(void)
{
	const struct cred *cred = current_real_cred();
	const struct mm_struct *mm = current->mm;
	struct pl_attachment *attachment;

	if (!mm || (current->flags & PF_KTHREAD))
		return;

	hash_for_each_possible_rcu(attachments, attachment, by_mm, (unsigned long)mm) {
		const struct pl_domain *domain = attachment->domain;

		if (attachment->mm != mm || READ_ONCE(attachment->changed))
			continue;
		if (pl_task_is_dumpable(current) == domain->dumpable &&
		    (cred == attachment->cred || pl_creds_equal(cred, domain->cred)))
			continue;
		WRITE_ONCE(attachment->changed, true);
		irq_work_queue(&revoke_kick);
	}
}

static unsigned int count_own(void)
{
	struct pl_attachment *attachment;
	unsigned int count = 0;

	hash_for_each_possible(attachments, attachment, by_mm, (unsigned long)current->mm)
		count += attachment->mm == current->mm;
	return count;
}

/* Programs write without a system call, so from now on the reader has to look for itself. */
static void announce_first_writer(struct pl_session *session)
{
	lockdep_assert_held(&pl_lock);
	if (session->fed)
		return;
	WRITE_ONCE(session->fed, true);
	wake_up_interruptible_all(&session->rings.readers);
}

int pl_attachment_create(struct pl_domain *domain, struct vm_area_struct *vma)
{
	struct pl_attachment *attachment;
	int err;

	/* Nothing tells us when a process unmaps or exits, so each newcomer clears up. */
	pl_attachments_revoke(NULL);
	if (count_own() >= MAX_PER_PROCESS)
		return -EBUSY;

	attachment = kzalloc(sizeof(*attachment), GFP_KERNEL);
	if (!attachment)
		return -ENOMEM;
	err = pl_charge(&attachment->charge, pl_payer_of(current_cred()), ATTACHMENT_COST);
	if (err)
		goto fail_charge;
	attachment->shmem = shmem_file_setup("perfloom", domain->memory.size, PL_SHMEM_NORESERVE);
	err = PTR_ERR_OR_ZERO(attachment->shmem);
	if (err)
		goto fail_file;
	err = pl_area_map(&domain->memory, vma, true) ?: pl_vma_hand_over(vma, attachment->shmem);
	if (err)
		goto fail_map;

	attachment->mm = current->mm;
	attachment->cred = get_current_cred();
	attachment->process = get_pid(task_tgid(current));
	attachment->domain = domain;
	domain->nr_attachments++;
	hash_add_rcu(attachments, &attachment->by_mm, (unsigned long)current->mm);
	announce_first_writer(domain->session);
	return 0;

fail_map:
	fput(attachment->shmem);
fail_file:
	pl_uncharge(&attachment->charge);
fail_charge:
	kfree(attachment);
	return err;
}

void pl_attachments_count_elsewhere(struct pl_session *session)
{
	struct pl_attachment *attachment;
	unsigned int bucket;

	rcu_read_lock();
	hash_for_each(attachments, bucket, attachment, by_mm) {
		struct task_struct *task = pid_task(attachment->process, PIDTYPE_TGID);

		if (task && attachment->domain->session != session && !is_abandoned(attachment) &&
		    pl_scope_covers(session, task))
			WRITE_ONCE(session->nr_elsewhere, session->nr_elsewhere + 1);
	}
	rcu_read_unlock();
}

/* Every session has stopped, so only mappings that were being made or undone can be left. */
void pl_attachments_exit(void)
{
	bool busy;

	irq_work_sync(&revoke_kick);
	do {
		flush_delayed_work(&revoke_work);
		mutex_lock(&pl_lock);
		busy = !list_empty(&revoking);
		mutex_unlock(&pl_lock);
	} while (busy);
	cancel_delayed_work_sync(&revoke_work);
}
