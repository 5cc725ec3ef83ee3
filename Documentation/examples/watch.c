// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints the regions that take longer than 5 ms as JSON, while their trace is being recorded.
 *
 *	watch run.loom
 */
#include <perfloom/dump.h>

int main(int argc, char **argv)
{
	static const char *const streams[] = { "regions", NULL };
	static const char *const conditions[] = { "duration_ns>5ms", NULL };
	PERFLOOM_OPTIONS(perfloom_trace_options, following, .follow = true, .nonblocking = true);
	PERFLOOM_OPTIONS(perfloom_dump_options, options, .streams = streams,
			 .conditions = conditions, .json = true);
	struct perfloom_trace *trace = NULL;
	int error = perfloom_trace_open(argc > 1 ? argv[1] : "-", &following, &trace);

	if (!error)
		error = perfloom_trace_dump(trace, &options, stdout);
	if (error)
		fprintf(stderr, "%s\n", perfloom_error_message());
	perfloom_trace_close(trace);
	return error ? 1 : 0;
}
