// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints the CPU time of a region through LTTng-UST, in ns: cost COUNT */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "provider.h"

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 1;
	clock_t start = clock();

	for (long i = 0; i < count; i++) {
		lttng_ust_tracepoint(region, begin, "scope");
		lttng_ust_tracepoint(region, end);
	}
	printf("%f\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)count);
	return 0;
}
