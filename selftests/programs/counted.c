// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* counted touch PAGES | loop INSTRUCTIONS */
#include <string.h>

#include "known_work.h"

int main(int argc, char **argv)
{
	uint64_t amount = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;

	if (amount && !strcmp(argv[1], "touch"))
		touch_pages(amount);
	else if (amount && !strcmp(argv[1], "loop"))
		run_instructions(amount);
	else
		return 2;
	return 0;
}
