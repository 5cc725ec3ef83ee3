// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* switches COUNT: two processes pass a byte to and fro. Prints the least time of a switch, in ns. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define RUNS 3

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	double least = INFINITY;
	int there[2], back[2];
	char byte = 0;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}

	for (int run = 0; run < RUNS; run++) {
		double start = now_ns();

		for (long i = 0; i < count; i += 2) {
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(1, "the other process has gone");
		}
		least = fmin(least, now_ns() - start);
	}
	printf("%f\n", least / (double)count);
	return 0;
}
