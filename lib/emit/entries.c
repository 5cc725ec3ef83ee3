// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writing the entries of typed streams. */
#include "emit/append.h"
#include "emit/channel.h"
#include "emit/registry.h"
#include "emit/text.h"

/* A channel's cache is the generation in which it was filled, this flag, and its place. */
#define CACHE_GENERATION_SHIFT 32
#define CACHE_PLACE_BITS 16
#define NO_PLACE (1u << CACHE_PLACE_BITS)

struct fragments {
	struct perfloom_fragment header;
	char bytes[PERFLOOM_USER_PAYLOAD_MAX - sizeof(struct perfloom_fragment)];
	size_t used;
	uint32_t place;
};

static uint32_t claim_place(struct perfloom_domain *domain, uint16_t id)
{
	for (uint32_t place = 0; id && place < PERFLOOM_DOMAIN_STREAMS; place++) {
		/* Pairs with the release of another writer's swap below. */
		__u16 found = __atomic_load_n(&domain->streams[place], __ATOMIC_ACQUIRE);

		if (!found &&
		    __atomic_compare_exchange_n(&domain->streams[place], &found, id, false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			return place;
		if (found == id)
			return place;
	}
	return NO_PLACE;
}

static pl_always_inline uint64_t read_cache(const struct perfloom_channel *channel)
{
	/* Pairs with the release in find_place(): the schema is whole before a record names it. */
	return __atomic_load_n(&channel->cache, __ATOMIC_ACQUIRE);
}

static uint32_t find_place(struct perfloom_channel *channel)
{
	uint32_t generation = pl_self.generation, place;
	struct pl_link *link = pl_self.link;
	uint64_t cache = read_cache(channel);

	if (cache >> CACHE_GENERATION_SHIFT == generation)
		return (uint32_t)cache;
	if (!pl_link_hold(link, generation))
		return NO_PLACE;
	place = claim_place(link->domain, pl_registry_add(link, PERFLOOM_ENTRY_STREAM,
							  channel->schema, channel->schema_size));
	pl_link_release(link);

	/* Pairs with the acquire in read_cache(). */
	__atomic_store_n(&channel->cache, (uint64_t)generation << CACHE_GENERATION_SHIFT | place,
			 __ATOMIC_RELEASE);
	return place;
}

/* False if nothing is to be written. What a session wanted and cannot have is counted. */
static bool prepare(struct perfloom_channel *channel, size_t count, uint32_t *place)
{
	if (!channel || !pl_thread_speaks())
		return false;
	*place = find_place(channel);
	if (*place == NO_PLACE)
		pl_count_losses(PERFLOOM_LOST_UNREGISTERED, count);
	return *place != NO_PLACE;
}

static bool append(uint32_t type, uint32_t place, const void *payload, size_t length)
{
	return pl_append(pl_header(type, place, length), payload, length, PL_LOSS_UNCOUNTED);
}

static void count_losses(uint32_t place, size_t count)
{
	pl_count_losses(PERFLOOM_LOST_FIRST_STREAM + place, count);
}

/* Once an entry's first fragment is out, the reader counts its loss, even if we are killed. */
static bool send_fragment(struct fragments *self)
{
	if (!append(PERFLOOM_REC_FRAGMENT, self->place, self, sizeof(self->header) + self->used)) {
		if (!self->header.offset)
			count_losses(self->place, 1);
		return false;
	}
	self->header.offset += (uint32_t)self->used;
	self->used = 0;
	return true;
}

static bool add_bytes(struct fragments *self, const char *bytes, size_t length)
{
	while (length) {
		size_t part = sizeof(self->bytes) - self->used;

		if (!part) {
			if (!send_fragment(self))
				return false;
			continue;
		}
		if (part > length)
			part = length;
		memcpy(self->bytes + self->used, bytes, part);
		self->used += part;
		bytes += part;
		length -= part;
	}
	return true;
}

static __attribute__((noinline)) void write_fragments(uint32_t place, const void *entry,
						      size_t size, const char *const *strings,
						      size_t nr_strings)
{
	struct fragments self;
	bool going;

	self.header = (struct perfloom_fragment){ .entry_size = (uint32_t)size,
						  .level = pl_self.entries_open++ };
	self.used = 0;
	self.place = place;

	going = add_bytes(&self, entry, size);
	for (size_t i = 0; going && i < nr_strings; i++)
		going = add_bytes(&self, strings[i], pl_text_length(strings[i])) &&
			add_bytes(&self, "", 1);
	self.header.flags = PERFLOOM_FRAGMENT_LAST;
	if (going)
		send_fragment(&self);
	pl_self.entries_open = self.header.level;
}

static pl_always_inline bool fits(const struct perfloom_channel *channel, size_t size)
{
	return size >= channel->least_size && size <= channel->greatest_size;
}

void perfloom_emit_entry_strings(struct perfloom_channel *channel, const void *entry, size_t size,
				 const char *const *strings, size_t nr_strings)
{
	uint32_t place;
	bool written = true;

	if (!prepare(channel, 1, &place))
		return;

	if (!fits(channel, size) || nr_strings > PERFLOOM_CHANNEL_STRINGS_MAX)
		written = append(PERFLOOM_REC_MISFIT, place, NULL, 0);
	else if (size <= PERFLOOM_USER_PAYLOAD_MAX && !nr_strings)
		written = append(PERFLOOM_REC_ENTRIES, place, entry, size);
	else
		write_fragments(place, entry, size, strings, nr_strings);
	if (!written)
		count_losses(place, 1);
}

void perfloom_emit_entry(struct perfloom_channel *channel, const void *entry, size_t size)
{
	uint64_t plain = (uint64_t)pl_self.generation
			 << (CACHE_GENERATION_SHIFT - CACHE_PLACE_BITS);
	uint64_t cache = pl_likely(channel) ? read_cache(channel) : NO_PLACE;

	if (pl_unlikely(cache >> CACHE_PLACE_BITS != plain) || pl_unlikely(pl_self.cautions) ||
	    pl_unlikely(!fits(channel, size) || size > PERFLOOM_USER_PAYLOAD_MAX) ||
	    !pl_append_quickly(pl_header(PERFLOOM_REC_ENTRIES, (uint16_t)cache, size), entry, size))
		perfloom_emit_entry_strings(channel, entry, size, NULL, 0);
}

void perfloom_emit_entries(struct perfloom_channel *channel, const void *entries, size_t count)
{
	const char *next = entries;
	uint32_t place;

	while (count && prepare(channel, count, &place)) {
		size_t size = channel->least_size, taken = 1;

		if (channel->variable || size > PERFLOOM_USER_PAYLOAD_MAX) {
			perfloom_emit_entry_strings(channel, next, size, NULL, 0);
		} else {
			taken = PERFLOOM_USER_PAYLOAD_MAX / size;
			if (taken > count)
				taken = count;
			if (!append(PERFLOOM_REC_ENTRIES, place, next, taken * size))
				count_losses(place, taken);
		}
		next += taken * size;
		count -= taken;
	}
}
