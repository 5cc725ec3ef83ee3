// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Attaching through the module. It uses syscall(), as the wrappers are cancellation points. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perfloom.h>

#include "emit/link.h"

/* A session can stop between our question and our mapping. */
#define MAP_ATTEMPTS 4

static const uint32_t *doorbell;
static uint32_t last_heard;

static int open_device(void)
{
	long fd = syscall(SYS_openat, AT_FDCWD, PERFLOOM_EMIT_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static int ask(int fd, struct perfloom_attach *answer)
{
	return syscall(SYS_ioctl, fd, PERFLOOM_IOC_ATTACH, answer) ? -errno : 0;
}

static void listen_to_doorbell(void)
{
	/* Pairs with the module's increment: we ask only after we have listened. */
	if (doorbell)
		last_heard = __atomic_load_n(doorbell, __ATOMIC_ACQUIRE);
}

static int map_doorbell(int fd)
{
	void *page = mmap(NULL, sizeof(*doorbell), PROT_READ, MAP_SHARED, fd,
			  PERFLOOM_MMAP_DOORBELL);

	if (page == MAP_FAILED)
		return -errno;
	doorbell = page;
	return 0;
}

static int map_domain(int fd, struct pl_mapping *mapping)
{
	struct perfloom_attach answer = { 0 };
	int err;

	listen_to_doorbell();
	err = ask(fd, &answer);
	if (err)
		return err;

	mapping->geometry = answer.geometry;
	mapping->size = PERFLOOM_DOMAIN_SIZE(answer.geometry.nr_cpus, answer.geometry.ring_size);
	mapping->foreign = answer.flags & PERFLOOM_ATTACH_FOREIGN;
	mapping->segment = -1;
	mapping->domain = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			       (off_t)answer.offset);
	return mapping->domain == MAP_FAILED ? -errno : 0;
}

int pl_module_map(struct pl_mapping *mapping)
{
	int fd, err, attempts = 0;

	listen_to_doorbell();
	fd = open_device();
	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE ? fd : -ESRCH;

	err = doorbell ? 0 : map_doorbell(fd);
	if (!err) {
		do
			err = map_domain(fd, mapping);
		while (err == -ESTALE && ++attempts < MAP_ATTEMPTS);
	}
	syscall(SYS_close, fd);
	return err;
}

void pl_module_fall_quiet(void)
{
	if (!doorbell) {
		pl_store(perfloom_doorbell.quiet, *perfloom_doorbell.word);
		return;
	}
	pl_store(perfloom_doorbell.quiet, last_heard);
	pl_store(perfloom_doorbell.word, doorbell);
}

void pl_module_trigger(const struct perfloom_trigger_call *call)
{
	int saved_errno = errno;
	int fd = open_device();

	if (fd >= 0) {
		syscall(SYS_ioctl, fd, PERFLOOM_IOC_TRIGGER, call);
		syscall(SYS_close, fd);
	}
	errno = saved_errno;
}

bool pl_module_identify(const struct pl_link *link, struct perfloom_task *task)
{
	struct perfloom_attach answer = { 0 };
	int fd = open_device();
	int err;

	if (fd < 0)
		return false;
	err = ask(fd, &answer);
	syscall(SYS_close, fd);
	if (err || answer.geometry.session != link->session)
		return false;

	task->pid = answer.pid;
	task->tid = answer.tid;
	return true;
}
