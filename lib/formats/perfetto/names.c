// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <xxhash.h>

#include "formats/perfetto/perfetto.h"

#define BYTES_PER_NAME 64

struct numbered_name {
	struct perfloom_string text;
	uint32_t number;
	char copy[];
};

static guint hash_name(const void *name)
{
	const struct perfloom_string *text = name;

	return XXH3_64bits(text->text, text->length);
}

static gboolean names_equal(const void *a, const void *b)
{
	const struct perfloom_string *first = a, *second = b;

	return first->length == second->length && !memcmp(first->text, second->text, first->length);
}

static const struct numbered_name *add_name(struct name_table *table, struct perfloom_string text)
{
	struct numbered_name *name = g_malloc(sizeof(*name) + text.length);

	name->text = (struct perfloom_string){ memcpy(name->copy, text.text, text.length),
					       text.length };
	name->number = g_hash_table_size(table->names) + 1;
	g_hash_table_add(table->names, name);
	table->bytes += BYTES_PER_NAME + text.length;
	return name;
}

uint32_t pl_name_table_number(struct name_table *table, struct perfloom_string text, bool *is_new)
{
	const struct numbered_name *name;

	if (!table->names)
		table->names = g_hash_table_new_full(hash_name, names_equal, g_free, NULL);
	name = g_hash_table_lookup(table->names, &text);
	*is_new = !name;
	return (name ?: add_name(table, text))->number;
}

void pl_name_table_clear(struct name_table *table)
{
	g_clear_pointer(&table->names, g_hash_table_unref);
	*table = (struct name_table){};
}
