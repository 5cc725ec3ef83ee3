// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stands in for NVML: two GPUs, of which the first has GPM. It lacks the clocks, as if it were old. */
#include <stdlib.h>
#include <time.h>

#include "counters/nvml_abi.h"

enum {
	INVALID_ARGUMENT = 2,
	GPU_IS_LOST = 15
};

static int devices[2];

int nvmlInit_v2(void)
{
	return getenv("STAND_IN_NO_DRIVER") ? PL_NVML_DRIVER_NOT_LOADED : 0;
}

int nvmlShutdown(void)
{
	return 0;
}

const char *nvmlErrorString(int status)
{
	return status == GPU_IS_LOST ? "GPU is lost" : "refused";
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = 2;
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, void **device)
{
	*device = &devices[index];
	return 0;
}

int nvmlDeviceGetUtilizationRates(void *device, struct pl_nvml_utilization *utilization)
{
	*utilization = (struct pl_nvml_utilization){ 87, 12 };
	return device == devices ? 0 : GPU_IS_LOST;
}

int nvmlDeviceGetMemoryInfo_v2(void *device, struct pl_nvml_memory *memory)
{
	if (memory->version != PL_NVML_MEMORY_VERSION)
		return INVALID_ARGUMENT;
	*memory = (struct pl_nvml_memory){ memory->version, 8000, 500, 6500, 1000 };
	return device == devices ? 0 : GPU_IS_LOST;
}

int nvmlDeviceGetPowerUsage(void *device, unsigned int *milliwatts)
{
	*milliwatts = 312500;
	return device == devices ? 0 : PL_NVML_NO_PERMISSION;
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
	*millijoules = 1000000 + 1500 * ++*(int *)device;
	return 0;
}

int nvmlGpmQueryDeviceSupport(void *device, struct pl_nvml_gpm_support *support)
{
	support->supported = device == devices;
	return support->version == PL_NVML_GPM_VERSION ? 0 : INVALID_ARGUMENT;
}

int nvmlGpmSampleAlloc(void **sample)
{
	*sample = calloc(1, sizeof(double));
	return 0;
}

int nvmlGpmSampleFree(void *sample)
{
	free(sample);
	return 0;
}

int nvmlGpmSampleGet(void *device, double *seconds)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
	return device == devices ? 0 : PL_NVML_NOT_SUPPORTED;
}

/* Each metric reads as ten times its id. There is no NVLink. */
int nvmlGpmMetricsGet(struct pl_nvml_gpm_request *request)
{
	if (*(double *)request->after - *(double *)request->before <= 0.1)
		return INVALID_ARGUMENT;
	for (unsigned int i = 0; i < request->count; i++) {
		struct pl_nvml_gpm_metric *metric = &request->metrics[i];

		metric->value = 10.0 * metric->id;
		metric->status = metric->id >= 60 ? PL_NVML_NOT_SUPPORTED : 0;
	}
	return 0;
}
