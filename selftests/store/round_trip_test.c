// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "synthetic.h"

TEST(builtin_streams_come_back_merged_by_time)
{
	struct synthetic *script = synthetic_start(NULL);
	struct perfloom_stream *streams[3] = {};
	struct perfloom_merger *merger;
	struct perfloom_trace *trace;
	struct perfloom_run run;
	uint64_t time = 0;

	synthetic_add(script, "0 main property host here");
	for (int i = 0; i < 20000; i++) {
		synthetic_add(script, "+1 main begin name%d", i);
		synthetic_add(script, "+1 main mark tick");
		synthetic_add(script, "+1 main end");
		if (i < 300)
			synthetic_flush(script);
	}
	synthetic_add(script, "+1 main lost regions 7");
	trace = synthetic_finish_trace(script);

	streams[0] = perfloom_trace_builtin(trace, PERFLOOM_BUILTIN_REGIONS);
	streams[2] = perfloom_trace_builtin(trace, PERFLOOM_BUILTIN_MARKS);
	ASSERT_EQ(0, perfloom_merger_open(streams, 3, &merger));
	while (perfloom_merger_next(merger, &run) > 0) {
		const struct perfloom_region_entry *regions = run.batch->entries;

		for (size_t i = run.begin; i < run.end; i++) {
			char name[32];

			ASSERT_EQ(++time, run.batch->times[i]);
			ASSERT_EQ(time % 3 == 2 ? 2 : 0, run.input);
			snprintf(name, sizeof(name), "name%d", (int)(time / 3));
			if (time % 3 == 1)
				ASSERT_STREQ(name, run.batch->strings[regions[i].name].text);
		}
	}
	EXPECT_EQ(60000, time);
	ASSERT_EQ(0, perfloom_merger_seek_stamp(merger, 500));
	ASSERT_EQ(1, perfloom_merger_next(merger, &run));
	EXPECT_EQ(500, run.batch->times[run.begin]);

	EXPECT_EQ(0, perfloom_trace_verify(trace));
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));
	EXPECT_EQ(7, perfloom_trace_lost(trace));
	EXPECT_STREQ("here", perfloom_trace_property(trace, "host"));
	perfloom_merger_close(merger);
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
