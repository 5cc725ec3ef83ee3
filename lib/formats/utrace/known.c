// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "known.h"

const char *const pl_utrace_frame_names[UTRACE_FRAME_TYPES] = { "Game", "Rendering" };

/* clang-format off */
static const struct known_event {
	const char *name;
	enum pl_utrace_kind kind;
	const char *fields[UTRACE_NR_USES]; /* cycle, key, value, text, extra */
} known_events[] = {
	{ "$Trace.NewTrace", UTRACE_NEW_TRACE,
	  { "StartCycle", NULL, "CycleFrequency", NULL, "StartDateTime" } },
	{ "$Trace.ThreadInfo", UTRACE_THREAD_INFO, { NULL, "ThreadId", "SystemId", "Name" } },
	{ "$Trace.ThreadTiming", UTRACE_THREAD_TIMING, { NULL } },
	{ "Diagnostics.Session2", UTRACE_SESSION, { NULL, NULL, NULL, "AppName", "CommandLine" } },
	{ "CpuProfiler.EventSpec", UTRACE_TIMER_SPEC, { NULL, "Id", NULL, "Name", "File" } },
	{ "CpuProfiler.MetadataSpec", UTRACE_METADATA_SPEC, { NULL, "Id", NULL, "Name" } },
	{ "CpuProfiler.Metadata", UTRACE_METADATA, { NULL, "Id", "SpecId" } },
	{ "CpuProfiler.EventBatch", UTRACE_BATCH_V1, { NULL, NULL, "Data" } },
	{ "CpuProfiler.EndCapture", UTRACE_BATCH_V1, { NULL, NULL, "Data" } },
	{ "CpuProfiler.EventBatchV2", UTRACE_BATCH_V2, { NULL, NULL, "Data" } },
	{ "CpuProfiler.EndCaptureV2", UTRACE_BATCH_V2, { NULL, NULL, "Data" } },
	{ "CpuProfiler.EventBatchV3", UTRACE_BATCH_V3, { NULL, NULL, "Data" } },
	{ "CpuProfiler.EndThread", UTRACE_END_THREAD, { "Cycle" } },
	{ "Counters.Spec", UTRACE_COUNTER_SPEC, { NULL, "Id", NULL, "Name" } },
	{ "Counters.SetValueInt", UTRACE_COUNTER_INT, { "Cycle", "CounterId", "Value" } },
	{ "Counters.SetValueFloat", UTRACE_COUNTER_FLOAT, { "Cycle", "CounterId", "Value" } },
	{ "Misc.BookmarkSpec", UTRACE_BOOKMARK_SPEC,
	  { NULL, "BookmarkPoint", NULL, "FormatString" } },
	{ "Misc.Bookmark", UTRACE_BOOKMARK, { "Cycle", "BookmarkPoint", "FormatArgs" } },
	{ "Misc.BeginFrame", UTRACE_BEGIN_FRAME, { "Cycle", "FrameType" } },
	{ "Misc.EndFrame", UTRACE_END_FRAME, { "Cycle", "FrameType" } },
	{ "Misc.RegionBeginWithId", UTRACE_OTHER, { "CycleAndId" } },
	{ "Perfloom.Loss", UTRACE_LOSS, { "Cycle", "Kind", "Count", "Stream", "Cpu" } },
	{ NULL, UTRACE_OTHER, { "Cycle" } },
};
/* clang-format on */

struct pl_utrace_binding *pl_utrace_bind(struct pl_utrace_type *type)
{
	struct pl_utrace_binding *binding = g_new0(struct pl_utrace_binding, 1);
	const struct known_event *known = known_events;
	int *cycle = &binding->fields[UTRACE_CYCLE];

	while (known->name && strcmp(known->name, type->name) != 0)
		known++;
	binding->kind = known->kind;
	for (int use = 0; use < UTRACE_NR_USES; use++)
		binding->fields[use] = known->fields[use] ?
					       pl_utrace_type_find(type, known->fields[use]) :
					       -1;
	/* Anything narrower is not the trace's clock. */
	if (*cycle >= 0 && (type->fields[*cycle].type & ~UTRACE_SIGNED) != UTRACE_U64)
		*cycle = -1;
	type->binding = binding;
	return binding;
}
