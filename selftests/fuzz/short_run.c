// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs a fuzz target as an ordinary test: its seeds, and then mutations of them that are the same
 * every time. With files as arguments, it runs those instead.
 */
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define DEFAULT_RUNS 1000

static GPtrArray *seeds;

void fuzz_add_seed(const void *data, size_t size)
{
	g_ptr_array_add(seeds, g_bytes_new(data, size));
}

/* In a block of its exact size, so that ASan sees a read past the end. */
static void run(const void *data, size_t size)
{
	g_autofree uint8_t *copy = g_malloc(MAX(size, 1));

	if (size)
		memcpy(copy, data, size);
	LLVMFuzzerTestOneInput(copy, size);
}

static const char *pick_seed(GRand *random, size_t *size)
{
	return g_bytes_get_data(seeds->pdata[g_rand_int(random) % seeds->len], size);
}

static void splice(GString *input, size_t at, GRand *random)
{
	size_t size, from, length;
	const char *other = pick_seed(random, &size);

	if (!size)
		return;
	from = g_rand_int(random) % size;
	length = g_rand_int_range(random, 1, 128);
	g_string_insert_len(input, at, other + from, MIN(length, size - from));
}

static void mutate(GString *input, GRand *random)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff, '9', '-' };
	size_t at = g_rand_int(random) % input->len;
	size_t length = 1u << g_rand_int_range(random, 0, 4);

	length = MIN(length, input->len - at);
	switch (g_rand_int_range(random, 0, 10)) {
	case 0:
		g_string_truncate(input, at);
		break;
	case 1:
		g_string_erase(input, at, length);
		break;
	case 2:
		splice(input, at, random);
		break;
	case 3 ... 4:
		memset(input->str + at, edges[g_rand_int(random) % sizeof(edges)], length);
		break;
	case 5 ... 6:
		input->str[at] = g_rand_int(random);
		break;
	default:
		input->str[at] ^= 1 << g_rand_int_range(random, 0, 8);
	}
}

static void run_mutations(unsigned int runs)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned int i = 0; i < runs; i++) {
		size_t size;
		const char *seed = pick_seed(random, &size);
		g_autoptr(GString) input = g_string_new_len(seed, size);

		for (int left = g_rand_int_range(random, 1, 4); left && input->len; left--)
			mutate(input, random);
		run(input->str, input->len);
	}
}

int main(int argc, char **argv)
{
	const char *runs = getenv("PERFLOOM_FUZZ_RUNS");

	seeds = g_ptr_array_new();
	setlinebuf(stdout);
	printf("TAP version 13\n1..%d\n", argc > 1 ? 1 : 2);
	for (int i = 1; i < argc; i++)
		fuzz_add_seed_file(argv[i]);
	if (argc == 1)
		fuzz_make_seeds();
	FUZZ_CHECK(seeds->len);

	run("", 0);
	for (size_t i = 0; i < seeds->len; i++)
		run(g_bytes_get_data(seeds->pdata[i], NULL), g_bytes_get_size(seeds->pdata[i]));
	puts("ok 1 seeds");
	if (argc == 1) {
		run_mutations(runs ? (unsigned int)atoi(runs) : DEFAULT_RUNS);
		puts("ok 2 mutations");
	}
	return 0;
}
