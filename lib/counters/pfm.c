// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The vendor's event names, from libpfm4. */
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "counters/event.h"

static bool pfm_works(void)
{
	static gsize outcome;

	if (g_once_init_enter(&outcome))
		g_once_init_leave(&outcome, pfm_initialize() == PFM_SUCCESS ? 1 : 2);
	return outcome == 1;
}

int pl_pfm_parse(const struct pl_pmus *pmus, const char *name, struct pl_event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	pfm_event_info_t info = { .size = sizeof(info) };
	int status;

	if (!pfm_works())
		return -ENOENT;
	status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
	if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR)
		return -ENOENT;
	if (status != PFM_SUCCESS)
		return pl_error(-EINVAL, "libpfm4 cannot encode '%s': %s", name,
				pfm_strerror(status));
	event->parts[event->nr_parts++] = (struct pl_event_part){
		pl_pmus_by_type(pmus, attr.type),
		attr.type,
		{ attr.config, attr.config1, attr.config2 },
	};
	if (attr.exclude_user || attr.exclude_kernel) {
		event->levels_given = true;
		event->exclude_user = attr.exclude_user;
		event->exclude_kernel = attr.exclude_kernel;
	}
	if (pfm_get_event_info(argument.idx, PFM_OS_PERF_EVENT, &info) == PFM_SUCCESS)
		event->description = info.desc;
	return 0;
}

/* In lower case, as perf lists them; with the PMU only where the name alone is taken. */
static void add_name(struct perfloom_source *source, const char *pmu, const char *event,
		     const char *mask, const char *description)
{
	g_autofree char *full = g_strconcat(pmu, "::", event, mask ? "." : NULL, mask, NULL);
	g_autofree char *name = g_ascii_strdown(full, -1);
	const char *short_name = name + strlen(pmu) + 2;
	bool taken = g_hash_table_contains(source->numbers, short_name);

	pl_source_add_counter(source, (struct perfloom_counter_info){
					      .name = taken ? name : short_name,
					      .description = description,
					      .scope = PERFLOOM_COUNTS_THREAD,
				      });
}

static void list_event(struct perfloom_source *source, const char *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS || event.equiv)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK || mask.equiv)
			continue;
		has_masks = true;
		add_name(source, pmu, event.name, mask.name, mask.desc);
	}
	if (!has_masks)
		add_name(source, pmu, event.name, NULL, event.desc);
}

void pl_pfm_list(struct perfloom_source *source, uint32_t max_active)
{
	for (pfm_pmu_t id = PFM_PMU_NONE; pfm_works() && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		pl_source_add_group(source, (struct perfloom_group_info){
						    .name = pmu.name,
						    .description = pmu.desc,
						    .max_active = max_active,
						    .multiplexed = true,
					    });
		for (int event = pmu.first_event; event >= 0; event = pfm_get_event_next(event))
			list_event(source, pmu.name, event);
	}
}
