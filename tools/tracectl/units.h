/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers as people type them. */
#ifndef TRACECTL_UNITS_H
#define TRACECTL_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/units.h"

bool parse_number(const char *text, uint64_t *value);
/* 4096, 64K, 1.5M, 2GiB: always powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

#endif
