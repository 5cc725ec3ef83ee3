// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the source of perf events offers. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/perf.h"

#define MAX_HARDWARE_COUNTERS 64

enum {
	GROUP_SOFTWARE,
	GROUP_HARDWARE,
	GROUP_CACHE
};

/* The kernel refuses a group that the PMU could never hold. 0 if it cannot be asked. */
static uint32_t count_hardware_counters(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	int fds[MAX_HARDWARE_COUNTERS];
	uint32_t count;

	for (count = 0; count < MAX_HARDWARE_COUNTERS; count++) {
		/* arm64 leaves out of its check a leader that nothing will enable. */
		attr.disabled = attr.enable_on_exec = !count;
		fds[count] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, count ? fds[0] : -1,
					  PERF_FLAG_FD_CLOEXEC);
		if (fds[count] < 0)
			break;
	}
	for (uint32_t i = count; i--;)
		close(fds[i]);
	return count;
}

static uint32_t group_of(const struct perfloom_source *source, const struct pl_event *event)
{
	const struct pl_event_part *part = &event->parts[0];

	if (pl_event_is_software(event))
		return GROUP_SOFTWARE;
	if (part->type == PERF_TYPE_HW_CACHE)
		return GROUP_CACHE;
	for (uint32_t i = 0;
	     part->pmu && part->type != PERF_TYPE_HARDWARE && i < source->groups->len; i++) {
		if (!strcmp(pl_group_at(source, i)->info.name, part->pmu->name))
			return i;
	}
	return GROUP_HARDWARE;
}

static int describe(void *data, const char *name, struct perfloom_counter_info *info)
{
	const struct pl_event_source *events = data;
	struct pl_event event;
	int error = pl_event_parse(events->pmus, name, &event);
	bool total;

	if (error)
		return error;
	total = event.reading == PL_READING_TOTAL;
	*info = (struct perfloom_counter_info){
		.name = name,
		.description = event.description,
		.unit = event.unit,
		.group = group_of(events->source, &event),
		.type = total && event.scale == 1 ? PERFLOOM_COUNTER_U64 : PERFLOOM_COUNTER_FLOAT,
		.kind = total ? PERFLOOM_COUNTER_CUMULATIVE : PERFLOOM_COUNTER_INSTANTANEOUS,
		.scope = pl_event_is_device(&event) ? PERFLOOM_COUNTS_DEVICE :
						      PERFLOOM_COUNTS_THREAD,
	};
	return 0;
}

/* An event that needs more terms from the user is not listed. */
static void list_name(struct pl_event_source *events, const char *name)
{
	struct perfloom_counter_info info;

	if (!describe(events, name, &info))
		pl_source_add_counter(events->source, info);
}

static void list_generic(struct pl_event_source *events, uint32_t type,
			 struct perfloom_group_info group)
{
	pl_source_add_group(events->source, group);
	for (const struct pl_generic_event *event = pl_generic_events; event->name; event++) {
		if (event->type == type)
			list_name(events, event->name);
	}
}

static void list_pmu(struct pl_event_source *events, const struct pl_pmu *pmu, uint32_t max_active)
{
	g_auto(GStrv) names = pl_pmu_list_events(pmu);

	if (!*names && !pmu->core && !pmu->device)
		return;
	pl_source_add_group(events->source,
			    (struct perfloom_group_info){
				    .name = pmu->name,
				    .description = "Events that the PMU's driver names",
				    .max_active = pmu->core ? max_active : 0,
				    .multiplexed = true,
			    });
	for (char **name = names; *name; name++) {
		g_autofree char *spelling = g_strdup_printf("%s/%s/", pmu->name, *name);

		list_name(events, spelling);
	}
}

static void list_all(struct pl_event_source *events)
{
	uint32_t max_active = events->pmus->nr_cores ? count_hardware_counters() : 0;
	struct perfloom_group_info group = { .name = "software",
					     .description = "Events that the kernel counts" };

	list_generic(events, PERF_TYPE_SOFTWARE, group);
	group = (struct perfloom_group_info){ .name = "hardware",
					      .description = "CPU events common to most processors",
					      .max_active = max_active,
					      .multiplexed = true };
	list_generic(events, PERF_TYPE_HARDWARE, group);
	group.name = "cache";
	group.description = "Cache and TLB events common to most processors";
	list_generic(events, PERF_TYPE_HW_CACHE, group);
	for (size_t i = 0; i < events->pmus->all->len; i++)
		list_pmu(events, pl_pmu_at(events->pmus, i), max_active);
	if (events->pmus->nr_cores)
		pl_pfm_list(events->source, max_active);
}

static void release(void *data)
{
	struct pl_event_source *events = data;

	if (events->control >= 0)
		close(events->control);
	pl_pmus_free(events->pmus);
	g_free(events);
}

struct perfloom_source *pl_event_source_new(const struct pl_event_backend *backend, int control,
					    const char *sysfs)
{
	static const struct perfloom_source_ops ops = {
		.open = pl_events_open,
		.start = pl_events_start,
		.read = pl_events_read,
		.stop = pl_events_stop,
		.close = pl_events_close,
		.release = release,
	};
	struct pl_event_source *events = g_new(struct pl_event_source, 1);

	*events = (struct pl_event_source){ backend, control, pl_pmus_scan(sysfs),
					    pl_source_new(backend->name, &ops, events) };
	events->source->describe_spelling = describe;
	list_all(events);
	return events->source;
}

struct pl_event_source *pl_event_source_of(const struct perfloom_source *source)
{
	return source->ops.release == release ? source->data : NULL;
}
