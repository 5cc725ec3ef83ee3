// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/mman.h>

#include "session/domain.h"
#include "session/region_counters.h"

#define MAX_ALIASES (1u << 20)
/* Past every id that a record can hold. */
#define FIRST_PRIVATE_ID (PERFLOOM_TID_OUTSIDE + 1)

struct pl_domain *pl_domain_new(void *shared, size_t size)
{
	struct pl_domain *domain = g_new0(struct pl_domain, 1);

	domain->shared = shared;
	domain->size = size;
	domain->sources = g_ptr_array_new();
	domain->sites = g_new0(struct pl_site, PL_NR_ENTRY_IDS);
	domain->aliases = g_hash_table_new(NULL, NULL);
	domain->counter_names = pl_counter_names_new(&domain->shared->rules.counters);
	return domain;
}

void pl_domain_free(struct pl_domain *domain)
{
	munmap(domain->shared, domain->size);
	g_hash_table_destroy(domain->aliases);
	g_ptr_array_unref(domain->sources);
	g_free(domain->counter_names);
	g_free(domain->sites);
	g_free(domain);
}

const char *pl_domain_entry(const struct pl_domain *domain, uint16_t id, uint32_t kind,
			    size_t *length)
{
	size_t offset = (size_t)id * PL_ENTRY_ALIGN;
	const struct perfloom_registration *entry = (const void *)((char *)domain->shared + offset);

	*length = pl_load(entry->length);
	if (offset < PL_FIRST_ENTRY || pl_load(entry->kind) != kind ||
	    *length > PERFLOOM_DOMAIN_RINGS - offset - sizeof(*entry))
		return NULL;
	return (const char *)(entry + 1);
}

/* A writer in another pid namespace is whoever the scheduler had on its CPU. */
static uint32_t resolve_alias(struct pl_domain *domain, const struct pl_tasks *tasks,
			      uint32_t alias, uint32_t cpu, bool fresh)
{
	gpointer key = GUINT_TO_POINTER(alias);
	uint32_t id = fresh ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(domain->aliases, key));

	if (id)
		return id;
	if (g_hash_table_size(domain->aliases) >= MAX_ALIASES)
		g_hash_table_remove_all(domain->aliases);

	id = cpu < tasks->nr_cpus ? tasks->on_cpu[cpu] : 0;
	if (!id)
		id = FIRST_PRIVATE_ID + tasks->last_number;
	g_hash_table_replace(domain->aliases, key, GUINT_TO_POINTER(id));
	return id;
}

struct pl_task *pl_domain_writer(struct pl_domain *domain, struct pl_timeline *timeline,
				 uint32_t id, uint32_t cpu, const struct perfloom_task *description)
{
	struct perfloom_task listed = domain->shared->writers[id % PERFLOOM_DOMAIN_WRITERS];
	bool alias = id >= PERFLOOM_TID_ALIAS;
	const struct perfloom_task *hint = alias || listed.tid == id ? &listed : NULL;
	struct pl_task *task;

	if (alias)
		id = resolve_alias(domain, &timeline->tasks, id, cpu, description);
	if (description)
		pl_tasks_announce(timeline, id, description);

	task = pl_tasks_writer(timeline, id, hint);
	if (task)
		task->domain = domain;
	return task;
}
