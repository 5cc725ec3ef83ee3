// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "accesses.h"

#include <glib.h>

#include "store/memory/access.h"

#define CODE 0x401000
#define TABLE 0x600000
#define HEAP 0x4a00000
#define STACK 0xfff000d0
#define LIST_NODES 61

struct program {
	void *entries;
	unsigned int type;
	size_t count;
	size_t limit;
	uint64_t cycle;
};

static void touch(struct program *program, unsigned int instruction, enum perfloom_access_kind kind,
		  uint64_t address, uint64_t data)
{
	struct perfloom_access64 shaped = { .size = instruction % 2 ? 4 : 8, .kind = kind };
	struct access access = load_access(&shaped, 0, 0);

	access.cycle = program->cycle += instruction % 3;
	access.ip = CODE + 5 * instruction;
	access.address = address;
	access.data = data;
	if (program->count < program->limit)
		store_access(program->entries, program->type, program->count++, &access);
}

void *make_accesses(unsigned int type, size_t count, uint32_t seed)
{
	struct program program = { g_malloc(count * entry_size(type)), type, .limit = count };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	for (uint64_t round = 0; program.count < count; round++) {
		uint64_t frame = STACK - 48 * (round % 5), key = g_rand_int_range(random, 0, 4096);
		uint64_t node = HEAP + 32 * (round * round % LIST_NODES);

		touch(&program, 0, PERFLOOM_ACCESS_STORE, frame, round);
		touch(&program, 1, PERFLOOM_ACCESS_LOAD, HEAP + 0x100000 + 4 * round, key);
		touch(&program, 2, PERFLOOM_ACCESS_LOAD, node, node + 64);
		touch(&program, 3, PERFLOOM_ACCESS_MODIFY, node + 12, round / LIST_NODES);
		if (key % 4 == 0) {
			touch(&program, 4, PERFLOOM_ACCESS_LOAD, TABLE + key, 0);
			touch(&program, 5, PERFLOOM_ACCESS_STORE, TABLE + 0x8000 + 4 * key, key);
		}
		touch(&program, 6, PERFLOOM_ACCESS_LOAD, frame, round);
	}
	return program.entries;
}
