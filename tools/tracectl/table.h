/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Aligned tables. Cells are escaped for the terminal, so names can be given as they are. */
#ifndef TRACECTL_TABLE_H
#define TRACECTL_TABLE_H

#include <glib.h>
#include <stdio.h>

struct table;

/*
 * @headings is "Name|>Count|>Total", where > aligns a column to the right. If all of them are
 * empty, as in "|>", no line of headings is printed.
 */
struct table *table_new(const char *headings);
/* Fills the next cell. After the last of a row comes the first of the next. */
void table_cell(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Also frees @table. */
void table_print(struct table *table, FILE *out);

#endif
