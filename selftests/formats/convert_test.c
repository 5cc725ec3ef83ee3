// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <kselftest_harness.h>

#include "common/error.h"
#include "formats/format.h"
#include "shell.h"
#include "synthetic.h"

/* A format of this test's own: "toy", and then a mark's name on each line. */
static enum pl_match sniff_toy(const char *head, size_t size G_GNUC_UNUSED)
{
	return g_str_has_prefix(head, "toy\n") ? PL_MATCH_YES : PL_MATCH_NO;
}

static int import_toy(struct pl_input *input, struct perfloom_writer *writer)
{
	struct perfloom_output *marks;
	const char *line;
	ssize_t size;
	int status = perfloom_writer_add_stream(writer,
						perfloom_builtin_schema(PERFLOOM_BUILTIN_MARKS),
						&marks);

	for (int number = 1; !status; number++) {
		struct perfloom_mark_entry mark = {};

		size = pl_input_peek(input, PL_SNIFF_SIZE, &line);
		if (size <= 0)
			return (int)size;
		size = strchrnul(line, '\n') - line;
		mark.name = perfloom_output_intern(marks, line, size);
		if (g_str_has_prefix(line, "bad"))
			return pl_error(-EBADMSG, "line %d is bad", number);
		if (g_str_has_prefix(line, "cut"))
			pl_input_note_damage(input, "it is cut");
		pl_input_consume(input, size + 1);
		status = perfloom_output_append(marks, pl_input_offset(input), &mark, sizeof(mark));
	}
	return status;
}

static const struct pl_format toy_format = {
	.name = "toy",
	.sniff = sniff_toy,
	.import = import_toy,
};
PL_REGISTER_FORMAT(toy_format)

static void write_trace(void)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1 a begin x\n2 a mark y\n3 a end\n");
}

TEST(an_imported_trace_names_its_format_and_its_damage)
{
	struct perfloom_convert_result result = { .size = sizeof(result) };
	struct perfloom_trace *trace;

	shell_enter_scratch();
	shell("printf 'toy\\na\\ncut\\n' | gzip >in");
	ASSERT_EQ(0, perfloom_trace_open("in", NULL, &trace));
	EXPECT_STREQ("toy", perfloom_trace_property(trace, PERFLOOM_PROPERTY_BACKEND));
	EXPECT_STREQ("it is cut", perfloom_trace_damage(trace));
	perfloom_trace_close(trace);

	ASSERT_EQ(0, perfloom_convert("in", "out.loom", NULL, &result));
	EXPECT_STREQ("it is cut", result.damage);
	EXPECT_EQ(result.bytes, strtoull(shell("wc -c <out.loom")->out, NULL, 10));
	EXPECT_STREQ("toy\na\ncut\n", shell("tracectl dump out.loom --json | jq -r .name")->out);
}

static int cancel(uint64_t done G_GNUC_UNUSED, uint64_t total G_GNUC_UNUSED,
		  void *data G_GNUC_UNUSED)
{
	return -ECANCELED;
}

TEST(a_failure_leaves_the_output_as_it_was)
{
	PERFLOOM_OPTIONS(perfloom_convert_options, cancelling, .progress = cancel);

	write_trace();
	shell("printf 'toy\\na\\nbad\\n' >in; echo old >out.loom");
	EXPECT_EQ(-EBADMSG, perfloom_convert("in", "out.loom", NULL, NULL));
	EXPECT_STREQ("in: line 3 is bad", perfloom_error_message());
	EXPECT_EQ(-EBADMSG, perfloom_convert("in", "new.csv", NULL, NULL));
	EXPECT_EQ(-ECANCELED, perfloom_convert("t.loom", "out.loom", &cancelling, NULL));
	EXPECT_SHELL("trap '' XFSZ; ulimit -f 0; tracectl convert t.loom -s marks -o new.csv", 1,
		     "", "tracectl: cannot write new.csv: File too large\n");
	EXPECT_PRINTS("cat out.loom; ls -A", "old\nin\nout.loom\nt.loom\n");
}

TEST(the_input_is_never_overwritten)
{
	write_trace();
	shell("cp t.loom copy; ln -s t.loom link.csv");
	EXPECT_SHELL("tracectl convert t.loom -o ./t.loom", 1, "",
		     "tracectl: ./t.loom is the input: write to another file\n");
	EXPECT_EQ(1, shell("tracectl convert t.loom -o link.csv")->status);
	EXPECT_EQ(1, shell("tracectl convert - -o t.loom <t.loom")->status);
	EXPECT_EQ(1, shell("tracectl convert t.loom -f csv -o - >>t.loom")->status);
	EXPECT_PRINTS("cmp t.loom copy", "");
}

TEST(the_output_keeps_its_link_and_its_mode)
{
	write_trace();
	EXPECT_PRINTS("touch real; chmod 600 real; ln -s real link.csv;"
		      " tracectl convert t.loom -s marks -o link.csv;"
		      " readlink link.csv; stat -c %a real; wc -l <real",
		      "real\n600\n2\n");
}

TEST(the_name_or_the_option_chooses_the_format)
{
	write_trace();
	EXPECT_PRINTS(
		"tracectl convert t.loom -s marks -o A.JSONL.gz && zcat A.JSONL.gz | jq -r .name",
		"y\n");
	EXPECT_PRINTS("tracectl dump t.loom >a; tracectl convert t.loom -f loom -o - |"
		      " tracectl dump - | cmp - a",
		      "");
	EXPECT_EQ(2, shell("tracectl convert t.loom -o x.txt")->status);
	EXPECT_EQ(2, shell("tracectl convert t.loom -o x.csv -f xml")->status);
	EXPECT_EQ(2, shell("tracectl convert t.loom -o x.csv --input-format csv")->status);
	EXPECT_EQ(2, shell("tracectl convert t.loom -o x.loom -s marks")->status);
	EXPECT_SHELL("tracectl convert t.loom -o no/x.csv", 1, "",
		     "tracectl: cannot write no/x.csv: No such file or directory\n");
}

TEST_HARNESS_MAIN
