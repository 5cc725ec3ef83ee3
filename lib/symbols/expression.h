/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The DWARF expressions of unwind tables: those of PLTs, signal frames and realigned stacks. */
#ifndef PL_SYMBOLS_EXPRESSION_H
#define PL_SYMBOLS_EXPRESSION_H

#include <elfutils/libdw.h>

#include "symbols/machine.h"

struct pl_evaluation {
	uint64_t number;
	bool is_value; /* rather than the address of one */
};

/* False for an operation that such tables do not use, or memory that was not copied. */
bool pl_evaluate(const Dwarf_Op *operations, size_t count, const struct pl_machine *machine,
		 uint64_t cfa, struct pl_evaluation *result);

#endif
