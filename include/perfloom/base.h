/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What every Perfloom header shares.
 *
 * A function that can fail returns a negative errno. Destructors accept NULL. A handle belongs to
 * one thread at a time unless its header says more.
 *
 * A struct that begins with its size can grow in later releases: declare it with PERFLOOM_OPTIONS().
 * Options left zero take their defaults, and NULL means all defaults. Setting a reserved member, or
 * one that the library is too old to know, gives -E2BIG. Any other struct that the caller declares
 * stays as it is.
 */
#ifndef PERFLOOM_BASE_H
#define PERFLOOM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERFLOOM_VERSION "0.1.0"

#define PERFLOOM_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define PERFLOOM_BEGIN_DECLS extern "C" {
#define PERFLOOM_END_DECLS }
#else
#define PERFLOOM_BEGIN_DECLS
#define PERFLOOM_END_DECLS
#endif

/* In C: PERFLOOM_OPTIONS(perfloom_trace_options, options, .follow = true); */
#define PERFLOOM_OPTIONS(type, name, ...) \
	struct type name = { .size = sizeof(struct type), __VA_ARGS__ }

PERFLOOM_BEGIN_DECLS

/*
 * Why this thread's last failing call into libperfloom-control failed. Valid until the next one
 * fails. It can quote names from a trace, so escape it before printing it to a terminal.
 */
PERFLOOM_API const char *perfloom_error_message(void);

/* Told how far long work has come; @total is 0 if unknown. A negative errno cancels the work. */
typedef int (*perfloom_progress_fn)(uint64_t done, uint64_t total, void *data);

PERFLOOM_END_DECLS

#endif
