/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The built-in streams as timeline viewers want them: tracks of slices, instants and numbers. */
#ifndef PL_FORMATS_TIMELINE_H
#define PL_FORMATS_TIMELINE_H

#include <string.h>

#include <perfloom/threads.h>

#include "formats/format.h"

/* Viewers know one pid namespace. An id that is taken, or that they reserve, is replaced. */
#define PL_FIRST_SPARE_ID 1000000000u

/* The categories of what is not a region or a mark. */
#define PL_CATEGORY_PREFIX "perfloom."
#define PL_CATEGORY_DAMAGE PL_CATEGORY_PREFIX "damage"
#define PL_CATEGORY_FENCE PL_CATEGORY_PREFIX "fence"
#define PL_CATEGORY_FLOW PL_CATEGORY_PREFIX "flow"
#define PL_CATEGORY_FRAME PL_CATEGORY_PREFIX "frame"
#define PL_CATEGORY_LOSS PL_CATEGORY_PREFIX "loss"
#define PL_CATEGORY_NOTE PL_CATEGORY_PREFIX "note"
#define PL_CATEGORY_SAMPLE PL_CATEGORY_PREFIX "sample"
#define PL_CATEGORY_SCHEDULER PL_CATEGORY_PREFIX "scheduler"

enum pl_track_kind {
	PL_TRACK_PROCESS,
	PL_TRACK_THREAD,
	PL_TRACK_SLICES,
	PL_TRACK_COUNTER,
};

struct pl_track {
	enum pl_track_kind kind;
	uint32_t number; /* from 1 */
	const struct pl_track *parent; /* NULL at the top */
	char *name;
	char *unit;
	uint32_t pid; /* of its process, or 0 */
	uint32_t tid; /* a spare id unless it is a thread */
	const struct perfloom_thread *thread; /* as recorded, if it is a known thread */
	uint32_t host; /* from 0 */
	void *data; /* the viewer's; freed with its free_track_data() */
};

struct pl_argument {
	struct perfloom_string name;
	enum perfloom_argument_type type;
	uint64_t value;
	struct perfloom_string text;
};

enum pl_slice_state {
	PL_SLICE_FINISHED,
	PL_SLICE_INSTANT,
	PL_SLICE_OPEN, /* its thread or the trace ended first */
	PL_SLICE_ABANDONED, /* its end was lost, which was known at @end_ns */
};

struct pl_slice {
	struct pl_track *track;
	enum pl_slice_state state;
	uint64_t start_ns;
	uint64_t end_ns;
	struct perfloom_string name;
	struct perfloom_string category;
	const struct pl_argument *arguments;
	size_t nr_arguments;
	/* Of regions only. */
	bool is_region;
	size_t depth;
	uint64_t self_ns;
};

/* Zero at first, and the viewer's to fill in: it comes again only with the same text. */
struct pl_memo {
	uint32_t generation;
	uint32_t number;
};

struct pl_name {
	struct perfloom_string text;
	struct pl_memo *memo;
};

/* Calls come in order of time, which for a slice is its end. Any but slice() may be NULL. */
struct pl_viewer {
	bool regions_only;
	void (*track)(void *data, struct pl_track *track);
	/*
	 * With these two, a region that will finish, or stay open without arguments, comes in halves
	 * and not as a slice.
	 */
	void (*begin)(void *data, struct pl_track *thread, uint64_t time_ns,
		      const struct pl_name *name, const struct pl_name *category);
	void (*end)(void *data, struct pl_track *thread, uint64_t time_ns,
		    const struct pl_argument *arguments, size_t nr_arguments);
	void (*slice)(void *data, const struct pl_slice *slice);
	void (*counter)(void *data, struct pl_track *track, uint64_t time_ns, double value);
	/* Inside a slice of @thread. A flow begins before it steps or ends, and has its own @id. */
	void (*flow)(void *data, struct pl_track *thread, uint64_t time_ns,
		     enum perfloom_flow_kind kind, uint64_t id);
	/* Without these two, scheduling and samples come as slices. Unknown threads are NULL. */
	void (*scheduler)(void *data, uint64_t time_ns,
			  const struct perfloom_scheduler_entry *entry,
			  const struct pl_track *thread, const struct pl_track *other);
	void (*sample)(void *data, struct pl_track *thread, uint64_t time_ns,
		       const struct perfloom_sample_entry *entry, struct perfloom_string stack);
	/* What the viewer gathers here is written out between calls. */
	GString *out;
	GDestroyNotify free_track_data;
};

int pl_timeline_walk(struct pl_export *job, const struct pl_viewer *viewer, void *data);

/* During slice() of a region: the name of the region around it at @depth, from 0. */
struct perfloom_string pl_timeline_ancestor(const struct pl_slice *slice, size_t depth);

static inline struct perfloom_string pl_string(const char *text)
{
	return (struct perfloom_string){ text, strlen(text) };
}

#endif
