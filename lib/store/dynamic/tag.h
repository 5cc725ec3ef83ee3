/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Wrapping records of any layout, strings and all, into entries of one. */
#ifndef PL_STORE_DYNAMIC_TAG_H
#define PL_STORE_DYNAMIC_TAG_H

#include "store/dynamic/pass.h"

/* It has no name yet. @stamps is PERFLOOM_STREAM_TIMED, PERFLOOM_STREAM_CYCLES or 0. */
struct perfloom_schema pl_tagged_schema(uint32_t stamps);
/* Takes records off the start of @run: all, or enough to fill a stage, since each repeats its text. */
int pl_tag_run(struct perfloom_output *output, const struct pl_layout *layout,
	       struct perfloom_run *run);

#endif
