// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the cheapest way to tell each entry. Its choices can improve without a new format. */
#include <stdlib.h>

#include "store/memory/state.h"

#define LINE_SHIFT 6
#define PAGE_SHIFT 12
#define MAX_SCALE 3

struct encoder {
	struct memory_state *state;
	const void *entries;
	unsigned int type;
};

static bool is_site_of(const struct site *site, const struct access *access)
{
	return site->ip == access->ip && site->shape == access->shape;
}

static bool is_step_to(const struct model *model, struct step step, const struct access *access,
		       uint16_t cycles)
{
	return step.cycles == cycles && is_site_of(&model->sites[step.site], access);
}

/* Points the site @from at that of @access, and returns the turn that says so. */
static unsigned int put_turn(struct memory_state *state, uint32_t from, const struct access *access,
			     uint16_t cycles)
{
	uint64_t key = access->ip ^ (uint64_t)hash_bits(access->shape, 32) << 32;
	uint16_t *known = &state->search.sites[hash_bits(key, SITE_INDEX_BITS)];
	struct model *model = &state->model;
	struct site *site = &model->sites[from];
	unsigned int turn;

	for (turn = 0; turn < NR_EXITS; turn++) {
		site->next = model->exits[from][turn];
		if (is_step_to(model, site->next, access, cycles))
			return turn;
	}
	if (*known < model->nr_sites && is_site_of(&model->sites[*known], access)) {
		turn = TURN_OLD_SITE;
		put_number(&state->lanes, LANE_OLD_SITES, fold_sign((uint64_t)*known - from));
	} else {
		turn = TURN_NEW_SITE;
		put_number(&state->lanes, LANE_NEW_SITES, fold_sign(access->ip - site->ip));
		put_number(&state->lanes, LANE_SHAPES, access->shape);
		*known = add_site(model, access->ip, access->shape);
	}
	put_number(&state->lanes, LANE_CYCLES, cycles);
	site->next = (struct step){ *known, cycles };
	add_exit(model, from, site->next);
	return turn;
}

/* Strides that differ by a power of two share a slot. */
static uint32_t *stride_slot(struct search *search, uint64_t stride)
{
	int64_t odd = (int64_t)stride >> __builtin_ctzll(stride | 1ull << 63);

	return &search->strides[hash_bits(odd, STRIDE_INDEX_BITS)];
}

static uint32_t *line_slot(struct search *search, uint64_t address)
{
	return &search->lines[hash_bits(address >> LINE_SHIFT, LINE_INDEX_BITS)];
}

static uint32_t *page_slot(struct search *search, uint64_t address)
{
	return &search->pages[hash_bits(address >> PAGE_SHIFT, PAGE_INDEX_BITS)];
}

/* Returns false if no recent site has just moved by @stride, or by a small multiple or part. */
static bool put_new_leader(struct memory_state *state, struct site *site, uint32_t index,
			   uint64_t stride)
{
	uint32_t distance = index - *stride_slot(&state->search, stride);
	uint32_t number = recent_site(&state->model, index - distance);
	const struct site *leader = &state->model.sites[number];
	int scale;

	if (!stride || !leader->stride || distance >= NR_RECENT)
		return false;
	scale = __builtin_ctzll(stride) - __builtin_ctzll(leader->stride);
	if (abs(scale) > MAX_SCALE ||
	    scaled(leader->last, scale) - scaled(leader->last - leader->stride, scale) != stride)
		return false;
	put_number(&state->lanes, LANE_LEADERS, distance << SCALE_BITS | fold_sign(scale));
	follow_move(&state->model, site, number, scale);
	return true;
}

static unsigned int bit_length(uint64_t value)
{
	return 64 - __builtin_clzll(value | 1);
}

static uint64_t earlier_address(const struct encoder *encoder, uint32_t index)
{
	return load_access(encoder->entries, encoder->type, index).address;
}

/* The distance to the entry that @address is best told from, or 0 for the site's last address. */
static uint32_t find_neighbour(const struct encoder *encoder, const struct site *site,
			       uint32_t index, uint64_t address)
{
	struct search *search = &encoder->state->search;
	const uint32_t distances[] = { 1, index - *page_slot(search, address),
				       index - *line_slot(search, address) };
	/* Costs are in bits, roughly: a change of method takes a token, and distances pack badly. */
	unsigned int change = site->method == METHOD_NEAR_EARLIER ? 0 : 2;
	unsigned int least = bit_length(fold_sign(address - site->last));
	uint32_t best = 0;

	for (size_t i = 0; index && i < G_N_ELEMENTS(distances); i++) {
		uint64_t difference = address - earlier_address(encoder, index - distances[i]);
		unsigned int cost = bit_length(fold_sign(difference)) +
				    bit_length(distances[i]) * 3 / 2 + change;

		if (cost < least) {
			least = cost;
			best = distances[i];
		}
	}
	return best;
}

static enum method put_spelt_out(const struct encoder *encoder, struct site *site, uint32_t index,
				 uint64_t address)
{
	uint32_t distance = find_neighbour(encoder, site, index, address);
	struct lanes *lanes = &encoder->state->lanes;

	follow_neighbour(&encoder->state->model, site, index, distance, address);
	if (!distance) {
		put_difference(lanes, LANE_NEAR_LAST, address - site->last);
		return METHOD_NEAR_LAST;
	}
	put_number(lanes, LANE_DISTANCES, distance);
	put_difference(lanes, LANE_NEAR_EARLIER,
		       address - earlier_address(encoder, index - distance));
	return METHOD_NEAR_EARLIER;
}

/* Returns the method that gives @address, and has put its operands. */
static enum method put_address(const struct encoder *encoder, struct site *site, uint32_t index,
			       uint64_t previous, uint64_t address)
{
	struct model *model = &encoder->state->model;

	if (!site->last)
		return put_spelt_out(encoder, site, index, address);
	if (site->method < NR_GUESSES && guess(model, site, site->method, previous) == address)
		return site->method;
#pragma GCC unroll 16
	for (unsigned int method = 0; method < NR_GUESSES; method++) {
		if (guess(model, site, method, previous) == address)
			return method;
	}
	if (put_new_leader(encoder->state, site, index, address - site->last))
		return METHOD_NEW_LEADER;
	return put_spelt_out(encoder, site, index, address);
}

static void put_data(struct memory_state *state, uint32_t site, const struct access *access)
{
	enum data_method method = 0;
	uint64_t guessed;

	while ((guessed = guess_data(&state->model, site, access->address, method)) !=
		       access->data &&
	       method < DATA_SPELT_OUT)
		method++;
	put_byte(&state->lanes, LANE_DATA_METHODS, method);
	if (method == DATA_SPELT_OUT)
		put_number(&state->lanes, LANE_DATA, fold_sign(access->data - guessed));
	learn_data(&state->model, site, access);
}

/* Goes on from @index until the entries or the sites run out, and returns where that was. */
static inline __attribute__((always_inline)) uint32_t put_entries(const struct encoder *encoder,
								  unsigned int type, uint32_t index,
								  uint32_t count)
{
	struct memory_state *state = encoder->state;
	struct model *model = &state->model;
	uint64_t cycle = 0, previous = 0;
	uint32_t number = 0, run = 0;

	for (; index < count && model->nr_sites < MAX_SITES; index++) {
		const struct access access = load_access(encoder->entries, type, index);
		uint64_t cycles = MIN(access.cycle - cycle, STEP_MAX_CYCLES);
		unsigned int turn = TURN_AS_BEFORE, expected, method;
		struct site *site = &model->sites[number];

		if (!is_step_to(model, site->next, &access, cycles)) {
			const struct access copy = access;

			turn = put_turn(state, number, &copy, cycles);
		}
		if (cycles == STEP_MAX_CYCLES)
			put_number(&state->lanes, LANE_CYCLES, access.cycle - cycle - cycles);
		number = site->next.site;
		site = &model->sites[number];

		method = expected = site->method;
		if (method >= METHOD_RECALL ||
		    guess_steady(model, site, method) != access.address) {
			method = put_address(encoder, site, index, previous, access.address);
			learn_unsteady(model, site, method, previous, access.address);
		}
		if (turn == TURN_AS_BEFORE && method == expected) {
			run++;
		} else {
			put_number(&state->lanes, LANE_TOKENS, run);
			put_byte(&state->lanes, LANE_TOKENS, turn << METHOD_BITS | method);
			run = 0;
		}

		*stride_slot(&state->search, access.address - site->last) = index;
		*line_slot(&state->search, access.address) = index;
		*page_slot(&state->search, access.address) = index;
		learn_address(model, number, index, access.address);
		if (type & PERFLOOM_MEMORY_DATA)
			put_data(state, number, &access);
		cycle = access.cycle;
		previous = access.address;
	}
	put_number(&state->lanes, LANE_TOKENS, run);
	return index;
}

void pl_memory_encode(struct memory_state *state, unsigned int type, const void *entries,
		      size_t count)
{
	const struct encoder encoder = { state, entries, type };

	memset(&state->search, 0, sizeof(state->search));
	for (uint32_t index = 0; index < count;) {
		forget_all(&state->model, type, count);
		/* The commonest layout gets a loop of its own. */
		if (type & (PERFLOOM_MEMORY_32BIT | PERFLOOM_MEMORY_DATA))
			index = put_entries(&encoder, type, index, count);
		else
			index = put_entries(&encoder, 0, index, count);
	}
}
