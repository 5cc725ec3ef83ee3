// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A thread's counters from perf_event_open(). They are pinned, so they never take turns. */
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emit/counters.h"

struct group_reading {
	uint64_t count;
	struct {
		uint64_t value, id;
	} members[PERFLOOM_THREAD_EVENTS];
};

static struct perf_event_attr describe(const struct perfloom_event *event)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.exclude_user = !!(event->flags & PERFLOOM_EVENT_NO_USER),
		.exclude_kernel = !!(event->flags & PERFLOOM_EVENT_NO_KERNEL),
		.exclude_hv = !!(event->flags & PERFLOOM_EVENT_NO_HYPERVISOR),
	};
}

static long open_event(struct perf_event_attr *attr, int leader)
{
	return syscall(SYS_perf_event_open, attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* The mapping keeps the event alive, so this way needs no descriptor. */
static const struct perf_event_mmap_page *map_event(const struct perfloom_event *event)
{
	struct perf_event_attr attr = describe(event);
	void *page;
	long fd;

	attr.config1 |= PL_PMU_READS_CONFIG1;
	attr.pinned = 1;
	fd = open_event(&attr, -1);
	if (fd < 0)
		return NULL;
	page = mmap(NULL, getauxval(AT_PAGESZ), PROT_READ, MAP_SHARED, (int)fd, 0);
	syscall(SYS_close, fd);
	return page == MAP_FAILED ? NULL : page;
}

bool pl_perf_map_counters(struct pl_counters *counters)
{
	bool readable = PL_HAVE_PMU_READS && counters->count == counters->rules.nr_events;

	for (uint32_t i = 0; readable && i < counters->count; i++) {
		counters->pages[i] = map_event(&counters->rules.events[i]);
		readable = counters->pages[i] && counters->pages[i]->cap_user_rdpmc;
	}
	/* arm64 sets that capability even while its sysctl forbids reading, but names no register. */
	readable = readable && counters->pages[0]->index;
	if (!readable)
		pl_perf_release_counters(counters, false);
	return readable;
}

static int find_leader(const struct pl_counters *counters, uint32_t event)
{
	for (uint32_t i = 0; i < event; i++) {
		if (counters->descriptors[i].leads &&
		    counters->rules.group_of[i] == counters->rules.group_of[event])
			return counters->descriptors[i].fd;
	}
	return -1;
}

static void open_in_group(struct pl_counters *counters, uint32_t event)
{
	struct pl_perf_descriptor *descriptor = &counters->descriptors[event];
	struct perf_event_attr attr = describe(&counters->rules.events[event]);
	int leader = find_leader(counters, event);

	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	/* arm64 checks that a group fits the PMU only if something will enable its leader. */
	attr.pinned = attr.disabled = attr.enable_on_exec = leader < 0;
	descriptor->fd = pl_move_out_of_reach(open_event(&attr, leader));
	if (descriptor->fd >= 0 &&
	    !syscall(SYS_ioctl, descriptor->fd, PERF_EVENT_IOC_ID, &descriptor->id))
		descriptor->leads = leader < 0;
}

bool pl_perf_open_counters(struct pl_counters *counters)
{
	bool any = false;

	for (uint32_t i = 0; i < counters->rules.nr_events; i++)
		open_in_group(counters, i);
	for (uint32_t i = 0; i < counters->rules.nr_events; i++) {
		if (counters->descriptors[i].leads)
			any |= !syscall(SYS_ioctl, counters->descriptors[i].fd,
					PERF_EVENT_IOC_ENABLE, 0);
	}
	return any;
}

/* Members come in the order in which they were opened. */
static bool read_group(const struct pl_counters *counters, uint32_t leader, uint64_t *counts)
{
	struct group_reading group;
	long length = syscall(SYS_read, counters->descriptors[leader].fd, &group, sizeof(group));
	size_t next = 0, count;

	if (length < (long)(sizeof(group.count) + sizeof(*group.members)))
		return false;
	count = ((size_t)length - sizeof(group.count)) / sizeof(*group.members);
	for (uint32_t i = leader; i < counters->rules.nr_events && next < count; i++) {
		if (counters->descriptors[i].id == group.members[next].id)
			counts[i] = group.members[next++].value;
	}
	return next;
}

void pl_perf_read_counters(struct pl_counters *counters, uint64_t *counts)
{
	for (uint32_t i = 0; i < counters->rules.nr_events; i++) {
		if (counters->descriptors[i].leads && !read_group(counters, i, counts))
			counters->descriptors[i].leads = false;
	}
}

/* A child inherits the descriptors, but not the pages, whose addresses it may have used since. */
void pl_perf_release_counters(struct pl_counters *counters, bool forked)
{
	for (uint32_t i = 0; i < PERFLOOM_THREAD_EVENTS; i++) {
		struct pl_perf_descriptor *descriptor = &counters->descriptors[i];
		uint64_t id = 0;

		if (counters->pages[i] && !forked)
			munmap((void *)counters->pages[i], getauxval(AT_PAGESZ));
		counters->pages[i] = NULL;
		if (descriptor->id && !syscall(SYS_ioctl, descriptor->fd, PERF_EVENT_IOC_ID, &id) &&
		    id == descriptor->id)
			syscall(SYS_close, descriptor->fd);
		*descriptor = (struct pl_perf_descriptor){ 0 };
	}
}
