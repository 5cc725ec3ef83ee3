// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "idmap.h"

#define PAGE_IDS 256
#define CACHED_PAGES 1024

struct page {
	uint32_t number;
	bool dirty;
	uint32_t values[PAGE_IDS];
};

struct pl_idmap {
	int fd;
	struct page *cache[CACHED_PAGES];
};

struct pl_idmap *pl_idmap_new(void)
{
	struct pl_idmap *map = g_new0(struct pl_idmap, 1);

	map->fd = -1;
	return map;
}

void pl_idmap_free(struct pl_idmap *map)
{
	for (size_t i = 0; i < CACHED_PAGES; i++)
		g_free(map->cache[i]);
	if (map->fd >= 0)
		close(map->fd);
	g_free(map);
}

static int replace_page(struct pl_idmap *map, struct page *page, uint32_t number)
{
	const off_t size = sizeof(page->values);

	if (page->dirty) {
		int error;

		if (map->fd < 0)
			map->fd = pl_temporary_file();
		if (map->fd < 0)
			return map->fd;
		error = pl_temporary_write(map->fd, page->values, size, page->number * size);
		if (error)
			return error;
	}
	*page = (struct page){ .number = number };
	if (map->fd >= 0 && pread(map->fd, page->values, size, number * size) < 0)
		return pl_system_error("cannot read a temporary file");
	return 0;
}

static int find_page(struct pl_idmap *map, uint32_t id, struct page **page)
{
	uint32_t number = id / PAGE_IDS;
	struct page **slot = &map->cache[number % CACHED_PAGES];

	if (!*slot)
		*slot = g_new0(struct page, 1);
	*page = *slot;
	return (*page)->number == number ? 0 : replace_page(map, *page, number);
}

int pl_idmap_set(struct pl_idmap *map, uint32_t id, uint32_t value)
{
	struct page *page;
	int error = find_page(map, id, &page);

	if (error)
		return error;
	page->values[id % PAGE_IDS] = value;
	page->dirty = true;
	return 0;
}

int pl_idmap_get(struct pl_idmap *map, uint32_t id, uint32_t *value)
{
	struct page *page;
	int error = find_page(map, id, &page);

	*value = page->values[id % PAGE_IDS];
	return error;
}
