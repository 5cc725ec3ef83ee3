// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <stdlib.h>

#include "bench.h"
#include "uftrace.h"

static const char program[] = "int leaf(int i) { return i; }\n"
			      "int branch(int i) { return leaf(i) + leaf(-i); }\n"
			      "int main(void) { for (int i = 0; i < 150000; i++) branch(i); }\n";

static const char record[] = "cd \"$0\" && cc -pg -o calls calls.c && uftrace record ./calls && "
			     "uftrace dump --chrome | grep -c '\"ph\":\"[BE]\"'";

double bench_uftrace_events_per_second(void)
{
	g_autofree char *uftrace = g_find_program_in_path("uftrace");
	g_autofree char *source = g_build_filename(g_get_tmp_dir(), "calls.c", NULL);
	g_autofree char *data = g_build_filename(g_get_tmp_dir(), "uftrace.data", NULL);
	const char *recorder[] = { "/bin/sh", "-c", record, g_get_tmp_dir(), NULL };
	const char *dumper[] = { uftrace, "dump", "--chrome", "-d", data, NULL };
	g_autofree char *events = NULL;
	int status;

	if (!uftrace)
		return 0;
	if (!g_file_set_contents(source, program, -1, NULL) ||
	    !g_spawn_sync(NULL, (char **)recorder, NULL, 0, NULL, NULL, &events, NULL, &status,
			  NULL) ||
	    status)
		g_error("cannot record a program with uftrace");
	return atof(events) / bench_command(3, dumper).cpu_seconds;
}
