// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module's ioctls for counters: bad requests, and who may count what. */
#include <errno.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <uapi/linux/perfloom.h>

#include "known_work.h"

#define FAULTS                                                \
	{                                                     \
		PERF_TYPE_SOFTWARE, PERFLOOM_EVENT_NO_KERNEL, \
		{                                             \
			PERF_COUNT_SW_PAGE_FAULTS             \
		}                                             \
	}

static int ask(int fd, unsigned long command, void *request)
{
	int result = ioctl(fd, command, request);

	return result < 0 ? -errno : result;
}

/* The outcome of a valid request with one thing changed. */
#define WITH(fd, command, valid, change)     \
	({                                   \
		__auto_type request = valid; \
		request.change;              \
		ask(fd, command, &request);  \
	})
#define OPEN_WITH(change) WITH(self->control, PERFLOOM_IOC_OPEN_COUNTER, self->open, change)
#define POLL_WITH(change) WITH(session, PERFLOOM_IOC_ADD_POLLED, self->polled, change)
#define COUNT_WITH(change) WITH(session, PERFLOOM_IOC_COUNT_THREADS, self->events, change)

FIXTURE(module)
{
	int control, emit;
	struct perfloom_open_counter open;
	struct perfloom_polled polled;
	struct perfloom_thread_events events;
};

FIXTURE_SETUP(module)
{
	self->control = open(PERFLOOM_CONTROL_DEVICE, O_RDWR);
	self->emit = open(PERFLOOM_EMIT_DEVICE, O_RDWR);
	ASSERT_TRUE(self->control >= 0 && self->emit >= 0);
	self->open = (struct perfloom_open_counter){ .event = FAULTS, .tid = gettid(), .cpu = -1 };
	self->polled = (struct perfloom_polled){ .event = FAULTS, .interval_ms = 10 };
	self->events = (struct perfloom_thread_events){ .count = 1, .events = { FAULTS } };
}

FIXTURE_TEARDOWN(module)
{
}

static int create_session(int control)
{
	struct perfloom_create request = { .user_ring_size = PERFLOOM_RING_MIN,
					   .kernel_ring_size = PERFLOOM_RING_MIN };

	return ask(control, PERFLOOM_IOC_CREATE, &request);
}

TEST_F(module, a_bad_field_is_refused)
{
	int session = create_session(self->control);

	EXPECT_LE(0, OPEN_WITH(flags = PERFLOOM_COUNTER_INHERIT));
	EXPECT_EQ(-EINVAL, OPEN_WITH(flags = 4));
	EXPECT_EQ(-EINVAL, OPEN_WITH(cpu = 0));
	EXPECT_EQ(-EINVAL, OPEN_WITH(tid = -1));
	EXPECT_EQ(-ESRCH, OPEN_WITH(tid = INT32_MAX));
	EXPECT_EQ(-EINVAL, OPEN_WITH(reserved[4] = 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(event.flags = 8));
	EXPECT_EQ(-EINVAL, OPEN_WITH(event.type = PERF_TYPE_BREAKPOINT));
	EXPECT_EQ(-ENOENT, OPEN_WITH(event.config[0] = 999));
	EXPECT_EQ(-EFAULT, ask(self->control, PERFLOOM_IOC_OPEN_COUNTER, NULL));

	EXPECT_EQ(0, POLL_WITH(label_length = sizeof(request.label)));
	EXPECT_EQ(-EINVAL, POLL_WITH(event.flags = 8));
	EXPECT_EQ(-EINVAL, POLL_WITH(event.type = PERF_TYPE_BREAKPOINT));
	EXPECT_EQ(-ENOENT, POLL_WITH(event.config[0] = 999));
	EXPECT_EQ(-EINVAL, POLL_WITH(label_length = sizeof(request.label) + 1));
	EXPECT_EQ(-EINVAL, POLL_WITH(cpu = UINT32_MAX));
	EXPECT_EQ(-EINVAL, POLL_WITH(interval_ms = 0));
	EXPECT_EQ(-EINVAL, POLL_WITH(reserved[0] = 1));

	EXPECT_EQ(-EINVAL, COUNT_WITH(count = 0));
	EXPECT_EQ(-EINVAL, COUNT_WITH(count = PERFLOOM_THREAD_EVENTS + 1));
	EXPECT_EQ(0, COUNT_WITH(count = 1));
	EXPECT_EQ(-EBUSY, COUNT_WITH(count = 1));

	self->open.tid = -1;
	EXPECT_LE(0, OPEN_WITH(cpu = 0));
	EXPECT_EQ(-EINVAL, OPEN_WITH(cpu = INT32_MAX));
	self->open.cpu = 0;
	EXPECT_EQ(-EINVAL, OPEN_WITH(flags = PERFLOOM_COUNTER_INHERIT));

	ASSERT_EQ(0, ask(session, PERFLOOM_IOC_STOP, NULL));
	EXPECT_EQ(-ESHUTDOWN, POLL_WITH(cpu = 0));
	EXPECT_EQ(-ESHUTDOWN, COUNT_WITH(count = 1));
}

TEST_F(module, a_plain_user_counts_only_their_own_user_space)
{
	int session;

	ASSERT_EQ(0, setresgid(1000, 1000, 1000) || setresuid(1000, 1000, 1000));
	prctl(PR_SET_DUMPABLE, 1);
	session = create_session(self->control);

	EXPECT_LE(0, OPEN_WITH(cpu = -1));
	EXPECT_EQ(-EPERM, OPEN_WITH(tid = 1));
	EXPECT_EQ(-EPERM, OPEN_WITH(event.flags = 0));
	EXPECT_EQ(-EPERM, OPEN_WITH(event.type = PERF_TYPE_TRACEPOINT));
	self->open.tid = -1;
	EXPECT_EQ(-EPERM, OPEN_WITH(cpu = 0));
	EXPECT_EQ(-EPERM, POLL_WITH(cpu = 0));
	EXPECT_EQ(-EPERM, COUNT_WITH(events[0].flags = 0));
	EXPECT_EQ(0, COUNT_WITH(count = 1));
}

TEST_F(module, a_thread_has_counts_only_while_a_session_covers_it)
{
	struct perfloom_cover cover = { .pid = (uint32_t)getpid() };
	int session = create_session(self->control);
	struct perfloom_thread_counts counts;
	struct perfloom_status status;

	ASSERT_EQ(0, ask(session, PERFLOOM_IOC_STATUS, &status) ?: COUNT_WITH(count = 1));
	counts.session = status.geometry.session;
	EXPECT_EQ(-ESRCH, ask(self->emit, PERFLOOM_IOC_READ_THREAD, &counts));

	ASSERT_EQ(0, ask(session, PERFLOOM_IOC_COVER, &cover));
	EXPECT_EQ(0, ask(self->emit, PERFLOOM_IOC_READ_THREAD, &counts));
	touch_pages(100);
	EXPECT_EQ(0, ask(self->emit, PERFLOOM_IOC_READ_THREAD, &counts));
	EXPECT_TRUE(counts.counts[0] >= 100 && counts.counts[0] < 110);

	ASSERT_EQ(0, ask(session, PERFLOOM_IOC_STOP, NULL));
	EXPECT_EQ(-ESRCH, ask(self->emit, PERFLOOM_IOC_READ_THREAD, &counts));
}

TEST_HARNESS_MAIN
