/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One copy of each of the names of threads and hosts, with a count of the memory that they take. */
#ifndef PL_STORE_NAME_SET_H
#define PL_STORE_NAME_SET_H

#include <glib.h>

#define PL_LONGEST_NAME 4096
#define PL_BYTES_PER_NAME 48

/* Starts as zeroes. */
struct pl_name_set {
	GHashTable *names;
	size_t bytes;
};

/* The copy is cut to PL_LONGEST_NAME bytes, and lasts as long as @set. */
static inline const char *pl_name_set_add(struct pl_name_set *set, const char *text)
{
	size_t length = strnlen(text, PL_LONGEST_NAME);
	g_autofree char *copy = g_strndup(text, length);
	const char *known;

	if (!set->names)
		set->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	known = g_hash_table_lookup(set->names, copy);
	if (known)
		return known;
	set->bytes += PL_BYTES_PER_NAME + length;
	g_hash_table_add(set->names, copy);
	return g_steal_pointer(&copy);
}

static inline void pl_name_set_clear(struct pl_name_set *set)
{
	g_clear_pointer(&set->names, g_hash_table_unref);
}

#endif
