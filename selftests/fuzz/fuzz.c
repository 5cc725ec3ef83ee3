// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The helpers that are the same under libFuzzer and in the short run. */
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <perfloom/base.h>

#include "fuzz.h"

static char *scratch_path;

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "# %s:%d: %s is false; the last error was \"%s\"\n", file, line, condition,
		perfloom_error_message());
	abort();
}

void fuzz_add_seed_file(const char *path)
{
	g_autofree char *data = NULL;
	size_t size;

	FUZZ_CHECK(g_file_get_contents(path, &data, &size, NULL));
	fuzz_add_seed(data, size);
}

const char *fuzz_input_file(const void *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("fuzz-input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	FUZZ_CHECK(!ftruncate(fd, size));
	FUZZ_CHECK(!size || pwrite(fd, data, size, 0) == (ssize_t)size);
	FUZZ_CHECK(!lseek(fd, 0, SEEK_SET));
	return path;
}

static void remove_scratch_file(void)
{
	unlink(scratch_path);
}

const char *fuzz_scratch_file(void)
{
	if (!scratch_path) {
		int fd = g_file_open_tmp("perfloom-fuzz-XXXXXX", &scratch_path, NULL);

		FUZZ_CHECK(fd >= 0);
		close(fd);
		atexit(remove_scratch_file);
	}
	return scratch_path;
}
