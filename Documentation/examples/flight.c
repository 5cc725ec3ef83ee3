// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A program that is its own flight recorder: it keeps the moments before its one slow frame, and
 * prints what its regions took. It needs the module.
 *
 *   build/examples/flight slow.loom
 */
#include <inttypes.h>
#include <perfloom.h>
#include <perfloom/flight.h>
#include <perfloom/listing.h>
#include <perfloom/meter.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NS_PER_MS UINT64_C(1000000)

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "flight: %s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
	return result;
}

static struct perfloom_session *start_recorder(void)
{
	const struct perfloom_time_limit limit = { "frame", 50 * NS_PER_MS };
	PERFLOOM_OPTIONS(perfloom_trigger_options, triggers, .limits = &limit, .nr_limits = 1);
	PERFLOOM_OPTIONS(perfloom_session_options, options, .on_full = PERFLOOM_ON_FULL_OVERWRITE,
			 .buffer_size = 256 << 10, .triggers = &triggers);
	struct perfloom_session *session;

	check(perfloom_session_create(&options, &session));
	check(perfloom_session_attach(session, getpid()));
	return session;
}

static void draw_frames(void)
{
	for (int i = 0; i < 20; i++) {
		PERFLOOM_SCOPE("frame");

		usleep(i == 15 ? 60000 : 1000);
	}
}

static void save_capture(struct perfloom_session *session, const char *path)
{
	PERFLOOM_OPTIONS(perfloom_snapshot_info, info);
	struct perfloom_session *capture;
	struct perfloom_writer *writer;

	while (!check(perfloom_session_next_capture(session, NULL, &capture)))
		check(perfloom_session_wait_capture(session, -1));

	check(perfloom_writer_open(path, NULL, &writer));
	check(perfloom_session_record(capture, writer, NULL));
	check(perfloom_writer_close(writer));
	check(perfloom_snapshot_get_info(capture, &info));
	printf("kept: a %s of %" PRIu64 " ms\n", info.text, info.duration_ns / NS_PER_MS);

	check(perfloom_session_discard_capture(session, info.serial));
	perfloom_session_close(capture);
}

static int print_region(const struct perfloom_metered_region *region, void *out)
{
	fprintf(out, "%s: %" PRIu64 " times, p99 %" PRIu64 " ns\n", region->name,
		region->durations.count, region->durations.p99_ns);
	return 0;
}

static void print_regions(struct perfloom_session *session)
{
	struct perfloom_session *snapshot;
	struct perfloom_meter *meter;

	check(perfloom_session_snapshot(session, NULL, &snapshot));
	check(perfloom_meter_create(&meter));
	check(perfloom_session_drain(snapshot, perfloom_meter_consume, meter));
	check(perfloom_meter_read(meter, print_region, stdout));
	perfloom_meter_destroy(meter);
	perfloom_session_close(snapshot);
}

static int print_session(const struct perfloom_listed_session *session, void *out)
{
	fprintf(out, "session %" PRIu64 ": %" PRIu64 " captured\n", session->id,
		session->triggered);
	return 0;
}

int main(int argc, char **argv)
{
	struct perfloom_session *session = start_recorder();

	draw_frames();
	save_capture(session, argc > 1 ? argv[1] : "slow.loom");
	print_regions(session);
	check(perfloom_sessions_list(print_session, stdout));
	perfloom_session_close(session);
	return 0;
}
