// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Regions. Each record carries its depth, which is raised before a begin and lowered after an end,
 * so that a signal handler's regions nest inside. An end is written only if its begin was: that
 * is why no loss can make one region out of two.
 */
#include <perfloom/builtin.h>

#include "emit/append.h"
#include "emit/counters.h"
#include "emit/registry.h"
#include "emit/text.h"
#include "emit/triggers.h"

/* A site's cache is the generation in which it was filled, these flags, and the registry's id. */
#define SITE_GENERATION_SHIFT 32
#define SITE_MUTED (1u << 16)
#define SITE_UNREGISTERED (1u << 17)
#define SITE_ID_BITS 16

#define keep_out_of_line __attribute__((noinline))

/* Both fences are against a handler's raise_depth(), whose regions must nest inside ours. */
static pl_always_inline uint32_t raise_depth(void)
{
	uint32_t depth = ++pl_self.depth;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return depth;
}

static pl_always_inline void lower_depth(uint32_t depth)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	pl_self.depth = depth - 1;
}

static uint64_t depth_bit(uint32_t depth)
{
	return 1ull << (depth - 1) % 64;
}

static bool is_marked(const uint64_t *marks, uint32_t depth)
{
	return depth <= PERFLOOM_DEPTH_MAX && (marks[(depth - 1) / 64] & depth_bit(depth));
}

static void mark(uint64_t *marks, uint32_t depth)
{
	if (depth > PERFLOOM_DEPTH_MAX)
		return;
	pl_self.cautions++;
	marks[(depth - 1) / 64] |= depth_bit(depth);
}

static void unmark(uint64_t *marks, uint32_t depth)
{
	if (!is_marked(marks, depth))
		return;
	marks[(depth - 1) / 64] &= ~depth_bit(depth);
	pl_self.cautions--;
}

/* Writes a record of the open region at @depth, unless its begin is missing. */
static void append_within(uint32_t depth, uint32_t type, const void *payload, size_t length)
{
	if (is_marked(pl_self.muted, depth))
		return;
	if (depth > PERFLOOM_DEPTH_MAX || is_marked(pl_self.lost, depth))
		pl_count_loss(PERFLOOM_LOST_REGIONS);
	else
		pl_append(pl_header(type, depth, length), payload, length, PERFLOOM_LOST_REGIONS);
}

static keep_out_of_line uint32_t finish_begin(uint32_t depth, uint32_t type, size_t data,
					      const void *payload)
{
	size_t length = type & PERFLOOM_REC_HAS_PAYLOAD ? data : 0;
	struct pl_counters *counters = pl_self.counters;

	if (pl_self.pauses)
		mark(pl_self.muted, depth);
	else if (depth > PERFLOOM_DEPTH_MAX)
		pl_count_loss(PERFLOOM_LOST_REGIONS);
	else if (!pl_append(pl_header(type, depth, data), payload, length, PERFLOOM_LOST_REGIONS))
		mark(pl_self.lost, depth);
	else if (counters)
		pl_counters_begin(counters, depth);
	return depth;
}

static uint32_t begin_muted(void)
{
	uint32_t depth = raise_depth();

	mark(pl_self.muted, depth);
	return depth;
}

static bool is_muted(const char *category)
{
	const struct perfloom_rules *rules = &pl_self.link->domain->rules;
	const char *end = rules->muted + sizeof(rules->muted);
	size_t length;

	if (!*rules->muted)
		return false;

	length = pl_text_length(category);
	for (const char *name = rules->muted; name < end && *name;) {
		size_t name_length = strnlen(name, (size_t)(end - name));

		if (length && name_length == length && !memcmp(name, category, length))
			return true;
		name += name_length + 1;
	}
	return false;
}

static keep_out_of_line uint32_t begin_spelled_out(const char *category, const char *name)
{
	char text[PL_TEXT_PAIR_MAX];
	size_t length = (size_t)(pl_text_copy_pair(text, category, name) - text);

	return pl_limits_begin(finish_begin(raise_depth(), PERFLOOM_REC_BEGIN_IN, length, text),
			       name);
}

static keep_out_of_line uint64_t register_site(struct perfloom_site *site)
{
	uint32_t generation = pl_self.generation;
	struct pl_link *link = pl_self.link;
	char text[PL_TEXT_PAIR_MAX];
	uint64_t cache = SITE_MUTED;

	if (!pl_link_hold(link, generation))
		return SITE_UNREGISTERED;
	if (!is_muted(site->category)) {
		char *end = pl_text_copy_pair(text, site->category, site->name);

		cache = pl_registry_add(link, PERFLOOM_ENTRY_SITE, text, (size_t)(end - text));
		if (!cache)
			cache = SITE_UNREGISTERED;
	}
	pl_link_release(link);

	cache |= (uint64_t)generation << SITE_GENERATION_SHIFT;
	/* Pairs with the acquire in read_cache(): the entry is whole before any record names it. */
	__atomic_store_n(&site->cache, cache, __ATOMIC_RELEASE);
	return cache;
}

static pl_always_inline uint64_t read_cache(const struct perfloom_site *site)
{
	/* Pairs with the release in register_site(). */
	return __atomic_load_n(&site->cache, __ATOMIC_ACQUIRE);
}

static keep_out_of_line uint32_t begin_site_carefully(struct perfloom_site *site)
{
	uint64_t cache = read_cache(site);

	if (!pl_thread_ready())
		return 0;
	if (cache >> SITE_GENERATION_SHIFT != pl_self.generation)
		cache = register_site(site);

	if (cache & SITE_MUTED)
		return begin_muted();
	if (cache & SITE_UNREGISTERED)
		return begin_spelled_out(site->category, site->name);
	return pl_limits_begin(finish_begin(raise_depth(), PERFLOOM_REC_BEGIN, (uint16_t)cache,
					    NULL),
			       site->name);
}

/* Returns the new region's depth, or 0 if it has changed nothing. */
static pl_always_inline uint32_t begin_quickly(uint32_t type, size_t data, const void *payload)
{
	size_t length = type & PERFLOOM_REC_HAS_PAYLOAD ? data : 0;
	uint32_t depth;

	if (pl_unlikely(pl_self.cautions) || pl_unlikely(pl_self.depth >= PERFLOOM_DEPTH_MAX))
		return 0;
	depth = raise_depth();
	if (pl_append_quickly(pl_header(type, depth, data), payload, length))
		return depth;
	lower_depth(depth);
	return 0;
}

static pl_always_inline bool is_plain(uint64_t cache)
{
	return cache >> SITE_ID_BITS == (uint64_t)pl_self.generation
						<< (SITE_GENERATION_SHIFT - SITE_ID_BITS);
}

/* The thread's counters, if nothing else keeps it off the fast path. */
static pl_always_inline struct pl_counters *only_counting(void)
{
	return pl_self.cautions == 1 && pl_thread_is_joined() ? pl_self.counters : NULL;
}

static keep_out_of_line uint32_t begin_site_counting(struct perfloom_site *site)
{
	struct pl_counters *counters = only_counting();
	uint64_t cache = read_cache(site);
	uint32_t depth;

	if (!counters || !is_plain(cache) || pl_self.depth >= PERFLOOM_DEPTH_MAX)
		return begin_site_carefully(site);

	depth = raise_depth();
	if (!pl_append_once(pl_header(PERFLOOM_REC_BEGIN, depth, (uint16_t)cache), NULL, 0, true))
		return finish_begin(depth, PERFLOOM_REC_BEGIN, (uint16_t)cache, NULL);
	pl_counters_begin(counters, depth);
	return depth;
}

unsigned int perfloom_emit_scope(struct perfloom_site *site)
{
	uint64_t cache = read_cache(site);
	uint32_t depth = 0;

	if (pl_likely(is_plain(cache)))
		depth = begin_quickly(PERFLOOM_REC_BEGIN, (uint16_t)cache, NULL);
	return pl_likely(depth) ? depth : begin_site_counting(site);
}

static keep_out_of_line void push_carefully(const char *name, size_t length)
{
	if (pl_thread_ready())
		pl_limits_begin(finish_begin(raise_depth(), PERFLOOM_REC_BEGIN_TEXT, length, name),
				name);
}

void perfloom_emit_push(const char *name)
{
	size_t length = pl_text_length(name);

	if (pl_unlikely(!begin_quickly(PERFLOOM_REC_BEGIN_TEXT, length, name)))
		push_carefully(name, length);
}

void perfloom_emit_push_in(const char *category, const char *name)
{
	if (!pl_thread_ready())
		return;
	if (is_muted(category))
		begin_muted();
	else
		begin_spelled_out(category, name);
}

static void append_end(uint32_t depth)
{
	struct pl_counters *counters = pl_self.counters;
	uint64_t counts[PERFLOOM_THREAD_EVENTS];

	if (counters && depth <= PERFLOOM_DEPTH_MAX && !is_marked(pl_self.muted, depth))
		append_within(depth, PERFLOOM_REC_END_COUNTED, counts,
			      pl_counters_end(counters, depth, counts));
	else
		append_within(depth, PERFLOOM_REC_END, NULL, 0);
}

/* Regions still open above @depth were jumped out of. The reader finds them unfinished. */
static keep_out_of_line void end_carefully(uint32_t depth)
{
	if (!pl_thread_ready() || !depth || depth > pl_self.depth)
		return;

	append_end(depth);
	pl_limits_end(depth);
	for (uint32_t open = depth; open <= pl_self.depth && open <= PERFLOOM_DEPTH_MAX; open++) {
		unmark(pl_self.muted, open);
		unmark(pl_self.lost, open);
	}
	lower_depth(depth);
}

static keep_out_of_line void end_counting(uint32_t depth)
{
	struct pl_counters *counters = only_counting();
	uint64_t counts[PERFLOOM_THREAD_EVENTS], header;
	size_t length;

	if (!counters || depth - 1 >= PERFLOOM_DEPTH_MAX || depth != pl_self.depth) {
		end_carefully(depth);
		return;
	}
	length = pl_counters_end(counters, depth, counts);
	header = pl_header(PERFLOOM_REC_END_COUNTED, depth, length);
	if (!pl_append_once(header, counts, length, true))
		pl_append_slowly(header, counts, length, PERFLOOM_LOST_REGIONS);
	lower_depth(depth);
}

static pl_always_inline void end_region(uint32_t depth)
{
	if (pl_likely(!pl_self.cautions) && pl_likely(depth - 1 < PERFLOOM_DEPTH_MAX) &&
	    pl_likely(depth == pl_self.depth) &&
	    pl_append_quickly(pl_header(PERFLOOM_REC_END, depth, 0), NULL, 0))
		lower_depth(depth);
	else
		end_counting(depth);
}

void perfloom_emit_scope_end(unsigned int depth)
{
	end_region(depth);
}

void perfloom_emit_pop(void)
{
	end_region(pl_self.depth);
}

static void add_argument(const char *name, unsigned int type, uint64_t bits, const char *text)
{
	char payload[sizeof(bits) + 1 + PL_TEXT_PAIR_MAX];
	char *end;

	if (!pl_thread_speaks() || !pl_self.depth)
		return;

	end = mempcpy(payload, &bits, sizeof(bits));
	*end++ = (char)type;
	end = pl_text_copy_pair(end, name, text);
	append_within(pl_self.depth, PERFLOOM_REC_ARGUMENT, payload, (size_t)(end - payload));
}

void perfloom_emit_argument(const char *name, unsigned int type, uint64_t bits)
{
	add_argument(name, type, bits, NULL);
}

void perfloom_emit_argument_text(const char *name, const char *text)
{
	add_argument(name, PERFLOOM_ARGUMENT_TEXT, 0, text);
}
