/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes a stream of each event type, named Logger.Event, with the event's fields. */
#ifndef PL_UTRACE_TYPED_H
#define PL_UTRACE_TYPED_H

#include "catalog.h"

#define UTRACE_MAX_TYPED_STREAMS 1024

struct pl_utrace_typed;

struct pl_utrace_typed *pl_utrace_typed_new(const struct pl_utrace_catalog *catalog, size_t memory);
void pl_utrace_typed_free(struct pl_utrace_typed *typed);
int pl_utrace_typed_add(struct pl_utrace_typed *typed, uint32_t thread,
			const struct pl_utrace_event *event);
/* A stream with a cycle is in order of time, and any other in order of serials. */
int pl_utrace_typed_drain(struct pl_utrace_typed *typed, perfloom_batch_fn consume, void *data);
/* How many strings and arrays were cut to UTRACE_MAX_VALUE. */
uint64_t pl_utrace_typed_shortened(const struct pl_utrace_typed *typed);

#endif
