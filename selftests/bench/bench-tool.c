// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* bench.h for scripts; bench.sh describes the commands. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

static double number(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end)
		errx(1, "'%s' is not a number", text);
	return value;
}

static void print_row(int count, char **words)
{
	struct bench_row row = { .measure = words[0], .unit = words[1], .ours = number(words[2]) };
	const char *target = words[count - 1];

	if (count >= 5) {
		row.peer = words[3];
		row.theirs = number(words[4]);
	}
	if (count == 4 || count == 6) {
		if (!strncmp(target, "<=", 2))
			row.at_most = number(target + 2);
		else if (!strncmp(target, ">=", 2))
			row.at_least = number(target + 2);
		else
			errx(1, "'%s' is not a target", target);
	}
	bench_print(&row);
}

int main(int argc, char **argv)
{
	if (argc >= 5 && argc <= 8 && !strcmp(argv[1], "row")) {
		print_row(argc - 2, argv + 2);
	} else if (argc == 4 && !strcmp(argv[1], "not-run")) {
		bench_not_run(argv[2], argv[3]);
	} else if (argc >= 4 && !strcmp(argv[1], "command")) {
		struct bench_usage usage = bench_command(number(argv[2]), (const char **)argv + 3);

		printf("%f %f\n", usage.cpu_seconds, usage.peak_megabytes);
	} else if (argc == 2 && !strcmp(argv[1], "counter-reads")) {
		printf("%f\n", bench_two_counter_reads_ns());
	} else {
		errx(2, "bad usage; see bench.sh");
	}
	return 0;
}
