/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The events that have a meaning to us. Their uids and layouts differ from file to file. */
#ifndef PL_UTRACE_KNOWN_H
#define PL_UTRACE_KNOWN_H

#include "values.h"

/* Our own files put an empty scope of this name and file in each region whose end was lost. */
#define UTRACE_LOST_END_NAME "(end not recorded)"
#define UTRACE_OUR_FILE "Perfloom"

#define UTRACE_FRAME_TYPES 2
extern const char *const pl_utrace_frame_names[UTRACE_FRAME_TYPES];

enum pl_utrace_kind {
	UTRACE_OTHER,
	UTRACE_NEW_TRACE,
	UTRACE_SESSION,
	UTRACE_THREAD_INFO,
	UTRACE_THREAD_TIMING,
	UTRACE_TIMER_SPEC,
	UTRACE_METADATA_SPEC,
	UTRACE_METADATA,
	UTRACE_BATCH_V1,
	UTRACE_BATCH_V2,
	UTRACE_BATCH_V3,
	UTRACE_END_THREAD,
	UTRACE_COUNTER_SPEC,
	UTRACE_COUNTER_INT,
	UTRACE_COUNTER_FLOAT,
	UTRACE_BOOKMARK_SPEC,
	UTRACE_BOOKMARK,
	UTRACE_BEGIN_FRAME,
	UTRACE_END_FRAME,
	UTRACE_LOSS,
};

/* What a field is for. known.c says which field of each event that is. */
enum pl_utrace_use {
	UTRACE_CYCLE,
	UTRACE_KEY,
	UTRACE_VALUE,
	UTRACE_TEXT,
	UTRACE_EXTRA,
	UTRACE_NR_USES,
};

struct pl_utrace_binding {
	enum pl_utrace_kind kind;
	int fields[UTRACE_NR_USES]; /* indices, or -1 */
	const struct pl_utrace_layout *layout; /* of its typed stream, once it has one */
};

struct pl_utrace_binding *pl_utrace_bind(struct pl_utrace_type *type);

static inline struct pl_utrace_binding *pl_utrace_binding(const struct pl_utrace_event *event)
{
	return event->type->binding ?: pl_utrace_bind(event->type);
}

static inline int pl_utrace_field_for(const struct pl_utrace_event *event, enum pl_utrace_use use)
{
	return pl_utrace_binding(event)->fields[use];
}

static inline uint64_t pl_utrace_get(const struct pl_utrace_event *event, enum pl_utrace_use use)
{
	return pl_utrace_integer(event, pl_utrace_field_for(event, use));
}

static inline void pl_utrace_get_name(const struct pl_utrace_event *event, enum pl_utrace_use use,
				      GString *name)
{
	pl_utrace_text(event, pl_utrace_field_for(event, use), name);
	pl_utrace_shorten(name, UTRACE_MAX_NAME);
}

#endif
