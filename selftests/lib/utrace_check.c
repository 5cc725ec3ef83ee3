// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/utrace/module.h"
#include "formats/utrace/known.h"
#include "utrace_check.h"

static void fail(const char *condition)
{
	g_error("%s: %s", condition, perfloom_error_message());
}

#define MUST(condition) ((condition) ? (void)0 : fail(#condition))

int utrace_file_of(const void *data, size_t size)
{
	int fd = memfd_create("utrace", MFD_CLOEXEC);

	MUST(fd >= 0 && pwrite(fd, data ?: "", size, 0) == (ssize_t)size);
	return fd;
}

int utrace_import_bytes(const void *data, size_t size, struct perfloom_trace **trace)
{
	int fd = utrace_file_of(data, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	int error = perfloom_trace_open(path, NULL, trace);

	close(fd);
	return error;
}

GByteArray *utrace_export_bytes(struct perfloom_trace *trace, const char *format, char **omitted)
{
	PERFLOOM_OPTIONS(perfloom_convert_options, options, .format = format);
	PERFLOOM_OPTIONS(perfloom_convert_result, result);
	g_autofree char *path = NULL;
	char *data = NULL;
	size_t size;

	close(g_file_open_tmp(NULL, &path, NULL));
	if (!perfloom_trace_export(trace, path, &options, &result))
		MUST(g_file_get_contents(path, &data, &size, NULL));
	unlink(path);
	if (omitted)
		*omitted = g_strdup(result.omitted);
	return data ? g_byte_array_new_take((uint8_t *)data, size) : NULL;
}

void utrace_each_entry(struct perfloom_trace *trace, const char *name, utrace_entry_fn visit,
		       void *data)
{
	struct perfloom_stream *stream = perfloom_trace_find_stream(trace, name);
	const struct perfloom_schema *schema;
	const struct perfloom_batch *batch;
	struct perfloom_reader *reader;
	int result;

	if (!stream)
		return;
	schema = perfloom_stream_schema(stream);
	MUST(!perfloom_reader_open(stream, &reader));
	while ((result = perfloom_reader_next_batch(reader, &batch)) > 0) {
		for (size_t i = 0; i < batch->count; i++) {
			struct perfloom_entry entry = perfloom_batch_entry(schema, batch, i);

			visit(schema, &entry, batch->times ? batch->times[i] : 0, data);
		}
	}
	MUST(!result);
	perfloom_reader_close(reader);
}

static void append_element(GString *text, const struct perfloom_field *field,
			   const struct perfloom_entry *entry, size_t element)
{
	int64_t integer = perfloom_field_integer(field, entry, element);
	size_t length = 0;
	const char *string = perfloom_field_text(field, entry, element, &length);

	if (string)
		g_string_append_len(text, string, length);
	else if (perfloom_field_label(field, integer))
		g_string_append(text, perfloom_field_label(field, integer));
	else if (field->type == PERFLOOM_TYPE_F32 || field->type == PERFLOOM_TYPE_F64)
		g_string_append_printf(text, "%.17g", perfloom_field_double(field, entry, element));
	else if (field->type == PERFLOOM_TYPE_U64)
		g_string_append_printf(text, "%" PRIu64, (uint64_t)integer);
	else
		g_string_append_printf(text, "%" PRId64, integer);
}

void utrace_append_field(GString *text, const struct perfloom_field *field,
			 const struct perfloom_entry *entry)
{
	bool is_array = field->flags & PERFLOOM_FIELD_TAIL;

	g_string_append(text, is_array ? "[" : "");
	for (size_t i = 0; i < perfloom_field_length(field, entry); i++) {
		g_string_append(text, i ? "," : "");
		append_element(text, field, entry, i);
	}
	g_string_append(text, is_array ? "]" : "");
}

static GString *records;

static void append_record(const struct perfloom_schema *schema, const struct perfloom_entry *entry,
			  uint64_t time_ns, void *names)
{
	if (schema->flags & PERFLOOM_STREAM_TIMED)
		g_string_append_printf(records, "%" PRIu64 " ", time_ns);
	for (char **name = names; *name; name++) {
		const struct perfloom_field *field = perfloom_schema_field(schema, *name);
		size_t before = records->len;

		MUST(field);
		utrace_append_field(records, field, entry);
		g_string_append(records, records->len > before ? " " : "");
	}
	g_string_insert_c(records, records->len - 1, ';');
}

const char *utrace_records(struct perfloom_trace *trace, const char *stream, const char *fields)
{
	g_auto(GStrv) names = g_strsplit(fields, " ", -1);

	records = g_string_truncate(records ?: g_string_new(NULL), 0);
	utrace_each_entry(trace, stream, append_record, names);
	return records->str;
}

struct rules {
	const char *broken;
	uint64_t start_cycle;
	uint64_t events, serials;
	GHashTable *known; /* (kind of spec, id) */
	GHashTable *last; /* (kind, id) to a cycle or a serial */
};

#define RULE(condition, text) (rules->broken = rules->broken ?: (condition) ? NULL : (text))
#define KEY(kind, id) GSIZE_TO_POINTER((uint64_t)(id) << 8 | (kind))

static bool is_known(const struct rules *rules, enum pl_utrace_kind kind, uint64_t id)
{
	return g_hash_table_contains(rules->known, KEY(kind, id));
}

static void check_rises(struct rules *rules, void *key, uint64_t value, const char *rule)
{
	RULE(value >= GPOINTER_TO_SIZE(g_hash_table_lookup(rules->last, key)), rule);
	g_hash_table_insert(rules->last, key, GSIZE_TO_POINTER(value));
}

static void check_batch(struct rules *rules, const struct pl_utrace_event *event, int id_shift)
{
	const uint8_t *at = event->aux[0].data, *end = at + event->aux[0].size;
	uint64_t head, id, cycle = 0;

	RULE(at < end, "a batch is empty");
	while (at < end && pl_varint_get(&at, end, &head)) {
		RULE(!cycle || head >> 2 < cycle, "a difference looks like an absolute cycle");
		cycle += head >> 2;
		RULE(cycle >= rules->start_cycle && cycle < 1ull << 62, "a cycle is out of range");
		check_rises(rules, KEY(UTRACE_BATCH_V2, event->stream), cycle,
			    "a thread's time goes back");
		if (head & 1)
			RULE(pl_varint_get(&at, end, &id) && !(id & id_shift) &&
				     is_known(rules, UTRACE_TIMER_SPEC, id >> id_shift),
			     "a scope comes before its spec");
	}
}

static int check_event(const struct pl_utrace_event *event, void *data)
{
	enum pl_utrace_kind kind = pl_utrace_binding(event)->kind;
	uint64_t key = pl_utrace_get(event, UTRACE_KEY);
	struct rules *rules = data;

	RULE(event->type->uid < 16384 && event->type->nr_fields <= 32, "a type is out of range");
	RULE(!rules->events++ == (kind == UTRACE_NEW_TRACE), "NewTrace is not first");
	RULE((event->stream == 1) == !!(event->type->flags & UTRACE_IMPORTANT),
	     "an event is on the wrong stream");
	if (kind == UTRACE_NEW_TRACE) {
		RULE(pl_utrace_field_for(event, UTRACE_EXTRA) >= 0, "there is no StartDateTime");
		rules->start_cycle = pl_utrace_get(event, UTRACE_CYCLE);
	}
	if (event->stream == 1) {
		RULE(key || kind == UTRACE_NEW_TRACE, "an id is 0");
		RULE(g_hash_table_add(rules->known, KEY(kind, key)), "an id is given twice");
		return 0;
	}

	RULE(event->stream <= 0x3fef, "a thread id is too high");
	RULE(is_known(rules, UTRACE_THREAD_INFO, event->stream), "a thread comes before its name");
	if (kind == UTRACE_BATCH_V2 || kind == UTRACE_BATCH_V3)
		check_batch(rules, event, kind == UTRACE_BATCH_V3);
	if (kind == UTRACE_COUNTER_INT || kind == UTRACE_COUNTER_FLOAT)
		RULE(is_known(rules, UTRACE_COUNTER_SPEC, key), "a value comes before its spec");
	if (kind == UTRACE_BOOKMARK)
		RULE(is_known(rules, UTRACE_BOOKMARK_SPEC, key),
		     "a bookmark comes before its spec");
	if (kind == UTRACE_BEGIN_FRAME || kind == UTRACE_END_FRAME)
		RULE(key < 2, "a frame has an unknown type");
	if (event->has_serial) {
		uint64_t serial = event->order & UTRACE_SERIAL_MASK;

		rules->serials++;
		check_rises(rules, KEY(UTRACE_OTHER, event->stream), serial,
			    "a thread's serials go back");
		RULE(g_hash_table_insert(rules->last, KEY(UINT8_MAX, serial),
					 GSIZE_TO_POINTER(pl_utrace_get(event, UTRACE_CYCLE))),
		     "a serial is repeated");
	}
	return 0;
}

static void check_serials(struct rules *rules)
{
	for (uint64_t serial = 0; serial < rules->serials; serial++) {
		void *cycle = g_hash_table_lookup(rules->last, KEY(UINT8_MAX, serial));

		RULE(cycle, "the serials have a hole");
		check_rises(rules, KEY(UTRACE_NEW_TRACE, 0), GPOINTER_TO_SIZE(cycle),
			    "the serials are not in order of time");
	}
}

/* Notes the bytes that an event of each type takes before its aux data. */
static void learn_types(const struct perfloom_utrace_packet *packet, uint32_t *sizes)
{
	const uint8_t *at = packet->data, *end = at + packet->data_size;

	for (; at < end; at += 4 + utrace_load(at + 2, 2)) {
		struct pl_utrace_type *type = pl_utrace_type_parse(at + 4, utrace_load(at + 2, 2),
								   7);

		sizes[type->uid] = 2 + type->fixed_size + (type->flags & UTRACE_NO_SERIAL ? 0 : 3);
		pl_utrace_type_free(type);
	}
}

static void check_tokens(struct rules *rules, const struct perfloom_utrace_packet *packet,
			 const uint32_t *sizes)
{
	const uint8_t *at = packet->data, *end = at + packet->data_size;

	while (at < end && !rules->broken) {
		size_t size = 1;

		if (packet->kind == PERFLOOM_UTRACE_IMPORTANT)
			size = sizes[utrace_load(at, 2)] ? 4 + utrace_load(at + 2, 2) : 0;
		else if (*at == 2)
			size = 4 + (utrace_load(at, 4) >> 13);
		else if (*at != 6)
			size = sizes[utrace_load(at, 2) >> 1];
		RULE(size, "an event comes before its description");
		at += size;
	}
	RULE(at == end, "a token is split between packets");
}

const char *utrace_broken_rule(const GByteArray *file)
{
	g_autofree uint32_t *sizes = g_new0(uint32_t, 1 << 16);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
	struct rules *rules = &(struct rules){ .known = known, .last = last };
	struct pl_utrace_decoder *decoder = pl_utrace_decoder_new(7, check_event, rules);
	int fd = utrace_file_of(file->data, file->len), syncs = 0, result;
	const struct perfloom_utrace_packet *packet;
	struct perfloom_utrace *utrace;

	MUST(!perfloom_utrace_open_fd(fd, &utrace));
	RULE(perfloom_utrace_get_header(utrace)->protocol == 7, "the protocol is not 7");
	while ((result = perfloom_utrace_next_packet(utrace, &packet)) > 0) {
		RULE(!(packet->flags & ~PERFLOOM_UTRACE_ENCODED), "a packet is flagged or damaged");
		RULE(packet->kind != PERFLOOM_UTRACE_THREAD || syncs == 3,
		     "a thread precedes the syncs");
		if (packet->kind == PERFLOOM_UTRACE_SYNC)
			RULE(rules->events && ++syncs <= 3 && packet->packet_size == 4,
			     "a sync is wrong");
		else if (packet->kind == PERFLOOM_UTRACE_EVENTS)
			learn_types(packet, sizes);
		else
			check_tokens(rules, packet, sizes);
		MUST(!pl_utrace_decoder_feed(decoder, packet));
	}
	MUST(!pl_utrace_decoder_finish(decoder));
	RULE(!result && !pl_utrace_decoder_damage(decoder), "the file is not whole");
	RULE(syncs == 3, "there are not three syncs");
	check_serials(rules);

	pl_utrace_decoder_free(decoder);
	perfloom_utrace_close(utrace);
	close(fd);
	return rules->broken;
}
