// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tracectl cut and tracectl merge. */
#include <kselftest_harness.h>

#include "loom.h"
#include "shell.h"
#include "synthetic.h"

static struct perfloom_trace *opened(const char *path)
{
	struct perfloom_trace *trace;

	must(perfloom_trace_open(path, NULL, &trace));
	return trace;
}

static void append_field(GString *text, const struct perfloom_field *field,
			 const struct perfloom_entry *entry)
{
	int64_t value = perfloom_field_integer(field, entry, 0);
	size_t length;
	const char *word = perfloom_field_text(field, entry, 0, &length) ?:
				   perfloom_field_label(field, value);

	if (word)
		g_string_append_printf(text, " %s", word);
	else
		g_string_append_printf(text, " %d", (int)value);
}

/* "STAMP FIELD...;" for each record. Valid until the next call. */
static const char *listed(const char *path, const char *name, const char *field_names)
{
	struct perfloom_trace *trace = opened(path);
	struct perfloom_stream *stream = perfloom_trace_find_stream(trace, name);
	struct perfloom_reader *reader = reader_of(stream);
	g_auto(GStrv) fields = g_strsplit(field_names, " ", -1);
	g_autoptr(GString) text = g_string_new(NULL);
	struct perfloom_stream_record record;
	static char result[1024];

	while (must(perfloom_reader_next(reader, &record))) {
		g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, text->len ? "; " : "",
				       record.stamp);
		for (char **field = fields; *field; field++)
			append_field(text,
				     perfloom_schema_field(perfloom_stream_schema(stream), *field),
				     &record.entry);
	}
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
	g_strlcpy(result, text->str, sizeof(result));
	return result;
}

static const char *property(const char *path, const char *key)
{
	struct perfloom_trace *trace = opened(path);
	const char *value = g_intern_string(perfloom_trace_property(trace, key) ?: "(none)");

	perfloom_trace_close(trace);
	return value;
}

static void write_cycles(const char *path, bool with_times)
{
	static const struct perfloom_field fields[] = { { "cycle", PERFLOOM_TYPE_U64,
							  .flags = PERFLOOM_FIELD_CYCLE } };
	struct perfloom_schema cycles =
		PERFLOOM_SCHEMA("steps", uint64_t, PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED,
				fields);
	struct perfloom_schema numbers = numbered_schema("numbers");
	struct loom loom;

	must(perfloom_writer_open(path, NULL, &loom.writer));
	for (uint64_t cycle = 1; cycle <= 4; cycle++)
		must(perfloom_output_append(loom_stream(&loom, &cycles), 0, &cycle, sizeof(cycle)));
	if (with_times)
		must(numbered_append(loom_stream(&loom, &numbers), 0, 3));
	must(perfloom_writer_close(loom.writer));
}

TEST(a_slice_restates_its_threads_and_outages)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "0 - property host here\n"
				  "1 gone exit\n"
				  "2 main begin outer\n"
				  "3 main rename name=renamed\n"
				  "4 - losing scheduler cpu=0\n"
				  "5 - losing scheduler cpu=1\n"
				  "6 - recovered scheduler cpu=0\n"
				  "7 - lost regions 5\n"
				  "2000000000 main begin inner\n"
				  "2000000001 main end\n"
				  "2000000002 main end\n"
				  "2000000003 late begin open\n"
				  "2000000004 late end\n"
				  "2000000005 - overwritten marks cpu=2\n");

	EXPECT_PRINTS("tracectl cut t.loom --from 2.0 --to 2000000004 -o s.loom 2>/dev/null", "");
	EXPECT_STREQ("2000000000 3 renamed seen; 2000000003 4 late seen",
		     listed("s.loom", "threads", "thread name kind"));
	EXPECT_STREQ(
		"2000000000 begin inner; 2000000001 end ; 2000000002 end ; 2000000003 begin open",
		listed("s.loom", "regions", "kind name"));
	EXPECT_STREQ("2000000000 begins scheduler 1; 2000000003 overwritten marks 2",
		     listed("s.loom", "losses", "kind stream cpu"));
	EXPECT_STREQ("here", property("s.loom", "host"));
	EXPECT_PRINTS("tracectl cut s.loom --from -1 -o - | tracectl info - --strict >/dev/null",
		      "");
}

TEST(cycles_are_cut_where_there_are_no_times_or_on_request)
{
	shell_enter_scratch();
	write_cycles("cycles.loom", false);
	write_cycles("both.loom", true);
	EXPECT_PRINTS("tracectl cut cycles.loom --from 2 --to 4 -o s.loom", "");
	EXPECT_STREQ("2; 3", listed("s.loom", "steps", ""));
	EXPECT_SHELL("tracectl cut both.loom --from 20 -o s.loom", 0, "",
		     "tracectl: stream \"steps\" has no times, and was copied whole\n");
	EXPECT_STREQ("1; 2; 3; 4", listed("s.loom", "steps", ""));
	EXPECT_EQ(0, shell("tracectl cut both.loom --cycles --from +2 -o s.loom")->status);
	EXPECT_STREQ("3; 4", listed("s.loom", "steps", ""));
}

TEST(a_failure_leaves_the_output_untouched)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "5s main mark a\n6s main mark b\n");
	shell("echo precious >out; echo noise >junk");
	EXPECT_SHELL(
		"tracectl cut t.loom --from 1s --to 2s -o out", 1, "",
		"tracectl: the slice lies outside the trace, which runs from 5.000000 to 6.000000; +1s counts from its start\n");
	EXPECT_SHELL(
		"tracectl merge t.loom t.loom -o out", 1, "",
		"tracectl: t.loom has no wall-clock anchor, so it can be aligned only by its start\n");
	EXPECT_SHELL("tracectl cut t.loom --from +0 -o ./t.loom", 1, "",
		     "tracectl: ./t.loom is an input: write to another file\n");
	EXPECT_EQ(1, shell("tracectl merge t.loom junk -o out")->status);
	EXPECT_EQ(2, shell("tracectl cut t.loom -o out")->status);
	EXPECT_EQ(2, shell("tracectl cut t.loom --from 6s --to 5s -o out")->status);
	EXPECT_PRINTS("cat out; ls -A", "precious\njunk\nout\nt.loom\n");
}

static void write_two_hosts(void)
{
	shell_enter_scratch();
	synthetic_write("a.loom", "0 - property host client\n"
				  "0 - property realtime_offset_ns 1100\n"
				  "10 main begin call\n"
				  "11 main sleep cpu=3\n"
				  "12 - counter busy 1\n"
				  "40 main end\n");
	synthetic_write("b.loom", "0 - property host server\n"
				  "0 - property realtime_offset_ns 1000\n"
				  "120 main begin serve\n"
				  "121 main sleep cpu=1\n"
				  "122 - counter busy 2\n"
				  "130 main end\n");
}

TEST(hosts_are_merged_on_their_wall_clocks_and_stay_apart)
{
	write_two_hosts();
	EXPECT_PRINTS("tracectl merge a.loom b.loom -o m.loom", "");
	EXPECT_STREQ("110 2 call; 120 3 serve; 130 3 ; 140 2 ",
		     listed("m.loom", "regions", "thread name"));
	EXPECT_STREQ("110 2 client 102; 120 3 server 102",
		     listed("m.loom", "threads", "thread host tid"));
	EXPECT_STREQ("111 2 3; 121 3 5", listed("m.loom", "scheduler", "thread cpu"));
	EXPECT_STREQ("112 client/busy; 122 server/busy", listed("m.loom", "counters", "name"));
	EXPECT_STREQ("1000", property("m.loom", "realtime_offset_ns"));
	EXPECT_STREQ("client, server", property("m.loom", "host"));

	EXPECT_PRINTS("tracectl merge m.loom a.loom -o again.loom", "");
	EXPECT_STREQ("110 client; 110 client; 120 server", listed("again.loom", "threads", "host"));
}

TEST(runs_can_be_aligned_by_their_starts)
{
	write_two_hosts();
	EXPECT_PRINTS("tracectl merge a.loom b.loom --align start -o m.loom", "");
	EXPECT_STREQ("120 call; 120 serve; 130 ; 150 ", listed("m.loom", "regions", "name"));
	EXPECT_STREQ("(none)", property("m.loom", "realtime_offset_ns"));
}

TEST(streams_that_cannot_be_joined_are_numbered_and_damage_is_passed_on)
{
	shell_enter_scratch();
	write_cycles("a.loom", false);
	shell("head -c -1 a.loom >b.loom");
	EXPECT_EQ(0, shell("tracectl merge a.loom b.loom -o m.loom")->status);
	EXPECT_STREQ("1; 2; 3; 4", listed("m.loom", "steps", ""));
	EXPECT_STREQ("1; 2; 3; 4", listed("m.loom", "steps#2", ""));
	EXPECT_TRUE(g_str_has_prefix(property("m.loom", "damage"), "b.loom: it is cut short"));
	EXPECT_EQ(1, shell("tracectl merge a.loom b.loom -o m.loom --strict")->status);
}

TEST_HARNESS_MAIN
