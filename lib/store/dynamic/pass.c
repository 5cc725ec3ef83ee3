// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/error.h"
#include "store/dynamic/pass.h"

/* Small enough for a stack of streams to stay in the cache. */
#define BLOCK_ENTRIES 4096
#define BLOCK_BYTES (128u << 10)

static int mark_gap(struct perfloom_output *output)
{
	GArray *gaps = ((struct pl_pass *)output)->gaps;

	if (!gaps->len || g_array_index(gaps, size_t, gaps->len - 1) != output->stage.count)
		g_array_append_val(gaps, output->stage.count);
	return 0;
}

/* The stage has no limit, so it takes all that one callback appends. */
static int settle(struct perfloom_output *output G_GNUC_UNUSED)
{
	return 0;
}

int pl_blame_callback(const struct perfloom_schema *schema, int error, unsigned int messages)
{
	if (pl_message_count() == messages)
		pl_set_message("stream \"%s\": %s", schema->name, g_strerror(-error));
	return error;
}

int pl_pass_open(struct pl_dynamic_stream *dynamic, struct pl_pass **result)
{
	static const struct pl_output_ops ops = { settle, mark_gap };
	static const int no_failure;
	const struct perfloom_dynamic *callbacks = &dynamic->callbacks;
	void *cursor = callbacks->data;
	unsigned int messages = pl_message_count();
	struct pl_pass *pass;
	int error;

	error = callbacks->open ? callbacks->open(callbacks->data, &cursor) : 0;
	if (error < 0)
		return pl_blame_callback(dynamic->stream.layout.schema, error, messages);
	pass = *result = g_new(struct pl_pass, 1);
	*pass = (struct pl_pass){
		.output = { .ops = &ops, .failure = &no_failure },
		.callbacks = callbacks,
		.cursor = cursor,
		.gaps = g_array_new(false, false, sizeof(size_t)),
		.outcome = PERFLOOM_NEXT_MORE,
	};
	pl_stage_init(&pass->output.stage, &dynamic->stream.layout, SIZE_MAX / 2, SIZE_MAX / 2);
	return 0;
}

void pl_pass_close(struct pl_pass *pass)
{
	if (!pass)
		return;
	if (pass->callbacks->close)
		pass->callbacks->close(pass->cursor);
	pl_stage_clear(&pass->output.stage);
	g_array_unref(pass->gaps);
	g_free(pass->message);
	g_free(pass);
}

static bool is_enough(const struct pl_stage *stage, int status)
{
	return stage->count && (status == PERFLOOM_NEXT_DELIVER || stage->count >= BLOCK_ENTRIES ||
				stage->bytes + stage->strings.text_size >= BLOCK_BYTES);
}

/* Returns 0 or -EAGAIN; other errors wait in the outcome until the stage has been delivered. */
static int refill(struct pl_pass *pass)
{
	struct pl_stage *stage = &pass->output.stage;
	bool gap_at_end = pass->next_gap < pass->gaps->len;
	unsigned int messages = pl_message_count();
	int status;

	pl_stage_empty(stage, false);
	pass->output.reserved.count = 0;
	pass->delivered = pass->next_gap = 0;
	g_array_set_size(pass->gaps, 0);
	if (gap_at_end)
		mark_gap(&pass->output);

	do
		status = pass->callbacks->next(pass->cursor, &pass->output);
	while (status > 0 && !is_enough(stage, status));

	if (status < 0)
		pl_blame_callback(stage->layout->schema, status, messages);
	if (status == -EAGAIN)
		return stage->count ? 0 : status;
	pass->outcome = status;
	if (status < 0)
		pass->message = g_strdup(perfloom_error_message());
	return 0;
}

static size_t gap_ahead(const struct pl_pass *pass)
{
	return pass->next_gap < pass->gaps->len ?
		       g_array_index(pass->gaps, size_t, pass->next_gap) :
		       SIZE_MAX;
}

int pl_pass_advance(struct pl_pass *pass)
{
	struct pl_stage *stage = &pass->output.stage;
	uint64_t first_record = pl_batch_end(&pass->block);
	struct perfloom_batch staged;
	bool after_gap;
	size_t end;

	pass->block = (struct perfloom_batch){ .first_record = first_record };
	if (pass->delivered == stage->count && pass->outcome > 0 && refill(pass))
		return -EAGAIN;
	if (pass->delivered == stage->count)
		return pass->outcome ? pl_error(pass->outcome, "%s", pass->message) : 0;

	after_gap = gap_ahead(pass) == pass->delivered;
	pass->next_gap += after_gap;
	end = MIN(gap_ahead(pass), stage->count);
	staged = pl_stage_batch(stage);
	pl_string_table_list(&stage->strings, &staged);
	pass->block = pl_batch_slice(stage->layout, &staged, pass->delivered, end);
	pass->block.first_record = first_record;
	pass->block.flags = after_gap ? PERFLOOM_BATCH_AFTER_GAP : 0;
	pass->delivered = end;
	return 1;
}
