// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dwarf.h>

#include "symbols/expression.h"

#define DEEPEST 16

struct evaluator {
	const struct pl_machine *machine;
	uint64_t cfa;
	uint64_t stack[DEEPEST];
	unsigned int depth;
	bool is_value;
};

static bool push(struct evaluator *self, uint64_t value)
{
	if (self->depth == DEEPEST)
		return false;
	self->stack[self->depth++] = value;
	return true;
}

static bool push_register(struct evaluator *self, uint64_t number, uint64_t offset)
{
	return number < PL_NR_REGISTERS && push(self, self->machine->registers[number] + offset);
}

static bool combine(unsigned int atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool change_top(struct evaluator *self, const Dwarf_Op *operation)
{
	uint64_t *top = &self->stack[self->depth - 1];

	switch (operation->atom) {
	case DW_OP_plus_uconst:
		*top += operation->number;
		return true;
	case DW_OP_deref:
		return pl_machine_read(self->machine, *top, top);
	case DW_OP_drop:
		self->depth--;
		return true;
	case DW_OP_stack_value:
		self->is_value = true;
		return true;
	default:
		return --self->depth && combine(operation->atom, top - 1, *top);
	}
}

static bool execute(struct evaluator *self, const Dwarf_Op *operation)
{
	switch (operation->atom) {
	case DW_OP_call_frame_cfa:
		return push(self, self->cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(self, operation->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(self, operation->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(self, operation->atom - DW_OP_breg0, operation->number);
	case DW_OP_bregx:
		return push_register(self, operation->number, operation->number2);
	case DW_OP_regx:
		self->is_value = true;
		return push_register(self, operation->number, 0);
	default:
		return self->depth && change_top(self, operation);
	}
}

bool pl_evaluate(const Dwarf_Op *operations, size_t count, const struct pl_machine *machine,
		 uint64_t cfa, struct pl_evaluation *result)
{
	struct evaluator self = { .machine = machine, .cfa = cfa };

	for (size_t i = 0; i < count; i++) {
		if (!execute(&self, &operations[i]))
			return false;
	}
	if (!self.depth)
		return false;
	*result = (struct pl_evaluation){ self.stack[self.depth - 1], self.is_value };
	return true;
}
