/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Monitors for tests. A failure of the library ends the test with its message. */
#ifndef SELFTESTS_COUNTING_H
#define SELFTESTS_COUNTING_H

#include <math.h>
#include <perfloom/counters.h>
#include <unistd.h>

struct counting {
	struct perfloom_source *source;
	struct perfloom_monitor *monitor;
	struct perfloom_counter_value values[32];
};

/* Takes over @source. The monitor is partial, and counts the caller in the given @scope. */
struct counting counting_begin(struct perfloom_source *source, enum perfloom_monitor_scope scope,
			       const char *names);
/* Both fill in the values. The second waits for them, and frees the monitor and the source. */
void counting_poll(struct counting *counting);
void counting_end(struct counting *counting);

struct perfloom_source *open_source(const char *name,
				    const struct perfloom_source_options *options);
/* Makes the folders too. An existing file keeps its inode, as a file of sysfs does. */
void put_file(const char *path, const char *text);

#define EXPECT_WITHIN(expected, seen, margin)                                  \
	do {                                                                   \
		double actual = (seen);                                        \
		EXPECT_TRUE(fabs(actual - (expected)) <= (margin))             \
		TH_LOG("%s is %f, not %f", #seen, actual, (double)(expected)); \
	} while (0)
#define EXPECT_VALUE(expected, seen) EXPECT_WITHIN(expected, (seen).value, 1e-6)
#define EXPECT_UNKNOWN(expected_quality, seen)                                  \
	do {                                                                    \
		EXPECT_EQ(PERFLOOM_QUALITY_##expected_quality, (seen).quality); \
		EXPECT_TRUE(isnan((seen).value) && (seen).reason);              \
	} while (0)

/* The debug guest's has no CONFIG_TASK_IO_ACCOUNTING. */
static inline bool kernel_counts_io(void)
{
	return !access("/proc/self/io", F_OK);
}

#endif
