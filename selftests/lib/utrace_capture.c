// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "utrace_capture.h"

struct type {
	uint8_t flags;
	uint8_t count;
	uint8_t fields[255];
};

static void put(GByteArray *bytes, uint64_t value, size_t size)
{
	g_byte_array_append(bytes, (const uint8_t *)&value, size);
}

static void put_text(GByteArray *bytes, const char *text, size_t length)
{
	g_byte_array_append(bytes, (const uint8_t *)text, length);
}

static GByteArray *pending(struct capture *capture, unsigned int stream)
{
	if (!g_hash_table_contains(capture->pending, GUINT_TO_POINTER(stream)))
		g_hash_table_insert(capture->pending, GUINT_TO_POINTER(stream), g_byte_array_new());
	return g_hash_table_lookup(capture->pending, GUINT_TO_POINTER(stream));
}

struct capture *capture_new(uint8_t protocol)
{
	/* The control port 1985, and an item of an unknown kind. */
	static const char header[] = "2CRT\7\0\2\0\xc1\7\1\x63x\4";
	struct capture *capture = g_new0(struct capture, 1);

	capture->file = g_byte_array_new();
	capture->pending = g_hash_table_new_full(NULL, NULL, NULL,
						 (GDestroyNotify)g_byte_array_unref);
	capture->types = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	capture->protocol = protocol;
	put_text(capture->file, header, sizeof(header) - 1);
	put(capture->file, protocol, 1);
	return capture;
}

void capture_free(struct capture *capture)
{
	g_byte_array_unref(capture->file);
	g_hash_table_unref(capture->pending);
	g_hash_table_unref(capture->types);
	g_free(capture);
}

void capture_clear(struct capture **capture)
{
	g_clear_pointer(capture, capture_free);
}

void capture_put(struct capture *capture, uint16_t stream, uint64_t value, size_t size)
{
	put(pending(capture, stream), value, size);
}

static void put_record(struct capture *capture, uint16_t stream, uint16_t uid,
		       const GByteArray *body)
{
	capture_put(capture, stream, uid, 2);
	capture_put(capture, stream, body->len, 2);
	g_byte_array_append(pending(capture, stream), body->data, body->len);
}

static size_t size_of(uint8_t type)
{
	return type & 0x80 ? 0 : 1 << (type & 3);
}

void capture_describe(struct capture *capture, uint16_t uid, const char *name, uint8_t flags,
		      const char *fields)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	g_autoptr(GByteArray) names = g_byte_array_new();
	g_auto(GStrv) words = g_strsplit(fields, " ", -1);
	struct type *type = g_new0(struct type, 1);
	size_t logger = strcspn(name, "."), offset = 0;

	*type = (struct type){ .flags = flags, .count = g_strv_length(words) };
	put(body, uid | type->count << 16 | flags << 24, 4);
	put(body, logger | strlen(name + logger + 1) << 8, 2);
	put_text(names, name, logger);
	put_text(names, name + logger + 1, strlen(name + logger + 1));
	for (int i = 0; words[i]; i++) {
		int family = *words[i] == '@' ? 1 : *words[i] == '!' ? 2 : 0;
		const char *field = words[i] + !!family;
		size_t length = strcspn(field, ":");
		uint8_t code = strtoul(field + length + 1, NULL, 16);

		type->fields[i] = code;
		if (capture->protocol > 5)
			put(body, 0xee00 | family, 2);
		else
			code &= ~0x10;
		put(body, offset | (family ? 0xeeee : size_of(code)) << 16, 4);
		put(body, family == 2 ? 0xee | (size_t)code << 8 : code | length << 8, 2);
		put_text(names, field, length);
		offset += size_of(code);
	}
	g_byte_array_append(body, names->data, names->len);
	put(body, 0xee, body->len % 2);
	put_record(capture, 0, 0, body);
	g_hash_table_insert(capture->types, GUINT_TO_POINTER(uid), type);
}

/* Not in Epic's order of fields, which nothing may rely on. */
void capture_describe_engine(struct capture *capture)
{
	static const struct {
		const char *name;
		uint8_t flags;
		const char *fields;
	} types[] = {
		{ "$Trace.NewTrace", 5, "CycleFrequency:03 StartCycle:03" },
		{ "$Trace.ThreadInfo", 7, "ThreadId:02 Name:88 SystemId:02" },
		{ "$Trace.ThreadTiming", 4, "BaseTimestamp:03" },
		{ "CpuProfiler.EventSpec", 7, "Id:02 Name:88" },
		{ "CpuProfiler.EventBatch", 6, "Data:80" },
		{ "CpuProfiler.EventBatchV2", 6, "Data:80" },
		{ "CpuProfiler.EventBatchV3", 6, "Data:80" },
		{ "CpuProfiler.Metadata", 6, "Id:02 SpecId:02 Metadata:80" },
		{ "CpuProfiler.EndThread", 4, "Cycle:03" },
		{ "Counters.Spec", 7, "Id:01 Name:88" },
		{ "Counters.SetValueInt", 0, "CounterId:01 Cycle:03 Value:13" },
		{ "Counters.SetValueFloat", 0, "CounterId:01 Cycle:03 Value:43" },
		{ "Misc.BookmarkSpec", 7, "BookmarkPoint:03 FormatString:89" },
		{ "Misc.Bookmark", 2, "BookmarkPoint:03 Cycle:03 FormatArgs:80" },
		{ "Misc.BeginFrame", 0, "FrameType:00 Cycle:03" },
		{ "Misc.EndFrame", 0, "FrameType:00 Cycle:03" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		capture_describe(capture, UID_NEW_TRACE + i, types[i].name, types[i].flags,
				 types[i].fields);
}

struct capture *capture_start(uint8_t protocol)
{
	struct capture *capture = capture_new(protocol);

	capture_describe_engine(capture);
	capture_event(capture, 1, UID_NEW_TRACE, "10000000|@0");
	capture_flush(capture);
	return capture;
}

static uint64_t parse_integer(const char *text)
{
	return *text == '@' ? CAPTURE_START + strtoull(text + 1, NULL, 0) : strtoull(text, NULL, 0);
}

static void put_number(GByteArray *bytes, uint8_t type, const char *text)
{
	double wide = strtod(text, NULL);
	float narrow = wide;

	if (!(type & 0x40))
		put(bytes, parse_integer(text), size_of(type));
	else
		put_text(bytes, type == 0x42 ? (char *)&narrow : (char *)&wide, size_of(type));
}

static void put_array(GByteArray *bytes, uint8_t type, const char *text)
{
	g_auto(GStrv) numbers = type & 8 ? NULL : g_strsplit(text, ",", -1);

	for (int i = 0; numbers && numbers[i]; i++)
		put_number(bytes, type & 0x7f, numbers[i]);
	for (; !numbers && *text; text++) {
		bool escaped = g_str_has_prefix(text, "\\u");
		g_autofree char *digits = escaped ? g_strndup(text + 2, 4) : NULL;

		put(bytes, escaped ? strtoul(digits, NULL, 16) : (uint8_t)*text, 1 << (type & 3));
		text += escaped ? 5 : 0;
	}
}

static void put_aux(GByteArray *bytes, uint16_t stream, int field, const void *data, size_t size)
{
	put(bytes, (stream == 1 ? 1 : 2) | field << 8 | size << 13, 4);
	put_text(bytes, data, size);
}

void capture_aux(struct capture *capture, uint16_t stream, int field, const void *data, size_t size)
{
	put_aux(pending(capture, stream), stream, field, data, size);
}

static void put_event(struct capture *capture, uint16_t stream, uint16_t uid, const char *text,
		      bool terminate)
{
	const struct type *type = g_hash_table_lookup(capture->types, GUINT_TO_POINTER(uid));
	g_auto(GStrv) values = g_strsplit(text, "|", -1);
	g_autoptr(GByteArray) body = g_byte_array_new();
	int given = g_strv_length(values);

	if (stream != 1) {
		put(body, uid << 1 | (uid >= 24), uid >= 24 ? 2 : 1);
		if (!(type->flags & CAPTURE_NO_SERIAL))
			put(body, capture->serial++, 3);
	}
	for (int i = 0; i < type->count; i++)
		if (size_of(type->fields[i]))
			put_number(body, type->fields[i], i < given ? values[i] : "0");
	for (int i = MIN(given, type->count) - 1; i >= 0; i--) {
		g_autoptr(GByteArray) data = g_byte_array_new();

		if (size_of(type->fields[i]) || !*values[i])
			continue;
		put_array(data, type->fields[i], values[i]);
		put_aux(body, stream, i, data->data, data->len);
	}
	if (terminate && type->flags & CAPTURE_AUX)
		put(body, stream == 1 ? 0xeeee03 : 6, stream == 1 ? 3 : 1);

	if (stream == 1)
		put_record(capture, stream, uid, body);
	else
		g_byte_array_append(pending(capture, stream), body->data, body->len);
}

void capture_event(struct capture *capture, uint16_t stream, uint16_t uid, const char *format, ...)
{
	g_autofree char *values = NULL;
	va_list arguments;

	va_start(arguments, format);
	values = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	put_event(capture, stream, uid, values, true);
}

void capture_open(struct capture *capture, uint16_t stream, uint16_t uid, const char *values)
{
	put_event(capture, stream, uid, values, false);
}

void capture_put_varint(GByteArray *bytes, uint64_t value)
{
	do {
		put(bytes, value % 128 + (value >= 128 ? 128 : 0), 1);
		value /= 128;
	} while (value);
}

void capture_batch(struct capture *capture, uint16_t stream, uint16_t uid, const char *entries)
{
	g_auto(GStrv) words = g_strsplit(entries, " ", -1);
	g_autoptr(GByteArray) data = g_byte_array_new();

	for (char **word = words; *word; word++) {
		const char *bits = strchr(*word, '+');
		uint64_t value = parse_integer(*word);

		if (bits)
			value = value << (uid == UID_BATCH_V1 ? 1 : 2) | parse_integer(bits + 1);
		capture_put_varint(data, value);
	}
	capture_open(capture, stream, uid, "");
	capture_aux(capture, stream, 0, data->data, data->len);
	capture_put(capture, stream, 6, 1);
}

void capture_send(struct capture *capture, uint16_t stream, size_t size)
{
	GByteArray *bytes = pending(capture, stream & 0x3fff);
	char encoded[UINT16_MAX];

	size = MIN(size, bytes->len);
	if (stream & CAPTURE_ENCODED) {
		int length = LZ4_compress_default((char *)bytes->data, encoded, size,
						  sizeof(encoded));

		put(capture->file, (6 + length) | (uint64_t)stream << 16 | (uint64_t)size << 32, 6);
		put_text(capture->file, encoded, length);
	} else {
		put(capture->file, (4 + size) | (uint64_t)stream << 16, 4);
		put_text(capture->file, (char *)bytes->data, size);
	}
	if (stream & CAPTURE_FLAGGED && capture->protocol == 7)
		put(capture->file, ++capture->verification, 8);
	g_byte_array_remove_range(bytes, 0, size);
}

static int compare_streams(const void *a, const void *b)
{
	return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

void capture_flush(struct capture *capture)
{
	g_autoptr(GList)
		streams = g_list_sort(g_hash_table_get_keys(capture->pending), compare_streams);

	for (GList *item = streams; item; item = item->next) {
		unsigned int stream = GPOINTER_TO_UINT(item->data);
		GByteArray *bytes = pending(capture, stream);

		while (bytes->len)
			capture_send(capture, stream | (bytes->len > 384 ? CAPTURE_ENCODED : 0),
				     4000);
	}
}

static void add_example_scopes(struct capture *capture)
{
	bool deltas = capture->protocol < 7;

	capture_describe(capture, UID_FREE, "Cpu.Load", 6, "Path:89 Size:02");
	capture_event(capture, 2, UID_THREAD_TIMING, "5");
	capture_put(capture, 2, 0x10 | (deltas ? 25 : 30) << 8, 8);
	capture_event(capture, 2, UID_FREE, "/Game/Map|7");
	capture_put(capture, 2, deltas ? 0x18 | 5 << 8 : 0x12 | 35 << 8, 8);

	if (capture->protocol == 7) {
		capture_batch(capture, 2, UID_BATCH_V3, "@10+1 2 10+1 19");
		capture_event(capture, 3, UID_METADATA, "9|2|24,42");
		capture_batch(capture, 2, UID_BATCH_V3, "@40+0 10+0");
	} else {
		uint16_t uid = capture->protocol == 5 ? UID_BATCH_V1 : UID_BATCH_V2;

		capture_batch(capture, 2, uid, "@10+1 1 10+1 2");
		capture_batch(capture, 2, uid, "@40+0 10+0");
	}
	capture_batch(capture, 3, UID_BATCH_V2, "@15+1 2 30+0");
}

struct capture *capture_example(uint8_t protocol)
{
	struct capture *capture = capture_start(protocol);

	capture_event(capture, 1, UID_THREAD_INFO, "2|Game\\u0000|1000");
	capture_event(capture, 1, UID_THREAD_INFO, "3|Worker|1001");
	capture_event(capture, 1, UID_TIMER, "1|Frame");
	capture_event(capture, 1, UID_TIMER, "2|Update");
	capture_event(capture, 1, UID_COUNTER, "1|Memory");
	capture_event(capture, 1, UID_BOOKMARK_SPEC, "4096|Level %%d");
	capture_flush(capture);
	capture_send(capture, 0x3fff, 0);

	add_example_scopes(capture);
	capture_event(capture, 2, UID_BEGIN_FRAME, "0|@8");
	capture_event(capture, 3, UID_COUNTER_INT, "1|@12|-3000000021");
	capture_flush(capture);

	capture_describe(capture, UID_FREE + 1, "Net.Packet", 2, "Peer:88 Sizes:81 Loss:42");
	capture_event(capture, 2, UID_BOOKMARK, "4096|@45|1,0x44,3,0,0,0");
	capture_event(capture, 3, UID_FREE + 1, "alpha|1,65535|0.5");
	capture_event(capture, 2, UID_END_FRAME, "0|@60");
	capture_event(capture, 3, UID_END_THREAD, "@70");
	capture_flush(capture);
	return capture;
}
