/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the preloaded shims and the recorder agree on. */
#ifndef PL_RING_SHIMS_H
#define PL_RING_SHIMS_H

#include <stdint.h>
#include <sys/stat.h>

#define PL_CATEGORY_FUNCTION "function"
#define PL_CATEGORY_IO "wrap.io"
#define PL_CATEGORY_PTHREAD "wrap.pthread"

#define PL_DEPTH_VARIABLE "PERFLOOM_FUNCTION_DEPTH"

/* A function's region is named by this byte, then "ADDRESS STAMP PATH" with hexadecimal numbers. */
#define PL_FUNCTION_MARK '\001'

/* Tells a file from another that has taken its path. */
static inline uint32_t pl_file_stamp(const struct stat *file)
{
	return (uint32_t)(file->st_ino * 31 + (uint64_t)file->st_mtim.tv_sec * 1000000007 +
			  (uint64_t)file->st_mtim.tv_nsec);
}

#endif
