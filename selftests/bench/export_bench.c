// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * "tracectl convert" to Perfetto, and to and from Chrome JSON. The trace has eight threads that run
 * at once, 200 names, random nesting, and about 2 us between a thread's events.
 */
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <perfloom/builtin.h>
#include <perfloom/writer.h>

#include "bench.h"
#include "uftrace.h"

#define THREADS 8
#define NAMES 200
#define MAX_DEPTH 12
#define SDK_BYTES_PER_REGION 40

static struct perfloom_output *add_stream(struct perfloom_writer *writer,
					  enum perfloom_builtin stream)
{
	struct perfloom_output *output;

	bench_check(perfloom_writer_add_stream(writer, perfloom_builtin_schema(stream), &output),
		    "add a stream");
	return output;
}

static void write_regions(struct perfloom_output *output, uint64_t regions)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned int depths[THREADS] = {};
	uint64_t time_ns = 1000000000000;
	char names[NAMES][32];

	for (int i = 0; i < NAMES; i++)
		g_snprintf(names[i], sizeof(names[i]), "subsystem_%d::step", i);
	for (uint64_t i = 0; i < 2 * regions; i++) {
		uint32_t bits = g_rand_int(random);
		unsigned int thread = bits % THREADS, *depth = &depths[thread];
		bool begins = !*depth || (bits & 8 && *depth < MAX_DEPTH);
		const char *name = begins ? names[(bits >> 20) % (NAMES >> (bits >> 4) % 4)] : "";
		const struct perfloom_region_entry entry = {
			.thread = PERFLOOM_THREAD_FIRST + thread,
			.name = perfloom_output_intern(output, name, strlen(name)),
			.kind = begins ? PERFLOOM_REGION_BEGIN : PERFLOOM_REGION_END,
		};

		*depth += begins ? 1 : -1;
		time_ns += 20 + (bits >> 9) % (16u << (bits >> 6) % 8);
		bench_check(perfloom_output_append(output, time_ns, &entry, sizeof(entry)),
			    "append");
	}
}

static void write_trace(const char *path, uint64_t regions)
{
	struct perfloom_writer *writer;
	struct perfloom_output *threads;

	bench_check(perfloom_writer_open(path, NULL, &writer), "open");
	threads = add_stream(writer, PERFLOOM_BUILTIN_THREADS);
	for (uint32_t i = 0; i < THREADS; i++) {
		const struct perfloom_thread_entry entry = {
			.thread = PERFLOOM_THREAD_FIRST + i,
			.pid = 100,
			.tid = 100 + i,
		};

		bench_check(perfloom_output_append(threads, 0, &entry, sizeof(entry)), "append");
	}
	write_regions(add_stream(writer, PERFLOOM_BUILTIN_REGIONS), regions);
	bench_check(perfloom_writer_close(writer), "close");
}

static struct bench_usage convert(unsigned int runs, const char *from, const char *format,
				  const char *to)
{
	g_autofree char *tracectl = g_strdup_printf("%s/bin/tracectl", getenv("PERFLOOM_BUILD"));

	return bench_command(runs, (const char *[]){ tracectl, "convert", from, "--format", format,
						     "-o", to, NULL });
}

/* The output is thrown away, as uftrace's is. */
static void measure_perfetto(const char *trace, const char *output, double peer)
{
	const uint64_t regions = 5000000;
	struct stat file;

	write_trace(trace, regions);
	BENCH_ROW("Perfetto output", "M events/s",
		  2e-6 * regions / convert(3, trace, "perfetto", "-").cpu_seconds,
		  peer ? "uftrace dump --chrome" : NULL, peer, .at_least = peer ? 10 : 0);

	convert(1, trace, "perfetto", output);
	bench_check(stat(output, &file), "stat");
	BENCH_ROW("Perfetto size", "bytes/region", (double)file.st_size / regions,
		  "Perfetto's SDK (not run here)", SDK_BYTES_PER_REGION, .at_most = 0.5);
}

static void measure_chrome(const char *trace, const char *output, double peer)
{
	const char *peer_name = peer ? "uftrace dump --chrome" : NULL;
	const uint64_t regions = 1500000;
	struct bench_usage input;

	write_trace(trace, regions);
	BENCH_ROW("Chrome JSON output", "M events/s",
		  2e-6 * regions / convert(2, trace, "chrome", "-").cpu_seconds, peer_name, peer);
	convert(1, trace, "chrome", output);
	input = convert(2, output, "loom", "-");
	BENCH_ROW("Chrome JSON input", "M events/s", 2e-6 * regions / input.cpu_seconds, peer_name,
		  peer);
	BENCH_ROW("Chrome JSON input, memory", "MB", input.peak_megabytes, .at_most = 256);
}

int main(void)
{
	g_autofree char *trace = g_build_filename(g_get_tmp_dir(), "regions.loom", NULL);
	g_autofree char *output = g_build_filename(g_get_tmp_dir(), "output", NULL);
	double peer = bench_uftrace_events_per_second() / 1e6;

	if (!peer)
		bench_not_run("Perfetto against uftrace", "uftrace is not installed");
	measure_perfetto(trace, output, peer);
	measure_chrome(trace, output, peer);
	unlink(output);

	write_trace(trace, 100000000);
	BENCH_ROW("100 M regions to Perfetto, memory", "MB",
		  convert(1, trace, "perfetto", "-").peak_megabytes, .at_most = 256);
	return 0;
}
