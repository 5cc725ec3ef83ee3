// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counters/files.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"

char *pl_read_attribute(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv pl_list_folder(const char *folder, const char *pattern)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	GPtrArray *names = g_ptr_array_new();
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		if (!fnmatch(pattern, name, FNM_EXTMATCH))
			g_ptr_array_add(names, g_strdup(name));
	}
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	return (GStrv)g_ptr_array_free(names, FALSE);
}

const char *pl_find_line(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++) {
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	}
	return NULL;
}

int pl_parse_cpu_list(const char *text, cpu_set_t *cpus)
{
	char *end;

	CPU_ZERO(cpus);
	for (const char *at = text; g_ascii_isdigit(*at); at = end + 1) {
		unsigned long first = strtoul(at, &end, 10), last = first;

		if (*end == '-' && g_ascii_isdigit(end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first > last || last >= CPU_SETSIZE || (*end && *end != ','))
			break;
		while (first <= last)
			CPU_SET(first++, cpus);
		if (!*end)
			return 0;
	}
	return pl_error(-EINVAL, "'%s' is not a list of CPUs below %d, such as 0-3,8", text,
			CPU_SETSIZE);
}
