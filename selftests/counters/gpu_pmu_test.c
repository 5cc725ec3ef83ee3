// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The PMUs of GPU drivers, on the stand-ins of selftests/modules/gpu_pmu.c. */
#include <errno.h>
#include <kselftest_harness.h>

#include "counted_run.h"
#include "counting.h"
#include "scenario.h"
#include "shell.h"

#define BUSY "i915_test/rcs0-busy/"
#define RATE "i915_test/actual-frequency/"
#define STEP "xe_test/gt-actual-frequency/"
#define TRAFFIC "amdgpu_test/xgmi_link0_data_outbound/"
#define ALL BUSY "," RATE "," STEP "," TRAFFIC
#define PARAMETERS "/sys/module/gpu_pmu/parameters/"

FIXTURE(gpus){};

FIXTURE_SETUP(gpus)
{
	ASSERT_EQ(0, shell("modprobe gpu_pmu")->status);
}

FIXTURE_TEARDOWN(gpus)
{
	EXPECT_PRINTS("cat " PARAMETERS "nr_open && rmmod gpu_pmu", "0\n");
}

TEST_F(gpus, each_drivers_events_are_read_by_its_rules)
{
	struct counting counting = counting_begin(open_source("module", NULL),
						  PERFLOOM_MONITOR_PROCESS, ALL);
	const struct perfloom_counter_value *values = counting.values;

	for (int i = 0; i < 3; i++) {
		usleep(100000);
		counting_poll(&counting);
	}
	counting_end(&counting);
	EXPECT_WITHIN(0.25, values[0].value / (double)values[0].enabled_ns, 0.05);
	EXPECT_WITHIN(1200, values[1].mean, 200);
	EXPECT_VALUE(900, values[2]);
	EXPECT_WITHIN(2, values[3].value / (double)values[3].enabled_ns, 0.4);
}

TEST_F(gpus, a_busy_device_and_a_plain_user_are_told_why)
{
	EXPECT_PRINTS("su user1 -c 'tracectl stat -o - -e " BUSY
		      " true' | grep -c 'denied.*PERFMON'",
		      "1\n");
	put_file(PARAMETERS "busy", "1");
	EXPECT_PRINTS("tracectl stat -o - -e " BUSY ",faults true | "
		      "grep -c -e 'not counted.*has the PMU to itself' -e '[0-9]  faults'",
		      "2\n");
}

SCENARIO(sleeping)
{
	usleep(400000);
}

static void check_timeline(struct __test_metadata *_metadata, const struct counted_run *run,
			   const char *source)
{
	g_autofree char *busy_key = g_strconcat(source, " " BUSY, NULL);
	g_autofree char *rate_key = g_strconcat(source, " " RATE, NULL);
	g_autofree char *step_key = g_strconcat(source, " " STEP, NULL);
	struct series busy = series_of(run, busy_key), step = series_of(run, step_key);

	EXPECT_GT(busy.known, 4);
	EXPECT_WITHIN(0.25, (busy.max - busy.min) / (double)(busy.last_ns - busy.first_ns), 0.08);
	EXPECT_WITHIN(1200, series_of(run, rate_key).last, 400);
	EXPECT_TRUE(step.known > 3 && step.min == 900 && step.max == 900);
}

TEST_F(gpus, both_back_ends_put_them_on_the_timeline)
{
	auto_run *module = count_scenario("sleeping", ALL, PERFLOOM_BACKEND_MODULE);
	auto_run *portable = count_scenario("sleeping", ALL, PERFLOOM_BACKEND_PORTABLE);

	check_timeline(_metadata, module, "module");
	check_timeline(_metadata, portable, "perf");
}

TEST_F(gpus, the_module_polls_with_no_recorder)
{
	PERFLOOM_OPTIONS(perfloom_session_options, options, .name = "gpus",
			 .counters = "machine.memory-dirty");
	struct perfloom_session *session;
	auto_run *run = NULL;

	EXPECT_EQ(-EOPNOTSUPP, perfloom_session_create(&options, &session));
	options.counters = ALL;
	ASSERT_EQ(0, perfloom_session_create(&options, &session));
	perfloom_session_close(session);
	usleep(400000);
	EXPECT_PRINTS("cat " PARAMETERS "nr_open", "4\n");

	ASSERT_EQ(0, perfloom_session_open("gpus", &session));
	run = counted_run_of(session, NULL);
	check_timeline(_metadata, run, "module");
}

TEST_HARNESS_MAIN
