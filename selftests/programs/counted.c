// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* counted touch PAGES | loop INSTRUCTIONS | frames COUNT, of which the tenth touches more */
#include <perfloom.h>
#include <string.h>

#include "known_work.h"

static void run_frames(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		PERFLOOM_SCOPE("frame");

		run_instructions(20000);
		touch_pages(i == 9 ? 3000 : 10);
	}
}

int main(int argc, char **argv)
{
	uint64_t amount = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;

	if (amount && !strcmp(argv[1], "touch"))
		touch_pages(amount);
	else if (amount && !strcmp(argv[1], "loop"))
		run_instructions(amount);
	else if (amount && !strcmp(argv[1], "frames"))
		run_frames(amount);
	else
		return 2;
	return 0;
}
