// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints each region's p99 and why its slowest instance was slow: slowest FILE */
#include <inttypes.h>
#include <stdio.h>

#include <perfloom/analysis.h>

static int explain(const struct perfloom_report *report,
		   const struct perfloom_region_summary *region)
{
	PERFLOOM_OPTIONS(perfloom_explain_options, options, .region = region->name, .top = 1);
	struct perfloom_explanation *explanation;
	int error = perfloom_explanation_create(report, &options, &explanation);

	if (error)
		return error;
	if (explanation->slowest.count)
		printf("p99 %" PRIu64 " ns; %s\n", region->durations.p99_ns,
		       explanation->slowest.items[0]->headline);
	perfloom_explanation_free(explanation);
	return 0;
}

int main(int argc, char **argv)
{
	struct perfloom_report *report = NULL;
	struct perfloom_trace *trace = NULL;
	int error;

	if (argc != 2) {
		fprintf(stderr, "usage: slowest FILE\n");
		return 2;
	}
	error = perfloom_trace_open(argv[1], NULL, &trace);
	if (!error)
		error = perfloom_report_create(trace, NULL, &report);
	for (size_t i = 0; !error && i < report->nr_regions; i++)
		error = explain(report, report->regions[i]);
	if (error)
		fprintf(stderr, "slowest: %s\n", perfloom_error_message());
	perfloom_report_free(report);
	perfloom_trace_close(trace);
	return error ? 1 : 0;
}
