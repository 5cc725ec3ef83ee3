// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * "tracectl record" in a few lines.
 *
 *   build/examples/session run.loom build/examples/regions
 */
#include <inttypes.h>
#include <perfloom/session.h>
#include <stdio.h>

static int record(struct perfloom_session *session, const char *path, char **command)
{
	struct perfloom_writer *writer;
	int err = perfloom_writer_open(path, NULL, &writer);

	if (err)
		return err;
	err = perfloom_session_launch(session, command);
	if (err >= 0)
		err = perfloom_session_record(session, writer, NULL);
	if (!err)
		return perfloom_writer_close(writer);
	perfloom_writer_discard(writer);
	return err;
}

int main(int argc, char **argv)
{
	struct perfloom_session_options options = {
		.size = sizeof(options),
		.on_full = PERFLOOM_ON_FULL_WAIT,
	};
	struct perfloom_session_stats stats = { .size = sizeof(stats) };
	struct perfloom_session *session;
	int err;

	if (argc < 3) {
		fprintf(stderr, "usage: session FILE COMMAND...\n");
		return 2;
	}

	err = perfloom_session_create(&options, &session);
	if (!err)
		err = record(session, argv[1], argv + 2);
	if (!err)
		err = perfloom_session_get_stats(session, &stats);
	if (err)
		fprintf(stderr, "session: %s\n", perfloom_error_message());
	else
		printf("%" PRIu64 " regions, %" PRIu64 " records lost\n", stats.regions,
		       stats.lost);
	perfloom_session_close(session);
	return err ? 1 : 0;
}
