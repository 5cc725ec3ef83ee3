// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * "tracectl convert" from and to .utrace. The capture is shaped like a game's: eight threads that
 * run at once, 2000 timers, random nesting and pauses, batches of 256 bytes, LZ4 packets of 4 KB.
 * An argument sets the millions of regions.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "uftrace.h"
#include "utrace_capture.h"

#define THREADS 8
#define TIMERS 2000
#define MAX_DEPTH 12
#define BATCH_BYTES 256
#define BATCHES_IN_PACKET 15

struct thread {
	uint64_t cycle;
	unsigned int depth;
};

/* Returns how many begins and ends the batch has. */
static uint64_t add_batch(struct capture *capture, uint16_t stream, struct thread *thread,
			  GRand *random)
{
	g_autoptr(GByteArray) batch = g_byte_array_new();
	uint64_t last = 0, events = 0;

	for (; batch->len < BATCH_BYTES; events++) {
		uint32_t bits = g_rand_int(random);
		bool begins = !thread->depth || (bits & 1 && thread->depth < MAX_DEPTH);

		thread->cycle += (bits >> 4) % (4u << (bits >> 1) % 8);
		capture_put_varint(batch, (thread->cycle - last) << 2 | begins);
		if (begins)
			capture_put_varint(batch, 1 + (bits >> 16) % (TIMERS >> (bits >> 13) % 8));
		thread->depth += begins ? 1 : -1;
		last = thread->cycle;
	}
	capture_put(capture, stream, UID_BATCH_V2 << 1, 1);
	capture_aux(capture, stream, 0, batch->data, batch->len);
	capture_put(capture, stream, 6, 1);
	return events;
}

static uint64_t write_capture(const char *path, uint64_t regions)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	AUTO_CAPTURE capture = capture_start(7);
	struct thread threads[THREADS];
	FILE *file = fopen(path, "we");
	uint64_t events = 0;

	for (int id = 1; id <= TIMERS; id++)
		capture_event(capture, 1, UID_TIMER, "%d|FSubsystem%d::Tick", id, id);
	for (int i = 0; i < THREADS; i++)
		threads[i] = (struct thread){ .cycle = CAPTURE_START };
	capture_flush(capture);

	for (int i = 0; file && events < 2 * regions; i = (i + 1) % THREADS) {
		for (int batch = 0; batch < BATCHES_IN_PACKET; batch++)
			events += add_batch(capture, 2 + i, &threads[i], random);
		capture_event(capture, 2 + i, UID_COUNTER_INT, "%d|%ju|%u", i,
			      (uintmax_t)threads[i].cycle, g_rand_int(random));
		capture_send(capture, (2 + i) | CAPTURE_ENCODED, UINT16_MAX);
		fwrite(capture->file->data, 1, capture->file->len, file);
		g_byte_array_set_size(capture->file, 0);
	}
	if (!file || ferror(file) || fclose(file))
		g_error("cannot write %s", path);
	return events;
}

static struct bench_usage convert(unsigned int runs, const char *from, const char *to)
{
	g_autofree char *tracectl = g_strdup_printf("%s/bin/tracectl", getenv("PERFLOOM_BUILD"));

	return bench_command(runs, (const char *[]){ tracectl, "convert", from, "-o", to, NULL });
}

int main(int argc, char **argv)
{
	g_autofree char *capture = g_build_filename(g_get_tmp_dir(), "game.utrace", NULL);
	g_autofree char *trace = g_build_filename(g_get_tmp_dir(), "game.loom", NULL);
	unsigned int millions = argc > 1 ? atoi(argv[1]) : 5, runs = millions > 10 ? 1 : 3;
	double events = write_capture(capture, millions * 1000000ull) / 1e6;
	struct bench_usage input = convert(runs, capture, trace);
	struct bench_usage output = convert(runs, trace, capture);
	double peer = bench_uftrace_events_per_second() / 1e6;
	const char *peer_name = peer ? "uftrace dump --chrome" : NULL;

	BENCH_ROW("Unreal input", "M events/s", events / input.cpu_seconds, peer_name, peer,
		  .at_least = peer ? 10 : 0);
	BENCH_ROW("Unreal output", "M events/s", events / output.cpu_seconds, peer_name, peer,
		  .at_least = peer ? 10 : 0);
	if (!peer)
		bench_not_run("Unreal against uftrace", "uftrace is not installed");
	BENCH_ROW("Unreal input, memory", "MB", input.peak_megabytes, .at_most = 256);
	BENCH_ROW("Unreal output, memory", "MB", output.peak_megabytes, .at_most = 256);
	return 0;
}
