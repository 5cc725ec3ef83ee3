// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Attaching to the portable back end. Its domain is System V shared memory, which needs no
 * descriptor and no path, and goes away with its last user however the recorder ends.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "emit/link.h"

static bool environment_read;
static uint64_t wanted_segment;
static uint64_t wanted_session;
/* A child goes on with its parent's mapping, which it may no longer have the right to make. */
static struct pl_mapping inherited;

/* strtoull() is not async-signal-safe. */
static const char *take_number(const char *text, uint64_t *number)
{
	for (*number = 0; *text >= '0' && *text <= '9'; text++)
		*number = *number * 10 + (uint64_t)(*text - '0');
	return text;
}

/* The program may clear its environment before it first records. */
__attribute__((constructor)) static void read_environment(void)
{
	const char *text = environment_read ? NULL : secure_getenv(PL_SESSION_VARIABLE);

	environment_read = true;
	if (!text)
		return;
	text = take_number(text, &wanted_segment);
	if (*text == ':')
		take_number(text + 1, &wanted_session);
}

static bool is_wanted(const struct pl_mapping *mapping)
{
	const struct perfloom_geometry *geometry = &mapping->geometry;

	return geometry->session == wanted_session && pl_is_ring_size(geometry->ring_size) &&
	       geometry->nr_cpus <= UINT16_MAX &&
	       PERFLOOM_DOMAIN_SIZE(geometry->nr_cpus, geometry->ring_size) == mapping->size;
}

static int map_segment(struct pl_mapping *mapping)
{
	struct shmid_ds status;
	void *base;

	mapping->segment = (int)wanted_segment;
	if (shmctl(mapping->segment, IPC_STAT, &status))
		return errno == EACCES ? -EACCES : -ESRCH;
	if (status.shm_segsz < PERFLOOM_DOMAIN_RINGS)
		return -ESRCH;
	base = shmat(mapping->segment, NULL, 0);
	if ((intptr_t)base == -1)
		return errno == ENOMEM ? -ENOMEM : -ESRCH;

	mapping->domain = base;
	mapping->size = status.shm_segsz;
	mapping->geometry = mapping->domain->geometry;
	if (is_wanted(mapping) && pl_load(mapping->domain->live))
		return 0;
	shmdt(base);
	return -ESRCH;
}

static bool in_other_pid_namespace(const struct perfloom_domain *domain)
{
	struct stat status;

	return domain->pid_namespace && !stat("/proc/self/ns/pid", &status) &&
	       status.st_ino != domain->pid_namespace;
}

int pl_portable_map(struct pl_mapping *mapping)
{
	int err = 0;

	read_environment();
	if (!wanted_session)
		return -ESRCH;

	if (inherited.domain)
		*mapping = inherited;
	else
		err = map_segment(mapping);
	if (err)
		return err;

	mapping->foreign = in_other_pid_namespace(mapping->domain);
	inherited = *mapping;
	return 0;
}

void pl_portable_forget(void)
{
	wanted_session = 0;
	inherited.domain = NULL;
}

/* The kernel gives the creator's id as we see it, or 0 if we cannot see it. */
bool pl_portable_recorder_died(const struct pl_link *link)
{
	struct shmid_ds status;

	return link->segment >= 0 && !shmctl(link->segment, IPC_STAT, &status) &&
	       status.shm_cpid > 0 && kill(status.shm_cpid, 0) && errno == ESRCH;
}
