// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The schemas of memory accesses. */
#include <glib.h>

#include <perfloom/memory.h>

#include "common/error.h"

static const struct perfloom_label kinds[] = {
	{ "load", PERFLOOM_ACCESS_LOAD },
	{ "store", PERFLOOM_ACCESS_STORE },
	{ "modify", PERFLOOM_ACCESS_MODIFY },
	{ 0 },
};

#define NR_ACCESS_FIELDS 5

/* A type without data leaves out the last. */
#define DEFINE_FIELDS(name, bits, space)                                                         \
	static const struct perfloom_field name[NR_ACCESS_FIELDS + 1] = {                        \
		PERFLOOM_ENUM_FIELD(struct perfloom_access##bits, kind, kinds),                  \
		PERFLOOM_FIELD_WITH(struct perfloom_access##bits, ip, PERFLOOM_FIELD_HEX, NULL), \
		PERFLOOM_FIELD_WITH(struct perfloom_access##bits, address, PERFLOOM_FIELD_HEX,   \
				    space),                                                      \
		PERFLOOM_FIELD(struct perfloom_access##bits, size),                              \
		PERFLOOM_FIELD_WITH(struct perfloom_access##bits, cycle, PERFLOOM_FIELD_CYCLE,   \
				    NULL),                                                       \
		PERFLOOM_FIELD_WITH(struct perfloom_data_access##bits, data, PERFLOOM_FIELD_HEX, \
				    NULL),                                                       \
	}

DEFINE_FIELDS(virtual64, 64, NULL);
DEFINE_FIELDS(virtual32, 32, NULL);
DEFINE_FIELDS(physical64, 64, "physical");
DEFINE_FIELDS(physical32, 32, "physical");

#define SCHEMA(entry, list, count)                                                         \
	{                                                                                  \
		.size = sizeof(struct perfloom_schema), .name = "memory",                  \
		.entry_size = sizeof(struct entry),                                        \
		.flags = PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED, .fields = list, \
		.nr_fields = count                                                         \
	}

/* In the order of their types. */
static const struct perfloom_schema schemas[] = {
	SCHEMA(perfloom_access64, virtual64, NR_ACCESS_FIELDS),
	SCHEMA(perfloom_access32, virtual32, NR_ACCESS_FIELDS),
	SCHEMA(perfloom_data_access64, virtual64, NR_ACCESS_FIELDS + 1),
	SCHEMA(perfloom_data_access32, virtual32, NR_ACCESS_FIELDS + 1),
	SCHEMA(perfloom_access64, physical64, NR_ACCESS_FIELDS),
	SCHEMA(perfloom_access32, physical32, NR_ACCESS_FIELDS),
	SCHEMA(perfloom_data_access64, physical64, NR_ACCESS_FIELDS + 1),
	SCHEMA(perfloom_data_access32, physical32, NR_ACCESS_FIELDS + 1),
};

const struct perfloom_schema *perfloom_memory_schema(unsigned int type)
{
	return type < G_N_ELEMENTS(schemas) ? &schemas[type] : NULL;
}

int perfloom_memory_type(const struct perfloom_schema *schema)
{
	uint64_t id = perfloom_schema_type_id(schema);

	for (unsigned int type = 0; id && type < G_N_ELEMENTS(schemas); type++) {
		if (schema->entry_size == schemas[type].entry_size &&
		    !(schema->flags & PERFLOOM_STREAM_VARIABLE) &&
		    id == perfloom_schema_type_id(&schemas[type]))
			return type;
	}
	return pl_error(-EINVAL, "the stream does not hold memory accesses");
}
