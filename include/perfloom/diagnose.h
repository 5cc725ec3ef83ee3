/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What this user can record on this machine, and how to get the rest. */
#ifndef PERFLOOM_DIAGNOSE_H
#define PERFLOOM_DIAGNOSE_H

#include <perfloom/base.h>

PERFLOOM_BEGIN_DECLS

/* Later releases may add members. */
struct perfloom_check {
	const char *name; /* stable: "module", "scheduler", ... */
	const char *detail;
	const char *remedy; /* a shell command, or NULL if none would help */
	bool works;
};

/* @check is valid during the call. A negative errno ends the checks, which return it. */
typedef int (*perfloom_check_fn)(const struct perfloom_check *check, void *data);

/* Tries each feature, with sessions that end at once. */
PERFLOOM_API int perfloom_diagnose(perfloom_check_fn report, void *data);

PERFLOOM_END_DECLS

#endif
