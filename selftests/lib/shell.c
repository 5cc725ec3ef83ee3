// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shell.h"

static char *scratch_root;
static pid_t owner;

/* Here rather than in a test, since each test runs in a child that ends with no clean-up. */
__attribute__((constructor)) static void prepare(void)
{
	g_autofree char *build = g_canonicalize_filename(g_getenv("PERFLOOM_BUILD") ?: "build",
							 NULL);
	g_autofree char *path = g_strdup_printf("%s/bin:%s", build, g_getenv("PATH") ?: "/bin");

	g_setenv("PATH", path, true);
	scratch_root = g_dir_make_tmp("perfloom-test-XXXXXX", NULL);
	owner = getpid();
}

__attribute__((destructor)) static void clean_up(void)
{
	if (getpid() == owner)
		shell("rm -rf '%s'", scratch_root);
}

void shell_enter_scratch(void)
{
	g_autofree char *folder = g_build_filename(scratch_root, "XXXXXX", NULL);

	if (!g_mkdtemp(folder) || chdir(folder))
		g_error("cannot make %s", folder);
}

const struct shell_result *shell(const char *format, ...)
{
	static struct shell_result result;
	g_autofree char *line = NULL;
	va_list arguments;
	int status;

	va_start(arguments, format);
	line = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_free(result.out);
	g_free(result.err);
	if (!g_spawn_sync(NULL, (char *[]){ "/bin/sh", "-c", line, NULL }, NULL, 0, NULL, NULL,
			  &result.out, &result.err, &status, NULL))
		g_error("cannot run %s", line);
	result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return &result;
}
