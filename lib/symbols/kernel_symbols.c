// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The running kernel's functions. */
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/symbol_table.h"

/* The list has no sizes. This keeps the last function of a module from claiming all above it. */
#define LONGEST_FUNCTION (64u << 10)

/* "ffffffff81000000 T name\t[module]". A reader without the right sees every address as 0. */
static void add_line(struct pl_symbol_table *table, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	char *name = rest + strlen(" T ");

	if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return;
	name[strcspn(name, "\t\n")] = '\0';
	/* Padding before a function. */
	if (!g_str_has_prefix(name, "__pfx_"))
		pl_symbol_table_add(table, name, address, 0, address + LONGEST_FUNCTION);
}

struct pl_symbol_table *pl_symbols_of_kernel(void)
{
	struct pl_symbol_table *table = pl_symbol_table_new();
	FILE *file = fopen("/proc/kallsyms", "re");
	char *line = NULL;
	size_t capacity;

	if (!file)
		return table;
	while (getline(&line, &capacity, file) > 0)
		add_line(table, line);
	free(line);
	fclose(file);
	return table;
}
