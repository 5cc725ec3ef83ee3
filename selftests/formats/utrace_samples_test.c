// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each NAME.utrace in $PERFLOOM_TEST_DATA/utrace was made by Epic's writer. NAME.events.txt is what
 * Epic's reader delivers from it, and NAME.expected.txt what the traced program says it emitted.
 */
#include <glob.h>
#include <inttypes.h>
#include <kselftest_harness.h>

#include <perfloom/threads.h>

#include "formats/utrace/values.h"
#include "utrace_check.h"

FIXTURE(samples)
{
	glob_t files;
};

FIXTURE_SETUP(samples)
{
	const char *folder = getenv("PERFLOOM_TEST_DATA");
	g_autofree char *pattern = g_strdup_printf("%s/utrace/*.utrace", folder ?: "");

	if (!folder)
		SKIP(return, "PERFLOOM_TEST_DATA is not set");
	ASSERT_EQ(0, glob(pattern, 0, NULL, &self->files));
}

FIXTURE_TEARDOWN(samples)
{
	globfree(&self->files);
}

static char **lines_beside(const char *path, const char *suffix)
{
	g_autofree char *name = g_strdup_printf("%.*s%s", (int)(strrchr(path, '.') - path), path,
						suffix);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(name, &text, NULL, NULL))
		g_error("cannot read %s", name);
	return g_strsplit(g_strchomp(text), "\n", -1);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool same_lines(const char *path, const GPtrArray *expected, const GPtrArray *seen)
{
	for (size_t i = 0; i < MAX(expected->len, seen->len); i++) {
		const char *theirs = i < expected->len ? expected->pdata[i] : "";
		const char *ours = i < seen->len ? seen->pdata[i] : "";

		if (strcmp(theirs, ours) != 0) {
			printf("# %s\n#  expected %.300s\n#  but got  %.300s\n", path, theirs,
			       ours);
			return false;
		}
	}
	return expected->len;
}

static void append_quoted(GString *line, const gunichar2 *units, size_t count)
{
	g_string_append_c(line, '"');
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(line, units[i] < ' ' || units[i] > '~' ? "\\u%04x" : "%c",
				       units[i]);
	g_string_append_c(line, '"');
}

struct events {
	GPtrArray *lines;
	GPtrArray *open[8]; /* the names of each stream's scopes */
	GTree *serialised;
};

static void append_raw_field(GString *line, const struct pl_utrace_event *event, int index)
{
	const struct pl_utrace_field *field = &event->type->fields[index];
	struct pl_utrace_bytes bytes = pl_utrace_array(event, index);
	size_t width = utrace_element_size(field->type);
	g_autofree gunichar2 *units = g_new(gunichar2, bytes.size + 1);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_append_printf(line, " %s=", field->name);
	if (field->type & UTRACE_STRING) {
		for (size_t i = 0; i < bytes.size / width; i++)
			units[i] = utrace_load(bytes.data + i * width, width);
		append_quoted(line, units, bytes.size / width);
	} else if (field->type & UTRACE_ARRAY) {
		pl_utrace_text(event, index, text);
		g_string_append(line, text->str);
	} else if (field->type & UTRACE_FLOAT) {
		g_string_append_printf(line, "%.17g", pl_utrace_real(event, index));
	} else {
		g_string_append_printf(line, field->type & UTRACE_SIGNED ? "%" PRId64 : "%" PRIu64,
				       pl_utrace_integer(event, index));
	}
}

static int take_event(const struct pl_utrace_event *event, void *data)
{
	static const char *const verbs[] = { "EVENT", "ENTER", "LEAVE" };
	struct events *events = data;
	GPtrArray **open = &events->open[event->stream % G_N_ELEMENTS(events->open)];
	GString *line = g_string_new(NULL);

	*open = *open ?: g_ptr_array_new();
	if (event->role == UTRACE_ENTER)
		g_ptr_array_add(*open, event->type->name);
	g_string_printf(line, "%s %u %s", verbs[event->role], event->stream,
			event->type ? event->type->name :
				      (char *)g_ptr_array_remove_index(*open, (*open)->len - 1));
	if (event->role != UTRACE_PLAIN)
		g_string_append_printf(line, " @%" PRIu64, event->cycle);
	for (int i = 0; event->type && i < event->type->nr_fields; i++)
		append_raw_field(line, event, i);
	if (event->has_serial)
		g_tree_insert(events->serialised, GSIZE_TO_POINTER(event->order), line->str);
	g_ptr_array_add(events->lines, g_string_free(line, false));
	return 0;
}

static int compare_orders(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static int compare_streams(const void *a, const void *b)
{
	return atoi(*(char *const *)a + strlen("EVENT")) -
	       atoi(*(char *const *)b + strlen("EVENT"));
}

static bool decode(const char *path, struct events *events)
{
	const struct perfloom_utrace_packet *packet;
	struct pl_utrace_decoder *decoder;
	struct perfloom_utrace *utrace;
	int result;

	if (perfloom_utrace_open(path, &utrace))
		return false;
	decoder = pl_utrace_decoder_new(perfloom_utrace_get_header(utrace)->protocol, take_event,
					events);
	while ((result = perfloom_utrace_next_packet(utrace, &packet)) > 0)
		pl_utrace_decoder_feed(decoder, packet);
	result = result || pl_utrace_decoder_finish(decoder) || pl_utrace_decoder_damage(decoder);
	pl_utrace_decoder_free(decoder);
	perfloom_utrace_close(utrace);
	for (size_t i = 0; i < G_N_ELEMENTS(events->open); i++)
		g_clear_pointer(&events->open[i], g_ptr_array_unref);
	return !result;
}

static bool comes_in_order(GTree *serialised, char **lines)
{
	GTreeNode *next = g_tree_node_first(serialised);

	for (; *lines && next; lines++)
		if (!strcmp(*lines, g_tree_node_value(next)))
			next = g_tree_node_next(next);
	return !next;
}

TEST_F(samples, events_are_those_of_epics_reader)
{
	for (char **path = self->files.gl_pathv; *path; path++) {
		g_auto(GStrv) lines = lines_beside(*path, ".events.txt");
		g_autoptr(GPtrArray) expected = g_ptr_array_new();
		g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GTree) serialised = g_tree_new(compare_orders);

		for (char **line = lines; *line; line++)
			if (!g_str_has_prefix(*line, "THREAD") &&
			    !g_str_has_prefix(*line, "RESULT"))
				g_ptr_array_add(expected, *line);
		ASSERT_TRUE(
			decode(*path, &(struct events){ .lines = seen, .serialised = serialised }));
		/* These sorts are stable. */
		g_ptr_array_sort(expected, compare_streams);
		g_ptr_array_sort(seen, compare_streams);
		EXPECT_TRUE(same_lines(*path, expected, seen));
		EXPECT_TRUE(comes_in_order(serialised, lines));
	}
}

struct open_scope {
	uint64_t cycle;
	char name[64];
	char category[16];
};

/* The facts of an imported trace. The samples' stream ids are our thread numbers. */
struct facts {
	GPtrArray *lines;
	struct perfloom_threads *threads;
	uint64_t start, frequency;
	struct open_scope open[8][8];
	int depths[8];
};

#define FACT(...) g_ptr_array_add(facts->lines, g_strdup_printf(__VA_ARGS__))
#define NUMBER(name) \
	(uint64_t) perfloom_field_integer(perfloom_schema_field(schema, name), entry, 0)
#define TEXT(name) \
	perfloom_field_text(perfloom_schema_field(schema, name), entry, 0, &(size_t){ 0 })

static uint64_t cycle_at(const struct facts *facts, uint64_t time_ns)
{
	return facts->start + time_ns * facts->frequency / 1000000000;
}

static void add_region_fact(struct facts *facts, const struct perfloom_schema *schema,
			    const struct perfloom_entry *entry, uint64_t cycle)
{
	int thread = NUMBER("thread"), *depth = &facts->depths[thread];
	struct open_scope *scope = &facts->open[thread][*depth];

	if (NUMBER("kind") == PERFLOOM_REGION_BEGIN) {
		scope->cycle = cycle;
		g_strlcpy(scope->name, TEXT("name"), sizeof(scope->name));
		g_strlcpy(scope->category, TEXT("text"), sizeof(scope->category));
		++*depth;
		return;
	}
	scope--;
	*depth -= NUMBER("kind") == PERFLOOM_REGION_END;
	if (NUMBER("kind") == PERFLOOM_REGION_ARGUMENT)
		FACT("enter tid=%d %s.%s @%" PRIu64 " %s=\"%s\"", thread, scope->category,
		     scope->name, scope->cycle - facts->start, TEXT("name"), TEXT("text"));
	else if (*scope->category)
		FACT("leave tid=%d %s.%s @%" PRIu64, thread, scope->category, scope->name,
		     cycle - facts->start);
	else
		FACT("scope tid=%d depth=%d begin=%" PRIu64 " end=%" PRIu64 " name=\"%s\"", thread,
		     *depth, scope->cycle, cycle, scope->name);
}

static void add_event_fact(struct facts *facts, const struct perfloom_schema *schema,
			   const struct perfloom_entry *entry)
{
	GString *line = g_string_new(NULL);

	g_string_printf(line, "event tid=%" PRIu64 " %s", NUMBER("thread") ?: 1, schema->name);
	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct perfloom_field *field = &schema->fields[i];
		const char *text = TEXT(field->name);
		long count = 0;
		g_autofree gunichar2 *units = g_utf8_to_utf16(text ?: "", -1, NULL, &count, NULL);

		if (g_ascii_islower(*field->name))
			continue;
		g_string_append_printf(line, " %s=", field->name);
		if (text && *text != '[')
			append_quoted(line, units, count);
		else
			utrace_append_field(line, field, entry);
	}
	g_ptr_array_add(facts->lines, g_string_free(line, false));
}

static void add_fact(const struct perfloom_schema *schema, const struct perfloom_entry *entry,
		     uint64_t time_ns, void *data)
{
	struct facts *facts = data;
	uint64_t cycle = cycle_at(facts, time_ns);
	int thread = NUMBER("thread");

	if (g_str_equal(schema->name, "$Trace.NewTrace")) {
		facts->start = NUMBER("StartCycle");
		facts->frequency = NUMBER("CycleFrequency");
		FACT("trace start=%" PRIu64 " frequency=%" PRIu64, facts->start, facts->frequency);
	} else if (g_str_equal(schema->name, "$Trace.ThreadInfo")) {
		const struct perfloom_thread *ours = perfloom_threads_find(facts->threads,
									   NUMBER("ThreadId"));

		FACT("thread tid=%u name=\"%s\" system=%u sort=%d", ours->number, ours->name,
		     ours->tid, (int)NUMBER("SortHint"));
	} else if (g_str_equal(schema->name, "CpuProfiler.EventSpec")) {
		FACT("timer id=%d name=\"%s\" file=\"%s\" line=%d", (int)NUMBER("Id"), TEXT("Name"),
		     TEXT("File"), (int)NUMBER("Line"));
	} else if (g_str_equal(schema->name, "Counters.Spec")) {
		FACT("counterspec id=%d type=%d hint=%d name=\"%s\"", (int)NUMBER("Id"),
		     (int)NUMBER("Type"), (int)NUMBER("DisplayHint"), TEXT("Name"));
	} else if (g_str_equal(schema->name, "regions")) {
		add_region_fact(facts, schema, entry, cycle);
	} else if (g_str_equal(schema->name, "values")) {
		FACT("counter tid=%d name=\"%s\" cycle=%" PRIu64 " value=%.17g", thread,
		     TEXT("name"), cycle,
		     ((const struct perfloom_value_entry *)entry->data)->value);
	} else if (g_str_equal(schema->name, "marks")) {
		FACT("bookmark tid=%d cycle=%" PRIu64 " text=\"%s\"", thread, cycle, TEXT("name"));
	} else if (g_str_equal(schema->name, "frames")) {
		FACT("frame-begin tid=%d type=%d cycle=%" PRIu64, thread,
		     !g_str_equal(TEXT("name"), "Game"), cycle);
	} else if (g_str_equal(schema->name, "Misc.EndFrame")) {
		FACT("frame-end tid=%d type=%d cycle=%" PRIu64, thread, (int)NUMBER("FrameType"),
		     cycle);
	} else if (g_str_has_prefix(schema->name, "Test.")) {
		add_event_fact(facts, schema, entry);
	}
}

static GPtrArray *facts_of(struct perfloom_trace *trace)
{
	struct facts facts = { .lines = g_ptr_array_new_with_free_func(g_free) };
	struct perfloom_stream *stream;

	perfloom_threads_open(trace, &facts.threads);
	utrace_each_entry(trace, "$Trace.NewTrace", add_fact, &facts);
	for (size_t i = 0; (stream = perfloom_trace_stream(trace, i)); i++)
		if (!g_str_equal(perfloom_stream_schema(stream)->name, "$Trace.NewTrace"))
			utrace_each_entry(trace, perfloom_stream_schema(stream)->name, add_fact,
					  &facts);
	perfloom_threads_close(facts.threads);
	return facts.lines;
}

/*
 * What a trace does not hold in that form, and the test of the events covers: threads' groups, and
 * the leaving of scopes without times. And the end of the last frame is one more boundary.
 */
static GPtrArray *expected_facts(const char *path)
{
	GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) lines = lines_beside(path, ".expected.txt");
	const char *last_end = NULL;

	for (char **line = lines; *line; line++) {
		GString *fact;

		if (g_str_has_prefix(*line, "leave") && g_str_has_suffix(*line, " @0"))
			continue;
		if (g_str_has_prefix(*line, "thread"))
			*strstr(*line, " group=") = '\0';
		if (g_str_has_prefix(*line, "frame-end"))
			last_end = *line;
		fact = g_string_new(*line);
		if (g_string_replace(fact, " @0 ", " ", 1))
			g_string_overwrite(fact, 0, "event");
		/* Engine 5.0 declares these without a sign. */
		if (strstr(path, "/ue50-"))
			g_string_replace(fact, "I8=-8 I16=-1600 I32=-320000 I64=-64000000000",
					 "I8=248 I16=63936 I32=4294647296 I64=18446744009709551616",
					 1);
		g_ptr_array_add(facts, g_string_free(fact, false));
	}
	if (last_end)
		g_ptr_array_add(facts,
				g_strconcat("frame-begin", last_end + strlen("frame-end"), NULL));
	return facts;
}

/* "Test.Seq" counts up across threads. */
static bool counts_up(const GPtrArray *facts)
{
	for (size_t i = 0, next = 0; i < facts->len; i++) {
		const char *number = strstr(facts->pdata[i], "Test.Seq N=");

		if (number && strtoul(strchr(number, '=') + 1, NULL, 10) != next++)
			return false;
	}
	return true;
}

TEST_F(samples, imports_hold_what_the_program_emitted)
{
	for (char **path = self->files.gl_pathv; *path; path++) {
		g_autoptr(GPtrArray) expected = expected_facts(*path);
		g_autoptr(GPtrArray) seen = NULL;
		struct perfloom_trace *trace;

		ASSERT_EQ(0, perfloom_trace_open(*path, NULL, &trace));
		seen = facts_of(trace);
		EXPECT_EQ(NULL, perfloom_trace_damage(trace));
		EXPECT_EQ(NULL, perfloom_trace_property(trace, PERFLOOM_PROPERTY_OMISSIONS));
		EXPECT_TRUE(counts_up(seen));
		g_ptr_array_sort(expected, compare_lines);
		g_ptr_array_sort(seen, compare_lines);
		EXPECT_TRUE(same_lines(*path, expected, seen));
		perfloom_trace_close(trace);
	}
}

TEST_F(samples, exports_keep_the_rules_and_the_records)
{
	static const char *const compared[][2] = { { "values", "name value" },
						   { "marks", "name" },
						   { "frames", "name" } };

	for (char **path = self->files.gl_pathv; *path; path++) {
		struct perfloom_trace *trace, *copy;
		g_autoptr(GByteArray) file = NULL;

		ASSERT_EQ(0, perfloom_trace_open(*path, NULL, &trace));
		file = utrace_export_bytes(trace, "utrace", NULL);
		EXPECT_STREQ("", utrace_broken_rule(file) ?: "");
		ASSERT_EQ(0, utrace_import_bytes(file->data, file->len, &copy));
		for (size_t i = 0; i < G_N_ELEMENTS(compared); i++) {
			g_autofree char *before =
				g_strdup(utrace_records(trace, compared[i][0], compared[i][1]));

			EXPECT_STREQ(before, utrace_records(copy, compared[i][0], compared[i][1]));
		}
		perfloom_trace_close(copy);
		perfloom_trace_close(trace);
	}
}

TEST_HARNESS_MAIN
