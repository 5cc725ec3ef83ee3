// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Samples on the overflow of a cycle counter, which only one guest has. */
#include <kselftest_harness.h>

#include "profile.h"

static void expect_true_shares(struct __test_metadata *_metadata, enum perfloom_backend backend)
{
	const struct perfloom_sample_options sampling = {
		.hz = 1000,
		.trigger = PERFLOOM_SAMPLE_ON_CYCLES,
		.no_kernel_stacks = true,
	};
	struct profile profile;

	ASSERT_EQ(0,
		  profile_start(&profile, (struct perfloom_session_options){ .backend = backend },
				sampling))
	TH_LOG("%s", perfloom_error_message());
	ASSERT_EQ(0, profile_launch(&profile, "sampled 200 split"));
	ASSERT_EQ(0, profile_finish(&profile));
	EXPECT_LE(100, profile_count(profile.running, ";_start;*;main;split;heavy;inner;*"));
	EXPECT_GE(200, profile_count(profile.running, "*;heavy;*"));
	EXPECT_LE(30, profile_count(profile.running, ";_start;*;main;split;light;inner;*"));
	EXPECT_GE(70, profile_count(profile.running, "*;light;*"));
	profile_free(&profile);
}

TEST(the_module_samples_on_cycles)
{
	expect_true_shares(_metadata, PERFLOOM_BACKEND_MODULE);
}

TEST(perf_samples_on_cycles)
{
	expect_true_shares(_metadata, PERFLOOM_BACKEND_PORTABLE);
}

TEST_HARNESS_MAIN
