// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The machine as a whole: memory, pressure, CPU frequency, energy and temperature. */
#include <math.h>
#include <string.h>

#include "counters/sensor.h"

static void add_memory(struct perfloom_source *source, const char *procfs)
{
	static const struct {
		const char *key, *name, *description;
	} lines[] = {
		{ "MemAvailable:", "machine.memory-available", "Memory free for new work" },
		{ "Cached:", "machine.memory-cached", "Memory in the page cache" },
		{ "Dirty:", "machine.memory-dirty", "Memory waiting to be written to disk" },
	};
	g_autofree char *path = g_build_filename(procfs, "meminfo", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		struct perfloom_counter_info info = { .name = lines[i].name,
						      .description = lines[i].description,
						      .unit = "B",
						      .kind = PERFLOOM_COUNTER_INSTANTANEOUS };

		pl_sensor_add(source, info,
			      (struct pl_sensor){ path, .key = lines[i].key, .scale = 1024 });
	}
}

static double parse_stall_time(const struct pl_sensor *sensor, const struct pl_sensor_text *text)
{
	const char *total = strstr(text->bytes, "total=");

	(void)sensor;
	return total ? g_ascii_strtod(total + strlen("total="), NULL) : NAN;
}

static void add_pressure(struct perfloom_source *source, const char *procfs, const char *resource)
{
	g_autofree char *path = g_build_filename(procfs, "pressure", resource, NULL);
	g_autofree char *name = pl_sensor_name("machine", resource, "stall-time");
	struct perfloom_counter_info info = { .name = name,
					      .description =
						      "Time in which some task waited for it",
					      .unit = "ns" };

	pl_sensor_add(source, info,
		      (struct pl_sensor){ path, .parse = parse_stall_time, .scale = 1000 });
}

static void add_frequencies(struct perfloom_source *source, const char *sysfs)
{
	g_autofree char *folder = g_build_filename(sysfs, "devices/system/cpu/cpufreq", NULL);
	g_auto(GStrv) policies = pl_list_folder(folder, "policy+([0-9])");

	for (char **policy = policies; *policy; policy++) {
		g_autofree char *path = g_build_filename(folder, *policy, "scaling_cur_freq", NULL);
		g_autofree char *name = g_strconcat("machine.frequency-cpu",
						    *policy + strlen("policy"), NULL);
		struct perfloom_counter_info info = {
			.name = name,
			.description = "Frequency of this CPU, and of those on the same clock",
			.unit = "MHz",
			.type = PERFLOOM_COUNTER_FLOAT,
			.kind = PERFLOOM_COUNTER_INSTANTANEOUS,
		};

		pl_sensor_add(source, info, (struct pl_sensor){ path, .scale = 1e-3 });
	}
}

/* "intel-rapl:1" is named "package-1", but "intel-rapl:1:0" only "core". AMD uses these too. */
static void add_energy_zone(struct perfloom_source *source, const char *powercap, const char *zone)
{
	g_autofree char *folder = g_build_filename(powercap, zone, NULL);
	g_autofree char *path = g_build_filename(folder, "energy_uj", NULL);
	g_autofree char *range = pl_read_attribute(folder, "max_energy_range_uj");
	g_autofree char *domain = pl_read_attribute(folder, "name");
	g_auto(GStrv) numbers = g_strsplit(zone, ":", 3);
	g_autofree char *label = g_strjoin("-", domain ?: zone, numbers[2] ? numbers[1] : NULL,
					   NULL);
	g_autofree char *name = pl_sensor_name("machine", "energy", label);
	struct perfloom_counter_info info = { .name = name,
					      .description = "Energy used",
					      .unit = "J",
					      .type = PERFLOOM_COUNTER_FLOAT };

	pl_sensor_add(source, info,
		      (struct pl_sensor){ path, .scale = 1e-6,
					  .wraps_at = range ? g_ascii_strtod(range, NULL) : 0 });
}

static void add_energy(struct perfloom_source *source, const char *sysfs)
{
	g_autofree char *powercap = g_build_filename(sysfs, "class/powercap", NULL);
	g_auto(GStrv) zones = pl_list_folder(powercap, "intel-rapl:*");

	for (char **zone = zones; *zone; zone++)
		add_energy_zone(source, powercap, *zone);
}

static void add_cpu_hwmons(struct perfloom_source *source, const char *sysfs)
{
	static const char *const drivers[] = { "coretemp", "k10temp", "cpu_thermal", NULL };
	g_autofree char *folder = g_build_filename(sysfs, "class/hwmon", NULL);
	g_auto(GStrv) hwmons = pl_list_folder(folder, "hwmon*");

	for (char **hwmon = hwmons; *hwmon; hwmon++) {
		g_autofree char *inputs = g_build_filename(folder, *hwmon, NULL);
		g_autofree char *driver = pl_read_attribute(inputs, "name");

		if (driver && g_strv_contains(drivers, driver))
			pl_hwmon_add(source, "machine", inputs, NULL);
	}
}

int pl_machine_source_open(const struct perfloom_source_options *options,
			   struct perfloom_source **source)
{
	*source = pl_sensor_source_new("machine", NULL);
	pl_source_add_group(*source,
			    (struct perfloom_group_info){ .name = "machine",
							  .description = "The whole machine" });
	add_memory(*source, options->procfs);
	add_pressure(*source, options->procfs, "cpu");
	add_pressure(*source, options->procfs, "memory");
	add_pressure(*source, options->procfs, "io");
	add_frequencies(*source, options->sysfs);
	add_energy(*source, options->sysfs);
	add_cpu_hwmons(*source, options->sysfs);
	return 0;
}
