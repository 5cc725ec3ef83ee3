// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ioctls of captures and triggers, with each field wrong in turn. */
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "flight.h"

#define BAD_ADDRESS ((void *)8)

static const struct perfloom_arm sound_arm = { .kinds = 7, .max_captures = 1 };

static int call(int fd, unsigned long command, const void *argument)
{
	int result = ioctl(fd, command, argument);

	return result < 0 ? -errno : result;
}

#define ARM(fd, change)                                \
	({                                             \
		struct perfloom_arm asked = sound_arm; \
		asked change;                          \
		call(fd, PERFLOOM_IOC_ARM, &asked);    \
	})
#define CAPTURE(fd, ...) call(fd, PERFLOOM_IOC_CAPTURE, &(struct perfloom_capture){ __VA_ARGS__ })
#define DISCARD(fd, ...) call(fd, PERFLOOM_IOC_DISCARD, &(struct perfloom_capture){ __VA_ARGS__ })
#define TRIGGER(fd, ...) \
	call(fd, PERFLOOM_IOC_TRIGGER, &(struct perfloom_trigger_call){ __VA_ARGS__ })

/* One that covers this process. */
static int create_session(void)
{
	struct perfloom_create request = {
		.mode = PERFLOOM_MODE_OVERWRITE,
		.user_ring_size = SMALL_RING,
		.kernel_ring_size = SMALL_RING,
	};
	int fd = call(open(PERFLOOM_CONTROL_DEVICE, O_RDWR), PERFLOOM_IOC_CREATE, &request);

	REQUIRE(!call(fd, PERFLOOM_IOC_COVER, &(struct perfloom_cover){ .pid = (__u32)getpid() }));
	return fd;
}

static struct perfloom_status status_of(int fd)
{
	struct perfloom_status status = { 0 };

	REQUIRE(!call(fd, PERFLOOM_IOC_STATUS, &status));
	return status;
}

static size_t domain_size(int fd)
{
	return PERFLOOM_DOMAIN_SIZE(status_of(fd).geometry.nr_cpus, SMALL_RING);
}

static int try_map(int fd, size_t size, int protection, int flags, uint64_t offset)
{
	void *mapping = mmap(NULL, size, protection, flags, fd, (off_t)offset);

	return mapping == MAP_FAILED ? -errno : munmap(mapping, size);
}

TEST(arm)
{
	int fd = create_session();

	EXPECT_EQ(0, ARM(fd, .max_captures = PERFLOOM_MAX_CAPTURES));
	EXPECT_EQ(0, ARM(fd, .signals = UINT64_MAX));
	EXPECT_EQ(0, ARM(fd, .interval_ns = UINT64_MAX));
	EXPECT_EQ(-EINVAL, ARM(fd, .kinds = 1u << PERFLOOM_TRIGGER_KINDS));
	EXPECT_EQ(-EINVAL, ARM(fd, .max_captures = 0));
	EXPECT_EQ(-EINVAL, ARM(fd, .max_captures = PERFLOOM_MAX_CAPTURES + 1));
	for (size_t i = 0; i < G_N_ELEMENTS(sound_arm.reserved); i++)
		EXPECT_EQ(-EINVAL, ARM(fd, .reserved[i] = 1));
	EXPECT_EQ(-EFAULT, call(fd, PERFLOOM_IOC_ARM, BAD_ADDRESS));
}

TEST(capture_and_discard)
{
	int fd = create_session();

	EXPECT_EQ(FD_CLOEXEC, fcntl(CAPTURE(fd, 0), F_GETFD));
	EXPECT_EQ(-EINVAL, CAPTURE(fd, .flags = 2));
	EXPECT_EQ(-EINVAL, CAPTURE(fd, .padding = 1));
	EXPECT_EQ(-EINVAL, CAPTURE(fd, .serial = 1));
	EXPECT_EQ(-EINVAL, CAPTURE(fd, .reserved[0] = 1));
	EXPECT_EQ(-EINVAL, CAPTURE(fd, .reserved[1] = 1));
	EXPECT_EQ(-ENOENT, CAPTURE(fd, .flags = PERFLOOM_CAPTURE_HELD));
	EXPECT_EQ(-EFAULT, call(fd, PERFLOOM_IOC_CAPTURE, BAD_ADDRESS));

	EXPECT_EQ(-ENOENT, DISCARD(fd, .serial = 0));
	EXPECT_EQ(-ENOENT, DISCARD(fd, .serial = UINT64_MAX));
	EXPECT_EQ(-EINVAL, DISCARD(fd, .flags = PERFLOOM_CAPTURE_HELD));
	EXPECT_EQ(-EINVAL, DISCARD(fd, .padding = 1));
	EXPECT_EQ(-EINVAL, DISCARD(fd, .reserved[0] = 1));
	EXPECT_EQ(-EINVAL, DISCARD(fd, .reserved[1] = 1));
	EXPECT_EQ(-EFAULT, call(fd, PERFLOOM_IOC_DISCARD, BAD_ADDRESS));
}

TEST(trigger)
{
	int emit = open(PERFLOOM_EMIT_DEVICE, O_RDWR), fd = create_session();
	struct perfloom_trigger_call endless = { 0 };

	ASSERT_EQ(0, ARM(fd, .signals = UINT64_MAX));
	memset(endless.text, 'x', sizeof(endless.text));
	EXPECT_EQ(-EINVAL, call(emit, PERFLOOM_IOC_TRIGGER, &endless));
	EXPECT_EQ(-EINVAL, TRIGGER(emit, .kind = PERFLOOM_TRIGGER_SIGNAL, .value = SIGSEGV));
	EXPECT_EQ(-EINVAL, TRIGGER(emit, .kind = UINT32_MAX));
	EXPECT_EQ(-EINVAL, TRIGGER(emit, .value = 1));
	for (size_t i = 0; i < G_N_ELEMENTS(endless.reserved); i++) {
		struct perfloom_trigger_call asked = { 0 };

		asked.reserved[i] = 1;
		EXPECT_EQ(-EINVAL, call(emit, PERFLOOM_IOC_TRIGGER, &asked));
	}
	EXPECT_EQ(-EFAULT, call(emit, PERFLOOM_IOC_TRIGGER, BAD_ADDRESS));
	EXPECT_EQ(0, TRIGGER(emit, .session = UINT64_MAX));
	EXPECT_EQ(-ENOTTY, TRIGGER(fd, 0));

	ASSERT_EQ(0, call(fd, PERFLOOM_IOC_STOP, NULL));
	EXPECT_EQ(-ENOENT, CAPTURE(fd, .flags = PERFLOOM_CAPTURE_HELD));
}

TEST(a_held_capture_is_announced_once_and_outlives_its_session)
{
	int held, emit = open(PERFLOOM_EMIT_DEVICE, O_RDWR), fd = create_session();
	struct pollfd poller = { .fd = fd, .events = POLLPRI };
	struct perfloom_trigger_info info = { 0 };

	ASSERT_EQ(0, ARM(fd, .kinds = 1u << PERFLOOM_TRIGGER_SLOW));
	ASSERT_EQ(0, TRIGGER(emit, .kind = PERFLOOM_TRIGGER_SLOW, .value = 7, .text = "a\0b"));
	ASSERT_EQ(1, poll(&poller, 1, PATIENCE_MS));
	held = CAPTURE(fd, .flags = PERFLOOM_CAPTURE_HELD);
	EXPECT_EQ(0, poll(&poller, 1, 0));
	EXPECT_EQ(-ENOENT, CAPTURE(fd, .flags = PERFLOOM_CAPTURE_HELD, .serial = 1));
	EXPECT_EQ(-ENOENT, DISCARD(fd, .serial = 2));
	EXPECT_EQ(0, DISCARD(fd, .serial = 1));
	close(fd);

	ASSERT_EQ(0, call(held, PERFLOOM_IOC_TRIGGER_INFO, &info));
	EXPECT_EQ(1u, info.serial);
	EXPECT_EQ(7u, info.value);
	EXPECT_STREQ("a", info.text);
	EXPECT_EQ(-EFAULT, call(held, PERFLOOM_IOC_TRIGGER_INFO, BAD_ADDRESS));
	EXPECT_EQ(0,
		  try_map(held, domain_size(held), PROT_READ, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(0)));
}

TEST(domains_are_listed)
{
	int session = create_session(), fds[] = { session, CAPTURE(session, 0) };

	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
		struct perfloom_domain_list list, expected = { .count = 1 };

		memset(&list, 0xff, sizeof(list));
		EXPECT_EQ(0, call(fds[i], PERFLOOM_IOC_DOMAINS, &list));
		EXPECT_EQ(0, memcmp(&expected, &list, sizeof(list)));
		EXPECT_EQ(-EFAULT, call(fds[i], PERFLOOM_IOC_DOMAINS, BAD_ADDRESS));
	}
}

TEST(a_capture_can_only_be_read)
{
	int fd = CAPTURE(create_session(), 0);
	struct perfloom_task_list tasks = { 0 };
	struct perfloom_trigger_info info;
	size_t size = domain_size(fd);
	void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, PERFLOOM_MMAP_DOMAIN(0));

	EXPECT_EQ(PERFLOOM_STATUS_STOPPED | PERFLOOM_STATUS_CAPTURE, status_of(fd).state);
	EXPECT_EQ(-EFAULT, call(fd, PERFLOOM_IOC_STATUS, BAD_ADDRESS));
	EXPECT_EQ(-ENODATA, call(fd, PERFLOOM_IOC_TRIGGER_INFO, &info));
	EXPECT_EQ(-EINVAL, call(fd, PERFLOOM_IOC_STOP, BAD_ADDRESS));
	EXPECT_EQ(-ENOTTY, CAPTURE(fd, 0));
	EXPECT_EQ(-ENOTTY, ARM(fd, .kinds = 0));
	EXPECT_EQ(-ENOTTY, call(fd, PERFLOOM_IOC_COVER, &(struct perfloom_cover){ .pid = 1 }));

	EXPECT_EQ(0, call(fd, PERFLOOM_IOC_TASKS, &tasks));
	EXPECT_EQ(1u, tasks.count);
	tasks = (struct perfloom_task_list){ .tasks = 8, .capacity = UINT32_MAX };
	EXPECT_EQ(-EFAULT, call(fd, PERFLOOM_IOC_TASKS, &tasks));
	tasks = (struct perfloom_task_list){ .reserved[1] = 1 };
	EXPECT_EQ(-EINVAL, call(fd, PERFLOOM_IOC_TASKS, &tasks));

	ASSERT_NE(MAP_FAILED, mapping);
	EXPECT_EQ(-1, mprotect(mapping, size, PROT_WRITE));
	EXPECT_EQ(-EACCES, try_map(fd, size, PROT_WRITE, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(0)));
	EXPECT_EQ(-EINVAL, try_map(fd, size, PROT_READ, MAP_PRIVATE, PERFLOOM_MMAP_DOMAIN(0)));
	EXPECT_EQ(-EINVAL, try_map(fd, 4096, PROT_READ, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(0)));
	EXPECT_EQ(-EINVAL,
		  try_map(fd, size, PROT_READ, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(0) + 4096));
	EXPECT_EQ(-EINVAL, try_map(fd, size, PROT_READ, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(-1)));
	EXPECT_EQ(-ENXIO, try_map(fd, size, PROT_READ, MAP_SHARED, PERFLOOM_MMAP_DOMAIN(1)));
}

static int ignore_batch(const struct perfloom_schema *schema G_GNUC_UNUSED,
			const struct perfloom_batch *batch G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
	return 0;
}

static void *find_own_domain(void)
{
	const char *line = shell("grep 'perfloom (deleted)' /proc/%d/maps", getpid())->out;

	return (void *)strtoul(line, NULL, 16);
}

TEST(rings_that_a_program_scribbled_on_are_copied_and_read)
{
	static const uint64_t heads[] = { 1,	     16,	SMALL_RING, 5 * SMALL_RING + 4112,
					  INT64_MAX, UINT64_MAX };
	struct perfloom_session *snapshot, *session = start(FLIGHT_WITH(.system = true));
	size_t count = (size_t)sysconf(_SC_NPROCESSORS_CONF) + 1;
	GRand *random = g_rand_new_with_seed(5);
	struct perfloom_ring *rings;

	ASSERT_EQ(1, perfloom_init());
	rings = (void *)((char *)find_own_domain() + PERFLOOM_DOMAIN_RINGS);
	for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
		PERFLOOM_OPTIONS(perfloom_snapshot_options, options, .last_ns = i % 2 * MS);
		uint32_t *words = (uint32_t *)rings;

		for (size_t word = 0; word < PERFLOOM_RINGS_SIZE(count, SMALL_RING) / 4; word++)
			words[word] = g_rand_int(random) >> i * 5;
		for (size_t ring = 0; ring < count; ring++)
			rings[ring].head = heads[i];

		ASSERT_EQ(0, perfloom_session_snapshot(session, &options, &snapshot));
		EXPECT_EQ(0, perfloom_session_drain(snapshot, ignore_batch, NULL));
		perfloom_session_close(snapshot);
		EXPECT_LE(listed(session).buffer_fill, SMALL_RING);
	}
}

TEST_HARNESS_MAIN
