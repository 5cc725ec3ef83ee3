// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A reader of the module's rings wakes no more often than it must. A slow machine only sleeps longer. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <poll.h>

#include "observer.h"
#include "ring/clock.h"
#include "scenario.h"
#include "session/session.h"

#define TURNS 20

static uint64_t time_of_polls_ns(struct perfloom_session *session)
{
	uint64_t began = pl_clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < TURNS; i++)
		REQUIRE(perfloom_session_poll(session) == 1);
	return pl_clock_ns(CLOCK_MONOTONIC) - began;
}

static bool is_readable(const struct perfloom_session *session, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = session->poll_fd, .events = POLLIN }, 1, timeout_ms) >
	       0;
}

TEST(the_first_program_that_may_write_wakes_the_reader_once)
{
	auto_observer *seen = observer_new(SESSION_WITH(.no_scheduler = true));

	ASSERT_EQ(0, perfloom_session_attach(seen->session, getpid()));
	ASSERT_TRUE(observer_turn(seen));
	EXPECT_EQ(0u, seen->session->status.state);
	EXPECT_FALSE(is_readable(seen->session, 0));

	perfloom_push("first");
	perfloom_pop();
	EXPECT_TRUE(is_readable(seen->session, 0));
	ASSERT_TRUE(observer_turn(seen));
	EXPECT_EQ(PERFLOOM_STATUS_FED, seen->session->status.state);
	EXPECT_FALSE(is_readable(seen->session, 0));
}

TEST(small_rings_need_no_watching_until_then)
{
	auto_observer *seen =
		observer_new(SESSION_WITH(.buffer_size = 64 << 10, .no_scheduler = true));

	ASSERT_EQ(0, perfloom_session_attach(seen->session, getpid()));
	ASSERT_TRUE(observer_turn(seen));
	EXPECT_GE(time_of_polls_ns(seen->session), TURNS * 10 * PL_NS_PER_MS);
}

TEST(a_full_packet_does_not_make_the_reader_spin)
{
	auto_observer *seen = observer_new(SESSION_WITH(.system = true, .buffer_size = 8 << 20,
							.kernel_buffer_size = 32 << 10));

	ASSERT_TRUE(observer_turn(seen));
	/* Our own sleeps fill one. */
	while (!is_readable(seen->session, 1))
		;
	EXPECT_GE(time_of_polls_ns(seen->session), TURNS * PL_NS_PER_MS);
}

TEST_HARNESS_MAIN
