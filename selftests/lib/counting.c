// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counting.h"

#include <glib.h>
#include <stdio.h>

static void check(int result)
{
	if (result < 0)
		g_error("%s", perfloom_error_message());
}

struct perfloom_source *open_source(const char *name, const struct perfloom_source_options *options)
{
	struct perfloom_source *source = NULL;

	check(perfloom_source_open(name, options, &source));
	return source;
}

struct counting counting_begin(struct perfloom_source *source, enum perfloom_monitor_scope scope,
			       const char *names)
{
	PERFLOOM_OPTIONS(perfloom_monitor_options, options, .scope = scope, .partial = true);
	struct counting counting = { .source = source };

	check(perfloom_monitor_create(source, &options, &counting.monitor));
	check(perfloom_monitor_select_names(counting.monitor, names));
	check(perfloom_monitor_begin(counting.monitor));
	return counting;
}

static void read_values(struct counting *counting)
{
	check(perfloom_monitor_read(counting->monitor, counting->values,
				    G_N_ELEMENTS(counting->values)));
}

void counting_poll(struct counting *counting)
{
	check(perfloom_monitor_poll(counting->monitor));
	read_values(counting);
}

void counting_end(struct counting *counting)
{
	check(perfloom_monitor_end(counting->monitor));
	while (!perfloom_monitor_ready(counting->monitor))
		g_usleep(1000);
	read_values(counting);
	perfloom_monitor_destroy(counting->monitor);
	perfloom_source_close(counting->source);
}

void put_file(const char *path, const char *text)
{
	g_autofree char *folder = g_path_get_dirname(path);
	FILE *file = g_mkdir_with_parents(folder, 0755) ? NULL : fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		g_error("cannot write %s", path);
}
