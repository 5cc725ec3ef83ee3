// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counts a piece of work with the machine's counters and one of the program's own. */
#include <math.h>
#include <perfloom/counters.h>
#include <stdio.h>
#include <stdlib.h>

#define NAMES "task-clock,page-faults,instructions,sort.comparisons"
#define NR_NAMES 4

static uint64_t comparisons;

static void check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", perfloom_error_message());
		exit(EXIT_FAILURE);
	}
}

static int compare(const void *a, const void *b)
{
	comparisons++;
	return *(const int *)a - *(const int *)b;
}

static void work(void)
{
	static int numbers[10007];

	for (int i = 0; i < 10007; i++)
		numbers[i] = i * 7919 % 10007;
	qsort(numbers, 10007, sizeof(*numbers), compare);
}

static int read_comparisons(void *state, struct perfloom_counter_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i].count = *(uint64_t *)state;
	return 0;
}

static struct perfloom_source *own_source(void)
{
	PERFLOOM_OPTIONS(perfloom_source_ops, ops, .read = read_comparisons);
	PERFLOOM_OPTIONS(perfloom_group_info, group, .name = "sort");
	PERFLOOM_OPTIONS(perfloom_counter_info, counter, .name = "sort.comparisons");
	struct perfloom_source *source;

	check(perfloom_source_create("example", &ops, &comparisons, &source));
	check(perfloom_source_add_group(source, &group));
	check(perfloom_source_add_counter(source, &counter));
	return source;
}

int main(void)
{
	/* A partial monitor begins even on a machine that cannot count instructions. */
	PERFLOOM_OPTIONS(perfloom_monitor_options, options, .partial = true);
	struct perfloom_source *members[2] = { own_source() }, *all;
	struct perfloom_counter_value values[NR_NAMES];
	struct perfloom_monitor *monitor;

	check(perfloom_source_open(NULL, NULL, &members[1]));
	check(perfloom_composite_create(members, 2, PERFLOOM_COMPOSITE_OWNS, &all));
	check(perfloom_monitor_create(all, &options, &monitor));
	check(perfloom_monitor_select_names(monitor, NAMES));

	check(perfloom_monitor_begin(monitor));
	work();
	check(perfloom_monitor_end(monitor));

	check(perfloom_monitor_read(monitor, values, NR_NAMES));
	for (int i = 0; i < NR_NAMES; i++) {
		PERFLOOM_OPTIONS(perfloom_counter_info, info);

		check(perfloom_counter_get_info(all, values[i].counter, &info));
		if (isnan(values[i].value))
			printf("%s: %s\n", info.name, values[i].reason);
		else
			printf("%s: %.0f %s\n", info.name, values[i].value, info.unit);
	}
	perfloom_monitor_destroy(monitor);
	perfloom_source_close(all);
	return 0;
}
