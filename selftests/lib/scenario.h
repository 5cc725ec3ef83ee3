/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Traced programs that stand beside their tests: the test program runs itself again as one. */
#ifndef SELFTESTS_SCENARIO_H
#define SELFTESTS_SCENARIO_H

#include <stdint.h>

#define SCENARIO_OPTION "--scenario"

/* The body is the program. It exits with 0 at its end. */
#define SCENARIO(name)                                                               \
	static void scenario_##name(void);                                           \
	__attribute__((constructor)) static void offer_##name(int argc, char **argv) \
	{                                                                            \
		scenario_offer(#name, scenario_##name, argc, argv);                  \
	}                                                                            \
	static void scenario_##name(void)

/* Ends a scenario with status 99 and a message. */
#define REQUIRE(condition) ((condition) ? (void)0 : scenario_fail(#condition, __LINE__))

void scenario_offer(const char *name, void (*run)(void), int argc, char **argv);
_Noreturn void scenario_fail(const char *condition, int line);
/* The command line that runs a scenario. It is valid until the next call. */
char **scenario_command(const char *name);
void scenario_exec(const char *name);

/* Counters that a test and its scenarios share. The test must ask first. */
#define SCENARIO_COUNTERS 16
_Atomic uint64_t *scenario_counters(void);
/* Waits, for a minute at most, until a counter has reached @value. */
void scenario_await(unsigned int counter, uint64_t value);

/* @count on real hardware, and less under emulation or a sanitizer. */
unsigned int scaled(unsigned int count);

#endif
