// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>
#include <math.h>

#include <perfloom/writer.h>

#include "shell.h"
#include "synthetic.h"

static void write_commit(void)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "0 - property host web1\n"
				  "1ms  main   begin commit category=io\n"
				  "+1   main   int request -7\n"
				  "2ms  main   sleep\n"
				  "3ms  writer mark 'cache flushed'\n"
				  "31ms writer wake main\n"
				  "32ms main   end\n");
}

struct packet {
	uint64_t cycle;
	uint64_t address;
	float load;
	int16_t deltas[2];
	uint8_t kind;
	char host[3];
	uint8_t payload[];
};

static void write_packets(void)
{
	static const struct perfloom_label kinds[] = { { "load", 0 }, { "store", 1 }, {} };
	static const struct perfloom_field fields[] = {
		PERFLOOM_FIELD_WITH(struct packet, cycle, PERFLOOM_FIELD_CYCLE, NULL),
		PERFLOOM_FIELD_WITH(struct packet, address, PERFLOOM_FIELD_HEX, NULL),
		PERFLOOM_FIELD(struct packet, load),
		PERFLOOM_ARRAY_FIELD(struct packet, deltas),
		PERFLOOM_ENUM_FIELD(struct packet, kind, kinds),
		PERFLOOM_ARRAY_FIELD(struct packet, host),
		PERFLOOM_TAIL_FIELD(struct packet, payload),
	};
	static const struct perfloom_schema packets =
		PERFLOOM_VARIABLE_SCHEMA("packets", struct packet, payload,
					 PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED, fields);
	static const struct perfloom_schema raw = PERFLOOM_OPAQUE_SCHEMA("raw", 2, 0);
	static const struct packet entries[] = {
		{ 10, UINT64_MAX, 0.1f, { -1, 2 }, 0, { 'a', 'b', 'c' } },
		{ 20, 0x1000, NAN, { 3, 4 }, 1, "=1" },
		{ 30, 0x2000, 2, { 5, 6 }, 9, "" },
	};
	struct perfloom_writer *writer;
	struct perfloom_output *output;

	shell_enter_scratch();
	g_assert(!perfloom_writer_open("t.loom", NULL, &writer));
	g_assert(!perfloom_writer_add_stream(writer, &packets, &output));
	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
		g_assert(!perfloom_output_append(output, 0, &entries[i], packets.entry_size + i));
	g_assert(!perfloom_writer_add_stream(writer, &raw, &output));
	g_assert(!perfloom_output_append(output, 0, "\x01\xfe", 2));
	g_assert(!perfloom_writer_close(writer));
}

TEST(streams_are_merged_by_time)
{
	write_commit();
	EXPECT_PRINTS(
		"tracectl dump t.loom | grep -v ' threads '",
		"0.001000000 regions   thread=main[100/102] kind=begin name=commit category=io\n"
		"0.001000001 regions   thread=main[100/102] kind=argument name=request value=-7\n"
		"0.002000000 scheduler thread=main[100/102] other=none cpu=0 kind=switch state=sleeping\n"
		"0.003000000 marks     thread=writer[100/103] name=\"cache flushed\"\n"
		"0.031000000 scheduler thread=main[100/102] other=writer[100/103] cpu=0 kind=waking context=task source=unknown\n"
		"0.032000000 regions   thread=main[100/102] kind=end name=commit duration_ns=31000000\n");
	EXPECT_PRINTS(
		"tracectl dump t.loom --json --stream marks",
		"{\"stream\":\"marks\",\"time_ns\":3000000,\"thread\":3,\"pid\":100,\"tid\":103,\"thread_name\":\"writer\",\"name\":\"cache flushed\"}\n");
}

#define EXPECT_TIMES(options, times)                                                      \
	EXPECT_PRINTS("tracectl dump t.loom --json " options " | jq -cs 'map(.time_ns)'", \
		      times "\n")

TEST(a_window_includes_its_start_and_not_its_end)
{
	write_commit();
	EXPECT_TIMES("-s scheduler -s marks --from 2ms --to 31ms", "[2000000,3000000]");
	EXPECT_TIMES("--from 0.031", "[31000000,32000000]");
	EXPECT_TIMES("--from 1000001 --to +2ms", "[1000001,2000000]");
	EXPECT_TIMES("--from -1ms --limit 1", "[31000000]");
	EXPECT_TIMES("--from 1h", "[]");
	EXPECT_EQ(2, shell("tracectl dump t.loom --from 2ms --to 1ms")->status);
	EXPECT_EQ(2, shell("tracectl dump t.loom --from soon")->status);
}

TEST(conditions_choose_records)
{
	write_commit();
	EXPECT_TIMES("--where name=commit", "[1000000,32000000]");
	EXPECT_TIMES("--where name=commit --where kind!=begin", "[32000000]");
	EXPECT_TIMES("--where 'duration_ns >= 31000000'", "[32000000]");
	EXPECT_TIMES("--where 'duration_ns>30.5ms'", "[32000000]");
	EXPECT_TIMES("--where 'duration_ns>31ms'", "[]");
	EXPECT_TIMES("--where host=web1 -s marks", "[3000000]");
	EXPECT_TIMES("--where 'value<0'", "[1000001]");
	EXPECT_TIMES("--where other=writer", "[31000000]");
	EXPECT_TIMES("--where tid=103 -s marks -s regions", "[3000000]");
	EXPECT_TIMES("--where name=absent", "[]");
}

TEST(what_cannot_match_is_refused)
{
	write_commit();
	EXPECT_SHELL("tracectl dump t.loom -w nmae=x", 2, "",
		     "tracectl: no stream has the field 'nmae'\nTry 'tracectl dump --help'.\n");
	EXPECT_SHELL(
		"tracectl dump t.loom -s scheduler -w kind=wake", 2, "",
		"tracectl: the field 'kind' has no value 'wake'; it has: switch, waking\nTry 'tracectl dump --help'.\n");
	EXPECT_EQ(2, shell("tracectl dump t.loom -w name")->status);
	EXPECT_PRINTS("for w in cpu=x pid=x state=x time_ns=x 'duration_ns>5mss';"
		      " do tracectl dump t.loom -w $w 2>/dev/null; printf $?; done",
		      "22222");
	EXPECT_EQ(1, shell("tracectl dump t.loom -s region")->status);
	EXPECT_SHELL("tracectl dump t.loom >/dev/full", 1, "",
		     "tracectl: cannot write the records: No space left on device\n");
}

TEST(every_type_of_field)
{
	write_packets();
	EXPECT_PRINTS(
		"tracectl dump t.loom",
		"packets   cycle=10 address=0xffffffffffffffff load=0.1 deltas=[-1,2] kind=load packets.host=abc payload=[]\n"
		"packets   cycle=20 address=0x1000 load=nan deltas=[3,4] kind=store packets.host==1 payload=[0]\n"
		"packets   cycle=30 address=0x2000 load=2 deltas=[5,6] kind=9 packets.host=\"\" payload=[0,0]\n"
		"raw       data=01fe\n");
	EXPECT_PRINTS(
		"tracectl dump t.loom --json --from 11 --to 30",
		"{\"stream\":\"packets\",\"time_ns\":null,\"cycle\":20,\"address\":4096,\"load\":null,\"deltas\":[3,4],\"kind\":\"store\",\"packets.host\":\"=1\",\"payload\":[0]}\n");
	EXPECT_PRINTS("tracectl convert t.loom -s packets -f csv -o -",
		      "host,cycle,address,load,deltas,kind,packets.host,payload\n"
		      ",10,18446744073709551615,0.1,\"[-1,2]\",load,abc,[]\n"
		      ",20,4096,,\"[3,4]\",store,\"'=1\",[0]\n"
		      ",30,8192,2,\"[5,6]\",9,\"\",\"[0,0]\"\n");
	EXPECT_PRINTS(
		"for w in address=0xffffffffffffffff load=0.1 kind=1 kind=store 'address>4096';"
		" do tracectl dump t.loom --json -w $w | jq -cs 'map(.cycle)'; done",
		"[10]\n[10]\n[20]\n[20]\n[10,30]\n");
}

TEST(an_end_is_never_named_after_a_region_whose_end_was_lost)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1 a begin outer\n2 a begin inner\n3 b begin other\n"
				  "4 a end abandoned=1\n5 a end\n6 b end\n");
	EXPECT_PRINTS(
		"tracectl dump t.loom --json -w kind=end | jq -cs 'map([.name, .duration_ns])'",
		"[[\"outer\",3],[null,null],[\"other\",3]]\n");
}

TEST(hostile_names_stay_text)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1 a thread name='\\033]0;x\\007' host=h2\n"
				  "1 a mark '描画 \"q\"\\n\\377\\302\\233'\n");
	EXPECT_PRINTS(
		"tracectl dump t.loom -s marks",
		"0.000000001 marks     host=h2 thread=\"\\x1b]0;x\\x07\"[100/102] name=\"描画 \\\"q\\\"\\n\\xff\\u009b\"\n");
	EXPECT_PRINTS("tracectl dump t.loom -s marks --json | jq -r .name",
		      "描画 \"q\"\n\uFFFD\xc2\x9b\n");
	EXPECT_PRINTS("tracectl info t.loom | tail -n 2",
		      "Host  PID  TID  Thread\nh2    100  102  \\x1b]0;x\\x07\n");
}

static void wait_for_text(const char *path, const char *text)
{
	while (shell("grep -q %s %s", text, path)->status)
		g_usleep(5000);
}

TEST(following_shows_records_and_streams_as_they_come)
{
	struct synthetic *script;

	shell_enter_scratch();
	script = synthetic_start("t.loom");
	synthetic_add(script, "1 a begin first");
	synthetic_flush(script);
	shell("{ timeout 60 tracectl dump t.loom -f -s regions -s marks; echo exit $?; } >out 2>&1 &");
	wait_for_text("out", "first");

	synthetic_add(script, "2 b mark second");
	synthetic_flush(script);
	wait_for_text("out", "second");
	synthetic_add(script, "3 a end");
	synthetic_finish(script);
	wait_for_text("out", "exit");
	EXPECT_PRINTS("cat out",
		      "0.000000001 regions   thread=a[100/102] kind=begin name=first\n"
		      "0.000000002 marks     thread=b[100/103] name=second\n"
		      "0.000000003 regions   thread=a[100/102] kind=end name=first duration_ns=2\n"
		      "exit 0\n");
}

TEST(following_to_a_time_waits_for_the_stream_that_lags)
{
	struct perfloom_mark_entry mark = {};
	struct perfloom_output *marks, *frames;
	struct perfloom_writer *writer;

	shell_enter_scratch();
	ASSERT_EQ(0, perfloom_writer_open("t.loom", NULL, &writer));
	perfloom_writer_add_stream(writer, perfloom_builtin_schema(PERFLOOM_BUILTIN_MARKS), &marks);
	perfloom_output_append(marks, 1, &mark, sizeof(mark));
	perfloom_output_append(marks, 20, &mark, sizeof(mark));
	perfloom_writer_flush(writer);
	shell("{ timeout 60 tracectl dump t.loom -f --to 10 -s marks -s frames; echo exit $?; } >out 2>&1 &");
	wait_for_text("out", "marks");

	perfloom_writer_add_stream(writer, perfloom_builtin_schema(PERFLOOM_BUILTIN_FRAMES),
				   &frames);
	perfloom_output_append(frames, 2, &mark, sizeof(mark));
	perfloom_output_append(frames, 10, &mark, sizeof(mark));
	perfloom_writer_flush(writer);
	wait_for_text("out", "exit");
	EXPECT_PRINTS("cut -c -18 out", "0.000000001 marks \n0.000000002 frames\nexit 0\n");
	EXPECT_EQ(0, perfloom_writer_close(writer));
}

TEST(pipes_and_gzip_read_like_the_file)
{
	write_commit();
	EXPECT_PRINTS("tracectl dump t.loom >a; gzip -k t.loom;"
		      " cat t.loom | tracectl dump - | cmp - a; tracectl dump - <t.loom | cmp - a;"
		      " tracectl dump t.loom.gz | cmp - a; cat t.loom | tracectl dump -f - | wc -l",
		      "8\n");
}

TEST(the_example_prints_slow_regions)
{
	write_commit();
	EXPECT_PRINTS("cat t.loom | \"$PERFLOOM_BUILD\"/examples/watch | jq -r .name", "commit\n");
}

TEST_HARNESS_MAIN
