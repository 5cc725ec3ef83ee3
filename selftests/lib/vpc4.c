// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "vpc4.h"

#include <err.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHORT_BITS 17
#define LONG_BITS 19
#define NR_IPS 65536
#define MAX_GUESSES 10

/* One field: which guess was right, and the values for which none was. */
struct field {
	GByteArray *choices;
	GByteArray *misses;
	uint64_t wins[MAX_GUESSES];
	uint64_t after_one[1 << SHORT_BITS][2];
	uint64_t after_three[1 << LONG_BITS][2];
};

struct vpc4 {
	struct field ips, cycles, addresses;
	uint32_t ip_history[3], cycle_history[3], stride_history[NR_IPS][3];
	uint64_t last_addresses[NR_IPS][4];
	uint64_t after_address[1 << LONG_BITS][2];
};

static uint32_t fold(uint64_t value, unsigned int bits)
{
	return (value ^ value >> bits ^ value >> 2 * bits ^ value >> 3 * bits) % (1u << bits);
}

/* Returns a bit for each of @count recent values that is @value, and then makes it the newest. */
static unsigned int try_recent(uint64_t *recent, size_t count, uint64_t value)
{
	unsigned int hits = 0;

	for (size_t i = 0; i < count; i++)
		hits |= (unsigned int)(recent[i] == value) << i;
	if (!(hits & 1)) {
		memmove(recent + 1, recent, (count - 1) * sizeof(*recent));
		recent[0] = value;
	}
	return hits;
}

static unsigned int try_contexts(struct field *field, uint32_t *history, uint64_t value)
{
	unsigned int hits = try_recent(field->after_one[history[0]], 2, value) |
			    try_recent(field->after_three[history[2]], 2, value) << 2;
	uint32_t hash = fold(value, SHORT_BITS);

	history[2] = history[1] << 1 ^ hash;
	history[1] = history[0] << 1 ^ hash;
	history[0] = hash;
	return hits;
}

/* Of the right guesses, the one that has won most often wins again. */
static void put(struct field *field, unsigned int hits, uint64_t value)
{
	uint8_t best = MAX_GUESSES;

	for (uint8_t i = 0; i < MAX_GUESSES; i++) {
		if (hits >> i & 1 && (best == MAX_GUESSES || field->wins[i] >= field->wins[best]))
			best = i;
	}
	g_byte_array_append(field->choices, &best, 1);
	if (best == MAX_GUESSES)
		g_byte_array_append(field->misses, (const uint8_t *)&value, sizeof(value));
	else
		field->wins[best]++;
}

static void put_access(struct vpc4 *vpc4, const struct perfloom_access64 *access, uint64_t cycles)
{
	uint64_t ip = access->ip, address = access->address;
	uint64_t *last = vpc4->last_addresses[ip % NR_IPS];
	unsigned int hits;

	put(&vpc4->ips, try_contexts(&vpc4->ips, vpc4->ip_history, ip), ip);
	put(&vpc4->cycles, try_contexts(&vpc4->cycles, vpc4->cycle_history, ip + cycles), cycles);
	hits = try_contexts(&vpc4->addresses, vpc4->stride_history[ip % NR_IPS], address - *last);
	hits |= try_recent(vpc4->after_address[fold(*last, LONG_BITS)], 2, address) << 8;
	hits |= try_recent(last, 4, address) << 4;
	put(&vpc4->addresses, hits, address);
}

/* Frees @bytes. */
static size_t lzma_size(GByteArray *bytes)
{
	FILE *xz =
		popen("xz --format=lzma --lzma1=preset=4,mode=fast,mf=hc4,nice=32,depth=16 >lzma",
		      "w");
	g_autofree char *packed = NULL;
	size_t size;

	if (!xz || fwrite(bytes->data, 1, bytes->len, xz) != bytes->len || pclose(xz) ||
	    !g_file_get_contents("lzma", &packed, &size, NULL))
		errx(1, "xz failed");
	g_byte_array_unref(bytes);
	return size;
}

size_t vpc4_size(const struct perfloom_access64 *accesses, size_t count)
{
	g_autofree struct vpc4 *vpc4 = g_new0(struct vpc4, 1);
	struct field *const fields[] = { &vpc4->ips, &vpc4->cycles, &vpc4->addresses };
	GByteArray *shapes = g_byte_array_new();
	size_t size;

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		fields[i]->choices = g_byte_array_new();
		fields[i]->misses = g_byte_array_new();
	}
	for (size_t i = 0; i < count; i++) {
		uint16_t shape = accesses[i].size << 2 | accesses[i].kind;

		put_access(vpc4, &accesses[i], accesses[i].cycle - (i ? accesses[i - 1].cycle : 0));
		g_byte_array_append(shapes, (const uint8_t *)&shape, sizeof(shape));
	}
	size = lzma_size(shapes);
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		size += lzma_size(fields[i]->choices) + lzma_size(fields[i]->misses);
	return size;
}
