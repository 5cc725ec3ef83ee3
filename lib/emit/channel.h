/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A registered stream, as the process that writes it knows it. */
#ifndef PL_EMIT_CHANNEL_H
#define PL_EMIT_CHANNEL_H

#include <perfloom/channel.h>

struct perfloom_channel {
	uint64_t cache; /* its place in the domain of one generation */
	uint32_t least_size;
	uint32_t greatest_size;
	bool variable;
	struct perfloom_channel *next;
	size_t schema_size;
	char schema[]; /* serialised, and so beginning with the name */
};

#endif
