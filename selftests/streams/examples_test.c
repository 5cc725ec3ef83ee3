// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kselftest_harness.h>

#include "shell.h"
#include "synthetic.h"

#define EXAMPLE(name) "\"$PERFLOOM_BUILD\"/examples/" name " "

TEST(streams_are_written_read_and_composed)
{
	shell_enter_scratch();
	EXPECT_PRINTS(EXAMPLE("write_streams") "net.loom", "");
	EXPECT_PRINTS(EXAMPLE("write_streams") "- | " EXAMPLE("read_streams") "-",
		      "packets: 100000 records, stamped 0 to 999990\n"
		      "log: 2 records, stamped 5 to 1000000\n"
		      "first from cycle 12345: packet 1235 of 1299 bytes\n"
		      "backwards: packet 99999 of 663 bytes\n"
		      "backwards: packet 99998 of 662 bytes\n");
	EXPECT_PRINTS(EXAMPLE("dynamic_streams") "net.loom",
		      "0 udp\n40 ticks\n50 udp\n80 ticks\n100 udp\n");
	EXPECT_PRINTS("tracectl dump net.loom --stream log | grep -o 'link [a-z]*'",
		      "link up\nlink down\n");
}

TEST(the_last_second_is_cut_out)
{
	shell_enter_scratch();
	synthetic_write("t.loom", "1s main mark early\n4s main mark late\n5s main mark last\n");
	EXPECT_PRINTS(
		EXAMPLE("last_second") "t.loom s.loom && tracectl dump s.loom | grep -oE 'early|late|last'",
		"late\nlast\n");
}

TEST_HARNESS_MAIN
