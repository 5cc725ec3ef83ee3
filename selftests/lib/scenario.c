// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

#define COUNTERS_VARIABLE "PERFLOOM_TEST_COUNTERS"
#define COUNTERS_SIZE (SCENARIO_COUNTERS * sizeof(uint64_t))
#define EXIT_REQUIREMENT 99

static _Atomic uint64_t *counters;

static void map_counters(int fd)
{
	counters = mmap(NULL, COUNTERS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	REQUIRE(counters != MAP_FAILED);
}

void scenario_offer(const char *name, void (*run)(void), int argc, char **argv)
{
	const char *fd = getenv(COUNTERS_VARIABLE);

	if (argc != 3 || strcmp(argv[1], SCENARIO_OPTION) != 0 || strcmp(argv[2], name) != 0)
		return;
	if (fd)
		map_counters((int)strtol(fd, NULL, 10));
	run();
	_exit(0);
}

void scenario_fail(const char *condition, int line)
{
	fprintf(stderr, "# line %d of a scenario requires %s\n", line, condition);
	_exit(EXIT_REQUIREMENT);
}

char **scenario_command(const char *name)
{
	static char option[] = SCENARIO_OPTION;
	static char *command[4];

	if (!command[0])
		command[0] = g_file_read_link("/proc/self/exe", NULL);
	command[1] = option;
	command[2] = (char *)name;
	return command;
}

void scenario_exec(const char *name)
{
	char **command = scenario_command(name);

	REQUIRE(!execv(command[0], command));
}

_Atomic uint64_t *scenario_counters(void)
{
	if (!counters) {
		int fd = memfd_create("counters", 0);
		g_autofree char *number = g_strdup_printf("%d", fd);

		REQUIRE(!ftruncate(fd, COUNTERS_SIZE));
		setenv(COUNTERS_VARIABLE, number, 1);
		map_counters(fd);
	}
	return counters;
}

void scenario_await(unsigned int counter, uint64_t value)
{
	gint64 deadline = g_get_monotonic_time() + 5 * G_TIME_SPAN_MINUTE;

	while (counters[counter] < value) {
		REQUIRE(g_get_monotonic_time() < deadline);
		usleep(500);
	}
}

unsigned int scaled(unsigned int count)
{
	if (getenv("PERFLOOM_TEST_GUEST"))
		return count / 200;
	return getenv("PERFLOOM_TEST_SANITIZED") ? count / 50 : count;
}
