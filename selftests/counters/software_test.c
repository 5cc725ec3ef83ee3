// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel's software events and the process source, on work with known counts. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <pthread.h>
#include <time.h>

#include "counting.h"
#include "known_work.h"

#define PAGES 2000
/* For what the test itself touches, which is much under the sanitizers. */
#define STRAY_FAULTS 150

static void *touch(void *unused)
{
	touch_pages(PAGES);
	return unused;
}

static void touch_here_in_a_thread_and_in_a_child(void)
{
	pthread_t thread;

	touch(NULL);
	pthread_create(&thread, NULL, touch, NULL);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(touch(NULL) != NULL);
	wait(NULL);
}

TEST(a_thread_counts_only_its_own_faults)
{
	struct counting counting = counting_begin(open_source(NULL, NULL), PERFLOOM_MONITOR_THREAD,
						  "page-faults");

	touch_here_in_a_thread_and_in_a_child();
	counting_end(&counting);
	EXPECT_EQ(PERFLOOM_QUALITY_EXACT, counting.values[0].quality);
	EXPECT_WITHIN(PAGES + STRAY_FAULTS, counting.values[0].value, STRAY_FAULTS);
}

TEST(a_process_counts_its_threads_and_children)
{
	struct counting counting = counting_begin(open_source(NULL, NULL), PERFLOOM_MONITOR_PROCESS,
						  "page-faults,process.minor-faults");

	touch_here_in_a_thread_and_in_a_child();
	counting_end(&counting);
	EXPECT_WITHIN(3 * (PAGES + STRAY_FAULTS), counting.values[0].value, 3 * STRAY_FAULTS);
	EXPECT_WITHIN(3 * (PAGES + STRAY_FAULTS), counting.values[1].value, 3 * STRAY_FAULTS);
}

static double clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The task clock takes in time that a hypervisor stole, so only the wall clock bounds it. */
TEST(the_task_clock_leaves_out_sleep)
{
	struct perfloom_source *source = open_source(NULL, NULL);
	double start = clock_ns(CLOCK_MONOTONIC);
	struct counting counting = counting_begin(source, PERFLOOM_MONITOR_THREAD, "task-clock");
	double until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 20e6;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until)
		run_instructions(100000);
	usleep(100000);
	counting_end(&counting);
	EXPECT_GE(counting.values[0].count, 18000000);
	EXPECT_LE(counting.values[0].count, (uint64_t)(clock_ns(CLOCK_MONOTONIC) - start - 50e6));
}

TEST(a_process_shows_its_memory_and_its_writes)
{
	static char block[8 << 20];
	struct counting counting =
		counting_begin(open_source("process", NULL), PERFLOOM_MONITOR_PROCESS,
			       "process.rss,process.written-bytes,process.threads");
	int null = open("/dev/null", O_WRONLY);
	double before;

	counting_poll(&counting);
	before = counting.values[0].value;
	memset(block, 1, sizeof(block));
	ASSERT_EQ(12345, write(null, block, 12345));
	counting_end(&counting);
	EXPECT_WITHIN(sizeof(block), counting.values[0].value - before, 3 << 20);
	if (kernel_counts_io()) {
		EXPECT_VALUE(12345, counting.values[1]);
	} else {
		EXPECT_UNKNOWN(UNSUPPORTED, counting.values[1]);
	}
	EXPECT_VALUE(1, counting.values[2]);
	close(null);
}

TEST(the_system_has_no_process_counters)
{
	struct counting counting = counting_begin(open_source(NULL, NULL), PERFLOOM_MONITOR_SYSTEM,
						  "process.rss,machine.memory-available");

	counting_end(&counting);
	EXPECT_UNKNOWN(UNSUPPORTED, counting.values[0]);
	EXPECT_GT(counting.values[1].count, 1 << 20);
}

TEST_HARNESS_MAIN
