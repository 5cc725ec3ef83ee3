// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stream of all records of several others. */
#include "common/error.h"
#include "common/options.h"
#include "store/dynamic/tag.h"

#define STAMPS (PERFLOOM_STREAM_TIMED | PERFLOOM_STREAM_CYCLES)

struct multiplexer {
	bool round_robin;
	bool tagged;
	size_t count;
	struct perfloom_stream *inputs[];
};

/* An input that takes turns with the others. */
struct player {
	struct perfloom_reader *reader;
	struct perfloom_run run; /* its last record */
};

struct cursor {
	const struct multiplexer *multiplexer;
	struct perfloom_merger *merger;
	GQueue players; /* those that have not ended, by their next turn */
	struct perfloom_run run; /* what is left of the last one */
	uint64_t sources[]; /* of each input's batch */
};

static void free_player(void *data)
{
	struct player *player = data;

	perfloom_reader_close(player->reader);
	g_free(player);
}

static void close_multiplexer(void *data)
{
	struct cursor *cursor = data;

	perfloom_merger_close(cursor->merger);
	g_queue_clear_full(&cursor->players, free_player);
	g_free(cursor);
}

static int open_players(struct cursor *cursor)
{
	int error = 0;

	for (size_t i = 0; !error && i < cursor->multiplexer->count; i++) {
		struct player *player = g_new0(struct player, 1);

		player->run.input = i;
		g_queue_push_tail(&cursor->players, player);
		error = perfloom_reader_open(cursor->multiplexer->inputs[i], &player->reader);
	}
	return error;
}

static int open_multiplexer(void *data, void **result)
{
	const struct multiplexer *multiplexer = data;
	struct cursor *cursor = g_malloc0(sizeof(*cursor) + multiplexer->count * sizeof(uint64_t));
	int error;

	cursor->multiplexer = multiplexer;
	if (multiplexer->round_robin)
		error = open_players(cursor);
	else
		error = perfloom_merger_open(multiplexer->inputs, multiplexer->count,
					     &cursor->merger);
	if (error)
		close_multiplexer(cursor);
	else
		*result = cursor;
	return error;
}

static int take_turn(GQueue *players, struct perfloom_run *run)
{
	while (players->head) {
		struct player *player = players->head->data;
		int status = 1;

		if (!player->run.batch || player->run.end == player->run.batch->count) {
			player->run = (struct perfloom_run){ .input = player->run.input };
			status = perfloom_reader_next_batch(player->reader, &player->run.batch);
		}
		if (status < 0)
			return status;
		if (status) {
			player->run.begin = player->run.end++;
			*run = player->run;
			g_queue_push_tail_link(players, g_queue_pop_head_link(players));
			return 1;
		}
		free_player(g_queue_pop_head(players));
	}
	return 0;
}

static int next_run(void *data, struct perfloom_output *output)
{
	struct cursor *cursor = data;
	const struct multiplexer *multiplexer = cursor->multiplexer;
	struct perfloom_run *run = &cursor->run;
	int status;

	if (run->begin == run->end) {
		status = cursor->merger ? perfloom_merger_next(cursor->merger, run) :
					  take_turn(&cursor->players, run);
		if (status <= 0)
			return status;
	}
	if (multiplexer->tagged) {
		status = pl_tag_run(output, &multiplexer->inputs[run->input]->layout, run);
	} else {
		status = pl_output_copy_run(output, run, &cursor->sources[run->input]);
		run->begin = run->end;
	}
	/* An input's next batch may have to be waited for. */
	return status ?: run->end == run->batch->count ? PERFLOOM_NEXT_DELIVER : PERFLOOM_NEXT_MORE;
}

static int check_inputs(struct perfloom_stream *const *inputs, size_t count,
			struct perfloom_multiplexer_options *options)
{
	int error = 0;

	if (options->order > PERFLOOM_MULTIPLEX_ROUND_ROBIN)
		return pl_error(-EINVAL, "a multiplexer has no order %u", options->order);
	if (!count)
		return pl_error(-EINVAL, "a multiplexer needs an input");
	for (size_t i = 0; !error && i < count; i++) {
		if (!inputs[i])
			return pl_error(-ENOENT, "input %zu of a multiplexer is no stream", i);
		if (pl_schema_difference(inputs[0]->layout.schema, inputs[i]->layout.schema))
			options->tagged = true;
		if (options->order == PERFLOOM_MULTIPLEX_BY_STAMP)
			error = pl_check_mergeable(&inputs[0]->layout, &inputs[i]->layout);
	}
	return error;
}

int perfloom_multiplexer_create(struct perfloom_stream *const *inputs, size_t count,
				const struct perfloom_multiplexer_options *given,
				struct perfloom_stream **stream)
{
	struct perfloom_multiplexer_options options;
	struct multiplexer *multiplexer;
	struct perfloom_schema schema;
	PERFLOOM_OPTIONS(perfloom_dynamic, dynamic, .schema = &schema, .finalise = g_free,
			 .open = open_multiplexer, .close = close_multiplexer, .next = next_run);
	int error = pl_import_padded_options(&options, given) ?:
								check_inputs(inputs, count, &options);

	if (error)
		return error;
	multiplexer = dynamic.data = g_malloc(sizeof(*multiplexer) + count * sizeof(*inputs));
	multiplexer->round_robin = options.order == PERFLOOM_MULTIPLEX_ROUND_ROBIN;
	multiplexer->tagged = options.tagged;
	multiplexer->count = count;
	memcpy(multiplexer->inputs, inputs, count * sizeof(*inputs));

	schema = *inputs[0]->layout.schema;
	if (options.tagged)
		schema = pl_tagged_schema(multiplexer->round_robin ? 0 : schema.flags & STAMPS);
	if (multiplexer->round_robin)
		schema.flags &= ~PERFLOOM_STREAM_ORDERED;
	schema.name = options.name ?: "multiplexed";
	error = perfloom_stream_create(&dynamic, stream);
	if (error)
		g_free(multiplexer);
	return error;
}
