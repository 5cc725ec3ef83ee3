/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What export.c shares with series.c, which writes the counters and the frames. */
#ifndef PL_UTRACE_EXPORT_H
#define PL_UTRACE_EXPORT_H

#include <perfloom/threads.h>

#include "encoder.h"

#define THREAD_CACHE 256

/* Of equal times, the earlier here comes first. */
enum input {
	THREADS,
	REGIONS,
	LOSSES,
	MARKS,
	VALUES,
	COUNTERS,
	FRAMES,
	NR_INPUTS
};

struct thread {
	uint32_t number;
	uint64_t depth;
	struct pl_utrace_lane *lane;
};

/* A counter, or a series of frames. */
struct series {
	uint64_t left; /* records that are still to come */
	uint32_t id; /* a counter's; for frames, the type + 1. 0 if it has none */
	bool fractional;
	bool in_bytes;
	bool begun;
};

union meaning {
	uint64_t timer;
	struct series *series;
};

struct export
{
	struct pl_export *job;
	struct pl_utrace_encoder *encoder;
	struct perfloom_stream *streams[NR_INPUTS];
	uint32_t builtins; /* a bit for each of those */
	struct perfloom_threads *described;
	int error;
	unsigned int timer_shift; /* V3 keeps the lowest bit for metadata */
	uint64_t total, origin_ns, start_cycle;
	uint64_t cycle; /* of the record in hand */

	GHashTable *threads;
	struct thread *thread_cache[THREAD_CACHE];
	GHashTable *timers;
	size_t timer_bytes;
	uint32_t nr_timers, lost_end_timer;
	GHashTable *counters;
	GHashTable *frames;
	GArray *meanings[NR_INPUTS]; /* of the strings of each input's batch, or zero */
	GString *text;
	bool has_bookmark_spec, omitted_details, omitted_counters, omitted_frames;
};

#define ENTRY(type, batch, index) ((const struct type *)(batch)->entries + (index))
#define VALUES_OF(...) ((const struct pl_utrace_value[]){ __VA_ARGS__ })
#define NUMBER(value)           \
	{                       \
		.bits = (value) \
	}
#define TEXT(string)                                     \
	{                                                \
		.data = (string), .size = strlen(string) \
	}

static inline void omit_once(struct export *export, bool *done, const char *what)
{
	if (!*done)
		pl_export_omit(export->job, "%s", what);
	*done = true;
}

static inline union meaning *meaning_of(struct export *export, enum input input, uint32_t string)
{
	return &g_array_index(export->meanings[input], union meaning, string);
}

/* Valid UTF-8 of a length that fits a record, until the next call. */
const char *pl_utrace_fit_string(struct export *export, const struct perfloom_batch *batch,
				 uint32_t index);
void pl_utrace_put_on_thread(struct export *export, uint32_t thread, enum pl_utrace_kind kind,
			     const struct pl_utrace_value *values);
void pl_utrace_take_mark(struct export *export, const struct perfloom_batch *batch, size_t index);

/* Every record of VALUES, COUNTERS and FRAMES is surveyed before the first is taken. */
void pl_utrace_survey(struct export *export, enum input input, const struct perfloom_batch *batch,
		      size_t index);
void pl_utrace_choose_frame_types(GHashTable *frames);
void pl_utrace_take_reading(struct export *export, enum input input,
			    const struct perfloom_batch *batch, size_t index);
void pl_utrace_take_frame(struct export *export, const struct perfloom_batch *batch, size_t index);

#endif
