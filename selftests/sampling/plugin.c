// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A library to be opened late, with a function named as C++ would name it. */
#include "spin.h"

void plugin_run(long us);
void worker_crunch(long us) __asm__("_ZN6engine6WorkerIiE6crunchEl");

DISTINCT void worker_crunch(long us)
{
	spin_us(us);
}

void plugin_run(long us)
{
	worker_crunch(us);
}
