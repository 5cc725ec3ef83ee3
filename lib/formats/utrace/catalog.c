// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "catalog.h"
#include "common/error.h"
#include "idmap.h"

struct pl_utrace_catalog *pl_utrace_catalog_new(void)
{
	static const struct perfloom_string reserved[] = {
		[UTRACE_NAME_NONE] = { "", 0 },
		[UTRACE_NAME_LOST_END] = { UTRACE_LOST_END_NAME, sizeof(UTRACE_LOST_END_NAME) - 1 },
	};
	struct pl_utrace_catalog *catalog = g_new0(struct pl_utrace_catalog, 1);

	catalog->command = g_string_new(NULL);
	catalog->names = g_array_new(false, false, sizeof(struct perfloom_string));
	g_array_append_vals(catalog->names, reserved, G_N_ELEMENTS(reserved));
	catalog->name_text = g_string_chunk_new(64 << 10);
	catalog->threads = g_array_new(false, true, sizeof(struct pl_utrace_thread));
	catalog->timers = g_hash_table_new(NULL, NULL);
	catalog->counters = g_hash_table_new(NULL, NULL);
	catalog->bookmarks = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	catalog->metadata = pl_idmap_new();
	catalog->scratch = g_string_new(NULL);
	return catalog;
}

void pl_utrace_catalog_free(struct pl_utrace_catalog *catalog)
{
	g_string_free(catalog->command, true);
	g_array_unref(catalog->names);
	g_string_chunk_free(catalog->name_text);
	g_array_unref(catalog->threads);
	g_hash_table_unref(catalog->timers);
	g_hash_table_unref(catalog->counters);
	g_hash_table_unref(catalog->bookmarks);
	pl_idmap_free(catalog->metadata);
	g_string_free(catalog->scratch, true);
	g_free(catalog);
}

struct pl_utrace_thread *pl_utrace_catalog_thread(struct pl_utrace_catalog *catalog,
						  uint16_t stream)
{
	if (stream >= catalog->threads->len)
		g_array_set_size(catalog->threads, stream + 1);
	return &g_array_index(catalog->threads, struct pl_utrace_thread, stream);
}

uint32_t pl_utrace_catalog_counter(const struct pl_utrace_catalog *catalog, uint32_t id)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(catalog->counters, GUINT_TO_POINTER(id)));
}

uint32_t pl_utrace_catalog_bookmark(const struct pl_utrace_catalog *catalog, uint64_t point)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(catalog->bookmarks, &point));
}

int pl_utrace_catalog_metadata(struct pl_utrace_catalog *catalog, uint64_t id, uint32_t *name)
{
	uint32_t timer = 0;
	int error = id <= PL_IDMAP_MAX_ID ? pl_idmap_get(catalog->metadata, id, &timer) : 0;

	*name = timer ? pl_utrace_catalog_timer(catalog, timer - 1) : UTRACE_NAME_NONE;
	return error;
}

/* Returns the name's index. */
static int keep_name(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event)
{
	GString *text = catalog->scratch;
	struct perfloom_string name;

	pl_utrace_get_name(event, UTRACE_TEXT, text);
	catalog->name_bytes += text->len;
	if (catalog->names->len >= UTRACE_MAX_NAMES || catalog->name_bytes > UTRACE_MAX_NAME_BYTES)
		return pl_error(-E2BIG,
				"the Unreal trace has over %d names, or over %d MiB of them",
				UTRACE_MAX_NAMES, UTRACE_MAX_NAME_BYTES >> 20);
	name.text = g_string_chunk_insert_len(catalog->name_text, text->str, text->len);
	name.length = text->len;
	g_array_append_val(catalog->names, name);
	return catalog->names->len - 1;
}

static bool text_is(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event,
		    enum pl_utrace_use use, const char *expected)
{
	pl_utrace_get_name(event, use, catalog->scratch);
	return !strcmp(catalog->scratch->str, expected);
}

static int add_spec(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event,
		    enum pl_utrace_kind kind)
{
	uint64_t key = pl_utrace_get(event, UTRACE_KEY);
	void *id = GUINT_TO_POINTER((uint32_t)key);
	int name;

	if (kind == UTRACE_METADATA_SPEC && g_hash_table_contains(catalog->timers, id))
		return 0;
	if (text_is(catalog, event, UTRACE_EXTRA, UTRACE_OUR_FILE) &&
	    text_is(catalog, event, UTRACE_TEXT, UTRACE_LOST_END_NAME))
		name = UTRACE_NAME_LOST_END;
	else
		name = keep_name(catalog, event);
	if (name < 0)
		return name;

	if (kind == UTRACE_BOOKMARK_SPEC)
		g_hash_table_insert(catalog->bookmarks, g_memdup2(&key, sizeof(key)),
				    GUINT_TO_POINTER(name));
	else
		g_hash_table_insert(kind == UTRACE_COUNTER_SPEC ? catalog->counters :
								  catalog->timers,
				    id, GUINT_TO_POINTER(name));
	return 0;
}

static int add_thread(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event)
{
	uint64_t stream = pl_utrace_get(event, UTRACE_KEY) ?: event->stream;
	int name;

	if (stream < UTRACE_FIRST_THREAD || stream >= PERFLOOM_UTRACE_ID_SYNC)
		return 0;
	name = keep_name(catalog, event);
	if (name < 0)
		return name;
	*pl_utrace_catalog_thread(catalog, stream) = (struct pl_utrace_thread){
		.system_id = pl_utrace_get(event, UTRACE_VALUE),
		.name = name,
		.described = true,
	};
	return 0;
}

static int add_metadata(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event)
{
	uint64_t id = pl_utrace_get(event, UTRACE_KEY);

	if (id > PL_IDMAP_MAX_ID)
		return 0;
	return pl_idmap_set(catalog->metadata, id, pl_utrace_get(event, UTRACE_VALUE) + 1);
}

static void set_clock(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event)
{
	uint64_t frequency = pl_utrace_get(event, UTRACE_VALUE);

	if (catalog->frequency || !frequency)
		return;
	catalog->start_cycle = pl_utrace_get(event, UTRACE_CYCLE);
	catalog->frequency = frequency;
	catalog->ns_per_cycle = PL_NS_PER_S % frequency ? 0 : PL_NS_PER_S / frequency;
	catalog->start_date = pl_utrace_real(event, pl_utrace_field_for(event, UTRACE_EXTRA));
}

static void set_command(struct pl_utrace_catalog *catalog, const struct pl_utrace_event *event)
{
	pl_utrace_get_name(event, UTRACE_TEXT, catalog->command);
	pl_utrace_get_name(event, UTRACE_EXTRA, catalog->scratch);
	if (*g_strstrip(catalog->scratch->str))
		g_string_append_printf(catalog->command, "%s%s", catalog->command->len ? " " : "",
				       catalog->scratch->str);
}

int pl_utrace_catalog_add(const struct pl_utrace_event *event, void *catalog)
{
	enum pl_utrace_kind kind = event->type ? pl_utrace_binding(event)->kind : UTRACE_OTHER;

	switch (kind) {
	case UTRACE_NEW_TRACE:
		set_clock(catalog, event);
		return 0;
	case UTRACE_SESSION:
		set_command(catalog, event);
		return 0;
	case UTRACE_THREAD_INFO:
		return add_thread(catalog, event);
	case UTRACE_METADATA:
		return add_metadata(catalog, event);
	case UTRACE_TIMER_SPEC:
	case UTRACE_METADATA_SPEC:
	case UTRACE_COUNTER_SPEC:
	case UTRACE_BOOKMARK_SPEC:
		return add_spec(catalog, event, kind);
	default:
		return 0;
	}
}
