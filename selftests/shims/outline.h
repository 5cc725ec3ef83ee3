/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Pieces of the command lines that the shims' tests run. */
#ifndef SELFTESTS_SHIMS_OUTLINE_H
#define SELFTESTS_SHIMS_OUTLINE_H

#include "shell.h"

#define RECORD "tracectl record -q --on-full wait "
#define CALLS " $PERFLOOM_BUILD/selftests/programs/calls "
#define SUBJECT(name) " $SUBJECTS/" name " "

/* Prints the regions of trace.loom as "outer(inner())". */
#define OUTLINE                                                            \
	"; tracectl dump trace.loom --stream regions --json | sed -n "     \
	"-e 's/.*\"kind\":\"begin\".*\"name\":\"\\([^\"]*\\)\".*/\\1(/p' " \
	"-e 's/.*\"kind\":\"end\".*/)/p' | tr -d '\\n'"

/* Tests start at the top of the tree. */
static inline void enter_scratch_with_subjects(void)
{
	g_autofree char *subjects = g_canonicalize_filename("selftests/shims/subjects", NULL);

	g_setenv("SUBJECTS", subjects, TRUE);
	shell_enter_scratch();
}

#endif
