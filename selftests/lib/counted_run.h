/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a session counted, gathered in memory. A failure of the library aborts the test. */
#ifndef SELFTESTS_COUNTED_RUN_H
#define SELFTESTS_COUNTED_RUN_H

#include <glib.h>
#include <perfloom/session.h>

/* The values of one counter. Unknown ones are only counted. */
struct series {
	unsigned int known, unknown;
	double min, max, last;
	uint64_t first_ns, last_ns;
};

struct counted_run {
	GHashTable *series; /* by "REGION COUNTER", or by "SOURCE COUNTER" if it was polled */
	GHashTable *open; /* the names of each thread's open regions */
	GString *fences; /* "KIND DRIVER TIMELINE CONTEXT SEQNO" for each record */
	char *omissions;
	int status;
};

/* Launches @command, unless that is NULL, and drains to its end. Stops and closes @session. */
struct counted_run *counted_run_of(struct perfloom_session *session, char **command);
/* The same for a SCENARIO() in a new session. */
struct counted_run *count_scenario(const char *scenario, const char *counters,
				   enum perfloom_backend backend);
void counted_run_free(struct counted_run *run);
/* All zero if there was no such value. */
struct series series_of(const struct counted_run *run, const char *key);

static inline void counted_run_cleanup(struct counted_run **run)
{
	counted_run_free(*run);
}

#define auto_run __attribute__((cleanup(counted_run_cleanup))) struct counted_run

/* That there were @count values, all known and all between the bounds. */
#define EXPECT_SERIES(run, key, count, least, most)                                                \
	do {                                                                                       \
		struct series series = series_of(run, key);                                        \
		EXPECT_TRUE(series.known == (count) && !series.unknown && series.min >= (least) && \
			    series.max <= (most))                                                  \
		TH_LOG("%s: %u known from %.0f to %.0f, %u unknown; %s", key, series.known,        \
		       series.min, series.max, series.unknown, (run)->omissions);                  \
	} while (0)

#endif
