// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Covered threads make their own events, and a recorder must not gain their rights that way. */
#include <kselftest_harness.h>
#include <linux/capability.h>

#include "actor.h"
#include "raw.h"
#include "shell.h"

static int ask_for_uprobes(uint32_t type)
{
	struct perfloom_thread_events events = { .count = 1, .events = { { .type = type } } };

	return raw_call(raw_create("", 0), PERFLOOM_IOC_COUNT_THREADS, &events);
}

/* They need CAP_SYS_ADMIN, which a covered thread may have. */
TEST(uprobes_are_refused_to_a_recorder_with_only_cap_perfmon)
{
	uint32_t type = strtoul(shell("cat /sys/bus/event_source/devices/uprobe/type")->out, NULL,
				10);

	ASSERT_NE(0, type);
	EXPECT_EQ(0, ask_for_uprobes(type));
	become_user_with(USER1, CAP_PERFMON);
	EXPECT_EQ(-EPERM, ask_for_uprobes(type));
}

TEST_HARNESS_MAIN
