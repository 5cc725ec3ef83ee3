/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names that outlive the program and any wrap of the rings, kept in the domain. */
#ifndef PL_EMIT_REGISTRY_H
#define PL_EMIT_REGISTRY_H

#include "emit/link.h"

/* With the link held. The id of the entry with these bytes, or 0 if the registry is full. */
uint16_t pl_registry_add(const struct pl_link *link, uint32_t kind, const void *bytes,
			 size_t length);

#endif
