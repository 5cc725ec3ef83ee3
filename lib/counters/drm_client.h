/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What /proc/PID/fdinfo says of one open GPU device, in terms common to all drivers. */
#ifndef PL_COUNTERS_DRM_CLIENT_H
#define PL_COUNTERS_DRM_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

enum pl_engine_class {
	PL_ENGINE_RENDER,
	PL_ENGINE_COMPUTE,
	PL_ENGINE_COPY,
	PL_ENGINE_VIDEO,
	PL_NR_ENGINE_CLASSES,
};

enum pl_memory_class {
	PL_MEMORY_DEVICE,
	PL_MEMORY_SYSTEM,
	PL_NR_MEMORY_CLASSES
};

struct pl_engine_usage {
	uint64_t busy; /* in nanoseconds, or in cycles if there are @total_cycles */
	uint64_t total_cycles;
	uint32_t nr_engines; /* 0 if the driver reports none of this class */
};

struct pl_drm_client {
	char identity[96]; /* the same for every descriptor of this client */
	struct pl_engine_usage engines[PL_NR_ENGINE_CLASSES];
	uint64_t resident[PL_NR_MEMORY_CLASSES];
	bool reports_memory;
};

/* Whether @text is that of a DRM client. It is cut up in the process. */
bool pl_drm_client_parse(char *text, struct pl_drm_client *client);

#endif
