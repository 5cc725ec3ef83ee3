// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Function tracing across longjmp(), which depends on the architecture. */
#include <kselftest_harness.h>

#include "outline.h"

TEST(a_jump_ends_the_functions_that_it_leaves)
{
	shell_enter_scratch();
	EXPECT_PRINTS(RECORD "--functions" CALLS "jump" OUTLINE,
		      "main(jump(descend(descend())afterwards()))");
}

TEST(so_does_one_from_a_signal_stack)
{
	shell_enter_scratch();
	EXPECT_PRINTS(RECORD "--functions" CALLS "signal" OUTLINE,
		      "main(jump(descend(descend(on_signal()))afterwards()))");
}

TEST(it_also_leaves_functions_that_are_too_deep_to_record)
{
	shell_enter_scratch();
	EXPECT_PRINTS(RECORD "--functions --max-depth 3" CALLS "jump" OUTLINE,
		      "main(jump(descend()afterwards()))");
}

TEST_HARNESS_MAIN
