/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Structs that begin with their size, from programs built against any release. */
#ifndef PL_COMMON_OPTIONS_H
#define PL_COMMON_OPTIONS_H

#include <stddef.h>

/* Fills @ours from @theirs, which may be NULL, shorter, or longer and zero in what we lack. */
int pl_import_sized(void *ours, size_t size, const void *theirs);
/* Gives back as much of @ours as @theirs has room for. */
int pl_export_sized(void *theirs, const void *ours, size_t size);

#define pl_import_options(ours, theirs) pl_import_sized(ours, sizeof(*(ours)), theirs)
#define pl_export_result(theirs, ours) pl_export_sized(theirs, ours, sizeof(*(ours)))

#endif
