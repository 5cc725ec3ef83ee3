// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The speed of report beside babeltrace2, and the memory of report and explain. */
#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#include "bench.h"

#define MILLION 1e6
#define PEER_REGIONS "2000000"
#define RUNS 3
#define MAX_MEGABYTES 128

/* The arguments of selftests/programs/nested. */
struct workload {
	const char *regions;
	const char *threads;
	const char *numbered;
};

static char *tracectl, *trace;

/* Returns how many events it has. */
static double record(struct workload workload)
{
	g_autofree char *program = g_build_filename(g_getenv("PERFLOOM_BUILD"),
						    "selftests/programs/nested", NULL);

	bench_command(1, (const char *[]){ tracectl, "record", "--quiet", "--on-full", "wait", "-o",
					   trace, "--", program, workload.regions, workload.threads,
					   workload.numbered, NULL });
	return 2 * g_ascii_strtod(workload.regions, NULL);
}

static struct bench_usage analyse(unsigned int runs, const char *command)
{
	return bench_command(runs, (const char *[]){ tracectl, command, trace, "--json", NULL });
}

static bool record_with_lttng(const char *folder)
{
	const char *argv[] = { "selftests/bench/lttng/record", "selftests/bench/lttng/regions.c",
			       folder, PEER_REGIONS, NULL };
	g_autofree char *reader = g_find_program_in_path("babeltrace2");
	int status;

	return reader &&
	       g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL,
			    &status, NULL) &&
	       !status;
}

static void compare_speed(void)
{
	g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "lttng", NULL);
	const char *measure = "report, events per second";
	struct bench_usage ours, theirs;
	double events;

	if (!record_with_lttng(folder)) {
		bench_not_run(measure, "LTTng-UST or babeltrace2 does not run here");
		return;
	}
	events = record((struct workload){ PEER_REGIONS, "1", NULL });
	ours = analyse(RUNS, "report");
	theirs = bench_command(RUNS,
			       (const char *[]){ "babeltrace2", "-o", "dummy", folder, NULL });
	BENCH_ROW(measure, "M/s", events / MILLION / ours.cpu_seconds, "babeltrace2 -o dummy",
		  events / MILLION / theirs.cpu_seconds, .at_least = 20);
}

static void measure_memory(const char *input, struct workload workload)
{
	static const char *const commands[] = { "report", "explain" };
	double events = record(workload);

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autofree char *memory = g_strdup_printf("%s, %s: memory", commands[i], input);
		g_autofree char *time = g_strdup_printf("%s, %s: per event", commands[i], input);
		struct bench_usage usage = analyse(1, commands[i]);

		BENCH_ROW(memory, "MB", usage.peak_megabytes, .at_most = MAX_MEGABYTES);
		BENCH_ROW(time, "ns", usage.cpu_seconds * 1e9 / events);
	}
}

int main(void)
{
	tracectl = g_build_filename(g_getenv("PERFLOOM_BUILD"), "bin/tracectl", NULL);
	trace = g_build_filename(g_get_tmp_dir(), "report.loom", NULL);

	compare_speed();
	measure_memory("10M regions", (struct workload){ "10000000", "1", NULL });
	measure_memory("100M regions", (struct workload){ "100000000", "1", NULL });
	measure_memory("1M names", (struct workload){ "1000000", "1", "numbered" });
	measure_memory("100,000 threads", (struct workload){ "1000000", "100000", NULL });
	return unlink(trace);
}
