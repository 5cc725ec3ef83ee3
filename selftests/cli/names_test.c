// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whatever a stream calls its fields and puts in them, each output keeps its shape. */
#include <json-c/json.h>
#include <kselftest_harness.h>

#include <perfloom/writer.h>

#include "common/text.h"
#include "shell.h"

#define SEEDS 12
#define NR_FIELDS 12
#define NR_RECORDS 8
#define FIELD_SIZE 16

static const char *const pieces[] = {
	"host", "stream", "time_ns", "thread", "pid",	  "data",	  "=",	      "-",
	"@",	"\"",	  "\\",	     ",",      ";",	  "\n",		  "\r",	      "\t",
	" ",	"\xff",	  "\xfe",    "\xe6",   "\033[2J", "\xe2\x80\xae", "\xc2\x9b", "描画",
};

/* A NULL @distinct allows a name that has been given before. */
static const char *random_name(GRand *random, GHashTable *distinct)
{
	g_autoptr(GString) name = g_string_new(NULL);

	do {
		g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
	} while (g_rand_int_range(random, 0, 3) == 0 ||
		 (distinct && !g_hash_table_add(distinct, (char *)g_intern_string(name->str))));
	return g_intern_string(name->str);
}

static void fill_field(GRand *random, const struct perfloom_field *field, uint32_t *words,
		       struct perfloom_output *output)
{
	const char *text = random_name(random, NULL);

	for (size_t i = 0; i < FIELD_SIZE / sizeof(*words); i++) {
		if (field->type == PERFLOOM_TYPE_STRING)
			words[i] = perfloom_output_intern(output, text, strlen(text) + i % 2);
		else
			words[i] = field->labels ? g_rand_boolean(random) : g_rand_int(random);
	}
	if (field->type == PERFLOOM_TYPE_CHAR)
		memcpy(words, text, MIN(strlen(text), FIELD_SIZE));
}

static void write_trace(uint32_t seed)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	const struct perfloom_label labels[] = { { random_name(random, NULL), 0 }, {} };
	uint32_t entry[NR_FIELDS][FIELD_SIZE / sizeof(uint32_t)];
	struct perfloom_field fields[NR_FIELDS];
	const struct perfloom_schema schema = PERFLOOM_SCHEMA(random_name(random, NULL), entry,
							      PERFLOOM_STREAM_TIMED, fields);
	struct perfloom_writer *writer;
	struct perfloom_output *output;

	for (uint32_t i = 0; i < NR_FIELDS; i++) {
		uint32_t type = PERFLOOM_TYPE_U8 + (seed + i) % PERFLOOM_TYPE_STRING;

		fields[i] = (struct perfloom_field){
			.name = random_name(random, names),
			.type = type,
			.offset = i * FIELD_SIZE,
			.count = type == PERFLOOM_TYPE_CHAR ? FIELD_SIZE :
							      2 * g_rand_boolean(random),
			.labels = type <= PERFLOOM_TYPE_U16 ? labels : NULL,
			.unit = random_name(random, NULL),
		};
	}
	g_assert(!perfloom_writer_open("t.loom", NULL, &writer));
	g_assert(!perfloom_writer_set_property(writer, "host", random_name(random, NULL)));
	g_assert(!perfloom_writer_set_property(writer, "\033[2J\xff", random_name(random, NULL)));
	g_assert(!perfloom_writer_add_stream(writer, &schema, &output));
	for (int record = 0; record < NR_RECORDS; record++) {
		for (int i = 0; i < NR_FIELDS; i++)
			fill_field(random, &fields[i], entry[i], output);
		g_assert(!perfloom_output_append(output, record, entry, sizeof(entry)));
	}
	g_assert(!perfloom_writer_close(writer));
}

/* -1 if @text could drive a terminal. */
static int count_lines(const char *text)
{
	int lines = 0;

	if (!g_utf8_validate(text, -1, NULL))
		return -1;
	for (; *text; text = g_utf8_next_char(text)) {
		if (*text == '\n')
			lines++;
		else if (pl_text_is_control(g_utf8_get_char(text)))
			return -1;
	}
	return lines;
}

/* The lines that are objects with that many distinct keys. */
static int count_objects(const char *text, int keys)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	int count = 0;

	for (char **line = lines; *line && count_lines(*line) == 0; line++) {
		struct json_object *object = json_tokener_parse(*line);

		count += object && json_object_object_length(object) == keys;
		json_object_put(object);
	}
	return count;
}

/* The rows that have that many cells, each quoted or plain, and none a formula. */
static int count_rows(const char *text, int cells)
{
	static const char cell[] = "(\"(?! *[-=+@\t\r\n])([^\"\033]|\"\")*\"|-[0-9][0-9.e+-]*|"
				   "(?![-=+@])[^\",;\\s\033]*)";
	g_autofree char *pattern = g_strdup_printf("\\G(%s,){%d}%s\n", cell, cells - 1, cell);
	g_autoptr(GRegex) row = g_regex_new(pattern, 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int count = 0;

	if (!g_utf8_validate(text, -1, NULL))
		return -1;
	for (g_regex_match(row, text, 0, &match); g_match_info_matches(match); count++)
		g_match_info_next(match, NULL);
	return count;
}

TEST(every_output_keeps_its_shape)
{
	shell_enter_scratch();
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		write_trace(seed);
		EXPECT_EQ(NR_RECORDS, count_lines(shell("tracectl dump t.loom")->out));
		EXPECT_LT(NR_FIELDS, count_lines(shell("tracectl info t.loom --fields")->out));
		EXPECT_LT(NR_FIELDS, count_lines(shell("tracectl info t.loom --json")->out));
		EXPECT_EQ(1, count_lines(shell("tracectl dump t.loom -s absent")->err));
		EXPECT_EQ(NR_RECORDS,
			  count_objects(shell("tracectl dump t.loom --json")->out, 2 + NR_FIELDS));
		EXPECT_EQ(NR_RECORDS,
			  count_objects(shell("tracectl convert t.loom -f jsonl -o -")->out,
					3 + NR_FIELDS));
		EXPECT_EQ(1 + NR_RECORDS,
			  count_rows(shell("tracectl convert t.loom -f csv -o -")->out,
				     3 + NR_FIELDS));
	}
}

TEST_HARNESS_MAIN
