// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counters/drm_client.h"

#include <glib.h>
#include <string.h>

struct parse {
	struct pl_drm_client *client;
	const char *driver, *device, *id;
	/* Older drivers give only "drm-memory-", and newer ones the same again as "drm-resident-". */
	uint64_t old_resident[PL_NR_MEMORY_CLASSES];
	bool has_resident;
	uint64_t cycles[PL_NR_ENGINE_CLASSES];
};

static bool take_prefix(char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length))
		return false;
	*text += length;
	return true;
}

/* Drivers name their drawing engines in many ways, so those are the rest. */
static enum pl_engine_class class_of_engine(const char *name)
{
	static const struct {
		const char *prefix;
		enum pl_engine_class class;
	} classes[] = {
		{ "compute", PL_ENGINE_COMPUTE }, { "ccs", PL_ENGINE_COMPUTE },
		{ "csd", PL_ENGINE_COMPUTE },	  { "copy", PL_ENGINE_COPY },
		{ "bcs", PL_ENGINE_COPY },	  { "dma", PL_ENGINE_COPY },
		{ "video", PL_ENGINE_VIDEO },	  { "vcs", PL_ENGINE_VIDEO },
		{ "vecs", PL_ENGINE_VIDEO },	  { "dec", PL_ENGINE_VIDEO },
		{ "enc", PL_ENGINE_VIDEO },	  { "jpeg", PL_ENGINE_VIDEO },
		{ "vpe", PL_ENGINE_VIDEO },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
		if (g_str_has_prefix(name, classes[i].prefix))
			return classes[i].class;
	}
	return PL_ENGINE_RENDER;
}

static enum pl_memory_class class_of_memory(const char *region)
{
	return strstr(region, "vram") || strstr(region, "local") ? PL_MEMORY_DEVICE :
								   PL_MEMORY_SYSTEM;
}

static uint64_t quantity(const char *text)
{
	char *unit;
	uint64_t number = g_ascii_strtoull(text, &unit, 10);

	return number << (strstr(unit, "KiB") ? 10 : strstr(unit, "MiB") ? 20 : 0);
}

/* Of keys that begin alike, the longer is tried first. */
static void parse_key(struct parse *parse, char *key, const char *value)
{
	struct pl_drm_client *client = parse->client;

	if (!strcmp(key, "driver")) {
		parse->driver = value;
	} else if (!strcmp(key, "pdev")) {
		parse->device = value;
	} else if (!strcmp(key, "client-id")) {
		parse->id = value;
	} else if (take_prefix(&key, "engine-capacity-")) {
		client->engines[class_of_engine(key)].nr_engines += MAX(quantity(value), 1) - 1;
	} else if (take_prefix(&key, "engine-")) {
		client->engines[class_of_engine(key)].busy += quantity(value);
		client->engines[class_of_engine(key)].nr_engines++;
	} else if (take_prefix(&key, "total-cycles-")) {
		client->engines[class_of_engine(key)].total_cycles = quantity(value);
		client->engines[class_of_engine(key)].nr_engines++;
	} else if (take_prefix(&key, "cycles-")) {
		parse->cycles[class_of_engine(key)] += quantity(value);
	} else if (take_prefix(&key, "resident-")) {
		client->resident[class_of_memory(key)] += quantity(value);
		client->reports_memory = parse->has_resident = true;
	} else if (take_prefix(&key, "memory-")) {
		parse->old_resident[class_of_memory(key)] += quantity(value);
		client->reports_memory = true;
	}
}

bool pl_drm_client_parse(char *text, struct pl_drm_client *client)
{
	struct parse parse = { .client = client };
	char *line;

	*client = (struct pl_drm_client){ 0 };
	while ((line = strsep(&text, "\n"))) {
		char *key = strsep(&line, ":");

		if (line && take_prefix(&key, "drm-"))
			parse_key(&parse, key, g_strstrip(line));
	}
	if (!parse.has_resident)
		memcpy(client->resident, parse.old_resident, sizeof(client->resident));
	for (size_t i = 0; i < PL_NR_ENGINE_CLASSES; i++) {
		if (client->engines[i].total_cycles)
			client->engines[i].busy = parse.cycles[i];
	}
	if (parse.driver && parse.id)
		g_snprintf(client->identity, sizeof(client->identity), "%s %s %s", parse.id,
			   parse.device ?: "", parse.driver);
	return parse.driver;
}
