// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * NVIDIA's NVTX, which loads the library that NVTX_INJECTION64_PATH names and lets it fill tables of
 * functions. The handle of a domain or of a registered string is its text. A domain is a category.
 */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "ranges.h"

#define TABLE_OF_CALLBACKS 1
#define MODULE_CORE 1
#define MODULE_DOMAINS 5
#define DEFAULT_CATEGORY "nvtx"
#define UTF8_MAX 4

enum message_type {
	MESSAGE_TEXT = 1,
	MESSAGE_WIDE,
	MESSAGE_REGISTERED
};
enum payload_type {
	PAYLOAD_U64 = 1,
	PAYLOAD_I64,
	PAYLOAD_F64,
	PAYLOAD_U32,
	PAYLOAD_I32,
	PAYLOAD_F32
};

struct attributes {
	uint16_t version;
	uint16_t size;
	uint32_t category;
	int32_t colour_type;
	uint32_t colour;
	int32_t payload_type;
	int32_t reserved;
	union {
		uint64_t u64;
		int64_t i64;
		double f64;
		uint32_t u32;
		int32_t i32;
		float f32;
	} payload;
	int32_t message_type;
	const void *message;
};

typedef void (*any_function)(void);

struct callbacks {
	size_t size;
	int (*get_table)(int module, any_function ***table, unsigned int *size);
};

struct text {
	char bytes[PERFLOOM_TEXT_MAX + 1];
};

/* wcstombs() would follow the program's locale, which is mostly "C". */
static const char *narrow(const wchar_t *wide, struct text *text)
{
	size_t length = 0;

	for (; wide && *wide && length + UTF8_MAX < sizeof(text->bytes); wide++) {
		uint32_t code = (uint32_t)*wide & 0x1fffff;
		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		text->bytes[length++] = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
		while (more--)
			text->bytes[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	text->bytes[length] = '\0';
	return text->bytes;
}

static const char *message_of(const struct attributes *event, struct text *text)
{
	int type = event && event->size >= sizeof(*event) ? event->message_type : 0;

	if (type == MESSAGE_WIDE)
		return narrow(event->message, text);
	return type == MESSAGE_TEXT || type == MESSAGE_REGISTERED ? event->message : "";
}

static void add_payload(const struct attributes *event)
{
	int type = event && event->size >= sizeof(*event) ? event->payload_type : 0;

	if (type == PAYLOAD_U64 || type == PAYLOAD_U32)
		perfloom_arg_uint("payload",
				  type == PAYLOAD_U64 ? event->payload.u64 : event->payload.u32);
	else if (type == PAYLOAD_I64 || type == PAYLOAD_I32)
		perfloom_arg_int("payload",
				 type == PAYLOAD_I64 ? event->payload.i64 : event->payload.i32);
	else if (type == PAYLOAD_F64 || type == PAYLOAD_F32)
		perfloom_arg_double("payload",
				    type == PAYLOAD_F64 ? event->payload.f64 : event->payload.f32);
}

static void mark_text(const char *message)
{
	perfloom_mark(message);
}

static void mark_wide(const wchar_t *message)
{
	struct text text;

	perfloom_mark(narrow(message, &text));
}

static void mark(const struct attributes *event)
{
	struct text text;

	perfloom_mark(message_of(event, &text));
}

static void mark_in(const char *domain __attribute__((unused)), const struct attributes *event)
{
	mark(event);
}

static uint64_t start_wide(const wchar_t *message)
{
	struct text text;

	return range_start(narrow(message, &text));
}

static uint64_t start(const struct attributes *event)
{
	struct text text;

	return range_start(message_of(event, &text));
}

static uint64_t start_in(const char *domain __attribute__((unused)), const struct attributes *event)
{
	return start(event);
}

static void stop_in(const char *domain __attribute__((unused)), uint64_t id)
{
	range_stop(id);
}

static int push_text(const char *message)
{
	return range_push(DEFAULT_CATEGORY, message);
}

static int push_wide(const wchar_t *message)
{
	struct text text;

	return push_text(narrow(message, &text));
}

static int push_in(const char *domain, const struct attributes *event)
{
	struct text text;
	int level = range_push(domain ? domain : DEFAULT_CATEGORY, message_of(event, &text));

	add_payload(event);
	return level;
}

static int push(const struct attributes *event)
{
	return push_in(NULL, event);
}

static int pop_in(const char *domain __attribute__((unused)))
{
	return range_pop();
}

static char *keep_text(const char *name)
{
	return name ? strdup(name) : NULL;
}

static char *keep_wide(const wchar_t *name)
{
	struct text text;

	return keep_text(narrow(name, &text));
}

static char *keep_text_in(const char *domain __attribute__((unused)), const char *name)
{
	return keep_text(name);
}

static char *keep_wide_in(const char *domain __attribute__((unused)), const wchar_t *name)
{
	return keep_wide(name);
}

static bool fill(const struct callbacks *callbacks, int module, const any_function *functions,
		 unsigned int count)
{
	any_function **table;
	unsigned int size;

	if (!callbacks->get_table(module, &table, &size))
		return false;
	for (unsigned int id = 0; id < count && id <= size; id++) {
		if (functions[id] && table[id])
			*table[id] = functions[id];
	}
	return true;
}

/* Returns 0 if it fails. */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id))
{
	static const any_function core[] = {
		[1] = (any_function)mark,	 [2] = (any_function)mark_text,
		[3] = (any_function)mark_wide,	 [4] = (any_function)start,
		[5] = (any_function)range_start, [6] = (any_function)start_wide,
		[7] = (any_function)range_stop,	 [8] = (any_function)push,
		[9] = (any_function)push_text,	 [10] = (any_function)push_wide,
		[11] = (any_function)range_pop,
	};
	static const any_function domains[] = {
		[1] = (any_function)mark_in,	   [2] = (any_function)start_in,
		[3] = (any_function)stop_in,	   [4] = (any_function)push_in,
		[5] = (any_function)pop_in,	   [10] = (any_function)keep_text_in,
		[11] = (any_function)keep_wide_in, [12] = (any_function)keep_text,
		[13] = (any_function)keep_wide,
	};
	const struct callbacks *callbacks = get_exports(TABLE_OF_CALLBACKS);

	if (!callbacks || callbacks->size < sizeof(*callbacks))
		return 0;
	/* Version 1 has no domains. */
	fill(callbacks, MODULE_DOMAINS, domains, sizeof(domains) / sizeof(*domains));
	return fill(callbacks, MODULE_CORE, core, sizeof(core) / sizeof(*core));
}
