// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The NVML source, on a stand-in for NVIDIA's library. */
#include <errno.h>
#include <glib.h>
#include <kselftest_harness.h>

#include "counters/monitor.h"
#include "counting.h"

static void use_stand_in(void)
{
	g_autofree char *path = g_build_filename(getenv("PERFLOOM_BUILD"),
						 "selftests/counters/nvml_stand_in.so", NULL);

	setenv("PERFLOOM_NVML", path, 1);
}

static struct counting begin(const char *names)
{
	use_stand_in();
	return counting_begin(open_source("nvml", NULL), PERFLOOM_MONITOR_SYSTEM, names);
}

TEST(a_missing_library_or_driver_is_named)
{
	struct perfloom_source *source;

	setenv("PERFLOOM_NVML", "./missing.so", 1);
	EXPECT_EQ(-ENODEV, perfloom_source_open("nvml", NULL, &source));
	EXPECT_NE(NULL, strstr(perfloom_error_message(), "library is missing"));
	setenv("PERFLOOM_NVML", "libm.so.6", 1);
	EXPECT_EQ(-ENODEV, perfloom_source_open("nvml", NULL, &source));
	EXPECT_STREQ("libm.so.6 is not NVML", perfloom_error_message());
	use_stand_in();
	setenv("STAND_IN_NO_DRIVER", "1", 1);
	EXPECT_EQ(-ENODEV, perfloom_source_open("nvml", NULL, &source));
	EXPECT_STREQ("NVIDIA's driver is not loaded", perfloom_error_message());
}

TEST(each_reading_has_its_own_quality)
{
	struct counting counting = begin("nvidia0.busy,nvidia0.power,nvidia0.energy,"
					 "nvidia0.frequency,nvidia1.busy,nvidia1.power");

	EXPECT_EQ(-ENOENT, perfloom_counter_find(counting.source, "nvidia1.sm-busy"));
	counting_end(&counting);
	EXPECT_VALUE(87, counting.values[0]);
	EXPECT_VALUE(312.5, counting.values[1]);
	EXPECT_VALUE(1.5, counting.values[2]);
	EXPECT_UNKNOWN(UNSUPPORTED, counting.values[3]);
	EXPECT_UNKNOWN(NOT_COUNTED, counting.values[4]);
	EXPECT_STREQ("NVML says: GPU is lost", counting.values[4].reason);
	EXPECT_UNKNOWN(DENIED, counting.values[5]);
}

TEST(memory_that_the_driver_reserves_is_not_in_use)
{
	struct counting counting = begin("nvidia0.memory-used,nvidia0.memory-total");

	counting_end(&counting);
	EXPECT_VALUE(1000, counting.values[0]);
	EXPECT_VALUE(8000, counting.values[1]);
}

/* The stand-in's energy rises by 1.5 J each time that it is asked. */
TEST(routine_polls_ask_for_the_energy_once_a_second)
{
	gint64 began = g_get_monotonic_time();
	struct counting counting = begin("nvidia0.energy,nvidia0.memory-used");

	for (int i = 0; i < 100; i++) {
		pl_monitor_poll_due(counting.monitor);
		EXPECT_FALSE(counting.monitor->tallies[1].passed_over);
	}
	counting_end(&counting);
	EXPECT_TRUE(counting.values[0].value >= 2 * 1.5);
	EXPECT_LE((gint64)(counting.values[0].value / 1.5),
		  2 + (g_get_monotonic_time() - began) / G_USEC_PER_SEC);
}

TEST(gpm_samples_are_never_too_close)
{
	struct counting counting = begin("nvidia0.sm-busy,nvidia0.tensor-busy,nvidia0.nvlink-rx");

	for (int i = 0; i < 12; i++) {
		counting_poll(&counting);
		EXPECT_EQ(NULL, strstr(counting.values[0].reason ?: "", "refused"));
		usleep(10000);
	}
	counting_end(&counting);
	EXPECT_VALUE(20, counting.values[0]);
	EXPECT_VALUE(50, counting.values[1]);
	EXPECT_UNKNOWN(UNSUPPORTED, counting.values[2]);
}

TEST_HARNESS_MAIN
