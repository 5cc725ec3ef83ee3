// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <inttypes.h>
#include <kselftest_harness.h>

#include <perfloom/builtin.h>
#include <perfloom/memory.h>
#include <perfloom/reader.h>

#include "shell.h"

#define BANNER "==7== Lackey, an example Valgrind tool\n==7== Command: ./a.out -x\n==7== \n"
#define LOG \
	"I  0401ab70,3\nI  0401ab73,5\n S 1fff000d08,8\nI  0401b770,1\n L 00001000,16\n M ffffffffff600000,512\n"
#define RECORDS "1 401ab73 1fff000d08 8 2\n0 401b770 1000 16 3\n2 401b770 ffffffffff600000 512 3\n"

/* The records of a file, a line each, then its damage; or the error. Valid until the next call. */
static const char *read_file(const char *path)
{
	static GString *text;
	const struct perfloom_batch *batch;
	struct perfloom_reader *reader;
	struct perfloom_trace *trace;

	if (perfloom_trace_open(path, NULL, &trace))
		return perfloom_error_message();
	text = text ? g_string_truncate(text, 0) : g_string_new("");
	if (perfloom_reader_open(perfloom_trace_find_stream(trace, "memory"), &reader))
		abort();
	while (perfloom_reader_next_batch(reader, &batch) > 0) {
		const struct perfloom_access64 *access = batch->entries;

		for (size_t i = 0; i < batch->count; i++, access++)
			g_string_append_printf(text, "%u %" PRIx64 " %" PRIx64 " %u %" PRIu64 "\n",
					       access->kind, access->ip, access->address,
					       access->size, access->cycle);
	}
	g_string_append(text, perfloom_trace_damage(trace) ?: "");
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
	return text->str;
}

static void save(const char *log, ssize_t size)
{
	if (!g_file_set_contents("log", log, size, NULL))
		abort();
}

static const char *read_log(const char *log)
{
	save(log, -1);
	return read_file("log");
}

FIXTURE(lackey){};
FIXTURE_SETUP(lackey)
{
	shell_enter_scratch();
}
FIXTURE_TEARDOWN(lackey)
{
}

TEST_F(lackey, accesses_get_their_instruction)
{
	EXPECT_STREQ(RECORDS, read_log(BANNER LOG "==7== Exit code: 0\n"));
	EXPECT_STREQ(RECORDS, read_log(LOG));
	EXPECT_STREQ(RECORDS, read_log("\xef\xbb\xbf" LOG));
	EXPECT_STREQ("0 10 2a 4 1\n", read_log("I  10,1\n L 2A,4"));
	EXPECT_STREQ("0 10 2a 4 1\n", read_log("I  00000010,1\rL 0000002a,4\r"));
	EXPECT_STREQ("", read_log("I  00000010,1\n"));
}

/* Long enough for both parsers, and for lines to straddle reads. */
TEST_F(lackey, noise_changes_no_record)
{
	static const char *const before[] = { "",
					      "",
					      "",
					      "\n",
					      "\r\n",
					      "no newline",
					      "cafe",
					      "50%\r",
					      " M src/main.c\n",
					      "I  am done, 3\n",
					      "SB 0401ab70\n",
					      "--7-- warning\n",
					      "all L 12,3\n",
					      " L " };
	static const char *const after[] = { "\n", "\n", "\r\n", " \n", "\r\r\n" };
	g_autoptr(GString) clean = g_string_new(""), noisy = g_string_new("");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_auto(GStrv) lines = g_strsplit(LOG, "\n", -1);
	g_autofree char *expected = NULL;

	for (int i = 0; i < 30000; i++) {
		g_string_append_printf(clean, "%s\n", lines[i % 6]);
		for (int bytes = i % 1000  ? 0 :
				 i == 9000 ? 1200000 :
					     4000 + i / 200;
		     bytes; bytes--)
			g_string_append_c(noisy, "\0\xff x"[bytes % 4]);
		g_string_append(noisy, before[g_rand_int(random) % G_N_ELEMENTS(before)]);
		g_string_append(noisy, lines[i % 6]);
		g_string_append(noisy, after[g_rand_int(random) % G_N_ELEMENTS(after)]);
	}
	expected = g_strdup(read_log(clean->str));
	ASSERT_TRUE(g_str_has_prefix(expected, RECORDS));
	ASSERT_TRUE(g_str_has_suffix(expected, "2 401b770 ffffffffff600000 512 15000\n"));
	save(noisy->str, noisy->len);
	EXPECT_EQ(0, strcmp(expected, read_file("log")));
}

TEST_F(lackey, broken_records_name_line_and_cause)
{
	static const char *const cases[][2] = {
		{ " L 1fffzz0d08,8", "the address is not a hexadecimal number" },
		{ "I  0401ab7g,3", "the address is not a hexadecimal number" },
		{ " S 1fff000d08", "the size is missing" },
		{ " S 1fff000d08,", "the size is not a number" },
		{ " S 1fff000d08,-8", "the size is not a number" },
		{ " M 1fff000d08,4294967296", "the size is too large" },
		{ " L 10000000000000000,8", "the address has more than 64 bits" },
	};
	g_autoptr(GString) padding = g_string_new("");

	for (int i = 0; i < 100; i++)
		g_string_append(padding, LOG);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *log = g_strconcat(padding->str, "\r\n", cases[i][0], "\n",
						   padding->str, NULL);
		g_autofree char *message = g_strdup_printf("log: line 602: %s in '%s'", cases[i][1],
							   cases[i][0]);

		EXPECT_STREQ(message, read_log(log));
	}
	EXPECT_STREQ("log: the lackey log has no instructions; run valgrind with --trace-mem=yes",
		     read_log(BANNER));
}

TEST_F(lackey, cut_logs_give_what_is_whole)
{
	EXPECT_STREQ(RECORDS "line 7: the log is cut short", read_log(LOG " L 1fff0"));
	EXPECT_STREQ(RECORDS "line 7: the log is cut short", read_log(LOG "I  0401b771,"));
	EXPECT_STREQ(RECORDS "line 7: the log is cut short", read_log(LOG " S"));
	EXPECT_STREQ(
		RECORDS
		"line 1: the log lacks its start; accesses before the first instruction are left out",
		read_log(" L 00001000,8\n" LOG));
}

TEST_F(lackey, convert_reads_a_pipe_and_spares_the_output)
{
	save(BANNER "hello\n" LOG, -1);
	EXPECT_EQ(0, shell("cat log | tracectl convert - -o out.loom")->status);
	EXPECT_STREQ(RECORDS, read_file("out.loom"));
	EXPECT_PRINTS("tracectl dump out.loom --stream memory --json | jq -r .kind",
		      "store\nload\nmodify\n");
	EXPECT_EQ(1, shell("echo ' L 1fff000d08' | cat log - | tracectl convert - -o out.loom")
			     ->status);
	EXPECT_STREQ(RECORDS, read_file("out.loom"));
}

TEST_F(lackey, the_command_and_other_output_are_noted)
{
	struct perfloom_trace *trace;

	save(BANNER "hello\n\nworld" LOG, -1);
	ASSERT_EQ(0, perfloom_trace_open("log", NULL, &trace));
	EXPECT_STREQ("./a.out -x", perfloom_trace_property(trace, PERFLOOM_PROPERTY_COMMAND));
	EXPECT_STREQ("other output on 2 of the log's lines",
		     perfloom_trace_property(trace, PERFLOOM_PROPERTY_OMISSIONS));
	perfloom_trace_close(trace);
}

TEST_F(lackey, a_real_log_gives_its_known_figures)
{
	uint64_t kinds[3] = { 0 }, sum = 0;
	const struct perfloom_batch *batch;
	struct perfloom_access64 last = { 0 };
	struct perfloom_reader *reader;
	struct perfloom_trace *trace;

	if (shell("test -e \"$PERFLOOM_TEST_DATA/memory/gzip.lackey.xz\"")->status)
		SKIP(return, "PERFLOOM_TEST_DATA has no memory/gzip.lackey.xz");
	ASSERT_EQ(
		0,
		shell("xz -dc \"$PERFLOOM_TEST_DATA/memory/gzip.lackey.xz\" | tracectl convert - -o gzip.loom")
			->status);
	EXPECT_LT(atol(shell("wc -c <gzip.loom")->out), 750000);

	ASSERT_EQ(0, perfloom_trace_open("gzip.loom", NULL, &trace));
	ASSERT_EQ(0, perfloom_reader_open(perfloom_trace_find_stream(trace, "memory"), &reader));
	while (perfloom_reader_next_batch(reader, &batch) > 0) {
		for (size_t i = 0; i < batch->count; i++) {
			last = ((const struct perfloom_access64 *)batch->entries)[i];
			kinds[last.kind]++;
			sum += last.address;
		}
	}
	EXPECT_EQ(1534655, kinds[PERFLOOM_ACCESS_LOAD]);
	EXPECT_EQ(443904, kinds[PERFLOOM_ACCESS_STORE]);
	EXPECT_EQ(21441, kinds[PERFLOOM_ACCESS_MODIFY]);
	EXPECT_EQ(0x838ab7b639d54e, sum);
	EXPECT_EQ(0x10cbbd, last.ip);
	EXPECT_EQ(7311783, last.cycle);
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
