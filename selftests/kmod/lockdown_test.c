// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Nothing lifts a lockdown, so a guest runs this test last. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "actor.h"
#include "raw.h"
#include "shell.h"

static void expect_only_a_stop(struct __test_metadata *_metadata)
{
	int older = raw_open("older", 0);
	const struct shell_result *result;

	ASSERT_LE(0, older);
	EXPECT_EQ(-EPERM, raw_open("older", PERFLOOM_OPEN_CONSUMER));
	EXPECT_EQ(NULL, raw_map(older, PERFLOOM_MMAP_KERNEL_RINGS, raw_kernel_rings_size(older),
				PROT_READ));
	EXPECT_EQ(-EPERM, raw_call(older, PERFLOOM_IOC_CAPTURE, &(struct perfloom_capture){}));
	EXPECT_EQ(-EPERM, raw_call(older, PERFLOOM_IOC_TASKS, &(struct perfloom_task_list){}));
	EXPECT_EQ(-EPERM, raw_cover(older, getpid(), 0));
	EXPECT_EQ(1, raw_count_listed());

	shell_enter_scratch();
	result = shell("tracectl snapshot older -o older.loom");
	EXPECT_EQ(1, result->status);
	EXPECT_NE(NULL, strstr(result->err, "locked down"));
	EXPECT_EQ(0, shell("tracectl stop older")->status);
	EXPECT_EQ(0, raw_count_listed());
}

TEST(root_is_an_ordinary_user_under_lockdown)
{
	struct perfloom_create sampled = raw_request("", 0);
	struct actor user = actor_start(become_user1);
	int session;

	close(raw_create("older", PERFLOOM_SESSION_SYSTEM));
	EXPECT_PRINTS("mount -t securityfs none /sys/kernel/security &&"
		      "echo confidentiality >/sys/kernel/security/lockdown",
		      "");
	EXPECT_EQ(-EPERM, raw_create("", PERFLOOM_SESSION_SYSTEM));

	sampled.sampling = (struct perfloom_sampling){ .hz = 1, .flags = PERFLOOM_SAMPLING_KERNEL };
	session = raw_call(raw_control(), PERFLOOM_IOC_CREATE, &sampled);
	ASSERT_LE(0, session);
	EXPECT_EQ(0, raw_status(session).sampling.flags & PERFLOOM_SAMPLING_KERNEL);
	EXPECT_EQ(-EPERM, raw_cover(session, user.pid, 0));
	EXPECT_EQ(0, raw_cover(session, getpid(), 0));
	actor_end(&user);
	close(session);
	expect_only_a_stop(_metadata);
}

TEST_HARNESS_MAIN
