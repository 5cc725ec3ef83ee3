// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counted_run.h"

#include <inttypes.h>

#include "scenario.h"

static int check(int result)
{
	if (result < 0)
		g_error("%s", perfloom_error_message());
	return result;
}

static void add_value(struct counted_run *run, const char *where, const char *name, double value,
		      enum perfloom_quality quality, uint64_t time_ns)
{
	g_autofree char *key = g_strjoin(" ", where, name, NULL);
	struct series *series = g_hash_table_lookup(run->series, key);

	if (!series) {
		series = g_new0(struct series, 1);
		g_hash_table_insert(run->series, g_steal_pointer(&key), series);
	}
	if (quality > PERFLOOM_QUALITY_SCALED) {
		series->unknown++;
		return;
	}
	if (!series->known++) {
		series->min = series->max = value;
		series->first_ns = time_ns;
	}
	series->min = MIN(series->min, value);
	series->max = MAX(series->max, value);
	series->last = value;
	series->last_ns = time_ns;
}

static void add_region(struct counted_run *run, const struct perfloom_batch *batch, size_t i)
{
	const struct perfloom_region_entry *entry =
		(const struct perfloom_region_entry *)batch->entries + i;
	GQueue *open = g_hash_table_lookup(run->open, GUINT_TO_POINTER(entry->thread));
	const char *name = batch->strings[entry->name].text;

	if (!open) {
		open = g_queue_new();
		g_hash_table_insert(run->open, GUINT_TO_POINTER(entry->thread), open);
	}
	for (unsigned int left = entry->abandoned; left; left--)
		g_queue_pop_tail(open);
	if (entry->kind == PERFLOOM_REGION_BEGIN)
		g_queue_push_tail(open, (char *)g_intern_string(name));
	else if (entry->kind == PERFLOOM_REGION_END)
		g_queue_pop_tail(open);
	else if (entry->kind == PERFLOOM_REGION_COUNTER)
		add_value(run, g_queue_peek_tail(open), name, (double)entry->value, entry->type,
			  batch->times[i]);
}

static void add_reading(struct counted_run *run, const struct perfloom_batch *batch, size_t i)
{
	const struct perfloom_counter_entry *entry =
		(const struct perfloom_counter_entry *)batch->entries + i;

	add_value(run, batch->strings[entry->source].text, batch->strings[entry->name].text,
		  entry->value, entry->quality, batch->times[i]);
}

static void add_fence(struct counted_run *run, const struct perfloom_batch *batch, size_t i)
{
	static const char *const kinds[] = { "init", "signaled", "wait_start", "wait_end" };
	const struct perfloom_fence_entry *entry =
		(const struct perfloom_fence_entry *)batch->entries + i;

	g_string_append_printf(run->fences, "%s %s %s %" PRIu64 " %" PRIu64 "\n",
			       kinds[entry->kind], batch->strings[entry->driver].text,
			       batch->strings[entry->timeline].text, entry->context, entry->seqno);
}

static int gather(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
		  void *run)
{
	for (size_t i = 0; i < batch->count; i++) {
		if (schema == perfloom_builtin_schema(PERFLOOM_BUILTIN_REGIONS))
			add_region(run, batch, i);
		else if (schema == perfloom_builtin_schema(PERFLOOM_BUILTIN_COUNTERS))
			add_reading(run, batch, i);
		else if (schema == perfloom_builtin_schema(PERFLOOM_BUILTIN_FENCES))
			add_fence(run, batch, i);
	}
	return 0;
}

static void free_queue(void *queue)
{
	g_queue_free(queue);
}

struct counted_run *counted_run_of(struct perfloom_session *session, char **command)
{
	PERFLOOM_OPTIONS(perfloom_session_stats, stats);
	struct counted_run *run = g_new0(struct counted_run, 1);

	run->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	run->open = g_hash_table_new_full(NULL, NULL, NULL, free_queue);
	run->fences = g_string_new(NULL);
	if (command)
		check(perfloom_session_launch(session, command));
	while (command && check(perfloom_session_poll(session)))
		check(perfloom_session_drain(session, gather, run));
	check(perfloom_session_stop(session));
	check(perfloom_session_drain(session, gather, run));
	check(perfloom_session_get_stats(session, &stats));
	run->status = stats.command_status;
	run->omissions = g_strdup(perfloom_session_property(session, PERFLOOM_PROPERTY_OMISSIONS) ?:
					  "");
	perfloom_session_close(session);
	return run;
}

struct counted_run *count_scenario(const char *scenario, const char *counters,
				   enum perfloom_backend backend)
{
	PERFLOOM_OPTIONS(perfloom_session_options, options, .counters = counters,
			 .backend = backend, .buffer_size = 2 << 20);
	struct perfloom_session *session;
	struct counted_run *run;

	check(perfloom_session_create(&options, &session));
	run = counted_run_of(session, scenario_command(scenario));
	if (run->status)
		g_error("the scenario %s ended with the status %#x", scenario, run->status);
	return run;
}

void counted_run_free(struct counted_run *run)
{
	g_hash_table_unref(run->series);
	g_hash_table_unref(run->open);
	g_string_free(run->fences, true);
	g_free(run->omissions);
	g_free(run);
}

struct series series_of(const struct counted_run *run, const char *key)
{
	const struct series *series = g_hash_table_lookup(run->series, key);

	return series ? *series : (struct series){ 0 };
}
