// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the polled counters did during an instance. */
#include <math.h>

#include "analysed.h"
#include "shell.h"

#define EXPECT_NEAR(expected, value) EXPECT_TRUE(fabs((expected) - (value)) < 1e-6)

/* A reading every millisecond for 100, and a frame from 40 to 50 in which the clock drops. */
static void add_throttled_frame(struct synthetic *script)
{
	int copied = 0;

	for (int ms = 0; ms <= 100; ms++) {
		bool slow = ms > 40 && ms <= 50;

		copied += slow ? 4096 : 1024;
		for (int i = 0; i < 8; i++)
			synthetic_add(script, "%dms - counter steady%d 7", ms, i);
		synthetic_add(script, "%dms - counter noisy %d", ms, slow ? 70 : ms % 2 * 100);
		synthetic_add(script, "%dms - counter slight %d", ms, slow ? 1050 : 1000);
		synthetic_add(script, "%dms - counter clock %d unit=MHz", ms, slow ? 1200 : 1980);
		synthetic_add(script, "%dms - counter copied %d unit=B cumulative=1", ms, copied);
		if (ms == 40 || ms == 50)
			synthetic_add(script, "%dms main %s", ms, ms == 40 ? "begin frame" : "end");
	}
}

TEST_F(analysed, only_a_change_that_is_both_large_and_rare_stands_out_and_is_drawn)
{
	struct synthetic *script = synthetic_start(NULL);

	add_throttled_frame(script);
	REPORT_ON(synthetic_finish_trace(script));
	EXPLAIN(.max_spans = 10);
	ASSERT_EQ(12, SLOWEST->nr_levels);
	EXPECT_STREQ("copied", SLOWEST->levels[0].name);
	EXPECT_STREQ("B/s", SLOWEST->levels[0].unit);
	EXPECT_NEAR(4096000, SLOWEST->levels[0].mean);
	EXPECT_NEAR(1024000, SLOWEST->levels[0].usual);
	EXPECT_STREQ("clock", SLOWEST->levels[1].name);
	for (size_t i = 0; i < SLOWEST->nr_levels; i++)
		EXPECT_EQ(i < 2, SLOWEST->levels[i].stands_out);
	EXPECT_FALSE(self->explanation->levels_omitted);

	ASSERT_EQ(8, SLOWEST->nr_plots);
	EXPECT_STREQ("copied", SLOWEST->plots[0].name);
	EXPECT_STREQ("clock", SLOWEST->plots[1].name);
}

TEST(the_text_the_json_and_the_page_show_what_stands_out)
{
	struct synthetic *script;

	shell_enter_scratch();
	script = synthetic_start("t.loom");
	add_throttled_frame(script);
	synthetic_finish(script);

	EXPECT_PRINTS("tracectl explain t.loom frame | grep stands",
		      "    stands out: copied 3.91 MiB/s (usually 0.98 MiB/s)\n"
		      "    stands out: clock 1200.00 MHz (usually 1980.00 MHz)\n");
	EXPECT_PRINTS(
		"tracectl explain t.loom --json | jq -c '.instances[0].levels[1]'",
		"{\"name\":\"clock\",\"unit\":\"MHz\",\"mean\":1200,\"usual\":1980,\"stands_out\":true}\n");
	EXPECT_EQ(0, shell("tracectl report t.loom --html | grep -q 'usually 1980'")->status);
}

TEST_F(analysed, time_without_readings_counts_for_nothing)
{
	REPORT("0 main begin all\n"
	       "5 main begin early\n"
	       "8 main end\n"
	       "10 - counter busy 99\n"
	       "20 - counter busy 10\n"
	       "30 - counter busy 99 quality=2\n"
	       "40 - counter busy 99\n"
	       "70 - counter busy 30\n"
	       "90 main end\n");
	EXPLAIN(.region = "early");
	EXPECT_EQ(0, SLOWEST->nr_levels);
	EXPLAIN(.region = "all");
	ASSERT_EQ(1, SLOWEST->nr_levels);
	EXPECT_NEAR(25, SLOWEST->levels[0].mean);
	EXPECT_TRUE(isnan(SLOWEST->levels[0].usual));
	EXPECT_FALSE(SLOWEST->levels[0].stands_out);
}

TEST_F(analysed, overlapping_instances_agree_with_a_sum_over_each_nanosecond)
{
	enum {
		THREADS = 4,
		END_NS = 2000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct synthetic *script = synthetic_start(NULL);
	int level_before[END_NS + 1], last_ns = 0;
	bool open[THREADS] = {};

	synthetic_add(script, "0 - counter c 0");
	for (int ns = 1; ns <= END_NS; ns++) {
		int thread = g_rand_int_range(random, 0, 20 * THREADS);

		if (ns == END_NS || !g_rand_int_range(random, 0, 30)) {
			int level = g_rand_int_range(random, -1000, 1000);

			synthetic_add(script, "%d - counter c %d", ns, level);
			while (last_ns < ns)
				level_before[++last_ns] = level;
		}
		if (thread < THREADS) {
			open[thread] = !open[thread];
			synthetic_add(script, "%d t%d %s", ns, thread,
				      open[thread] ? "begin r" : "end");
		}
	}
	REPORT_ON(synthetic_finish_trace(script));
	EXPLAIN(.region = "r", .top = 100);

	ASSERT_LT(30, self->explanation->slowest.count);
	for (size_t i = 0; i < self->explanation->slowest.count; i++) {
		const struct perfloom_finding *finding = self->explanation->slowest.items[i];
		uint64_t from = finding->instance->start_ns, span = finding->instance->duration_ns;
		double sums[2] = {};

		for (uint64_t ns = 1; ns <= END_NS; ns++)
			sums[ns > from && ns <= from + span] += level_before[ns];
		ASSERT_EQ(1, finding->nr_levels);
		EXPECT_NEAR(sums[true] / span, finding->levels[0].mean);
		EXPECT_NEAR(sums[false] / (END_NS - span), finding->levels[0].usual);
	}
}

TEST_F(analysed, a_long_text_is_not_kept_once_for_each_level)
{
	g_autofree char *unit = g_strnfill(1000, 'u');
	struct synthetic *script = synthetic_start(NULL);

	synthetic_add(script, "0 - counter c 1 unit=%s", unit);
	synthetic_add(script, "1 main begin r\n2 main end\n3 main begin r\n4 main end");
	synthetic_add(script, "5 - counter c 1 unit=%s", unit);
	REPORT_ON(synthetic_finish_trace(script));
	EXPLAIN(.region = "r");
	EXPECT_EQ(64, strlen(SLOWEST->levels[0].unit));
	EXPECT_EQ(SLOWEST->levels[0].name, self->explanation->slowest.items[1]->levels[0].name);
}

TEST(passing_either_limit_gives_a_warning)
{
	static const char *const files[] = { "counters.loom", "instances.loom" };

	shell_enter_scratch();
	for (int file = 0; file < 2; file++) {
		struct synthetic *script = synthetic_start(files[file]);

		for (int i = 0; i <= PERFLOOM_MAX_LEVELS; i++)
			synthetic_add(script, "+1 main begin r\n+1 - counter c%d 1\n+1 main end",
				      file ? 0 : i);
		synthetic_finish(script);
	}
	EXPECT_NE(NULL, strstr(shell("tracectl explain counters.loom")->err, "polled counters"));
	EXPECT_STREQ("", shell("tracectl explain instances.loom --top 100")->err);
	EXPECT_NE(NULL, strstr(shell("tracectl explain instances.loom --top 101")->err,
			       "first 100 instances"));
}

TEST_HARNESS_MAIN
