// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "shell.h"
#include "synthetic.h"

static const char script[] = "0 - property backend portable\n"
			     "0 - property realtime_offset_ns 1700000000000000000\n"
			     "1s    main   begin a\n"
			     "1.5s  描画   mark b\n"
			     "2.5s  main   end\n";

TEST(text_is_aligned)
{
	shell_enter_scratch();
	synthetic_write("t.loom", script);
	EXPECT_PRINTS("tracectl info t.loom | sed '6,10d'", "backend   portable\n"
							    "date      2023-11-14 22:13:21 UTC\n"
							    "duration  1.50 s, from 1.000000000 s\n"
							    "complete  yes\n"
							    "\n"
							    "PID  TID  Thread\n"
							    "100  102  main\n"
							    "100  103  描画\n");
}

TEST(json_has_the_promised_keys)
{
	shell_enter_scratch();
	synthetic_write("t.loom", script);
	EXPECT_PRINTS(
		"tracectl info t.loom --json --strict | jq -c '[.backend, .complete], (.streams[] |"
		" select(.name == \"regions\") | [.records, .lost, .bytes > 0]),"
		" (.threads[] | [.pid, .tid, .name])'",
		"[\"portable\",true]\n[2,0,true]\n[100,102,\"main\"]\n[100,103,\"描画\"]\n");
}

TEST(losses_warn_and_fail_only_when_strict)
{
	static const char warning[] =
		"tracectl: warning: t.loom lost 1,200 records while it was recorded\n";

	shell_enter_scratch();
	synthetic_write("t.loom", "1 a mark x\n2 - lost marks 1200\n");
	EXPECT_SHELL("tracectl info t.loom >/dev/null", 0, "", warning);
	EXPECT_SHELL("tracectl dump t.loom --strict >/dev/null", 1, "", warning);
	EXPECT_SHELL("tracectl convert t.loom -o x.loom --strict", 1, "", warning);
}

TEST(a_cut_or_damaged_file_is_incomplete_also_after_converting)
{
	shell_enter_scratch();
	synthetic_write("t.loom", script);
	shell("head -c -9 t.loom >cut.loom; { printf XXXX; tail -c +5 t.loom; } >bad.loom");
	EXPECT_STREQ("false\nfalse\nfalse\n",
		     shell("tracectl convert cut.loom -o again.loom; for f in cut bad again;"
			   " do tracectl info $f.loom --json | jq .complete; done")
			     ->out);
	EXPECT_TRUE(g_str_has_prefix(shell("tracectl dump cut.loom")->err,
				     "tracectl: warning: cut.loom is incomplete: "));
	EXPECT_STREQ("5\n", shell("tracectl dump again.loom | wc -l")->out);
	EXPECT_EQ(0, shell("tracectl info cut.loom")->status);
	EXPECT_EQ(1, shell("tracectl info cut.loom --strict")->status);
}

TEST_HARNESS_MAIN
