// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running, runnable and blocked time. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysed.h"

TEST_F(analysed, time_is_split_three_ways)
{
	REPORT("100 a begin r\n"
	       "110 a preempt b\n"
	       "130 a run b\n"
	       "160 a sleep\n"
	       "260 b wake a\n"
	       "265 a run\n"
	       "270 a end\n");
	EXPECT_STATES(45, 25, 100, REGION("r")->states);
}

TEST_F(analysed, a_wake_up_can_come_before_its_sleep)
{
	REPORT("100 a begin r\n"
	       "110 b wake a\n"
	       "112 a sleep\n"
	       "150 a run\n"
	       "160 a end\n");
	EXPECT_STATES(22, 38, 0, REGION("r")->states);
}

TEST_F(analysed, a_wake_up_that_spared_a_sleep_does_not_end_the_next)
{
	REPORT("100 a begin r\n"
	       "110 b wake a\n"
	       "120 a sleep\n"
	       "200 b wake a\n"
	       "205 a run\n"
	       "210 a end\n");
	EXPECT_STATES(25, 5, 80, REGION("r")->states);
}

TEST_F(analysed, without_wake_ups_a_sleep_lasts_until_the_switch_in)
{
	REPORT("0 a thread flags=1\n"
	       "100 a begin r\n"
	       "110 a sleep outside\n"
	       "200 a run outside\n"
	       "210 a preempt outside\n"
	       "240 a run outside\n"
	       "250 a end\n");
	EXPECT_STATES(30, 30, 90, REGION("r")->states);
}

TEST_F(analysed, a_thread_without_switches_is_unknown)
{
	REPORT("0 a thread flags=0\n"
	       "100 a begin r\n"
	       "100 a begin empty\n"
	       "100 a end\n"
	       "200 a end\n"
	       "300 b begin r\n"
	       "350 b end\n");
	EXPECT_NO_STATES(REGION("r")->states);
	EXPECT_NO_STATES(REGION("empty")->states);
	EXPECT_STATES(50, 0, 0, REGION("r")->known_states);
}

TEST_F(analysed, the_scheduler_outweighs_a_record_from_a_skewed_clock)
{
	REPORT("100 a begin first\n"
	       "110 a sleep\n"
	       "112 a end\n"
	       "200 b wake a\n"
	       "208 a begin second\n"
	       "210 a run\n"
	       "220 a end\n");
	EXPECT_STATES(10, 0, 2, REGION("first")->states);
	EXPECT_STATES(10, 2, 0, REGION("second")->states);
}

TEST_F(analysed, only_instances_that_touch_a_loss_are_unknown)
{
	REPORT("100 a begin around\n"
	       "100 a begin before\n"
	       "110 a end\n"
	       "120 a sleep\n"
	       "130 - losing scheduler cpu=1\n"
	       "135 - losing scheduler cpu=2\n"
	       "140 - recovered scheduler cpu=1\n"
	       "150 a begin during\n"
	       "160 a end\n"
	       "170 - recovered scheduler cpu=2\n"
	       "170 - lost scheduler 7\n"
	       "180 a begin after\n"
	       "185 - lost regions 2\n"
	       "190 a end\n"
	       "200 a end\n");
	EXPECT_STATES(10, 0, 0, REGION("before")->states);
	EXPECT_NO_STATES(REGION("during")->states);
	EXPECT_NO_STATES(REGION("around")->states);
	EXPECT_STATES(10, 0, 0, REGION("after")->states);
	EXPECT_EQ(9, self->report->lost);
}

TEST_F(analysed, a_flight_recorder_is_trusted_once_every_ring_is)
{
	REPORT("50 - overwritten scheduler cpu=0\n"
	       "100 a begin early\n"
	       "110 a end\n"
	       "120 - overwritten scheduler cpu=1\n"
	       "130 a begin late\n"
	       "150 a end\n");
	EXPECT_NO_STATES(REGION("early")->states);
	EXPECT_STATES(20, 0, 0, REGION("late")->states);
}

TEST_F(analysed, a_missing_switch_in_is_noticed)
{
	REPORT("100 a begin r\n"
	       "110 a sleep\n"
	       "150 a sleep\n"
	       "160 a run\n"
	       "170 a end\n");
	EXPECT_NO_STATES(REGION("r")->states);
}

static void write_sleepy_chunks(const char *path, int count)
{
	struct synthetic *script = synthetic_start(path);

	for (int i = 0; i < count; i++) {
		synthetic_add(script,
			      "+10 a begin r%d\n"
			      "+10 a sleep\n"
			      "+50 b wake a\n"
			      "+5 a run\n"
			      "+10 a end\n",
			      i);
		synthetic_flush(script);
	}
	synthetic_finish(script);
}

/* Wherever the damage is, a figure is right or unknown. */
TEST(damage_never_turns_sleep_into_running)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp(NULL, &path, NULL), unknown = 0, known_after = 0;
	struct stat status;

	write_sleepy_chunks(path, 6);
	ASSERT_EQ(0, fstat(fd, &status));
	for (off_t offset = 0; offset < status.st_size; offset += 13) {
		struct perfloom_report *report;
		struct perfloom_trace *trace;
		bool after_gap = false;
		char byte;

		ASSERT_EQ(1, pread(fd, &byte, 1, offset));
		ASSERT_EQ(1, pwrite(fd, &(char){ ~byte }, 1, offset));
		if (!perfloom_trace_open(path, NULL, &trace)) {
			ASSERT_EQ(0, perfloom_report_create(trace, NULL, &report));
			for (size_t i = 0; i < report->nr_regions; i++) {
				if (report->regions[i]->states.running_ns == UNKNOWN) {
					EXPECT_FALSE(report->complete);
					after_gap = ++unknown;
					continue;
				}
				EXPECT_STATES(20, 5, 50, report->regions[i]->states);
				known_after += after_gap;
			}
			perfloom_report_free(report);
			perfloom_trace_close(trace);
		}
		ASSERT_EQ(1, pwrite(fd, &byte, 1, offset));
	}
	EXPECT_GT(unknown, 0);
	EXPECT_GT(known_after, 0);
	close(fd);
	unlink(path);
}

TEST_HARNESS_MAIN
