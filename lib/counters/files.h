/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Small helpers for sysfs and procfs. */
#ifndef PL_COUNTERS_FILES_H
#define PL_COUNTERS_FILES_H

#include <glib.h>
#include <sched.h>

/* The text of @folder/@name without white space around it, or NULL. Free it with g_free(). */
char *pl_read_attribute(const char *folder, const char *name);
/* The names in @folder that match a shell pattern, with numbers in order. Never NULL. */
GStrv pl_list_folder(const char *folder, const char *pattern);
/* What follows @key at the start of a line, or NULL. */
const char *pl_find_line(const char *text, const char *key);
/* Takes "0-3,8". */
int pl_parse_cpu_list(const char *text, cpu_set_t *cpus);

#endif
