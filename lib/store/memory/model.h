/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What encoder and decoder both learn as they walk a chunk, from nothing at its start. All of it is
 * part of the file format: see Documentation/memory-codec.md.
 *
 * A site is one access of one instruction. An entry is a step from the previous entry's site to its
 * own, which gives its ip, size, kind and cycle, and a method, which gives its address. An entry
 * that takes the same step and the same method as last time costs nothing.
 *
 * Most sites move together with another, their leader: a field with its object, a local with its
 * frame, one array with a second that has the same index. So an address that nothing can predict
 * is paid for once, and not at every instruction that uses it.
 */
#ifndef PL_STORE_MEMORY_MODEL_H
#define PL_STORE_MEMORY_MODEL_H

#include <glib.h>
#include <string.h>

#include "store/memory/access.h"

#define MAX_SITES 65536
#define NR_EXITS 13
#define NR_RECENT 256
#define NEIGHBOUR_REACH 8
#define PATTERN_BITS 18
#define SHADOW_BITS 15
#define SCALE_BITS 3

/* Each context remembers the last two addresses that came after it. */
enum context {
	AFTER_STRIDES, /* the site's last two */
	AFTER_LAST, /* its last address: a linked list */
	AFTER_PREVIOUS, /* the previous entry's address: a pointer */
	NR_CONTEXTS
};

enum method {
	METHOD_FOLLOW, /* at the usual offset from the leader */
	METHOD_STAY,
	METHOD_STRIDE,
	METHOD_RECALL, /* plus the context; plus NR_CONTEXTS for the older address */
	METHOD_BACK = METHOD_RECALL + 2 * NR_CONTEXTS, /* to the address before the last */

	/* These have operands. */
	METHOD_NEW_LEADER, /* as far as a recent site has just moved, times a power of two */
	METHOD_NEAR_LAST, /* a difference from the site's last address */
	METHOD_NEAR_EARLIER, /* a difference from an earlier entry's */
	NR_METHODS
};

#define NR_GUESSES METHOD_NEW_LEADER

/* A token is a byte for an entry that was not as expected: its turn, and below that its method. */
#define METHOD_BITS 4

/* A turn below NR_EXITS takes that exit of the site. */
enum turn {
	TURN_OLD_SITE = NR_EXITS,
	TURN_NEW_SITE,
	TURN_AS_BEFORE,
};

enum data_method {
	DATA_SHADOW, /* what the last access left at the address */
	DATA_STRIDE,
	DATA_PREVIOUS,
	DATA_SPELT_OUT,
};

#define STEP_MAX_CYCLES UINT16_MAX /* stands for that many or more: the rest is in a lane */

struct step {
	uint16_t site;
	uint16_t cycles;
};

/* Site 0 stands before the first. */
struct site {
	uint64_t ip;
	uint64_t shape;
	uint64_t last; /* address */
	uint64_t stride; /* by which it last moved */
	uint64_t offset; /* from the last address of @leader, times 2 to the @scale */
	struct step next; /* the exit that was taken last */
	uint16_t leader;
	uint16_t strides; /* a hash of the last two */
	uint8_t scale;
	uint8_t method;
	uint8_t oldest_exit;
} __attribute__((aligned(64)));

struct site_data {
	uint64_t last;
	uint64_t stride;
};

struct model {
	uint32_t nr_sites;
	unsigned int pattern_bits;
	uint64_t previous_data;
	uint16_t recent_sites[NR_RECENT]; /* by entry number */
	uint64_t shadow[1 << SHADOW_BITS]; /* data, by address */
	uint32_t patterns[1 << PATTERN_BITS][2]; /* low halves of addresses, or strides */

	/* Cleared one by one, as sites are made. */
	struct site sites[MAX_SITES];
	struct step exits[MAX_SITES][NR_EXITS];
	struct site_data data[MAX_SITES];
};

static inline uint32_t hash_bits(uint64_t value, unsigned int bits)
{
	return value * 0x9e3779b97f4a7c15ull >> (64 - bits);
}

static inline uint32_t add_site(struct model *model, uint64_t ip, uint64_t shape)
{
	uint32_t number = model->nr_sites++;

	model->sites[number] =
		(struct site){ .ip = ip, .shape = shape, .method = METHOD_NEAR_EARLIER };
	memset(model->exits[number], 0, sizeof(model->exits[number]));
	model->data[number] = (struct site_data){ 0 };
	return number;
}

/* A chunk of few entries clears and uses only a part of the large table. */
static inline void forget_all(struct model *model, unsigned int type, size_t count)
{
	model->nr_sites = 0;
	model->pattern_bits = MIN(g_bit_storage(count) + 2, PATTERN_BITS);
	model->previous_data = 0;
	memset(model->recent_sites, 0, sizeof(model->recent_sites));
	memset(model->patterns, 0, sizeof(model->patterns[0]) << model->pattern_bits);
	if (type & PERFLOOM_MEMORY_DATA)
		memset(model->shadow, 0, sizeof(model->shadow));
	add_site(model, 0, 0);
}

static inline void add_exit(struct model *model, uint32_t from, struct step step)
{
	struct site *site = &model->sites[from];

	model->exits[from][site->oldest_exit] = step;
	site->oldest_exit = (site->oldest_exit + 1) % NR_EXITS;
}

/* A rotation, so that one operation scales up or down. */
static inline uint64_t scaled(uint64_t value, unsigned int scale)
{
	return value << (scale & 63) | value >> (-scale & 63);
}

static inline uint64_t leader_address(const struct model *model, const struct site *site)
{
	return scaled(model->sites[site->leader].last, site->scale);
}

/* @previous, here and below, is the address of the previous entry. */
static inline uint32_t *pattern(struct model *model, const struct site *site, enum context context,
				uint64_t previous)
{
	const uint64_t keys[] = {
		[AFTER_STRIDES] = ~(uint64_t)site->strides,
		[AFTER_LAST] = site->last,
		[AFTER_PREVIOUS] = previous << 1,
	};

	return model->patterns[hash_bits(keys[context] + (site->ip << 32), model->pattern_bits)];
}

/* For the methods below METHOD_RECALL, which never touch the large table. */
static inline uint64_t guess_steady(const struct model *model, const struct site *site,
				    unsigned int method)
{
	uint64_t following = leader_address(model, site) + site->offset;
	uint64_t alone = site->last + (site->stride & -(uint64_t)(method == METHOD_STRIDE));

	/* Masks, because the CPU predicts a site's method badly. */
	return alone ^ ((alone ^ following) & -(uint64_t)(method == METHOD_FOLLOW));
}

/* For the methods below NR_GUESSES. */
static inline uint64_t guess(struct model *model, const struct site *site, unsigned int method,
			     uint64_t previous)
{
	bool older = method >= METHOD_RECALL + NR_CONTEXTS;
	enum context context = method - METHOD_RECALL - older * NR_CONTEXTS;
	uint32_t recalled;

	if (method < METHOD_RECALL)
		return guess_steady(model, site, method);
	if (method == METHOD_BACK)
		return site->last - site->stride;
	recalled = pattern(model, site, context, previous)[older];
	return site->last + (int32_t)(context == AFTER_PREVIOUS ? recalled - site->last : recalled);
}

static inline uint32_t recent_site(const struct model *model, uint32_t index)
{
	return model->recent_sites[index % NR_RECENT];
}

/* Makes @leader the leader of @site from before its last move. Returns where that puts @site. */
static inline uint64_t follow_move(struct model *model, struct site *site, uint32_t leader,
				   int scale)
{
	const struct site *moved = &model->sites[leader];

	site->leader = leader;
	site->scale = scale;
	site->offset = site->last - scaled(moved->last - moved->stride, scale);
	return leader_address(model, site) + site->offset;
}

/* After entry @index was spelt out from the one @distance before it, or with 0 from none. */
static inline void follow_neighbour(struct model *model, struct site *site, uint32_t index,
				    uint32_t distance, uint64_t address)
{
	if (distance && distance < (site->last ? NEIGHBOUR_REACH : NR_RECENT)) {
		site->leader = recent_site(model, index - distance);
		site->scale = 0;
	}
	site->offset = address - leader_address(model, site);
}

static inline void remember(uint32_t *pair, uint32_t value)
{
	pair[1] = pair[0] == value ? pair[1] : pair[0];
	pair[0] = value;
}

/* For every entry but those that keep to a method below METHOD_RECALL. */
static inline void learn_unsteady(struct model *model, struct site *site, unsigned int method,
				  uint64_t previous, uint64_t address)
{
	uint64_t stride = address - site->last;

	if (!site->last) {
		site->method = METHOD_FOLLOW;
		site->last = address;
		return;
	}
	remember(pattern(model, site, AFTER_STRIDES, previous), stride);
	remember(pattern(model, site, AFTER_LAST, previous), stride);
	remember(pattern(model, site, AFTER_PREVIOUS, previous), address);
	site->strides = site->strides << 8 | hash_bits(stride, 8);
	site->method = method == METHOD_NEW_LEADER ? METHOD_FOLLOW : method;
}

static inline void learn_address(struct model *model, uint32_t number, uint32_t index,
				 uint64_t address)
{
	struct site *site = &model->sites[number];
	uint64_t stride = address - site->last;

	site->stride = stride | (site->stride & -(uint64_t)!stride);
	site->last = address;
	model->recent_sites[index % NR_RECENT] = number;
}

/* DATA_SPELT_OUT gives what the difference is from. */
static inline uint64_t guess_data(const struct model *model, uint32_t site, uint64_t address,
				  enum data_method method)
{
	const uint64_t guesses[] = {
		[DATA_SHADOW] = model->shadow[hash_bits(address, SHADOW_BITS)],
		[DATA_STRIDE] = model->data[site].last + model->data[site].stride,
		[DATA_PREVIOUS] = model->previous_data,
		[DATA_SPELT_OUT] = model->data[site].last,
	};

	return guesses[method];
}

static inline void learn_data(struct model *model, uint32_t site, const struct access *access)
{
	model->shadow[hash_bits(access->address, SHADOW_BITS)] = access->data;
	model->data[site].stride = access->data - model->data[site].last;
	model->data[site].last = access->data;
	model->previous_data = access->data;
}

#endif
