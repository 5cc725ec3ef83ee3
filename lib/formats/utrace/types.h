/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Event types, as stream 0 describes them. */
#ifndef PL_UTRACE_TYPES_H
#define PL_UTRACE_TYPES_H

#include "wire.h"

struct pl_utrace_field {
	char *name;
	uint16_t offset; /* in the fixed part, unless it is an array */
	uint8_t type;
};

struct pl_utrace_type {
	char *name; /* Logger.Event */
	size_t logger_length;
	void *binding; /* for the consumer of events; freed with g_free() along with the type */
	uint32_t fixed_size;
	uint16_t uid;
	uint8_t flags;
	uint8_t nr_fields;
	struct pl_utrace_field fields[];
};

/* NULL if the description is not valid. */
struct pl_utrace_type *pl_utrace_type_parse(const uint8_t *body, size_t size, uint8_t protocol);
void pl_utrace_type_free(struct pl_utrace_type *type);
/* The field's index, or -1. */
int pl_utrace_type_find(const struct pl_utrace_type *type, const char *name);

#endif
