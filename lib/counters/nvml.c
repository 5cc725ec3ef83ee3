// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* NVIDIA GPUs, through the NVML library that comes with their driver. */
#include <dlfcn.h>

#include "common/units.h"
#include "counters/nvml_abi.h"
#include "counters/source.h"

/* NVML wants more than 100 ms between two GPM samples. */
#define GPM_WINDOW_NS UINT64_C(105000000)

/* Any but the first four may be missing from an old driver. */
struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	int (*count_devices)(unsigned int *count);
	int (*get_device)(unsigned int index, void **device);
	const char *(*error_text)(int status);
	int (*get_name)(void *device, char *name, unsigned int size);
	int (*get_utilization)(void *device, struct pl_nvml_utilization *utilization);
	int (*get_memory)(void *device, struct pl_nvml_memory *memory);
	int (*get_clock)(void *device, int clock, unsigned int *megahertz);
	int (*get_power)(void *device, unsigned int *milliwatts);
	int (*get_energy)(void *device, unsigned long long *millijoules);
	int (*get_temperature)(void *device, int sensor, unsigned int *celsius);
	int (*gpm_support)(void *device, struct pl_nvml_gpm_support *support);
	int (*gpm_allocate)(void **sample);
	int (*gpm_free)(void *sample);
	int (*gpm_sample)(void *device, void *sample);
	int (*gpm_metrics)(struct pl_nvml_gpm_request *request);

	GPtrArray *devices;
	GArray *counters; /* struct counter */
};

enum query {
	BUSY,
	MEMORY_BUSY,
	MEMORY_USED,
	MEMORY_TOTAL,
	CLOCK,
	POWER,
	ENERGY,
	TEMPERATURE,
	GPM
};

/*
 * The driver renews most figures ten times a second, and spins for some milliseconds to tell the
 * energy.
 */
static uint64_t pace_of(enum query query)
{
	if (query == MEMORY_USED || query == CLOCK)
		return 0;
	return query == ENERGY || query == MEMORY_TOTAL ? PL_NS_PER_S : GPM_WINDOW_NS;
}

#define PERCENT "%", PERFLOOM_COUNTER_PERCENTAGE

static const struct metric {
	enum query query;
	int argument; /* which clock, or which of GPM's metrics */
	const char *name;
	const char *description;
	const char *unit;
	enum perfloom_counter_type type;
} metrics[] = {
	{ BUSY, 0, "busy", "Time in which some kernel ran", PERCENT },
	{ MEMORY_BUSY, 0, "memory-busy", "Time in which memory was read or written", PERCENT },
	{ MEMORY_USED, 0, "memory-used", "Device memory in use", "B" },
	{ MEMORY_TOTAL, 0, "memory-total", "Device memory", "B" },
	{ CLOCK, PL_NVML_CLOCK_GRAPHICS, "frequency", "Graphics clock", "MHz",
	  PERFLOOM_COUNTER_U32 },
	{ CLOCK, PL_NVML_CLOCK_SM, "sm-frequency", "SM clock", "MHz", PERFLOOM_COUNTER_U32 },
	{ CLOCK, PL_NVML_CLOCK_MEMORY, "memory-frequency", "Memory clock", "MHz",
	  PERFLOOM_COUNTER_U32 },
	{ POWER, 0, "power", "Power drawn; from Ampere on, the mean over a second", "W",
	  PERFLOOM_COUNTER_FLOAT },
	{ ENERGY, 0, "energy", "Energy used", "J", PERFLOOM_COUNTER_FLOAT },
	{ TEMPERATURE, PL_NVML_TEMPERATURE_GPU, "temperature", "Temperature of the die", "C",
	  PERFLOOM_COUNTER_FLOAT },
	{ GPM, 1, "graphics-busy", "Time with any graphics or compute work", PERCENT },
	{ GPM, 2, "sm-busy", "Share of SMs at work", PERCENT },
	{ GPM, 3, "sm-occupancy", "Resident warps, of the most possible", PERCENT },
	{ GPM, 4, "integer-busy", "Time in integer operations", PERCENT },
	{ GPM, 5, "tensor-busy", "Time in tensor operations", PERCENT },
	{ GPM, 10, "dram-bandwidth", "Memory bandwidth, of the most possible", PERCENT },
	{ GPM, 11, "fp64-busy", "Time in FP64 operations", PERCENT },
	{ GPM, 12, "fp32-busy", "Time in FP32 operations", PERCENT },
	{ GPM, 13, "fp16-busy", "Time in FP16 operations", PERCENT },
	{ GPM, 20, "pcie-tx", "PCIe traffic from the GPU", "MiB/s", PERFLOOM_COUNTER_FLOAT },
	{ GPM, 21, "pcie-rx", "PCIe traffic to the GPU", "MiB/s", PERFLOOM_COUNTER_FLOAT },
	{ GPM, 60, "nvlink-rx", "NVLink traffic to the GPU", "MiB/s", PERFLOOM_COUNTER_FLOAT },
	{ GPM, 61, "nvlink-tx", "NVLink traffic from the GPU", "MiB/s", PERFLOOM_COUNTER_FLOAT },
};

struct counter {
	unsigned int device;
	const struct metric *metric;
};

struct device_watch {
	struct pl_nvml_gpm_request *gpm; /* NULL unless one of its metrics is selected */
	uint64_t sampled_ns;
	bool has_before, has_metrics;
	int gpm_status;
	double first_energy;
};

struct watch {
	const struct nvml *nvml;
	struct device_watch devices[];
};

#define CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : PL_NVML_NOT_SUPPORTED)

static const char *error_text(const struct nvml *nvml, int status)
{
	return (nvml->error_text ? nvml->error_text(status) : NULL) ?: "unknown error";
}

static void explain(const struct nvml *nvml, int status, struct perfloom_counter_value *value)
{
	enum perfloom_quality quality = PERFLOOM_QUALITY_NOT_COUNTED;

	if (status == PL_NVML_NOT_SUPPORTED)
		quality = PERFLOOM_QUALITY_UNSUPPORTED;
	if (status == PL_NVML_NO_PERMISSION)
		quality = PERFLOOM_QUALITY_DENIED;
	pl_value_explain(value, quality, "NVML says: %s", error_text(nvml, status));
}

static int ask(const struct nvml *nvml, const struct counter *counter, double *answer)
{
	void *device = nvml->devices->pdata[counter->device];
	const struct metric *metric = counter->metric;
	struct pl_nvml_utilization utilization = { 0 };
	struct pl_nvml_memory memory = { .version = PL_NVML_MEMORY_VERSION };
	unsigned long long energy = 0;
	unsigned int number = 0;
	int status;

	switch (metric->query) {
	case BUSY:
	case MEMORY_BUSY:
		status = CALL(nvml->get_utilization, device, &utilization);
		*answer = metric->query == BUSY ? utilization.gpu : utilization.memory;
		return status;
	case MEMORY_USED:
	case MEMORY_TOTAL:
		status = CALL(nvml->get_memory, device, &memory);
		*answer = (double)(metric->query == MEMORY_USED ? memory.used : memory.total);
		return status;
	case POWER:
		status = CALL(nvml->get_power, device, &number);
		*answer = number / 1e3;
		return status;
	case ENERGY:
		status = CALL(nvml->get_energy, device, &energy);
		*answer = (double)energy / 1e3;
		return status;
	default:
		status = CALL(metric->query == CLOCK ? nvml->get_clock : nvml->get_temperature,
			      device, metric->argument, &number);
		*answer = number;
		return status;
	}
}

/* Between windows, the metrics of the last one stand. */
static void sample_gpm(const struct nvml *nvml, void *device, struct device_watch *watch)
{
	struct pl_nvml_gpm_request *request = watch->gpm;
	void *spare;

	if (!request ||
	    (watch->has_before && pl_clock_ns(CLOCK_MONOTONIC) - watch->sampled_ns < GPM_WINDOW_NS))
		return;
	watch->gpm_status = CALL(nvml->gpm_sample, device, request->after);
	if (watch->gpm_status)
		return;
	watch->sampled_ns = pl_clock_ns(CLOCK_MONOTONIC);
	if (watch->has_before) {
		watch->gpm_status = CALL(nvml->gpm_metrics, request);
		watch->has_metrics = true;
	}
	spare = request->before;
	request->before = request->after;
	request->after = spare;
	watch->has_before = true;
}

static void sample_devices(void *state)
{
	struct watch *watch = state;

	for (size_t i = 0; i < watch->nvml->devices->len; i++)
		sample_gpm(watch->nvml, watch->nvml->devices->pdata[i], &watch->devices[i]);
}

static int gpm_answer(const struct device_watch *watch, unsigned int id, double *answer)
{
	for (size_t i = 0; !watch->gpm_status && i < watch->gpm->count; i++) {
		if (watch->gpm->metrics[i].id == id) {
			*answer = watch->gpm->metrics[i].value;
			return watch->gpm->metrics[i].status;
		}
	}
	return watch->gpm_status;
}

static void read_counter(const struct watch *watch, struct perfloom_counter_value *value)
{
	const struct counter *counter = &g_array_index(watch->nvml->counters, struct counter,
						       value->counter);
	const struct device_watch *device = &watch->devices[counter->device];
	bool is_gpm = counter->metric->query == GPM;
	double answer = 0;
	int status;

	if (is_gpm && !device->has_metrics && !device->gpm_status) {
		pl_value_explain(value, PERFLOOM_QUALITY_NOT_COUNTED, "it needs more than 100 ms");
		return;
	}
	status = is_gpm ? gpm_answer(device, counter->metric->argument, &answer) :
			  ask(watch->nvml, counter, &answer);
	if (counter->metric->query == ENERGY)
		answer -= device->first_energy;
	if (status)
		explain(watch->nvml, status, value);
	else
		pl_value_set(value, answer);
}

static int read_counters(void *state, struct perfloom_counter_value *values, size_t count)
{
	sample_devices(state);
	for (size_t i = 0; i < count; i++) {
		if (pl_quality_is_known(values[i].quality))
			read_counter(state, &values[i]);
	}
	return 0;
}

static void free_gpm_request(const struct nvml *nvml, struct pl_nvml_gpm_request *request)
{
	if (request && request->before)
		(void)CALL(nvml->gpm_free, request->before);
	if (request && request->after)
		(void)CALL(nvml->gpm_free, request->after);
	g_free(request);
}

static int request_gpm_metric(const struct nvml *nvml, struct device_watch *watch, unsigned int id)
{
	if (!watch->gpm) {
		struct pl_nvml_gpm_request *request = g_new0(struct pl_nvml_gpm_request, 1);
		int status = CALL(nvml->gpm_allocate, &request->before) ?:
				     CALL(nvml->gpm_allocate, &request->after);

		if (status) {
			free_gpm_request(nvml, request);
			return status;
		}
		request->version = PL_NVML_GPM_VERSION;
		watch->gpm = request;
	}
	watch->gpm->metrics[watch->gpm->count++].id = id;
	return PL_NVML_SUCCESS;
}

static int open_counters(void *data, const struct perfloom_monitor_options *target,
			 struct perfloom_counter_value *values, size_t count, void **state)
{
	const struct nvml *nvml = data;
	struct watch *watch =
		g_malloc0(sizeof(*watch) + nvml->devices->len * sizeof(struct device_watch));

	(void)target;
	watch->nvml = nvml;
	for (size_t i = 0; i < count; i++) {
		const struct counter *counter = &g_array_index(nvml->counters, struct counter,
							       values[i].counter);
		struct device_watch *device = &watch->devices[counter->device];
		int status = PL_NVML_SUCCESS;

		if (counter->metric->query == GPM)
			status = request_gpm_metric(nvml, device, counter->metric->argument);
		if (counter->metric->query == ENERGY)
			status = ask(nvml, counter, &device->first_energy);
		if (status)
			explain(nvml, status, &values[i]);
	}
	*state = watch;
	return 0;
}

static void close_counters(void *state)
{
	struct watch *watch = state;

	for (size_t i = 0; i < watch->nvml->devices->len; i++)
		free_gpm_request(watch->nvml, watch->devices[i].gpm);
	g_free(watch);
}

static void release(void *data)
{
	struct nvml *nvml = data;

	nvml->shutdown();
	g_ptr_array_unref(nvml->devices);
	g_array_unref(nvml->counters);
	g_free(nvml);
}

static void list_device(struct perfloom_source *source, struct nvml *nvml, unsigned int index)
{
	g_autofree char *group = g_strdup_printf("nvidia%u", index);
	struct pl_nvml_gpm_support gpm = { .version = PL_NVML_GPM_VERSION };
	char model[128] = "NVIDIA GPU";
	void *device = NULL;
	int status = nvml->get_device(index, &device);

	g_ptr_array_add(nvml->devices, device);
	if (!status)
		(void)CALL(nvml->get_name, device, model, sizeof(model) - 1);
	pl_source_add_group(source,
			    (struct perfloom_group_info){
				    .name = group,
				    .description = status ? error_text(nvml, status) : model });
	if (status || CALL(nvml->gpm_support, device, &gpm))
		gpm.supported = false;
	for (size_t i = 0; !status && i < G_N_ELEMENTS(metrics); i++) {
		g_autofree char *name = g_strdup_printf("%s.%s", group, metrics[i].name);
		struct counter counter = { index, &metrics[i] };
		struct perfloom_counter_info info = {
			.name = name,
			.description = metrics[i].description,
			.unit = metrics[i].unit,
			.type = metrics[i].type,
			.kind = metrics[i].query == ENERGY ? PERFLOOM_COUNTER_CUMULATIVE :
							     PERFLOOM_COUNTER_INSTANTANEOUS,
		};

		if (metrics[i].query == GPM && !gpm.supported)
			continue;
		g_array_append_val(nvml->counters, counter);
		pl_counter_at(source, pl_source_add_counter(source, info))->pace_ns =
			pace_of(metrics[i].query);
	}
}

static void bind_functions(struct nvml *nvml, void *library)
{
	nvml->init = dlsym(library, "nvmlInit_v2");
	nvml->shutdown = dlsym(library, "nvmlShutdown");
	nvml->count_devices = dlsym(library, "nvmlDeviceGetCount_v2");
	nvml->get_device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
	nvml->error_text = dlsym(library, "nvmlErrorString");
	nvml->get_name = dlsym(library, "nvmlDeviceGetName");
	nvml->get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
	nvml->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
	nvml->get_clock = dlsym(library, "nvmlDeviceGetClockInfo");
	nvml->get_power = dlsym(library, "nvmlDeviceGetPowerUsage");
	nvml->get_energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
	nvml->get_temperature = dlsym(library, "nvmlDeviceGetTemperature");
	nvml->gpm_support = dlsym(library, "nvmlGpmQueryDeviceSupport");
	nvml->gpm_allocate = dlsym(library, "nvmlGpmSampleAlloc");
	nvml->gpm_free = dlsym(library, "nvmlGpmSampleFree");
	nvml->gpm_sample = dlsym(library, "nvmlGpmSampleGet");
	nvml->gpm_metrics = dlsym(library, "nvmlGpmMetricsGet");
}

/* The library stays loaded, since it may have started threads. */
static int start_library(struct nvml *nvml, const char *path, unsigned int *nr_devices)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	int status;

	if (!library)
		return pl_error(-ENODEV, "NVIDIA's driver library is missing: %s", dlerror());
	bind_functions(nvml, library);
	if (!nvml->init || !nvml->shutdown || !nvml->count_devices || !nvml->get_device)
		return pl_error(-ENODEV, "%s is not NVML", path);
	status = nvml->init();
	if (status == PL_NVML_DRIVER_NOT_LOADED)
		return pl_error(-ENODEV, "NVIDIA's driver is not loaded");
	if (status)
		return pl_error(-ENODEV, "NVML cannot start (status %d): %s", status,
				error_text(nvml, status));
	if (!nvml->count_devices(nr_devices) && *nr_devices)
		return 0;
	nvml->shutdown();
	return pl_error(-ENODEV, "NVML finds no GPU");
}

int pl_nvml_source_open(const struct perfloom_source_options *options,
			struct perfloom_source **source)
{
	static const struct perfloom_source_ops ops = { .open = open_counters,
							.start = sample_devices,
							.read = read_counters,
							.close = close_counters,
							.release = release };
	struct nvml *nvml = g_new0(struct nvml, 1);
	unsigned int nr_devices = 0;
	int error = start_library(nvml, options->nvml_library, &nr_devices);

	if (error) {
		g_free(nvml);
		return error;
	}
	nvml->devices = g_ptr_array_new();
	nvml->counters = g_array_new(FALSE, FALSE, sizeof(struct counter));
	*source = pl_source_new("nvml", &ops, nvml);
	for (unsigned int i = 0; i < nr_devices; i++)
		list_device(*source, nvml, i);
	return 0;
}
