// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counters/pmu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"

static const char *const config_words[PL_CONFIG_WORDS] = { "config", "config1", "config2" };

static bool read_cpus(const char *folder, const char *name, cpu_set_t *cpus)
{
	g_autofree char *text = pl_read_attribute(folder, name);

	return text && !pl_parse_cpu_list(text, cpus);
}

static void use_first_cpu(const cpu_set_t *online, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE && !CPU_COUNT(cpus); cpu++) {
		if (CPU_ISSET(cpu, online))
			CPU_SET(cpu, cpus);
	}
}

static void add_pmu(struct pl_pmus *pmus, const char *devices, const char *name)
{
	g_autofree char *folder = g_build_filename(devices, name, NULL);
	g_autofree char *type = pl_read_attribute(folder, "type");
	struct pl_pmu pmu = { 0 };

	if (!type)
		return;
	pmu.type = strtoul(type, NULL, 10);
	if (read_cpus(folder, "cpus", &pmu.cpus)) {
		pmu.core = true;
	} else if (read_cpus(folder, "cpumask", &pmu.cpus)) {
		pmu.device = true;
	} else if (g_str_has_prefix(name, "amdgpu") || g_str_has_prefix(name, "xe_")) {
		/* These name no CPU, and would be counted once on each. */
		pmu.device = true;
		use_first_cpu(&pmus->online, &pmu.cpus);
	} else {
		pmu.core = !strcmp(name, "cpu");
		pmu.cpus = pmus->online;
	}
	pmu.name = g_strdup(name);
	pmu.folder = g_steal_pointer(&folder);
	g_array_append_val(pmus->all, pmu);
}

struct pl_pmus *pl_pmus_scan(const char *sysfs)
{
	g_autofree char *devices = g_build_filename(sysfs, "bus/event_source/devices", NULL);
	g_auto(GStrv) names = pl_list_folder(devices, "*");
	struct pl_pmus *pmus = g_new0(struct pl_pmus, 1);

	pmus->sysfs = g_strdup(sysfs);
	pmus->all = g_array_new(FALSE, FALSE, sizeof(struct pl_pmu));
	if (!read_cpus(sysfs, "devices/system/cpu/online", &pmus->online))
		sched_getaffinity(0, sizeof(pmus->online), &pmus->online);
	for (char **name = names; *name; name++)
		add_pmu(pmus, devices, *name);
	for (size_t i = 0; i < pmus->all->len && pmus->nr_cores < PL_MAX_CORE_TYPES; i++) {
		if (pl_pmu_at(pmus, i)->core)
			pmus->cores[pmus->nr_cores++] = pl_pmu_at(pmus, i);
	}
	return pmus;
}

void pl_pmus_free(struct pl_pmus *pmus)
{
	for (size_t i = 0; i < pmus->all->len; i++) {
		g_free(pl_pmu_at(pmus, i)->name);
		g_free(pl_pmu_at(pmus, i)->folder);
	}
	g_array_unref(pmus->all);
	g_free(pmus->sysfs);
	g_free(pmus);
}

const struct pl_pmu *pl_pmus_by_name(const struct pl_pmus *pmus, const char *name)
{
	for (size_t i = 0; i < pmus->all->len; i++) {
		if (!strcmp(pl_pmu_at(pmus, i)->name, name))
			return pl_pmu_at(pmus, i);
	}
	return NULL;
}

const struct pl_pmu *pl_pmus_by_type(const struct pl_pmus *pmus, uint32_t type)
{
	for (size_t i = 0; i < pmus->all->len; i++) {
		if (pl_pmu_at(pmus, i)->type == type)
			return pl_pmu_at(pmus, i);
	}
	return NULL;
}

GStrv pl_pmu_list_events(const struct pl_pmu *pmu)
{
	g_autofree char *events = g_build_filename(pmu->folder, "events", NULL);

	return pl_list_folder(events, "!(*.unit|*.scale|*.snapshot|*.per-pkg)");
}

char *pl_pmu_event_attribute(const struct pl_pmu *pmu, const char *event, const char *suffix)
{
	g_autofree char *name = g_strconcat("events/", event, suffix, NULL);

	return pl_read_attribute(pmu->folder, name);
}

static int config_word(const char *name, size_t length)
{
	for (int i = 0; i < PL_CONFIG_WORDS; i++) {
		if (strlen(config_words[i]) == length && !strncmp(name, config_words[i], length))
			return i;
	}
	return -1;
}

static int unknown_term(const struct pl_pmu *pmu, const char *term)
{
	g_autofree char *folder = g_build_filename(pmu->folder, "format", NULL);
	g_auto(GStrv) terms = pl_list_folder(folder, "*");
	g_autofree char *known = g_strjoinv(", ", terms);

	return pl_error(-EINVAL, "the PMU %s has no term '%s'; it has config%s%s", pmu->name, term,
			*known ? ", " : "", known);
}

/* A format reads "config:0-7,32-35", and takes the value's bits from the lowest. */
int pl_pmu_set_term(const struct pl_pmu *pmu, const char *term, uint64_t value,
		    uint64_t config[PL_CONFIG_WORDS])
{
	g_autofree char *name = g_strconcat("format/", term, NULL);
	g_autofree char *format = NULL;
	int word = config_word(term, strlen(term));
	uint64_t rest = value;
	const char *colon;
	cpu_set_t bits;

	if (word >= 0) {
		config[word] = value;
		return 0;
	}
	format = pl_read_attribute(pmu->folder, name);
	if (!format)
		return unknown_term(pmu, term);
	colon = strchrnul(format, ':');
	word = config_word(format, colon - format);
	if (word < 0 || !*colon || pl_parse_cpu_list(colon + 1, &bits))
		return pl_error(-EINVAL, "the term %s of %s has the unknown format '%s'", term,
				pmu->name, format);
	for (int bit = 0; bit < 64; bit++) {
		if (!CPU_ISSET(bit, &bits))
			continue;
		config[word] = (config[word] & ~(UINT64_C(1) << bit)) | (rest & 1) << bit;
		rest >>= 1;
	}
	if (rest)
		return pl_error(-EINVAL, "%#" PRIx64 " does not fit the term %s of %s (%s)", value,
				term, pmu->name, format);
	return 0;
}
