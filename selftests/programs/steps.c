// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* steps COUNT [PAUSE_US]: that many regions "step" within one "run", and then it prints "done". */
#include <perfloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) void step(useconds_t pause_us)
{
	PERFLOOM_SCOPE("step");
	if (pause_us)
		usleep(pause_us);
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	useconds_t pause_us = argc > 2 ? (useconds_t)strtoul(argv[2], NULL, 10) : 0;

	PERFLOOM_SCOPE("run");
	while (count--)
		step(pause_us);
	puts("done");
	return 0;
}
