// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* amdgpu's binary table. It begins with its size (u16), its format and its revision (u8 each). */
#include <math.h>
#include <string.h>

#include "counters/sensor.h"

#define HEADER_BYTES 4

enum field {
	TEMPERATURE,
	ACTIVITY,
	POWER,
	CLOCK,
	NR_FIELDS
};

static const struct layout {
	uint8_t format, first_revision, last_revision;
	uint8_t offsets[NR_FIELDS]; /* 0 if the field is missing */
} layouts[] = {
	{ 1, 0, 0, { 16, 28, 34, 40 } },
	{ 1, 1, 3, { 4, 16, 22, 40 } },
	{ 1, 4, 5, { 4, 12, 10, 0 } },
	/* APUs of format 2 give activity in percent or in hundredths, and do not say which. */
	{ 2, 0, 0, { 16, 0, 44, 68 } },
	{ 2, 1, 4, { 4, 0, 40, 64 } },
	{ 3, 0, 0, { 4, 42, 112, 174 } },
};

static const struct {
	const char *name, *description, *unit;
	double apu_scale;
} fields[NR_FIELDS] = {
	[TEMPERATURE] = { "temperature", "Temperature, from the firmware's table", "C", 0.01 },
	[ACTIVITY] = { "busy", "Graphics activity, from the firmware's table", "%", 1 },
	[POWER] = { "power", "Socket power, from the firmware's table", "W", 0.001 },
	[CLOCK] = { "frequency", "Mean graphics clock, from the firmware's table", "MHz", 1 },
};

static uint32_t little_endian(const char *bytes, size_t width)
{
	uint32_t number = 0;

	while (width--)
		number = number << 8 | (uint8_t)bytes[width];
	return number;
}

static const struct layout *layout_of(const struct pl_sensor_text *table)
{
	const uint8_t *header = (const uint8_t *)table->bytes;

	for (size_t i = 0; table->length >= HEADER_BYTES && i < G_N_ELEMENTS(layouts); i++) {
		if (header[2] == layouts[i].format && header[3] >= layouts[i].first_revision &&
		    header[3] <= layouts[i].last_revision)
			return &layouts[i];
	}
	return NULL;
}

/* The firmware fills with ones what it does not measure. */
static double parse_field(const struct pl_sensor *sensor, const struct pl_sensor_text *table)
{
	const struct layout *layout = layout_of(table);
	size_t offset = layout ? layout->offsets[sensor->position] : 0;
	uint32_t number;

	if (!offset || offset + sensor->width > MIN(table->length, little_endian(table->bytes, 2)))
		return NAN;
	number = little_endian(table->bytes + offset, sensor->width);
	return number == UINT32_MAX >> (32 - 8 * sensor->width) ? NAN : (double)number;
}

void pl_gpu_metrics_add(struct perfloom_source *source, const char *prefix, const char *path,
			const char *power_state)
{
	g_autofree char *state = pl_read_attribute("/", power_state);
	struct pl_sensor_text table = { 0 };
	g_autofree char *bytes = NULL;
	const struct layout *layout;

	if ((state && g_str_has_prefix(state, "suspend")) ||
	    !g_file_get_contents(path, &bytes, &table.length, NULL))
		return;
	table.bytes = bytes;
	layout = layout_of(&table);
	for (enum field field = 0; layout && field < NR_FIELDS; field++) {
		g_autofree char *name = pl_sensor_name(prefix, "firmware", fields[field].name);
		struct pl_sensor sensor = {
			path,
			power_state,
			parse_field,
			.position = field,
			.width = field == POWER && layout->format == 3 ? 4 : 2,
			.scale = layout->format == 1 ? 1 : fields[field].apu_scale,
		};
		struct perfloom_counter_info info = {
			.name = name,
			.description = fields[field].description,
			.unit = fields[field].unit,
			.type = field == ACTIVITY ? PERFLOOM_COUNTER_PERCENTAGE :
						    PERFLOOM_COUNTER_FLOAT,
			.kind = PERFLOOM_COUNTER_INSTANTANEOUS,
		};

		if (!isnan(parse_field(&sensor, &table)))
			pl_sensor_add(source, info, sensor);
	}
}
