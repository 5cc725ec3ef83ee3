// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* counter_costs region | reads: prints the least time of a region, or of two reads of perf, in ns. */
#include <err.h>
#include <linux/perf_event.h>
#include <math.h>
#include <perfloom.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define RUNS 3
#define REPEATS 2000

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int open_counter(uint64_t config)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = config };
	long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return (int)fd;
}

static void run_regions(void)
{
	for (int i = 0; i < REPEATS; i++) {
		PERFLOOM_SCOPE("empty");
	}
}

static void run_reads(int first, int second)
{
	uint64_t count;

	for (int i = 0; i < REPEATS; i++) {
		if (read(first, &count, sizeof(count)) < 0 ||
		    read(second, &count, sizeof(count)) < 0)
			err(1, "read");
	}
}

int main(int argc, char **argv)
{
	bool reads = argc > 1 && !strcmp(argv[1], "reads");
	int cycles = reads ? open_counter(PERF_COUNT_HW_CPU_CYCLES) : -1;
	int instructions = reads ? open_counter(PERF_COUNT_HW_INSTRUCTIONS) : -1;
	double least = INFINITY;

	for (int run = 0; run < RUNS; run++) {
		double start = now_ns();

		if (reads)
			run_reads(cycles, instructions);
		else
			run_regions();
		least = fmin(least, now_ns() - start);
	}
	printf("%f\n", least / REPEATS);
	return 0;
}
