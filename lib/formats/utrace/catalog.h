/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The clock and the names of a capture. They can follow their uses, so a first pass finds them. */
#ifndef PL_UTRACE_CATALOG_H
#define PL_UTRACE_CATALOG_H

#include <perfloom/batch.h>

#include "ring/clock.h"
#include "known.h"

#define UTRACE_MAX_NAMES (1 << 20)
#define UTRACE_MAX_NAME_BYTES (64 << 20)
/* 36 years. Later times are taken as this one. */
#define UTRACE_MAX_TIME_NS ((1ull << 60) - 2)

#define UTRACE_NAME_NONE 0
#define UTRACE_NAME_LOST_END 1

#define UTRACE_TIMER_CACHE 4096

struct pl_utrace_thread {
	uint32_t system_id;
	uint32_t name;
	uint32_t number; /* ours, once the importer has given it one */
	bool described;
};

struct pl_utrace_catalog {
	uint64_t start_cycle;
	uint64_t frequency; /* 0 if the capture has no clock */
	uint64_t ns_per_cycle; /* 0 unless that is a whole number */
	double start_date; /* Unix seconds, or 0 */
	GString *command;
	GArray *names; /* struct perfloom_string; the maps give indices into it */
	GStringChunk *name_text;
	size_t name_bytes;
	GArray *threads; /* by stream */
	GHashTable *timers;
	GHashTable *counters;
	GHashTable *bookmarks;
	struct pl_idmap *metadata; /* to the timer's id + 1 */
	GString *scratch;
	struct {
		uint32_t id;
		uint32_t name;
	} timer_cache[UTRACE_TIMER_CACHE];
};

struct pl_utrace_catalog *pl_utrace_catalog_new(void);
void pl_utrace_catalog_free(struct pl_utrace_catalog *catalog);
/* A pl_utrace_event_fn. */
int pl_utrace_catalog_add(const struct pl_utrace_event *event, void *catalog);

/* Valid until the next call. */
struct pl_utrace_thread *pl_utrace_catalog_thread(struct pl_utrace_catalog *catalog,
						  uint16_t stream);
/* These give UTRACE_NAME_NONE for what has no spec. */
uint32_t pl_utrace_catalog_counter(const struct pl_utrace_catalog *catalog, uint32_t id);
uint32_t pl_utrace_catalog_bookmark(const struct pl_utrace_catalog *catalog, uint64_t point);
int pl_utrace_catalog_metadata(struct pl_utrace_catalog *catalog, uint64_t id, uint32_t *name);

static inline uint32_t pl_utrace_catalog_timer(struct pl_utrace_catalog *catalog, uint64_t id)
{
	typeof(catalog->timer_cache[0]) *cached = &catalog->timer_cache[id % UTRACE_TIMER_CACHE];

	if (id > UINT32_MAX)
		return UTRACE_NAME_NONE;
	if (cached->id != id || !cached->name) {
		cached->id = id;
		cached->name = GPOINTER_TO_UINT(
			g_hash_table_lookup(catalog->timers, GUINT_TO_POINTER(id)));
	}
	return cached->name;
}

/* UTRACE_NAME_NONE unless pl_utrace_catalog_timer() was lately asked for it. */
static inline uint32_t pl_utrace_catalog_recent_timer(const struct pl_utrace_catalog *catalog,
						      uint32_t id)
{
	size_t slot = id % UTRACE_TIMER_CACHE;

	return catalog->timer_cache[slot].name * (catalog->timer_cache[slot].id == id);
}

static inline struct perfloom_string pl_utrace_catalog_name(const struct pl_utrace_catalog *catalog,
							    uint32_t name)
{
	return g_array_index(catalog->names, struct perfloom_string, name);
}

/* Nanoseconds since the start, for a capture that has a clock. */
static inline uint64_t pl_utrace_catalog_time(const struct pl_utrace_catalog *catalog,
					      uint64_t cycle)
{
	unsigned __int128 time = cycle > catalog->start_cycle ? cycle - catalog->start_cycle : 0;

	if (catalog->ns_per_cycle)
		time *= catalog->ns_per_cycle;
	else
		time = time * PL_NS_PER_S / catalog->frequency;
	return MIN(time, UTRACE_MAX_TIME_NS);
}

#endif
