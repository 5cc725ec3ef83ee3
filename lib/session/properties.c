// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a trace says about the session that made it. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "session/counting.h"
#include "session/sampler.h"
#include "session/snapshot.h"
#include "session/user_streams.h"

static void add_count(GString *text, uint64_t count, const char *what)
{
	if (count)
		g_string_append_printf(text, "%s (%" PRIu64 " %s)\n", what, count,
				       count == 1 ? "time" : "times");
}

static char *list_omissions(const struct perfloom_session *session)
{
	const struct pl_timeline *timeline = &session->timeline;
	GString *text = g_string_new(session->omissions->str);

	add_count(text, session->status.nr_elsewhere,
		  "the regions of a process that feeds another session");
	add_count(text, session->status.nr_refused,
		  "the regions of a process for which the module's memory limits left no room");
	add_count(text, timeline->tasks.nr_left,
		  "a thread, after it changed its credentials or became undumpable");
	add_count(text, timeline->tasks.nr_stand_ins,
		  "the id of a thread that wrote under another user's, and is shown apart");
	add_count(text, timeline->throttled,
		  "samples for a moment, while kernel.perf_event_max_sample_rate held them back");
	add_count(text, pl_sampler_missed_binaries(timeline->sampler),
		  "the function names of a file that was gone, replaced or unreadable");
	add_count(text, pl_sampler_unmapped(timeline->sampler),
		  "the names in a stack whose code was gone, as this kernel hides mappings");
	add_count(text, timeline->uncounted_regions,
		  "a region's counter, for want of a hardware counter or a descriptor");
	pl_counting_list_omissions(session, text);
	add_count(text, timeline->malformed, "part of a buffer that the program overwrote");
	add_count(text, timeline->unknown_records, "a record from a later libperfloom");
	pl_instrument_list_omissions(session->instrument, text);
	pl_user_streams_list_omissions(timeline->user_streams, text);

	if (!text->len)
		return g_string_free(text, true);
	return g_string_free(g_string_truncate(text, text->len - 1), false);
}

static char *make_property(const struct perfloom_session *session, const char *key)
{
	const struct perfloom_clock_pair *now = &session->status.now;
	struct utsname system;

	uname(&system);
	if (!strcmp(key, PERFLOOM_PROPERTY_BACKEND))
		return g_strdup(session->backend->name);
	if (!strcmp(key, PERFLOOM_PROPERTY_HOST))
		return g_strdup(system.nodename);
	if (!strcmp(key, PERFLOOM_PROPERTY_KERNEL))
		return g_strjoin(" ", system.release, system.machine, NULL);
	if (!strcmp(key, PERFLOOM_PROPERTY_COMMAND) && session->command)
		return g_strjoinv(" ", session->command);
	if (!strcmp(key, PERFLOOM_PROPERTY_REALTIME_OFFSET))
		return g_strdup_printf("%" PRId64, (int64_t)(now->realtime_ns - now->boottime_ns));
	if (!strcmp(key, PERFLOOM_PROPERTY_BINARIES))
		return pl_sampler_binaries(session->timeline.sampler);
	if (!strcmp(key, PERFLOOM_PROPERTY_SESSION))
		return g_strdup(session->name);
	if (!strcmp(key, PERFLOOM_PROPERTY_TRIGGER))
		return pl_snapshot_describe_trigger(session);
	if (!strcmp(key, PERFLOOM_PROPERTY_OMISSIONS))
		return list_omissions(session);
	return NULL;
}

const char *perfloom_session_property(struct perfloom_session *session, const char *key)
{
	g_free(session->answer);
	session->answer = make_property(session, key);
	return session->answer;
}
