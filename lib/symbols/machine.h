/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stopped thread as a sample shows it: its registers, and the top of its stack. */
#ifndef PL_SYMBOLS_MACHINE_H
#define PL_SYMBOLS_MACHINE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Registers have DWARF's numbers, with the program counter last. */
#if defined(__aarch64__)
#define PL_REGISTER_FP 29
#define PL_REGISTER_RETURN 30
#define PL_REGISTER_SP 31
#define PL_REGISTER_PC 32
#define PL_CALL_PUSHES 0
/* Pointer authentication signs return addresses above these bits. */
#define PL_USER_ADDRESS_MASK ((1ull << 48) - 1)
#else
#define PL_REGISTER_FP 6
#define PL_REGISTER_SP 7
#define PL_REGISTER_RETURN 16
#define PL_REGISTER_PC 16
#define PL_CALL_PUSHES 8 /* bytes: the return address */
#define PL_USER_ADDRESS_MASK UINT64_MAX
#endif
#define PL_NR_REGISTERS (PL_REGISTER_PC + 1)

struct pl_machine {
	uint64_t registers[PL_NR_REGISTERS];
	const char *stack;
	uint64_t stack_address;
	uint64_t stack_size;
};

/* False, with @value as it was, if the copy of the stack does not reach @address. */
static inline bool pl_machine_read(const struct pl_machine *machine, uint64_t address,
				   uint64_t *value)
{
	uint64_t offset = address - machine->stack_address;

	if (offset >= machine->stack_size || machine->stack_size - offset < sizeof(*value))
		return false;
	memcpy(value, machine->stack + offset, sizeof(*value));
	return true;
}

#endif
