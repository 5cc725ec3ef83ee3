// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <perfloom/builtin.h>

#include "common/error.h"
#include "scopes.h"

/* A piece ends between two different times if it can, so that ties are settled within one. */
#define PIECE_ENOUGH 1280
#define PIECE_ROOM 1792
/* More than a short varint can hold. */
#define SHORT_CYCLES (UINT64_C(1) << 26)

/* A scope whose leave marker has not come yet. */
struct entered {
	uint64_t time;
	uint64_t rank;
	GByteArray *parts; /* NULL if its marker has no time */
};

struct track {
	uint32_t thread;
	uint64_t cycle; /* of the last entry of a batch */
	uint64_t time; /* of the last step */
	uint64_t depth;
	unsigned int ends_to_skip;
	uint64_t marker_time;
	GArray *entered;
	uint64_t piece_time;
	size_t piece_size;
	uint8_t piece[PIECE_ROOM];
};

struct pl_utrace_scopes {
	struct pl_utrace_catalog *catalog;
	struct pl_sorter *sorter;
	struct pl_input *input;
	GPtrArray *tracks; /* by thread */
	GString *text;
	uint64_t last_rank;
	size_t open_bytes;
	int error;
};

static void clear_entered(void *pointer)
{
	struct entered *entered = pointer;

	if (entered->parts)
		g_byte_array_unref(entered->parts);
}

static void free_track(void *pointer)
{
	struct track *track = pointer;

	if (track)
		g_array_unref(track->entered);
	g_free(track);
}

struct pl_utrace_scopes *pl_utrace_scopes_new(struct pl_utrace_catalog *catalog,
					      struct pl_sorter *sorter, struct pl_input *input)
{
	struct pl_utrace_scopes *scopes = g_new0(struct pl_utrace_scopes, 1);

	scopes->catalog = catalog;
	scopes->sorter = sorter;
	scopes->input = input;
	scopes->tracks = g_ptr_array_new_with_free_func(free_track);
	scopes->text = g_string_new(NULL);
	return scopes;
}

void pl_utrace_scopes_free(struct pl_utrace_scopes *scopes)
{
	g_ptr_array_unref(scopes->tracks);
	g_string_free(scopes->text, true);
	g_free(scopes);
}

static struct track *find_track(struct pl_utrace_scopes *scopes, uint32_t thread)
{
	struct track *track;

	if (thread >= scopes->tracks->len)
		g_ptr_array_set_size(scopes->tracks, thread + 1);
	if (scopes->tracks->pdata[thread])
		return scopes->tracks->pdata[thread];

	track = scopes->tracks->pdata[thread] = g_new0(struct track, 1);
	track->thread = thread;
	track->entered = g_array_new(false, false, sizeof(struct entered));
	g_array_set_clear_func(track->entered, clear_entered);
	return track;
}

static void sort(struct pl_utrace_scopes *scopes, const struct track *track, uint64_t time,
		 uint64_t rank, struct pl_utrace_bytes bytes)
{
	struct pl_sort_record *record;

	if (scopes->error)
		return;
	scopes->error = pl_sorter_add(scopes->sorter, time, rank, bytes.size, &record);
	if (scopes->error)
		return;
	record->tag = track->thread;
	memcpy(record->data, bytes.data, bytes.size);
}

static void end_piece(struct pl_utrace_scopes *scopes, struct track *track)
{
	if (track->piece_size)
		sort(scopes, track, track->piece_time, 0,
		     (struct pl_utrace_bytes){ track->piece, track->piece_size });
	track->piece_size = 0;
}

static void add_step(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time,
		     enum pl_utrace_step step, uint64_t operand)
{
	uint8_t *end;

	time = MAX(time, track->time);
	if (track->piece_size >= PIECE_ENOUGH &&
	    (time > track->time || track->piece_size > PIECE_ROOM - UTRACE_STEP_ROOM))
		end_piece(scopes, track);
	if (!track->piece_size)
		track->piece_time = track->time = time;

	end = pl_utrace_step_put(track->piece + track->piece_size,
				 (struct pl_utrace_move){ step, time - track->time, operand });
	track->piece_size = end - track->piece;
	track->time = time;
}

static inline void begin_scope(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time,
			       enum pl_utrace_step step, uint64_t operand)
{
	add_step(scopes, track, time, step, operand);
	track->depth++;
}

static inline void end_scope(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time)
{
	if (track->ends_to_skip) {
		track->ends_to_skip--;
	} else if (track->depth) {
		add_step(scopes, track, time, UTRACE_STEP_END, 0);
		track->depth--;
	}
}

static inline void begin_timer(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time,
			       uint64_t id, bool is_metadata)
{
	uint32_t name = UTRACE_NAME_NONE;

	if (!is_metadata)
		name = pl_utrace_catalog_timer(scopes->catalog, id);
	else if (!scopes->error)
		scopes->error = pl_utrace_catalog_metadata(scopes->catalog, id, &name);

	if (name == UTRACE_NAME_NONE) {
		begin_scope(scopes, track, time,
			    is_metadata ? UTRACE_STEP_METADATA : UTRACE_STEP_TIMER, id);
	} else if (name == UTRACE_NAME_LOST_END && track->depth) {
		add_step(scopes, track, time, UTRACE_STEP_LOST_END, 0);
		track->depth--;
		track->ends_to_skip = 2;
	} else {
		begin_scope(scopes, track, time, UTRACE_STEP_BEGIN, name);
	}
}

static bool switch_coroutine(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time,
			     bool resumes, const uint8_t **at, const uint8_t *end)
{
	uint64_t id = 0, depth;

	if ((resumes && !pl_varint_get(at, end, &id)) || !pl_varint_get(at, end, &depth) ||
	    depth > UTRACE_MAX_COROUTINE_DEPTH)
		return false;
	for (uint64_t level = 0; level <= depth; level++) {
		if (resumes)
			begin_scope(scopes, track, time,
				    level ? UTRACE_STEP_UNNAMED : UTRACE_STEP_COROUTINE, id);
		else
			end_scope(scopes, track, time);
	}
	return true;
}

/* Whether a value is absolute or a difference is told by its size, not by its place in the batch. */
static inline uint64_t entry_time(const struct pl_utrace_catalog *catalog, struct track *track,
				  uint64_t cycle)
{
	if (cycle < track->cycle)
		cycle += track->cycle;
	if (cycle < catalog->start_cycle)
		cycle += catalog->start_cycle;
	track->cycle = cycle;
	return pl_utrace_catalog_time(catalog, cycle);
}

/*
 * Takes the begins of named timers and their ends, up to any other entry or the end of the piece.
 * Those two come in no order that a CPU could predict, so they take the same path, and the state
 * stays in registers. Not for the first form of batch.
 */
static __attribute__((noinline)) const uint8_t *read_usual_entries(
	const struct pl_utrace_catalog *catalog, struct track *track, unsigned int id_shift,
	const uint8_t *at, const uint8_t *end)
{
	uint64_t cycle = track->cycle, time = track->time, depth = track->depth;
	uint8_t *out = track->piece + track->piece_size;

	/* Past these, a short value is sure to be a difference. */
	if (!track->piece_size || track->ends_to_skip ||
	    cycle < MAX(catalog->start_cycle, SHORT_CYCLES) || cycle > INT64_MAX)
		return at;

	while (end - at > 2 * PL_VARINT_SHORT && out < track->piece + PIECE_ENOUGH) {
		uint32_t head, id;
		unsigned int head_size = pl_varint_get_short(at, &head);
		unsigned int id_size = pl_varint_get_short(at + head_size, &id);
		unsigned int begins = head & UTRACE_ENTRY_BEGIN;
		uint32_t name = pl_utrace_catalog_recent_timer(catalog, id >> id_shift);
		unsigned int odd_begin = (id_size > PL_VARINT_SHORT) | (id & id_shift) |
					 (name <= UTRACE_NAME_LOST_END);
		uint64_t next_time;

		if ((head_size > PL_VARINT_SHORT) | (head & UTRACE_ENTRY_COROUTINE) |
		    (begins & odd_begin) | !(begins | depth))
			break;
		cycle += head >> 2;
		next_time = MAX(pl_utrace_catalog_time(catalog, cycle), time);
		out = pl_utrace_step_put(out, (struct pl_utrace_move){ begins * UTRACE_STEP_BEGIN,
								       next_time - time, name });
		time = next_time;
		depth += 2 * (uint64_t)begins - 1;
		at += head_size + begins * id_size;
	}
	track->cycle = cycle;
	track->time = time;
	track->depth = depth;
	track->piece_size = out - track->piece;
	return at;
}

static bool read_batch(struct pl_utrace_scopes *scopes, struct track *track,
		       enum pl_utrace_kind kind, struct pl_utrace_bytes batch)
{
	const unsigned int shift = kind == UTRACE_BATCH_V1 ? 1 : 2;
	const unsigned int id_shift = kind == UTRACE_BATCH_V3;
	const uint8_t *at = batch.data, *end = at + batch.size;

	while (at < end) {
		uint64_t head, time, id;

		if (kind != UTRACE_BATCH_V1)
			at = read_usual_entries(scopes->catalog, track, id_shift, at, end);
		if (!pl_varint_get(&at, end, &head))
			return false;
		time = entry_time(scopes->catalog, track, head >> shift);

		if (shift == 2 && head & UTRACE_ENTRY_COROUTINE) {
			if (!switch_coroutine(scopes, track, time, head & UTRACE_ENTRY_BEGIN, &at,
					      end))
				return false;
		} else if (!(head & UTRACE_ENTRY_BEGIN)) {
			end_scope(scopes, track, time);
		} else if (pl_varint_get(&at, end, &id)) {
			begin_timer(scopes, track, time, id >> id_shift, id & id_shift);
		} else {
			return false;
		}
	}
	return true;
}

/* After a damaged batch nobody knows which ends belong to the open scopes. */
static void lose_open_scopes(struct pl_utrace_scopes *scopes, struct track *track)
{
	for (; track->depth; track->depth--)
		add_step(scopes, track, track->time, UTRACE_STEP_LOST_END, 0);
}

int pl_utrace_scopes_add_batch(struct pl_utrace_scopes *scopes, uint32_t thread,
			       const struct pl_utrace_event *event)
{
	struct track *track = find_track(scopes, thread);

	if (!read_batch(scopes, track, pl_utrace_binding(event)->kind,
			pl_utrace_array(event, pl_utrace_field_for(event, UTRACE_VALUE)))) {
		pl_input_note_damage(scopes->input,
				     "stream %u has a batch of CPU scopes that is not valid",
				     event->stream);
		lose_open_scopes(scopes, track);
	}
	return scopes->error;
}

int pl_utrace_scopes_end_thread(struct pl_utrace_scopes *scopes, uint32_t thread, uint64_t *time_ns)
{
	struct track *track = find_track(scopes, thread);

	while (track->depth)
		end_scope(scopes, track, *time_ns);
	*time_ns = MAX(*time_ns, MAX(track->time, track->marker_time) + 1);
	return scopes->error;
}

static void add_part(GByteArray *parts, struct pl_utrace_part part, const char *name,
		     const char *text)
{
	part.name_length = strlen(name);
	g_byte_array_append(parts, (const uint8_t *)&part, sizeof(part));
	g_byte_array_append(parts, (const uint8_t *)name, part.name_length);
	g_byte_array_append(parts, (const uint8_t *)text, part.text_length);
}

static void add_argument(GByteArray *parts, const struct pl_utrace_event *event, int index,
			 GString *text)
{
	const struct pl_utrace_field *field = &event->type->fields[index];
	struct pl_utrace_part part = { .value = pl_utrace_integer(event, index) };

	if (field->type & UTRACE_ARRAY) {
		pl_utrace_text(event, index, text);
		pl_utrace_shorten(text, UTRACE_MAX_NAME);
		part.type = PERFLOOM_ARGUMENT_TEXT;
		part.text_length = text->len;
	} else if (field->type & UTRACE_FLOAT) {
		double value = pl_utrace_real(event, index);

		memcpy(&part.value, &value, sizeof(value));
		part.type = PERFLOOM_ARGUMENT_DOUBLE;
	} else {
		part.type = field->type & UTRACE_SIGNED ? PERFLOOM_ARGUMENT_INT :
							  PERFLOOM_ARGUMENT_UINT;
	}
	add_part(parts, part, field->name, text->str);
}

static GByteArray *make_parts(const struct pl_utrace_event *event, GString *text)
{
	const struct pl_utrace_type *type = event->type;
	GByteArray *parts = g_byte_array_new();
	struct pl_utrace_part begin = { 0 };

	if (!type) {
		add_part(parts, begin, "<unnamed>", "");
		return parts;
	}
	/* The logger is the category. Unreal labels its own CPU scopes with the event alone. */
	begin.text_length = type->logger_length;
	add_part(parts, begin, type->name + (g_str_has_prefix(type->name, "Cpu.") ? 4 : 0),
		 type->name);
	for (int i = 0; i < type->nr_fields; i++)
		add_argument(parts, event, i, text);
	return parts;
}

static size_t size_of(const struct entered *entered)
{
	return sizeof(*entered) + (entered->parts ? entered->parts->len : 0);
}

static void leave(struct pl_utrace_scopes *scopes, struct track *track, uint64_t time)
{
	struct entered *entered = &g_array_index(track->entered, struct entered,
						 track->entered->len - 1);
	GByteArray *parts = entered->parts;

	if (parts) {
		memcpy(parts->data + offsetof(struct pl_utrace_part, value), &time, sizeof(time));
		sort(scopes, track, entered->time, entered->rank,
		     (struct pl_utrace_bytes){ parts->data, parts->len });
	}
	scopes->open_bytes -= size_of(entered);
	g_array_set_size(track->entered, track->entered->len - 1);
}

int pl_utrace_scopes_add_marker(struct pl_utrace_scopes *scopes, uint32_t thread,
				const struct pl_utrace_event *event)
{
	struct track *track = find_track(scopes, thread);
	bool timed = event->stamp != UTRACE_UNTIMED;
	struct entered entered;

	if (timed) {
		uint64_t base = event->stamp == UTRACE_ABSOLUTE ? 0 : scopes->catalog->start_cycle;
		uint64_t time = pl_utrace_catalog_time(scopes->catalog, base + event->cycle);

		track->marker_time = MAX(track->marker_time, time);
	}
	if (event->role == UTRACE_LEAVE) {
		if (track->entered->len)
			leave(scopes, track, timed ? track->marker_time : UTRACE_NEVER);
		return scopes->error;
	}

	entered = (struct entered){
		.time = track->marker_time,
		.rank = ++scopes->last_rank,
		.parts = timed ? make_parts(event, scopes->text) : NULL,
	};
	g_array_append_val(track->entered, entered);
	scopes->open_bytes += size_of(&entered);
	if (scopes->open_bytes > UTRACE_MAX_OPEN_BYTES)
		return pl_error(-E2BIG, "the Unreal trace has over %d MiB of scopes open at once",
				UTRACE_MAX_OPEN_BYTES >> 20);
	return 0;
}

int pl_utrace_scopes_finish(struct pl_utrace_scopes *scopes)
{
	for (size_t thread = 0; thread < scopes->tracks->len; thread++) {
		struct track *track = scopes->tracks->pdata[thread];

		if (!track)
			continue;
		end_piece(scopes, track);
		while (track->entered->len)
			leave(scopes, track, UTRACE_NEVER);
	}
	return scopes->error;
}
