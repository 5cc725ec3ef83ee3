// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Listing and notices: what they say, to whom, and what the family refuses. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <sched.h>
#include <uapi/linux/perfloom_netlink.h>

#include "flight.h"

struct answer {
	int error;
	unsigned int messages;
};

static int append_name(const struct perfloom_listed_session *session, void *names)
{
	g_string_append_printf(names, "%s:%u ", session->name ?: "-", session->owner);
	return 0;
}

static const char *visible_sessions(void)
{
	GString *names = g_string_new(NULL);

	must(perfloom_sessions_list(append_name, names));
	return names->str;
}

/* In a child, which ends with 0 if @check holds. */
#define AS_USER(user, check)             \
	({                               \
		pid_t child = fork();    \
		if (!child) {            \
			become(user);    \
			_exit(!(check)); \
		}                        \
		reap(child);             \
	})

static void start_three(void)
{
	perfloom_session_close(start(FLIGHT_WITH(.name = "a")));
	REQUIRE(!AS_USER(USER1, start(FLIGHT_WITH(.name = "a"))));
	REQUIRE(!AS_USER(USER2, start(FLIGHT_WITH(.name = "b"))));
}

TEST_F(flight, a_listing_has_the_figures_of_the_rings)
{
	auto_observer *reader = observer_new(
		SESSION_WITH(.buffer_size = SMALL_RING, .kernel_buffer_size = 1 << 20));
	struct perfloom_listed_session full, read;

	must(perfloom_session_attach(reader->session, getpid()));
	for (int i = 0; i < 5000; i++)
		perfloom_mark("");
	full = listed(reader->session);
	observer_turn(reader);
	read = listed(reader->session);

	EXPECT_EQ(SMALL_RING, full.buffer_size);
	EXPECT_EQ(1u << 20, full.kernel_buffer_size);
	EXPECT_EQ(SMALL_RING, full.buffer_fill);
	EXPECT_EQ(0u, read.buffer_fill);
	EXPECT_GT(full.lost, 0u);
	EXPECT_EQ(seen_lost(reader, "marks"), full.lost);
	EXPECT_EQ(1u, full.processes);
	EXPECT_EQ(PERFLOOM_ON_FULL_DROP, full.on_full);
	EXPECT_TRUE(full.has_reader && !full.system && !full.has_triggers);
	EXPECT_GT(read.age_ns, full.age_ns);
}

TEST_F(flight, a_listing_of_several_messages_has_each_session_once)
{
	GString *expected = g_string_new(NULL);

	for (int i = 0; i < 40; i++) {
		char *name = g_strdup_printf("%063d", i);

		start(FLIGHT_WITH(.name = name, .system = true, .no_scheduler = true));
		g_string_append_printf(expected, "%s:0 ", name);
	}
	EXPECT_STREQ(expected->str, visible_sessions());
}

TEST_F(flight, users_see_only_their_own)
{
	start_three();
	EXPECT_STREQ("a:0 a:1000 b:1001 ", visible_sessions());
	EXPECT_EQ(0, AS_USER(USER1, !strcmp("a:1000 ", visible_sessions())));
	EXPECT_EQ(0, AS_USER(USER2, !strcmp("b:1001 ", visible_sessions())));

	/* Being root in a user namespace gives nothing, and a network namespace hides nothing. */
	EXPECT_EQ(0,
		  AS_USER(USER1, !unshare(CLONE_NEWUSER | CLONE_NEWNET) && !*visible_sessions()));
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	EXPECT_STREQ("a:0 a:1000 b:1001 ", visible_sessions());
}

TEST_F(flight, users_reach_only_their_own_by_name)
{
	struct perfloom_session *session, *snapshot;

	start_three();
	EXPECT_EQ(0, AS_USER(USER1, perfloom_session_observe("b", &session) == -ENOENT));
	EXPECT_EQ(0, AS_USER(USER2, perfloom_session_observe("a", &session) == -ENOENT));
	EXPECT_EQ(0, AS_USER(USER1, !perfloom_session_observe("a", &session) &&
					    !perfloom_session_snapshot(session, NULL, &snapshot) &&
					    !perfloom_session_stop(session)));
	EXPECT_STREQ("a:0 b:1001 ", visible_sessions());
	EXPECT_EQ(0, perfloom_session_observe("b", &session));
}

static bool keeps_to_itself(void)
{
	struct perfloom_session *session =
		start(FLIGHT_WITH(.triggers = TRIGGERS(.on_request = true, .signals = UINT64_MAX)));
	struct observer *seen;

	must(perfloom_session_attach(session, getpid()));
	scenario_counters()[0] = 1;
	scenario_await(0, 2);
	must(perfloom_session_stop(session));
	seen = look_back(session, 0);
	return !seen->log->len && perfloom_session_wait_capture(session, 0) == -ESHUTDOWN;
}

TEST_F(flight, another_users_program_neither_triggers_a_session_nor_appears_in_it)
{
	pid_t owner = fork();

	if (!owner) {
		become(USER1);
		_exit(!keeps_to_itself());
	}
	scenario_await(0, 1);
	start(FLIGHT_WITH(.system = true));
	EXPECT_EQ(128 + SIGKILL, AS_USER(USER2, (perfloom_trigger("mine"), raise(SIGKILL))));
	scenario_counters()[0] = 2;
	EXPECT_EQ(0, reap(owner));
}

static struct nl_sock *connect_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	REQUIRE(!genl_connect(socket));
	return socket;
}

static struct nl_msg *request(struct nl_sock *socket, uint8_t command, int flags)
{
	struct nl_msg *message = nlmsg_alloc();

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ,
		    genl_ctrl_resolve(socket, PERFLOOM_GENL_NAME), 0, flags, command,
		    PERFLOOM_GENL_VERSION);
	return message;
}

static struct answer exchange(struct nl_sock *socket, struct nl_msg *message)
{
	static uint64_t buffer[4096];
	struct answer answer = { 0 };

	REQUIRE(nl_send_auto(socket, message) > 0);
	for (;;) {
		int left = (int)recv(nl_socket_get_fd(socket), buffer, sizeof(buffer), 0);

		REQUIRE(left > 0);
		for (struct nlmsghdr *header = (void *)buffer; nlmsg_ok(header, left);
		     header = nlmsg_next(header, &left)) {
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE) {
				answer.error = *(int *)nlmsg_data(header);
				return answer;
			}
			answer.messages++;
		}
	}
}

static struct answer ask(uint8_t command, int flags)
{
	struct nl_sock *socket = connect_socket();

	return exchange(socket, request(socket, command, flags));
}

static struct answer dump_on(struct nl_sock *socket)
{
	return exchange(socket, request(socket, PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP));
}

TEST_F(flight, wrong_messages_are_refused)
{
	struct nl_sock *socket = connect_socket();
	struct nl_msg *message;

	start(FLIGHT_WITH());
	EXPECT_EQ(1u, ask(PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP).messages);
	EXPECT_EQ(-EOPNOTSUPP, ask(PERFLOOM_CMD_GET_SESSION, 0).error);
	EXPECT_EQ(-EOPNOTSUPP, ask(PERFLOOM_CMD_UNSPEC, NLM_F_DUMP).error);
	EXPECT_EQ(-EOPNOTSUPP, ask(PERFLOOM_CMD_CHANGED, 0).error);
	EXPECT_EQ(-EOPNOTSUPP, ask(UINT8_MAX, NLM_F_DUMP).error);
	EXPECT_EQ(-EINVAL, ask(PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP | NLM_F_APPEND).error);

	for (int type = 0; type <= PERFLOOM_ATTR_MAX + 1; type++) {
		socket = connect_socket();
		message = request(socket, PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP);
		nla_put_u32(message, type, 1);
		EXPECT_EQ(-EINVAL, exchange(socket, message).error);
	}

	socket = connect_socket();
	message = request(socket, PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP);
	genlmsg_hdr(nlmsg_hdr(message))->reserved = 1;
	EXPECT_EQ(-EINVAL, exchange(socket, message).error);

	socket = connect_socket();
	message = request(socket, PERFLOOM_CMD_GET_SESSION, NLM_F_DUMP);
	nlmsg_hdr(message)->nlmsg_len = NLMSG_HDRLEN + 1;
	EXPECT_EQ(-EINVAL, exchange(socket, message).error);
}

TEST_F(flight, a_socket_that_changes_hands_has_the_rights_of_the_lesser)
{
	struct nl_sock *roots = connect_socket(), *users;

	start_three();
	EXPECT_EQ(0, AS_USER(USER1, dump_on(roots).messages == 1));

	ASSERT_EQ(0, setresgid(USER1, USER1, USER1));
	ASSERT_EQ(0, setresuid(USER1, USER1, 0));
	users = connect_socket();
	ASSERT_EQ(0, setresuid(0, 0, 0));
	EXPECT_EQ(0u, dump_on(users).messages);
	EXPECT_EQ(3u, dump_on(connect_socket()).messages);
}

static void forget_notices(struct perfloom_listener *listener)
{
	while (perfloom_listener_wait(listener, 50))
		;
}

TEST_F(flight, a_notice_says_only_that_something_changed)
{
	struct perfloom_listener *listener;
	struct perfloom_session *session;
	struct pollfd poller = { .events = POLLIN };
	char buffer[256];

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	must(perfloom_listener_open(&listener));
	forget_notices(listener);
	session = start(FLIGHT_WITH(.system = true, .triggers = TRIGGERS(.on_request = true)));

	poller.fd = perfloom_listener_fd(listener);
	ASSERT_EQ(1, poll(&poller, 1, PATIENCE_MS));
	EXPECT_EQ((ssize_t)(NLMSG_HDRLEN + GENL_HDRLEN),
		  recv(poller.fd, buffer, sizeof(buffer), 0));

	forget_notices(listener);
	perfloom_trigger("now");
	EXPECT_EQ(1, perfloom_listener_wait(listener, PATIENCE_MS));
	forget_notices(listener);
	perfloom_session_close(session);
	EXPECT_EQ(1, perfloom_listener_wait(listener, PATIENCE_MS));
}

TEST_F(flight, a_listener_learns_that_the_module_has_gone)
{
	struct perfloom_listener *listener;
	int result;

	must(perfloom_listener_open(&listener));
	ASSERT_EQ(0, shell("rmmod perfloom")->status);
	do
		result = perfloom_listener_wait(listener, PATIENCE_MS);
	while (result > 0);
	EXPECT_EQ(-ENODEV, result);
	EXPECT_SHELL("tracectl list", 1, "", "tracectl: the module is not loaded\n");
	EXPECT_PRINTS("insmod $PERFLOOM_TEST_MODULE", "");
}

TEST_HARNESS_MAIN
