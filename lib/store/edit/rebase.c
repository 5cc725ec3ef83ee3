// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>

#include "store/budget.h"
#include "store/edit/rebase.h"

/* Kernels count fence contexts up from 1, so the top bits are free to tell hosts apart. */
#define FENCE_HOST_SHIFT 48
/* In the hash table of new numbers. */
#define BYTES_PER_THREAD 32

/* Read once, so the stream's data is its cursor. */
struct rebased {
	struct pl_rebase *rebase;
	struct perfloom_reader *reader;
	int builtin;
	uint32_t last_theirs, last_ours;
};

static const struct {
	enum perfloom_builtin stream;
	size_t offset;
} cpu_fields[] = {
	{ PERFLOOM_BUILTIN_LOSSES, offsetof(struct perfloom_loss_entry, cpu) },
	{ PERFLOOM_BUILTIN_SCHEDULER, offsetof(struct perfloom_scheduler_entry, cpu) },
	{ PERFLOOM_BUILTIN_SAMPLES, offsetof(struct perfloom_sample_entry, cpu) },
};

struct cpu_count {
	size_t entry_size;
	size_t offset;
	uint32_t count;
};

static int count_cpus(const struct perfloom_batch *batch, void *data)
{
	struct cpu_count *cpus = data;

	for (size_t i = 0; i < batch->count; i++) {
		uint32_t cpu = pl_load_integer((const char *)batch->entries + i * cpus->entry_size +
						       cpus->offset,
					       sizeof(uint16_t));

		if (cpu != PERFLOOM_CPU_NONE)
			cpus->count = MAX(cpus->count, cpu + 1);
	}
	return 0;
}

int pl_count_cpus(struct perfloom_trace *trace, uint32_t *count)
{
	struct cpu_count cpus = {};
	int error = 0;

	for (size_t i = 0; !error && i < G_N_ELEMENTS(cpu_fields); i++) {
		cpus.entry_size = perfloom_builtin_schema(cpu_fields[i].stream)->entry_size;
		cpus.offset = cpu_fields[i].offset;
		error = pl_each_batch(perfloom_trace_builtin(trace, cpu_fields[i].stream), 0,
				      count_cpus, &cpus);
	}
	*count = cpus.count;
	return error;
}

static uint32_t renumber(struct rebased *rebased, uint32_t theirs)
{
	struct pl_rebase *rebase = rebased->rebase;
	void *key = GUINT_TO_POINTER(theirs);

	if (theirs < PERFLOOM_THREAD_FIRST)
		return theirs;
	if (theirs == rebased->last_theirs)
		return rebased->last_ours;
	rebased->last_theirs = theirs;
	rebased->last_ours = GPOINTER_TO_UINT(g_hash_table_lookup(rebase->threads, key));
	if (!rebased->last_ours) {
		rebased->last_ours = (*rebase->next_thread)++;
		g_hash_table_insert(rebase->threads, key, GUINT_TO_POINTER(rebased->last_ours));
	}
	return rebased->last_ours;
}

static int set_string(struct perfloom_output *output, uint32_t *field, const char *text)
{
	int index = perfloom_output_intern(output, text, strlen(text));

	*field = MAX(index, 0);
	return MIN(index, 0);
}

static int name_counter(const struct pl_rebase *rebase, struct perfloom_output *output,
			struct perfloom_counter_entry *counter, const char *name)
{
	g_autofree char *qualified = g_strconcat(rebase->host, "/", name, NULL);

	return set_string(output, &counter->name, qualified);
}

/* @entry is in the output's stage, and @original is what it was copied from. */
static int rebase_builtin(const struct rebased *rebased, struct perfloom_output *output,
			  void *entry, const struct perfloom_entry *original)
{
	const struct perfloom_string *strings = original->batch->strings;
	const struct pl_rebase *rebase = rebased->rebase;

	for (size_t i = 0; rebase->first_cpu && i < G_N_ELEMENTS(cpu_fields); i++) {
		uint16_t *cpu = (uint16_t *)((char *)entry + cpu_fields[i].offset);

		if ((int)cpu_fields[i].stream == rebased->builtin && *cpu != PERFLOOM_CPU_NONE)
			*cpu += rebase->first_cpu;
	}
	if (rebased->builtin == PERFLOOM_BUILTIN_THREADS) {
		struct perfloom_thread_entry *thread = entry;

		return thread->host ? 0 : set_string(output, &thread->host, rebase->host);
	}
	if (rebased->builtin == PERFLOOM_BUILTIN_LOSSES) {
		const struct perfloom_loss_entry *loss = original->data;
		const char *name = g_hash_table_lookup(rebase->stream_names,
						       strings[loss->stream].text);

		return name ? set_string(output, &((struct perfloom_loss_entry *)entry)->stream,
					 name) :
			      0;
	}
	if (rebased->builtin == PERFLOOM_BUILTIN_COUNTERS && rebase->among_hosts) {
		const struct perfloom_counter_entry *counter = original->data;

		return name_counter(rebase, output, entry, strings[counter->name].text);
	}
	if (rebased->builtin == PERFLOOM_BUILTIN_FENCES)
		((struct perfloom_fence_entry *)entry)->context ^= (uint64_t)rebase->host_number
								   << FENCE_HOST_SHIFT;
	return 0;
}

/* Changes the copies of @batch's records where they lie, at the end of the stage. */
static int rebase_copies(struct rebased *rebased, struct perfloom_output *output,
			 const struct perfloom_batch *batch)
{
	const struct pl_layout *layout = output->stage.layout;
	struct perfloom_batch staged = pl_stage_batch(&output->stage);
	uint32_t *threads = output->stage.threads.data;
	uint64_t *times = output->stage.times.data;
	int error = 0;

	for (size_t i = 0, copy = staged.count - batch->count; !error && i < batch->count;
	     i++, copy++) {
		struct perfloom_entry original = { batch, pl_entry(layout, batch, i),
						   layout->entry_size };
		uint8_t *entry = (uint8_t *)pl_entry(layout, &staged, copy);

		if (layout->timed)
			times[copy] += rebased->rebase->shift_ns;
		if (layout->threaded)
			threads[copy] = renumber(rebased, threads[copy]);
		for (size_t field = 0; field < layout->threads.count; field++) {
			uint8_t *place = entry + layout->threads.offsets[field];

			pl_store32(place, renumber(rebased, pl_load32(place)));
		}
		error = rebase_builtin(rebased, output, entry, &original);
	}
	return error;
}

static int next_rebased(void *data, struct perfloom_output *output)
{
	struct rebased *rebased = data;
	const struct pl_rebase *rebase = rebased->rebase;
	const struct perfloom_batch *batch;
	int status = perfloom_reader_next_batch(rebased->reader, &batch);

	if (status <= 0)
		return status;
	status = perfloom_output_write(output, batch) ?: rebase_copies(rebased, output, batch);
	status = status ?:
			  pl_budget_check_table(rebase->trace,
						(size_t)g_hash_table_size(rebase->threads) *
							BYTES_PER_THREAD,
						"threads");
	return status ?: PERFLOOM_NEXT_DELIVER;
}

static void free_rebased(void *data)
{
	struct rebased *rebased = data;

	perfloom_reader_close(rebased->reader);
	g_free(rebased);
}

int pl_rebase_stream(struct pl_rebase *rebase, struct perfloom_stream *input,
		     const struct perfloom_schema *schema, struct perfloom_stream **stream)
{
	struct rebased *rebased = g_new0(struct rebased, 1);
	PERFLOOM_OPTIONS(perfloom_dynamic, dynamic, .schema = schema, .data = rebased,
			 .finalise = free_rebased, .next = next_rebased);
	int error;

	rebased->rebase = rebase;
	rebased->builtin = pl_builtin_of(rebase->trace, input);
	error = perfloom_reader_open(input, &rebased->reader) ?:
			perfloom_stream_create(&dynamic, stream);
	if (error)
		free_rebased(rebased);
	return error;
}
