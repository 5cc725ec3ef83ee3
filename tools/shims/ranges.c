// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ranges.h"

/* Far from the ids that a program would give its own flows. */
#define FIRST_ID (1ull << 62)

static __thread int level;
static uint64_t next_id = FIRST_ID;

int range_push(const char *category, const char *name)
{
	perfloom_push_in(category, name);
	return level++;
}

int range_pop(void)
{
	if (!level)
		return -1;
	perfloom_pop();
	return --level;
}

uint64_t range_start(const char *name)
{
	uint64_t id = __atomic_fetch_add(&next_id, 1, __ATOMIC_RELAXED);

	perfloom_mark(name);
	perfloom_flow_begin(id);
	return id;
}

void range_stop(uint64_t id)
{
	perfloom_flow_end(id);
}
