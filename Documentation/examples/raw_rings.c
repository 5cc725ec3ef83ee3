// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Records a command with nothing but the module's header, ioctl() and mmap(), as kernel-abi.md
 * describes. Prints each region as it begins, and at the end the number of switches.
 *
 *   build/examples/raw_rings build/examples/regions
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/perfloom.h>

#define RING_SIZE (1u << 20)
#define PACKET_SIZE PERFLOOM_PACKET_SIZE(RING_SIZE)

static int session;
static struct perfloom_status status;
static char *domain;
static unsigned long switches;

static void *map(__u64 offset, size_t size, int protection)
{
	void *base = mmap(NULL, size, protection, MAP_SHARED, session, (off_t)offset);

	if (base == MAP_FAILED)
		err(1, "mmap");
	return base;
}

/* The program can write all of its domain, so each id and length is checked. */
static void print_site(__u16 id)
{
	size_t offset = (size_t)id * PERFLOOM_REC_ALIGN;
	const char *text = domain + offset + sizeof(struct perfloom_registration);
	struct perfloom_registration entry;
	size_t category;

	memcpy(&entry, domain + offset, sizeof(entry));
	if (entry.kind != PERFLOOM_ENTRY_SITE ||
	    entry.length > PERFLOOM_DOMAIN_RINGS - offset - sizeof(entry))
		return;
	category = strnlen(text, entry.length);
	if (category < entry.length)
		printf("%.*s\n", (int)(entry.length - category - 1), text + category + 1);
}

/* Returns how far it is to the next record. */
static size_t read_record(const char *at, size_t room)
{
	struct perfloom_record record;
	size_t size;

	memcpy(&record, at, sizeof(record));
	size = PERFLOOM_REC_SIZE(record.tag & PERFLOOM_REC_HAS_PAYLOAD ? record.data : 0);
	if (record.tag == PERFLOOM_REC_PAD || size > room)
		return room;

	if (PERFLOOM_TAG_LOW(record.tag) == PERFLOOM_REC_SWITCH)
		switches++;
	if (PERFLOOM_TAG_LOW(record.tag) == PERFLOOM_REC_BEGIN && domain)
		print_site(record.data);
	if (PERFLOOM_TAG_LOW(record.tag) == PERFLOOM_REC_BEGIN_TEXT)
		printf("%.*s\n", record.data, at + sizeof(record));
	return size;
}

static void read_ring(char *set, __u32 count, __u32 index, struct perfloom_cursor *cursor)
{
	const struct perfloom_ring *ring = (struct perfloom_ring *)set + index;
	const char *data = set + PERFLOOM_RINGS_DATA(count) + (size_t)index * RING_SIZE;
	/* Pairs with the writer's release of the head. */
	__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	__u64 tail = cursor->tail & ~(__u64)(PERFLOOM_REC_ALIGN - 1);

	while (tail < head && head - tail <= RING_SIZE)
		tail += read_record(data + tail % RING_SIZE, PACKET_SIZE - tail % PACKET_SIZE);
	/* Pairs with the writer's acquire of the tail. */
	__atomic_store_n(&cursor->tail, tail, __ATOMIC_RELEASE);
}

/* A command that keeps its credentials has one domain. Its spill ring is left out here. */
static void read_user_rings(void)
{
	__u32 nr_cpus = status.geometry.nr_cpus;
	char *set;

	if (ioctl(session, PERFLOOM_IOC_STATUS, &status))
		err(1, "PERFLOOM_IOC_STATUS");
	if (!status.nr_domains)
		return;
	if (!domain)
		domain = map(PERFLOOM_MMAP_DOMAIN(0), PERFLOOM_DOMAIN_SIZE(nr_cpus, RING_SIZE),
			     PROT_READ | PROT_WRITE);

	set = domain + PERFLOOM_DOMAIN_RINGS;
	for (__u32 cpu = 0; cpu < nr_cpus; cpu++)
		read_ring(set, nr_cpus + 1, cpu, &((struct perfloom_ring *)set)[cpu].cursor);
}

static pid_t launch(char **command)
{
	struct perfloom_cover cover = { .flags = PERFLOOM_COVER_LAUNCHED };
	pid_t child = fork();

	if (child)
		return child;
	cover.pid = (__u32)getpid();
	if (ioctl(session, PERFLOOM_IOC_COVER, &cover))
		err(126, "PERFLOOM_IOC_COVER");
	execvp(command[0], command);
	err(127, "%s", command[0]);
}

int main(int argc, char **argv)
{
	struct perfloom_create create = { .user_ring_size = RING_SIZE,
					  .kernel_ring_size = RING_SIZE };
	int control = open(PERFLOOM_CONTROL_DEVICE, O_RDWR | O_CLOEXEC);
	struct perfloom_cursor *cursors;
	bool running = true;
	char *rings;
	__u32 count;
	pid_t child;

	if (argc < 2)
		errx(2, "usage: raw_rings COMMAND...");
	if (control < 0)
		err(1, PERFLOOM_CONTROL_DEVICE);
	session = ioctl(control, PERFLOOM_IOC_CREATE, &create);
	if (session < 0 || ioctl(session, PERFLOOM_IOC_STATUS, &status))
		err(1, "cannot start a session");

	count = status.nr_kernel_rings;
	rings = map(PERFLOOM_MMAP_KERNEL_RINGS, PERFLOOM_RINGS_SIZE(count, RING_SIZE), PROT_READ);
	cursors = map(PERFLOOM_MMAP_CURSORS, count * sizeof(*cursors), PROT_READ | PROT_WRITE);
	child = launch(argv + 1);
	if (child < 0)
		err(1, "fork");

	while (running) {
		struct pollfd ready = { .fd = session, .events = POLLIN };

		/* Kernel rings wake us. Programs make no system call, so their rings need a timeout. */
		poll(&ready, 1, 5);
		running = !waitpid(child, NULL, WNOHANG);
		for (__u32 i = 0; i < count; i++)
			read_ring(rings, count, i, &cursors[i]);
		read_user_rings();
	}
	printf("%lu switches\n", switches);
	return 0;
}
