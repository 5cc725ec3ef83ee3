/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Running command lines as a user would, with the build's tracectl first on the PATH. */
#ifndef SELFTESTS_SHELL_H
#define SELFTESTS_SHELL_H

#include <glib.h>

struct shell_result {
	int status; /* 128 + the signal for one that was killed */
	char *out;
	char *err;
};

/* Moves into a new empty folder, which goes away when the test program ends. */
void shell_enter_scratch(void);
/* The result is valid until the next call. */
const struct shell_result *shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define EXPECT_SHELL(line, expected_status, expected_out, expected_err) \
	do {                                                            \
		const struct shell_result *got = shell("%s", line);     \
		EXPECT_EQ(expected_status, got->status);                \
		EXPECT_STREQ(expected_out, got->out);                   \
		EXPECT_STREQ(expected_err, got->err);                   \
	} while (0)
#define EXPECT_PRINTS(line, expected_out) EXPECT_SHELL(line, 0, expected_out, "")

#endif
