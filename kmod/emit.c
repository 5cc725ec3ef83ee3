// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/perfloom-emit: a process finds the session that covers it, and maps its rings. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "attachment.h"
#include "devices.h"
#include "doorbell.h"
#include "scope.h"
#include "thread_counters.h"

/* The innermost session that launched the caller, else the oldest that covers it. */
static struct pl_session *choose_session(void)
{
	struct pl_session *session, *chosen = NULL;

	pl_for_each_session(session) {
		if (pl_scope_covers_current(session) &&
		    (!chosen || (session->launched && session->members)))
			chosen = session;
	}
	return chosen;
}

static u64 domain_offset(const struct pl_session *session)
{
	return session->geometry.session << PERFLOOM_MMAP_SHIFT;
}

static int describe_session(struct perfloom_attach *answer)
{
	struct pl_session *session = choose_session();
	struct pl_domain *domain;

	if (!session)
		return -ESRCH;

	domain = pl_domain_get(session, current);
	if (IS_ERR(domain)) {
		WRITE_ONCE(session->nr_refused, session->nr_refused + 1);
		return PTR_ERR(domain);
	}

	answer->geometry = session->geometry;
	answer->offset = domain_offset(session);
	answer->flags = domain->pid_ns == session->pid_ns ? 0 : PERFLOOM_ATTACH_FOREIGN;
	answer->pid = task_tgid_nr_ns(current, session->pid_ns);
	answer->tid = pl_scope_tid(session, current);
	return 0;
}

static long emit_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct perfloom_attach answer = {};
	int err;

	if (command == PERFLOOM_IOC_TRIGGER)
		return pl_trigger_call((const void __user *)argument);
	if (command == PERFLOOM_IOC_READ_THREAD)
		return pl_thread_counters_read((void __user *)argument);
	if (command != PERFLOOM_IOC_ATTACH)
		return -ENOTTY;

	if (mutex_lock_killable(&pl_lock))
		return -EINTR;
	err = describe_session(&answer);
	mutex_unlock(&pl_lock);
	if (err)
		return err;

	return copy_to_user((void __user *)argument, &answer, sizeof(answer)) ? -EFAULT : 0;
}

/* Everything is decided afresh: the descriptor and the earlier answer prove nothing. */
static int map_domain(struct vm_area_struct *vma)
{
	struct pl_session *other, *session = choose_session();
	struct pl_domain *domain;
	int err;

	if (!session || vma->vm_pgoff != domain_offset(session) >> PAGE_SHIFT)
		return -ESTALE;
	domain = pl_domain_find(session, current);
	if (!domain)
		return -ESTALE;

	err = pl_attachment_create(domain, vma);
	if (err) {
		WRITE_ONCE(session->nr_refused, session->nr_refused + 1);
		return err;
	}

	pl_scope_record_attach(session, domain->user);
	pl_for_each_session(other) {
		if (other != session && pl_scope_covers_current(other))
			WRITE_ONCE(other->nr_elsewhere, other->nr_elsewhere + 1);
	}
	return 0;
}

static int emit_mmap(struct file *file, struct vm_area_struct *vma)
{
	int err;

	if (vma->vm_pgoff == PERFLOOM_MMAP_DOORBELL >> PAGE_SHIFT)
		return pl_doorbell_map(vma);

	if (mutex_lock_killable(&pl_lock))
		return -EINTR;
	err = map_domain(vma);
	mutex_unlock(&pl_lock);
	return err;
}

static const struct file_operations emit_operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = emit_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = emit_mmap,
};

struct miscdevice pl_emit_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "perfloom-emit",
	.fops = &emit_operations,
	.mode = 0666,
};
