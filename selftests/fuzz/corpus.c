// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Under libFuzzer, seeds go to the folder that PERFLOOM_FUZZ_CORPUS names. */
#include <glib.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);

static const char *corpus;

void fuzz_add_seed(const void *data, size_t size)
{
	static unsigned int count;
	g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, count++);

	FUZZ_CHECK(g_file_set_contents(path, data, size, NULL));
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	corpus = getenv("PERFLOOM_FUZZ_CORPUS");
	if (corpus)
		fuzz_make_seeds();
	return 0;
}
