/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Prints the records of one stream that meet some conditions, as lines. */
#ifndef PL_FORMATS_TABLE_PRINTER_H
#define PL_FORMATS_TABLE_PRINTER_H

#include "formats/table/condition.h"

enum pl_line_layout {
	PL_LAYOUT_TABLE, /* every column in every row */
	PL_LAYOUT_DUMP, /* the stream's name, and the cells that apply */
};

struct pl_printer;

/* Takes over @columns. */
struct pl_printer *pl_printer_new(struct pl_columns *columns, enum pl_style style,
				  enum pl_line_layout layout);
void pl_printer_free(struct pl_printer *printer);
/* @condition must outlive the printer. -ENOENT: no such column. -EINVAL: it cannot be compared. */
int pl_printer_require(struct pl_printer *printer, const struct pl_condition *condition);

void pl_printer_csv_header(const struct pl_printer *printer, GString *out);
/* Returns whether it printed a line. */
bool pl_printer_print(struct pl_printer *printer, const struct perfloom_batch *batch, size_t index,
		      GString *out);

/* Fails with the names of the streams that there are. */
int pl_need_stream(struct perfloom_trace *trace, const char *name, struct perfloom_stream **stream);

#endif
