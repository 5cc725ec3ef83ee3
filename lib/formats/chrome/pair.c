// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Joins each begin with its end, on its thread or by its asynchronous id. */
#include "common/error.h"
#include "formats/chrome/import.h"

#define MAX_OPEN_MEGABYTES 64
#define BYTES_PER_BEGIN 96
#define MAX_SEARCH 64

struct open_begins {
	uint64_t key;
	GQueue begins; /* copies of records, the latest first */
};

struct pairing {
	struct import *import;
	GHashTable *open;
	size_t bytes;
	GString *arguments;
};

static const struct item *item_of(const struct pl_sort_record *record)
{
	return (const void *)record->data;
}

static void free_begins(void *open)
{
	g_queue_clear_full(&((struct open_begins *)open)->begins, g_free);
	g_free(open);
}

static int take_begin(struct pairing *pairing, struct open_begins *open,
		      const struct pl_sort_record *record)
{
	if (!open) {
		open = g_new0(struct open_begins, 1);
		open->key = item_key(item_of(record));
		g_hash_table_add(pairing->open, open);
	}
	g_queue_push_head(&open->begins, g_memdup2(record, sizeof(*record) + record->size));
	pairing->bytes += BYTES_PER_BEGIN + record->size;
	if (pairing->bytes > MAX_OPEN_MEGABYTES << 20)
		return pl_error(-E2BIG, "the events that have begun and not ended take over %d MB",
				MAX_OPEN_MEGABYTES);
	return 0;
}

/* An end with a name closes only a begin of that name: uftrace writes ends that have none. */
static GList *find_begin(struct open_begins *open, struct perfloom_string name)
{
	GList *link = open ? open->begins.head : NULL;

	for (size_t depth = 0; link && depth < MAX_SEARCH; link = link->next, depth++) {
		struct perfloom_string other = pl_chrome_item_text(link->data).name;

		if (!name.length ||
		    (name.length == other.length && !memcmp(name.text, other.text, name.length)))
			return link;
	}
	return NULL;
}

static int add_region(struct pairing *pairing, const struct pl_sort_record *begin, uint64_t end,
		      struct perfloom_string more_arguments)
{
	struct item_text text = pl_chrome_item_text(begin);
	struct item item = *item_of(begin);

	if (more_arguments.length) {
		g_string_truncate(pairing->arguments, 0);
		g_string_append_len(pairing->arguments, text.arguments.text, text.arguments.length);
		g_string_append_len(pairing->arguments, more_arguments.text, more_arguments.length);
		text.arguments = string_of(pairing->arguments);
	}
	item.kind = end == NEVER ? ITEM_UNFINISHED : ITEM_REGION;
	item.value = end;
	return pl_chrome_add_item(pairing->import, begin->time, item, &text, end != NEVER);
}

static int take_end(struct pairing *pairing, struct open_begins *open,
		    const struct pl_sort_record *record)
{
	struct item_text text = pl_chrome_item_text(record);
	GList *link = find_begin(open, text.name);
	g_autofree struct pl_sort_record *begin = link ? link->data : NULL;

	if (!begin)
		return pl_chrome_add_item(pairing->import, record->time, *item_of(record), &text,
					  false);
	g_queue_delete_link(&open->begins, link);
	pairing->bytes -= BYTES_PER_BEGIN + begin->size;
	if (!open->begins.length && item_of(record)->async_key)
		g_hash_table_remove(pairing->open, open);
	return add_region(pairing, begin, record->time, text.arguments);
}

static int add_unfinished(struct pairing *pairing)
{
	struct open_begins *open;
	GHashTableIter iterator;
	int error = 0;

	g_hash_table_iter_init(&iterator, pairing->open);
	while (g_hash_table_iter_next(&iterator, (void **)&open, NULL)) {
		for (GList *link = open->begins.tail; link && !error; link = link->prev)
			error = add_region(pairing, link->data, NEVER, (struct perfloom_string){});
	}
	return error;
}

int pl_chrome_pair(struct import *import)
{
	g_autoptr(GHashTable)
		table = g_hash_table_new_full(pl_chrome_hash_key, g_int64_equal, free_begins, NULL);
	g_autoptr(GString) arguments = g_string_new(NULL);
	struct pairing pairing = { .import = import, .open = table, .arguments = arguments };
	const struct pl_sort_record *record;
	int result = 0;

	while (!result && (result = pl_sorter_next(import->halves, &record)) > 0) {
		uint64_t key = item_key(item_of(record));
		struct open_begins *open = g_hash_table_lookup(table, &key);

		if (item_of(record)->kind == ITEM_BEGIN)
			result = take_begin(&pairing, open, record);
		else
			result = take_end(&pairing, open, record);
	}
	return result ?: add_unfinished(&pairing);
}
