// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* No lock: an entry is filled in private room, then entered in the hash table by a swap. */
#include <string.h>

#include "emit/registry.h"

#define ROOM (PERFLOOM_DOMAIN_RINGS - PL_FIRST_ENTRY)
#define MAX_PROBES 128

struct key {
	struct perfloom_registration entry;
	const void *bytes;
};

static uint32_t hash(const unsigned char *bytes, size_t length)
{
	uint32_t value = 2166136261u;

	while (length--)
		value = (value ^ *bytes++) * 16777619u;
	return value ^ value >> 16;
}

static bool matches(const struct perfloom_domain *domain, uint32_t id, const struct key *key)
{
	uint64_t offset = (uint64_t)id * PL_ENTRY_ALIGN;
	const char *entry = (const char *)domain + offset;

	return offset + sizeof(key->entry) + key->entry.length <= PERFLOOM_DOMAIN_RINGS &&
	       !memcmp(entry, &key->entry, sizeof(key->entry)) &&
	       !memcmp(entry + sizeof(key->entry), key->bytes, key->entry.length);
}

static uint32_t store(struct perfloom_domain *domain, const struct key *key)
{
	uint32_t size = ((uint32_t)sizeof(key->entry) + key->entry.length + PL_ENTRY_ALIGN - 1) &
			~(PL_ENTRY_ALIGN - 1);
	uint32_t used = pl_load(domain->registry_used);
	char *entry;

	do {
		if (size > ROOM || used > ROOM - size)
			return 0;
	} while (!__atomic_compare_exchange_n(&domain->registry_used, &used, used + size, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));

	entry = (char *)domain + PL_FIRST_ENTRY + used;
	memcpy(entry, &key->entry, sizeof(key->entry));
	memcpy(entry + sizeof(key->entry), key->bytes, key->entry.length);
	return (PL_FIRST_ENTRY + used) / PL_ENTRY_ALIGN;
}

uint16_t pl_registry_add(const struct pl_link *link, uint32_t kind, const void *bytes,
			 size_t length)
{
	const struct key key = { { kind, (uint32_t)length }, bytes };
	struct perfloom_domain *domain = link->domain;
	uint32_t start = hash(bytes, length);
	uint32_t ours = 0;

	for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
		uint32_t *bucket = &domain->buckets[(start + probe) % PERFLOOM_DOMAIN_BUCKETS];
		/* Pairs with the release of another writer's swap below. */
		uint32_t id = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

		if (!id) {
			if (!ours)
				ours = store(domain, &key);
			if (!ours ||
			    __atomic_compare_exchange_n(bucket, &id, ours, false, __ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE))
				return (uint16_t)ours;
		}
		if (matches(domain, id, &key))
			return (uint16_t)id;
	}
	return 0;
}
