// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * nested REGIONS [THREADS [numbered]]: the regions of region_pattern.h, shared between threads that
 * run one after the other. Numbered names are all different.
 */
#include <inttypes.h>
#include <perfloom.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "region_pattern.h"

static struct region_pattern pattern;
static bool numbered;

static void push(const char *name)
{
	static uint64_t number;
	char text[64];

	if (numbered)
		snprintf(text, sizeof(text), "%s %" PRIu64, name, number++);
	perfloom_push(numbered ? text : name);
}

static void *write_regions(void *unused)
{
	for (int next; (next = pattern_next(&pattern)) != PATTERN_DONE;) {
		if (next == PATTERN_END)
			perfloom_pop();
		else
			push(pattern_names[next]);
	}
	return unused;
}

int main(int argc, char **argv)
{
	uint64_t regions = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	uint64_t threads = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;

	numbered = argc > 3;
	for (uint64_t i = 0; i < threads; i++) {
		pthread_t thread;

		pattern.regions_left = regions / threads;
		if (pthread_create(&thread, NULL, write_regions, NULL) ||
		    pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}
