// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/stat.h>
#include <unistd.h>

#include "tracectl.h"

void warn_of_misleading_name(const char *path)
{
	g_autofree char *name = g_ascii_strdown(path, -1);

	if (g_str_has_suffix(name, ".gz") ||
	    (!g_str_has_suffix(name, ".loom") && !perfloom_convert_check(path, NULL)))
		warning("%s will be a plain .loom file; 'tracectl convert' writes other formats",
			path);
}

/* Leaves @bytes alone unless @path is a regular file. */
static bool measure(const char *path, uint64_t *bytes)
{
	struct stat file;

	if (g_str_equal(path, "-") || stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	*bytes = (uint64_t)file.st_size;
	return true;
}

int close_and_measure(struct perfloom_writer *writer, const char *path, uint64_t *bytes)
{
	*bytes = perfloom_writer_bytes(writer);
	if (perfloom_writer_close(writer))
		return fail_library();
	measure(path, bytes);
	return EXIT_SUCCESS;
}

void announce_output(const char *path)
{
	uint64_t bytes;

	if (isatty(STDERR_FILENO) && measure(path, &bytes))
		notice("wrote %s (%s)", path, size_text(bytes));
}
