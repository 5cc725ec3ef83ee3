// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>

#include "formats/chrome/import.h"

/* Each is listed once. */
void pl_chrome_omit(struct import *import, const char *what)
{
	if (strstr(import->omissions->str, what))
		return;
	if (import->omissions->len)
		g_string_append_c(import->omissions, '\n');
	g_string_append(import->omissions, what);
}

static int set_properties(const struct import *import)
{
	int64_t shift_ns = MAX_TIME_NS - import->first_time;
	g_autofree char *offset = g_strdup_printf("%" PRId64, import->epoch_ns - shift_ns);
	int error = 0;

	if (import->has_epoch)
		error = perfloom_writer_set_property(import->writer,
						     PERFLOOM_PROPERTY_REALTIME_OFFSET, offset);
	if (error || !import->omissions->len)
		return error;
	return perfloom_writer_set_property(import->writer, PERFLOOM_PROPERTY_OMISSIONS,
					    import->omissions->str);
}

static int run_steps(struct import *import)
{
	int error = pl_chrome_parse(import);

	import->is_parsing = false;
	error = error ?: pl_chrome_pair(import);
	g_clear_pointer(&import->halves, pl_sorter_free);
	error = error ?: pl_chrome_nest(import);
	return error ?: set_properties(import);
}

int pl_chrome_import(struct pl_input *input, struct perfloom_writer *writer)
{
	struct import import = {
		.input = input,
		.writer = writer,
		.halves = pl_sorter_new(0),
		.items = pl_sorter_new(0),
		.threads = g_ptr_array_new_with_free_func(pl_chrome_free_thread),
		.threads_by_ids = g_hash_table_new_full(pl_chrome_hash_key, g_int64_equal, g_free,
							NULL),
		.named_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.first_time = MAX_TIME_NS,
		.is_parsing = true,
		.omissions = g_string_new(NULL),
	};
	int error = run_steps(&import);

	pl_sorter_free(import.items);
	g_ptr_array_unref(import.threads);
	g_hash_table_unref(import.threads_by_ids);
	g_hash_table_unref(import.named_ids);
	g_string_free(import.omissions, true);
	return error;
}
