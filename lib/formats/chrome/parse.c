// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gathers one event at a time from the tokens that YAJL finds. */
#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "common/error.h"
#include "common/json.h"
#include "formats/chrome/import.h"

#define CHUNK_SIZE (512u << 10)
#define MAX_EVENT_MEGABYTES 1
#define MAX_TOKEN_MEGABYTES 16
#define MAX_NAME_KILOBYTES 1024
#define MAX_DEPTH 256

static const char *const member_keys[] = {
	[MEMBER_PHASE] = "ph",		[MEMBER_NAME] = "name",
	[MEMBER_CATEGORY] = "cat",	[MEMBER_TIME] = "ts",
	[MEMBER_DURATION] = "dur",	[MEMBER_PID] = "pid",
	[MEMBER_TID] = "tid",		[MEMBER_ID] = "id",
	[MEMBER_GLOBAL_ID] = "global",	[MEMBER_LOCAL_ID] = "local",
	[MEMBER_BIND_ID] = "bind_id",	[MEMBER_FLOW_IN] = "flow_in",
	[MEMBER_FLOW_OUT] = "flow_out", [MEMBER_ABANDONED] = KEY_ABANDONED,
};

enum token {
	TOKEN_NULL,
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_STRING
};

/* What a value is to us, by the containers around it. */
enum place {
	PLACE_TOP,
	PLACE_TRACE,
	PLACE_PROPERTIES,
	PLACE_EVENTS,
	PLACE_EVENT,
	PLACE_ID,
	PLACE_ARGUMENTS,
	PLACE_INSIDE_ARGUMENT, /* kept as JSON text */
	PLACE_IGNORED,
};

struct parser {
	struct import *import;
	yajl_handle handle;
	int error;
	uint8_t places[MAX_DEPTH];
	unsigned int depth;
	GString *key;
	GString *text; /* of a number, or of an argument that is an array or an object */
	struct event event;
	bool found_events;
	bool has_trace_object;
	bool progressed;
	bool restarted;
	uint64_t line; /* at the start of the chunk */
};

/* YAJL goes on if a callback returns true. */
static int go_on(struct parser *parser, int error)
{
	size_t size = parser->event.arguments->len + parser->text->len;

	parser->progressed = true;
	if (!error && size > MAX_EVENT_MEGABYTES << 20)
		error = pl_error(-E2BIG, "an event's arguments take over %d MB",
				 MAX_EVENT_MEGABYTES);
	parser->error = error;
	return !error;
}

static bool key_is(const struct parser *parser, const char *key)
{
	return parser->key->str[0] == key[0] && !strcmp(parser->key->str, key);
}

static void add_comma(GString *text)
{
	if (!strchr("[{:", text->str[text->len - 1]))
		g_string_append_c(text, ',');
}

static void take_nested(GString *text, enum token token, struct perfloom_string value)
{
	add_comma(text);
	if (token == TOKEN_STRING)
		pl_json_append_string(text, value.text, value.length);
	else
		g_string_append_len(text, value.text, value.length);
}

static void parse_number(const char *text, struct pl_argument *argument)
{
	double number;
	char *end;

	errno = 0;
	if (*text == '-')
		argument->value = g_ascii_strtoll(text, &end, 10);
	else
		argument->value = g_ascii_strtoull(text, &end, 10);
	argument->type = *text == '-' || argument->value <= INT64_MAX ? PERFLOOM_ARGUMENT_INT :
									PERFLOOM_ARGUMENT_UINT;
	if (!errno && !*end)
		return;
	number = g_ascii_strtod(text, NULL);
	argument->type = PERFLOOM_ARGUMENT_DOUBLE;
	memcpy(&argument->value, &number, sizeof(number));
}

static void take_argument(struct parser *parser, enum token token, struct perfloom_string value)
{
	struct pl_argument argument = { string_of(parser->key), PERFLOOM_ARGUMENT_TEXT, 0, value };

	if (token == TOKEN_NUMBER) {
		g_string_append_len(parser->text, value.text, value.length);
		parse_number(parser->text->str, &argument);
		argument.text.length = 0;
	}
	if (token != TOKEN_NULL)
		pl_chrome_add_argument(parser->event.arguments, &argument);
	g_string_truncate(parser->text, 0);
}

static int take_member(struct parser *parser, struct perfloom_string value)
{
	enum member member = 0;

	while (member < NR_MEMBERS && !key_is(parser, member_keys[member]))
		member++;
	if (member == NR_MEMBERS)
		return 0;
	if (value.length > MAX_NAME_KILOBYTES << 10)
		return pl_error(-E2BIG, "an event's \"%s\" is longer than %d KB", parser->key->str,
				MAX_NAME_KILOBYTES);
	g_string_truncate(parser->event.members[member], 0);
	g_string_append_len(parser->event.members[member], value.text, value.length);
	return 0;
}

static int take_scalar(struct parser *parser, enum token token, struct perfloom_string value)
{
	int error = 0;

	switch (parser->places[parser->depth]) {
	case PLACE_EVENT:
	case PLACE_ID:
		error = token == TOKEN_NULL ? 0 : take_member(parser, value);
		break;
	case PLACE_ARGUMENTS:
		take_argument(parser, token, value);
		break;
	case PLACE_INSIDE_ARGUMENT:
		take_nested(parser->text, token, value);
		break;
	case PLACE_TRACE:
	case PLACE_PROPERTIES:
		if (token != TOKEN_NULL)
			error = pl_chrome_take_property(parser->import, parser->key->str, value);
		break;
	}
	return go_on(parser, error);
}

static int on_null(void *parser)
{
	return take_scalar(parser, TOKEN_NULL, pl_string("null"));
}

static int on_boolean(void *parser, int value)
{
	return take_scalar(parser, TOKEN_WORD, pl_string(value ? "true" : "false"));
}

static int on_number(void *parser, const char *text, size_t length)
{
	return take_scalar(parser, TOKEN_NUMBER, (struct perfloom_string){ text, length });
}

static int on_string(void *parser, const unsigned char *text, size_t length)
{
	return take_scalar(parser, TOKEN_STRING, (struct perfloom_string){ (char *)text, length });
}

static int on_key(void *data, const unsigned char *text, size_t length)
{
	struct parser *parser = data;

	if (parser->places[parser->depth] == PLACE_INSIDE_ARGUMENT) {
		take_nested(parser->text, TOKEN_STRING,
			    (struct perfloom_string){ (char *)text, length });
		g_string_append_c(parser->text, ':');
	} else {
		g_string_truncate(parser->key, 0);
		g_string_append_len(parser->key, (const char *)text, length);
	}
	return go_on(parser, 0);
}

static enum place place_inside(struct parser *parser, bool is_object)
{
	switch (parser->places[parser->depth]) {
	case PLACE_TOP:
		parser->has_trace_object = is_object;
		return is_object ? PLACE_TRACE : PLACE_EVENTS;
	case PLACE_TRACE:
		if (key_is(parser, "samples"))
			pl_chrome_omit(parser->import, "the file's \"samples\"");
		if (!is_object)
			return key_is(parser, "traceEvents") ? PLACE_EVENTS : PLACE_IGNORED;
		return key_is(parser, "otherData") || key_is(parser, "metadata") ?
			       PLACE_PROPERTIES :
			       PLACE_IGNORED;
	case PLACE_EVENTS:
		return is_object ? PLACE_EVENT : PLACE_IGNORED;
	case PLACE_EVENT:
		if (is_object && key_is(parser, "args"))
			return PLACE_ARGUMENTS;
		return is_object && key_is(parser, "id2") ? PLACE_ID : PLACE_IGNORED;
	case PLACE_INSIDE_ARGUMENT:
		add_comma(parser->text);
		return PLACE_INSIDE_ARGUMENT;
	case PLACE_ARGUMENTS:
		return PLACE_INSIDE_ARGUMENT;
	default:
		return PLACE_IGNORED;
	}
}

static int enter(struct parser *parser, char bracket)
{
	enum place place = place_inside(parser, bracket == '{');

	if (parser->depth + 1 == MAX_DEPTH)
		return go_on(parser,
			     pl_error(-E2BIG, "the JSON nests over %d deep", MAX_DEPTH - 1));
	parser->places[++parser->depth] = place;
	parser->found_events |= place == PLACE_EVENTS;
	if (place == PLACE_INSIDE_ARGUMENT)
		g_string_append_c(parser->text, bracket);
	return go_on(parser, 0);
}

static int end_event(struct parser *parser)
{
	struct event *event = &parser->event;
	int error;

	event->number++;
	error = pl_chrome_take_event(parser->import, event);
	for (size_t i = 0; i < NR_MEMBERS; i++)
		g_string_truncate(event->members[i], 0);
	g_string_truncate(event->arguments, 0);
	return error;
}

static int leave(struct parser *parser, char bracket)
{
	enum place place = parser->places[parser->depth--];

	if (place == PLACE_INSIDE_ARGUMENT) {
		g_string_append_c(parser->text, bracket);
		if (parser->places[parser->depth] == PLACE_ARGUMENTS)
			take_argument(parser, TOKEN_STRING, string_of(parser->text));
	}
	return go_on(parser, place == PLACE_EVENT ? end_event(parser) : 0);
}

static int on_object(void *parser)
{
	return enter(parser, '{');
}

static int on_object_end(void *parser)
{
	return leave(parser, '}');
}

static int on_array(void *parser)
{
	return enter(parser, '[');
}

static int on_array_end(void *parser)
{
	return leave(parser, ']');
}

static void start_yajl(struct parser *parser)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_object_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_array_end,
	};

	if (parser->handle)
		yajl_free(parser->handle);
	parser->handle = yajl_alloc(&callbacks, NULL, parser);
	yajl_config(parser->handle, yajl_dont_validate_strings, 1);
	parser->depth = 0;
}

/* Tools that append events leave a comma after the last, which YAJL refuses. It starts afresh. */
static void skip_last_comma(struct parser *parser)
{
	const char *opening = parser->has_trace_object ? "{\"traceEvents\":[" : "[";

	parser->restarted = true;
	start_yajl(parser);
	yajl_parse(parser->handle, (const unsigned char *)opening, strlen(opening));
}

static int syntax_error(struct parser *parser)
{
	unsigned char *message = yajl_get_error(parser->handle, 0, NULL, 0);

	pl_set_message("not valid JSON: %s", g_strchomp((char *)message));
	yajl_free_error(parser->handle, message);
	return -EBADMSG;
}

/* Consumes some of @chunk. */
static int parse_chunk(struct parser *parser, const char *chunk, size_t size)
{
	yajl_status status = yajl_parse(parser->handle, (const unsigned char *)chunk, size);
	size_t used = status == yajl_status_ok ? size : yajl_get_bytes_consumed(parser->handle);
	int error = parser->error;

	used = MIN(used, size);
	if (status == yajl_status_error && parser->places[parser->depth] == PLACE_EVENTS && used &&
	    chunk[used - 1] == ']' && !parser->restarted) {
		skip_last_comma(parser);
		used--;
	} else if (status == yajl_status_error) {
		error = syntax_error(parser);
	}
	for (const char *at = chunk; (at = memchr(at, '\n', chunk + used - at)); at++)
		parser->line++;
	pl_input_consume(parser->import->input, used);
	return error;
}

static int parse_input(struct parser *parser)
{
	struct pl_input *input = parser->import->input;
	uint64_t last_token = 0;
	const char *chunk;
	ssize_t size = pl_input_peek(input, 3, &chunk);

	if (size >= 3 && !memcmp(chunk, "\xef\xbb\xbf", 3))
		pl_input_consume(input, 3);
	while (size >= 0 && (size = pl_input_peek(input, CHUNK_SIZE, &chunk)) > 0) {
		int error = parse_chunk(parser, chunk, size);

		if (parser->progressed)
			last_token = pl_input_offset(input);
		parser->progressed = false;
		if (!error && pl_input_offset(input) - last_token > MAX_TOKEN_MEGABYTES << 20)
			error = pl_error(-E2BIG, "a value takes over %d MB", MAX_TOKEN_MEGABYTES);
		if (error)
			return pl_error(error, "line %" PRIu64 ", near byte %" PRIu64 ": %s",
					parser->line, pl_input_offset(input),
					perfloom_error_message());
	}
	return size;
}

/* The array form needs no closing bracket. Anything else that is left open was cut. */
static int check_end(const struct parser *parser)
{
	struct import *import = parser->import;

	if (!parser->found_events)
		return pl_error(-EBADMSG,
				"the JSON has no \"traceEvents\" array, so it is no trace");
	if (parser->event.number && !import->nr_understood)
		return pl_error(-EBADMSG,
				"no element of the JSON array has the \"ph\" of a trace event");
	if (parser->depth > !parser->has_trace_object)
		pl_input_note_damage(import->input,
				     "the JSON is cut short after %" PRIu64 " events",
				     parser->event.number);
	return 0;
}

int pl_chrome_parse(struct import *import)
{
	g_autoptr(GString) key = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) arguments = g_string_new(NULL);
	struct parser parser = {
		.import = import,
		.key = key,
		.text = text,
		.event.arguments = arguments,
		.line = 1,
	};
	int error;

	for (size_t i = 0; i < NR_MEMBERS; i++)
		parser.event.members[i] = g_string_new(NULL);
	start_yajl(&parser);
	error = parse_input(&parser) ?: check_end(&parser);
	yajl_free(parser.handle);
	for (size_t i = 0; i < NR_MEMBERS; i++)
		g_string_free(parser.event.members[i], true);
	return error;
}
