/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The little that we use of NVML's binary interface, so that building needs nothing of NVIDIA's.
 * Where nvml.h is on the include path, the compiler checks this file against it.
 */
#ifndef PL_COUNTERS_NVML_ABI_H
#define PL_COUNTERS_NVML_ABI_H

#include <assert.h>
#include <stddef.h>

enum {
	PL_NVML_SUCCESS = 0,
	PL_NVML_NOT_SUPPORTED = 3,
	PL_NVML_NO_PERMISSION = 4,
	PL_NVML_DRIVER_NOT_LOADED = 9,
};

enum {
	PL_NVML_CLOCK_GRAPHICS = 0,
	PL_NVML_CLOCK_SM = 1,
	PL_NVML_CLOCK_MEMORY = 2
};
enum {
	PL_NVML_TEMPERATURE_GPU = 0
};

#define PL_NVML_GPM_VERSION 1
/* The array has grown from release to release under one version, so leave it room. */
#define PL_NVML_GPM_ROOM 1024

struct pl_nvml_utilization {
	unsigned int gpu, memory;
};

/* The first version counts what the driver reserves as used, which nvidia-smi does not. */
struct pl_nvml_memory {
	unsigned int version;
	unsigned long long total, reserved, free, used;
};

#define PL_NVML_MEMORY_VERSION (sizeof(struct pl_nvml_memory) | 2u << 24)

struct pl_nvml_gpm_support {
	unsigned int version, supported;
};

struct pl_nvml_gpm_metric {
	unsigned int id;
	int status;
	double value;
	char *names[3];
};

struct pl_nvml_gpm_request {
	unsigned int version, count;
	void *before, *after;
	struct pl_nvml_gpm_metric metrics[PL_NVML_GPM_ROOM];
};

#if __has_include(<nvml.h>)
#include <nvml.h>

#define PL_SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs), #theirs)

PL_SAME(PL_NVML_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
PL_SAME(PL_NVML_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
PL_SAME(PL_NVML_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
PL_SAME(PL_NVML_CLOCK_GRAPHICS, NVML_CLOCK_GRAPHICS);
PL_SAME(PL_NVML_CLOCK_SM, NVML_CLOCK_SM);
PL_SAME(PL_NVML_CLOCK_MEMORY, NVML_CLOCK_MEM);
PL_SAME(PL_NVML_TEMPERATURE_GPU, NVML_TEMPERATURE_GPU);
PL_SAME(sizeof(struct pl_nvml_utilization), sizeof(nvmlUtilization_t));
PL_SAME(offsetof(struct pl_nvml_utilization, memory), offsetof(nvmlUtilization_t, memory));
#ifdef nvmlMemory_v2
PL_SAME(PL_NVML_MEMORY_VERSION, nvmlMemory_v2);
PL_SAME(offsetof(struct pl_nvml_memory, used), offsetof(nvmlMemory_v2_t, used));
#endif
#ifdef NVML_GPM_SUPPORT_VERSION
PL_SAME(PL_NVML_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
PL_SAME(PL_NVML_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
PL_SAME(sizeof(struct pl_nvml_gpm_support), sizeof(nvmlGpmSupport_t));
PL_SAME(sizeof(struct pl_nvml_gpm_metric), sizeof(nvmlGpmMetric_t));
PL_SAME(offsetof(struct pl_nvml_gpm_metric, value), offsetof(nvmlGpmMetric_t, value));
PL_SAME(offsetof(struct pl_nvml_gpm_request, metrics), offsetof(nvmlGpmMetricsGet_t, metrics));
static_assert(PL_NVML_GPM_ROOM >= NVML_GPM_METRIC_MAX, "room for every metric");
#endif
#endif

#endif
