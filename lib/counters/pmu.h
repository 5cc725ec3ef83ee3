/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The PMUs that the kernel describes in sysfs. */
#ifndef PL_COUNTERS_PMU_H
#define PL_COUNTERS_PMU_H

#include <stdbool.h>
#include <stdint.h>

#include "counters/files.h"

#define PL_MAX_CORE_TYPES 4
#define PL_CONFIG_WORDS 3

struct pl_pmu {
	char *name;
	char *folder;
	uint32_t type;
	bool core; /* of the CPUs, or of one type of core */
	bool device; /* counts for the whole machine, through @cpus */
	cpu_set_t cpus;
};

struct pl_pmus {
	char *sysfs;
	GArray *all; /* struct pl_pmu */
	const struct pl_pmu *cores[PL_MAX_CORE_TYPES];
	size_t nr_cores;
	cpu_set_t online;
};

struct pl_pmus *pl_pmus_scan(const char *sysfs);
void pl_pmus_free(struct pl_pmus *pmus);
const struct pl_pmu *pl_pmus_by_name(const struct pl_pmus *pmus, const char *name);
const struct pl_pmu *pl_pmus_by_type(const struct pl_pmus *pmus, uint32_t type);

static inline struct pl_pmu *pl_pmu_at(const struct pl_pmus *pmus, size_t index)
{
	return &g_array_index(pmus->all, struct pl_pmu, index);
}

GStrv pl_pmu_list_events(const struct pl_pmu *pmu);
/* The text of events/@event@suffix, or NULL. */
char *pl_pmu_event_attribute(const struct pl_pmu *pmu, const char *event, const char *suffix);
/* Puts @value into the bits that the PMU's format gives to @term. */
int pl_pmu_set_term(const struct pl_pmu *pmu, const char *term, uint64_t value,
		    uint64_t config[PL_CONFIG_WORDS]);

#endif
