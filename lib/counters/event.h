/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events of the kernel's perf core, and their spellings. */
#ifndef PL_COUNTERS_EVENT_H
#define PL_COUNTERS_EVENT_H

#include <uapi/linux/perfloom.h>

#include "counters/pmu.h"
#include "counters/source.h"

/* How to get a value from what the kernel counts. */
enum pl_event_reading {
	PL_READING_TOTAL,
	PL_READING_LEVEL, /* the count is the value */
	PL_READING_RATE, /* it grows by the value each second */
	PL_READING_STEP, /* it grows by the value at each read */
};

struct pl_event_part {
	const struct pl_pmu *pmu; /* NULL if the kernel picks it */
	uint32_t type;
	uint64_t config[PL_CONFIG_WORDS];
};

struct pl_event {
	/* One for each type of core, to be added up. */
	struct pl_event_part parts[PL_MAX_CORE_TYPES];
	size_t nr_parts;
	bool exclude_user, exclude_kernel, exclude_hypervisor;
	bool levels_given; /* by the name, so they may not be narrowed */
	enum pl_event_reading reading;
	double scale;
	const char *unit; /* never freed */
	const char *description; /* likewise */
};

struct pl_event_count {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* i915 adds to its frequencies every 5 ms, which would show in a shorter window. */
#define PL_RATE_WINDOW_MS 50

/* What it takes to follow an event that is not a total. */
struct pl_event_meter {
	struct pl_event_count before;
	double level;
	bool has_level;
};

/* -ENOENT, with no message, if @name is no event; -EINVAL if it is a faulty one. */
int pl_event_parse(const struct pl_pmus *pmus, const char *name, struct pl_event *event);
bool pl_event_is_device(const struct pl_event *event);
bool pl_event_is_software(const struct pl_event *event);
/* With the kernel excluded, such an event would read 0. */
bool pl_event_needs_kernel(const struct pl_event *event);
/* Whether leaving the kernel out makes no difference. */
bool pl_event_is_clock(const struct pl_event *event);
/* The value of an event that is not a total, given each count in turn. NaN if not yet known. */
double pl_event_level(const struct pl_event *event, struct pl_event_meter *meter,
		      const struct pl_event_count *now);
struct perfloom_event pl_event_encode(const struct pl_event *event,
				      const struct pl_event_part *part);

/* The events that have the same name on every machine. */
struct pl_generic_event {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* Ends with a NULL name. Events of one type are consecutive. */
extern const struct pl_generic_event pl_generic_events[];

/* libpfm4's names for this CPU's events. */
int pl_pfm_parse(const struct pl_pmus *pmus, const char *name, struct pl_event *event);
void pl_pfm_list(struct perfloom_source *source, uint32_t max_active);

#endif
