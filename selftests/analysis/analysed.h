/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A fixture that analyses a scripted trace. */
#ifndef SELFTESTS_ANALYSED_H
#define SELFTESTS_ANALYSED_H

#include <glib.h>
#include <kselftest_harness.h>
#include <perfloom/analysis.h>

#include "synthetic.h"

#define UNKNOWN PERFLOOM_UNKNOWN

FIXTURE(analysed)
{
	struct perfloom_trace *trace;
	struct perfloom_report *report;
	struct perfloom_explanation *explanation;
};

FIXTURE_SETUP(analysed)
{
}

FIXTURE_TEARDOWN(analysed)
{
	perfloom_explanation_free(self->explanation);
	perfloom_report_free(self->report);
	perfloom_trace_close(self->trace);
}

#define REPORT_ON(opened, ...)                                                              \
	do {                                                                                \
		PERFLOOM_OPTIONS(perfloom_report_options, options, __VA_ARGS__);            \
		self->trace = (opened);                                                     \
		ASSERT_EQ(0, perfloom_report_create(self->trace, &options, &self->report)); \
	} while (0)

#define REPORT(script) REPORT_ON(synthetic_trace(script))

#define EXPLAIN(...)                                                              \
	do {                                                                      \
		PERFLOOM_OPTIONS(perfloom_explain_options, options, __VA_ARGS__); \
		g_clear_pointer(&self->explanation, perfloom_explanation_free);   \
		ASSERT_EQ(0, perfloom_explanation_create(self->report, &options,  \
							 &self->explanation));    \
	} while (0)

#define REGION(name) perfloom_report_find(self->report, name)
#define SLOWEST (self->explanation->slowest.items[0])

#define EXPECT_STATES(running, runnable, blocked, states)  \
	do {                                               \
		EXPECT_EQ(running, (states).running_ns);   \
		EXPECT_EQ(runnable, (states).runnable_ns); \
		EXPECT_EQ(blocked, (states).blocked_ns);   \
	} while (0)

#define EXPECT_NO_STATES(states) EXPECT_STATES(UNKNOWN, UNKNOWN, UNKNOWN, states)

#endif
