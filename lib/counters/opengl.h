/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The calling thread's OpenGL context. Its functions are looked up, so nothing links with OpenGL. */
#ifndef PL_COUNTERS_OPENGL_H
#define PL_COUNTERS_OPENGL_H

#include "counters/source.h"

typedef void *pl_gl_lookup(const char *name);

/* The driver's own counters. Call it only if the context lists GL_AMD_performance_monitor. */
struct perfloom_source *pl_gl_monitor_source_new(pl_gl_lookup *lookup);

#endif
