// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Nothing lifts a lockdown, so a guest runs this test last. */
#include <kselftest_harness.h>

#include "actor.h"
#include "raw.h"
#include "shell.h"

TEST(root_is_an_ordinary_user_under_lockdown)
{
	struct perfloom_create sampled = raw_request("", 0);
	struct actor user = actor_start(become_user1);
	int session;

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
}

TEST_HARNESS_MAIN
