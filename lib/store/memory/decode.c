// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Replays the lanes. They may hold anything, so every site and distance in them is checked. */
#include "store/memory/state.h"

struct decoder {
	struct model *model;
	struct lanes *lanes;
	void *entries;
	unsigned int type;
};

/* A step that is not yet an exit of the site @from. */
static struct step take_step(const struct decoder *decoder, uint32_t from, enum turn turn)
{
	struct model *model = decoder->model;
	struct lanes *lanes = decoder->lanes;
	uint64_t to, cycles = take_number(lanes, LANE_CYCLES);

	if (turn == TURN_OLD_SITE) {
		to = from + unfold_sign(take_number(lanes, LANE_OLD_SITES));
	} else {
		uint64_t ip = model->sites[from].ip +
			      unfold_sign(take_number(lanes, LANE_NEW_SITES));

		to = add_site(model, ip, take_number(lanes, LANE_SHAPES));
	}
	if (to >= model->nr_sites || cycles > STEP_MAX_CYCLES) {
		lanes->bad = true;
		return (struct step){ 0 };
	}
	add_exit(model, from, (struct step){ to, cycles });
	return (struct step){ to, cycles };
}

static uint64_t take_spelt_out(const struct decoder *decoder, struct site *site,
			       unsigned int method, uint32_t index)
{
	struct lanes *lanes = decoder->lanes;
	uint64_t address, distance = 0;

	if (method == METHOD_NEAR_LAST) {
		address = site->last + take_difference(lanes, LANE_NEAR_LAST);
	} else {
		distance = take_number(lanes, LANE_DISTANCES);
		if (method >= NR_METHODS || !distance || distance > index) {
			lanes->bad = true;
			return 0;
		}
		address = load_access(decoder->entries, decoder->type, index - distance).address +
			  take_difference(lanes, LANE_NEAR_EARLIER);
	}
	follow_neighbour(decoder->model, site, index, distance, address);
	return address;
}

/* Not inlined, so that the loop over steady entries keeps its values in registers. */
static __attribute__((noinline)) uint64_t take_address(const struct decoder *decoder,
						       struct site *site, unsigned int method,
						       uint32_t index, uint64_t previous)
{
	struct model *model = decoder->model;
	uint64_t address;

	if (method < NR_GUESSES) {
		address = guess(model, site, method, previous);
	} else if (method == METHOD_NEW_LEADER) {
		uint64_t operand = take_number(decoder->lanes, LANE_LEADERS);

		address = follow_move(model, site,
				      recent_site(model, index - (operand >> SCALE_BITS)),
				      unfold_sign(operand % (1 << SCALE_BITS)));
	} else {
		address = take_spelt_out(decoder, site, method, index);
	}
	learn_unsteady(model, site, method, previous, address);
	return address;
}

static void take_data(const struct decoder *decoder, uint32_t site, struct access *access)
{
	unsigned int method = take_byte(decoder->lanes, LANE_DATA_METHODS);

	if (method > DATA_SPELT_OUT) {
		decoder->lanes->bad = true;
		return;
	}
	access->data = guess_data(decoder->model, site, access->address, method);
	if (method == DATA_SPELT_OUT)
		access->data += unfold_sign(take_number(decoder->lanes, LANE_DATA));
	learn_data(decoder->model, site, access);
}

/* Goes on from @index until the entries or the sites run out, and returns where that was. */
static inline __attribute__((always_inline)) uint32_t take_entries(const struct decoder *decoder,
								   unsigned int type,
								   uint32_t index, uint32_t count)
{
	struct model *model = decoder->model;
	struct lanes *lanes = decoder->lanes;
	uint64_t run = take_number(lanes, LANE_TOKENS);
	struct site *site = &model->sites[0];
	struct access access = { 0 };
	void *entries = decoder->entries;

	for (; index < count; index++) {
		struct step step = site->next;
		unsigned int method;

		if (run) {
			run--;
			method = model->sites[step.site].method;
		} else {
			unsigned int token = take_byte(lanes, LANE_TOKENS);
			unsigned int turn = token >> METHOD_BITS;

			if (turn < NR_EXITS)
				step = model->exits[site - model->sites][turn];
			else if (turn != TURN_AS_BEFORE)
				step = take_step(decoder, site - model->sites, turn);
			site->next = step;
			method = token % (1 << METHOD_BITS);
			run = take_number(lanes, LANE_TOKENS);
			if (lanes->bad || model->nr_sites == MAX_SITES)
				count = index + 1;
		}
		site = &model->sites[step.site];
		access.ip = site->ip;
		access.shape = site->shape;
		access.cycle += step.cycles;
		if (G_UNLIKELY(step.cycles == STEP_MAX_CYCLES))
			access.cycle += take_number(lanes, LANE_CYCLES);

		if (G_LIKELY(method < METHOD_RECALL && method == site->method))
			access.address = guess_steady(model, site, method);
		else
			access.address = take_address(decoder, site, method, index, access.address);
		learn_address(model, step.site, index, access.address);
		if (type & PERFLOOM_MEMORY_DATA)
			take_data(decoder, step.site, &access);
		store_access(entries, type, index, &access);
	}
	lanes->bad |= run != 0;
	return index;
}

bool pl_memory_decode(struct memory_state *state, unsigned int type, void *entries, size_t count)
{
	const struct decoder decoder = { &state->model, &state->lanes, entries, type };

	for (uint32_t index = 0; index < count && !state->lanes.bad;) {
		forget_all(&state->model, type, count);
		/* The commonest layout gets a loop of its own. */
		if (type & (PERFLOOM_MEMORY_32BIT | PERFLOOM_MEMORY_DATA))
			index = take_entries(&decoder, type, index, count);
		else
			index = take_entries(&decoder, 0, index, count);
	}
	return !state->lanes.bad && pl_memory_lanes_all_read(&state->lanes);
}
