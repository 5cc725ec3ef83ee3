// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the pattern's regions through LTTng-UST: regions COUNT */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include <stdlib.h>

#include "../../lib/region_pattern.h"
#include "provider.h"

int main(int argc, char **argv)
{
	struct region_pattern pattern = { .regions_left = argc > 1 ? atoll(argv[1]) : 0 };

	for (int next; (next = pattern_next(&pattern)) != PATTERN_DONE;) {
		if (next == PATTERN_END)
			lttng_ust_tracepoint(region, end);
		else
			lttng_ust_tracepoint(region, begin, pattern_names[next]);
	}
	return 0;
}
