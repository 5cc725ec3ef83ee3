// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads any bytes as a .loom file, most of them with their checksums mended. */
#include <perfloom/edit.h>
#include <xxhash.h>

#include "fuzz.h"
#include "loom.h"
#include "store/format.h"
#include "synthetic.h"

/* A few bytes of file can stand for very many records, which only take time. */
#define MAX_RECORDS 200000

static void reseal(uint8_t *data, size_t size)
{
	struct pl_chunk_header header;

	for (size_t at = sizeof(struct pl_file_header); at + sizeof(header) <= size;
	     at += pl_chunk_span(&header)) {
		memcpy(&header, data + at, sizeof(header));
		header.size = MIN(header.size, size - at - sizeof(header));
		pl_chunk_seal(&header, data + at + sizeof(header));
		memcpy(data + at, &header, sizeof(header));
	}
}

static void touch(const struct perfloom_schema *schema, const struct perfloom_stream_record *record)
{
	FUZZ_CHECK(record->entry.size >= schema->entry_size);
	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct perfloom_field *field = &schema->fields[i];
		size_t length, last = perfloom_field_length(field, &record->entry) - 1;
		uint64_t value = perfloom_field_integer(field, &record->entry, last);
		const char *text = perfloom_field_text(field, &record->entry, last, &length);

		if (field->type == PERFLOOM_TYPE_STRING)
			FUZZ_CHECK(value < record->entry.batch->nr_strings && !text[length]);
	}
}

/* Returns the records that are left of @budget. */
static long walk(struct perfloom_stream *stream, long budget)
{
	const struct perfloom_schema *schema = perfloom_stream_schema(stream);
	struct perfloom_reader *reader = reader_of(stream);
	struct perfloom_stream_record record, last = {};

	while (budget > 0 && perfloom_reader_next(reader, &record) > 0) {
		touch(schema, &record);
		FUZZ_CHECK(record.number >= last.number);
		FUZZ_CHECK(record.stamp >= last.stamp ||
			   !(schema->flags & PERFLOOM_STREAM_ORDERED));
		budget -= 1 + record.entry.size / 64;
		last = record;
	}
	if (budget > 0 && !perfloom_reader_seek_stamp(reader, last.stamp) &&
	    perfloom_reader_next(reader, &record) > 0)
		FUZZ_CHECK(record.stamp >= last.stamp);
	perfloom_reader_seek_end(reader, 1);
	for (int i = 0; i < 100 && perfloom_reader_previous(reader, &record) > 0; i++)
		touch(schema, &record);
	perfloom_reader_close(reader);
	return budget;
}

static void edit(struct perfloom_trace *trace)
{
	PERFLOOM_OPTIONS(perfloom_cut_options, window, .from = 5, .to = 500);
	PERFLOOM_OPTIONS(perfloom_merge_options, by_start, .alignment = PERFLOOM_ALIGN_START);
	struct loom slice = loom_start(), merged = loom_start();
	struct perfloom_trace *pair[2] = { trace };

	perfloom_trace_cut(trace, slice.writer, &window);
	must(perfloom_writer_set_property(slice.writer, PERFLOOM_PROPERTY_HOST, "another"));
	pair[1] = loom_finish(&slice);
	perfloom_trace_merge(pair, 2, merged.writer, &by_start);
	perfloom_trace_close(loom_finish(&merged));
	perfloom_trace_close(pair[1]);
}

static void read_all(const uint8_t *data, size_t size, bool edits)
{
	struct perfloom_stream *stream;
	struct perfloom_trace *trace;
	long budget = MAX_RECORDS;

	if (loom_open_bytes(data, size, &trace))
		return;
	for (size_t i = 0; budget > 0 && (stream = perfloom_trace_stream(trace, i)); i++)
		budget = walk(stream, budget);
	if (budget > 0 && edits)
		edit(trace);
	perfloom_trace_verify(trace);
	perfloom_trace_damage(trace);
	perfloom_trace_close(trace);
}

/* Editing takes several times as long as reading, so a hash picks the inputs that get it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t choice = XXH3_64bits(data, size);
	g_autofree uint8_t *copy = g_memdup2(data, size);

	if (choice % 8)
		reseal(copy, size);
	read_all(copy, size, choice / 8 % 4 == 0);
	return 0;
}

static void add_own_streams(void)
{
	struct perfloom_schema numbers = numbered_schema("numbers");
	struct perfloom_schema blobs = PERFLOOM_OPAQUE_SCHEMA("blobs", 3,
							      PERFLOOM_STREAM_VARIABLE |
								      PERFLOOM_STREAM_THREADED);
	struct loom loom = loom_start();
	g_autoptr(GBytes) file = NULL;

	for (uint32_t i = 0; i < 140; i++) {
		must(numbered_append(loom_stream(&loom, &numbers), i, i + 1));
		must(perfloom_output_append(loom_stream(&loom, &blobs), 0, &"some bytes"[i % 2],
					    3 + i % 7));
		if (i == 2 || i == 40)
			must(perfloom_writer_flush(loom.writer));
	}
	file = loom_finish_bytes(&loom);
	fuzz_add_seed(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
}

void fuzz_make_seeds(void)
{
	add_own_streams();
	synthetic_write(fuzz_scratch_file(), "0 - property host here\n"
					     "1 main begin work\n"
					     "2 - losing scheduler\n"
					     "7 main sleep other\n"
					     "8 - lost regions 2\n"
					     "9 - counter busy 1\n"
					     "10 main end\n");
	fuzz_add_seed_file(fuzz_scratch_file());
}
