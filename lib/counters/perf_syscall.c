// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/perf.h"

static int open_event(int control, const struct pl_event_request *request)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = request->part->type,
		.config = request->part->config[0],
		.config1 = request->part->config[1],
		.config2 = request->part->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = request->inherit,
		.enable_on_exec = request->from_exec,
		.exclude_user = request->event->exclude_user,
		.exclude_kernel = request->event->exclude_kernel,
		.exclude_hv = request->event->exclude_hypervisor,
	};
	long fd = syscall(SYS_perf_event_open, &attr, request->tid, request->cpu, -1,
			  PERF_FLAG_FD_CLOEXEC);

	(void)control;
	return fd < 0 ? -errno : (int)fd;
}

int pl_descriptor_read(int fd, struct pl_event_count *count)
{
	ssize_t length = read(fd, count, sizeof(*count));

	return length == sizeof(*count) ? 0 : length < 0 ? -errno : -ENODEV;
}

static const char *remedy(void)
{
	g_autofree char *level = pl_read_attribute("/proc/sys/kernel", "perf_event_paranoid");
	g_autofree char *text =
		g_strdup_printf("kernel.perf_event_paranoid is %s; lower it, or get CAP_PERFMON",
				level ?: "unknown");

	return g_intern_string(text);
}

const struct pl_event_backend pl_perf_backend = {
	.name = "perf",
	.open = open_event,
	.read = pl_descriptor_read,
	.remedy = remedy,
};

int pl_perf_source_open(const struct perfloom_source_options *options,
			struct perfloom_source **source)
{
	*source = pl_event_source_new(&pl_perf_backend, -1, options->sysfs);
	return 0;
}
