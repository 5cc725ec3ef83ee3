// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Spins for MILLISECONDS of its own time, and prints the microseconds of each second that
 * interrupts took from it. They show as gaps between two readings of the clock. A gap in which
 * other programs had the CPU is much longer. It is left out, unless the machine has only that CPU:
 * then it is the recorder's.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SHORTEST_GAP_NS 800
#define LONGEST_GAP_NS 100000
/* So that every sampler finds as much stack as it wants to copy. */
#define BALLAST (16 << 10)
#define CALLERS 16

static uint64_t read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static double spin(uint64_t wanted_ns)
{
	uint64_t longest_gap_ns = sysconf(_SC_NPROCESSORS_ONLN) > 1 ? LONGEST_GAP_NS : UINT64_MAX;
	uint64_t last = read_ns(CLOCK_MONOTONIC), own_ns = 0, stolen_ns = 0;

	while (own_ns < wanted_ns) {
		uint64_t now = read_ns(CLOCK_MONOTONIC);

		if (now - last < SHORTEST_GAP_NS)
			own_ns += now - last;
		else if (now - last < longest_gap_ns)
			stolen_ns += now - last;
		last = now;
	}
	return 1e6 * (double)stolen_ns / (double)own_ns;
}

__attribute__((noinline)) static double descend(int depth, uint64_t wanted_ns)
{
	volatile char ballast[BALLAST / CALLERS];

	ballast[0] = 0;
	return (depth ? descend(depth - 1, wanted_ns) : spin(wanted_ns)) + ballast[0];
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	printf("%.0f\n", descend(CALLERS, strtoull(argv[1], NULL, 10) * 1000000));
	return 0;
}
