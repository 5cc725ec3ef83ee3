// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Who may see what, with root and two ordinary users who can open both devices. */
#include <grp.h>
#include <kselftest_harness.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "actor.h"
#include "known_work.h"
#include "raw.h"
#include "scenario.h"
#include "shell.h"

#define SECRET "top-secret"
#define KTHREADD 2
#define ROOMY (1 << 20)

static int create_roomy(uint32_t flags)
{
	struct perfloom_create request = raw_request("", flags);

	request.kernel_ring_size = ROOMY;
	return raw_call(raw_control(), PERFLOOM_IOC_CREATE, &request);
}

static unsigned int count_task_events(const GPtrArray *records, pid_t tid, uint8_t event)
{
	unsigned int count = 0;

	for (guint i = 0; i < records->len; i++) {
		const struct perfloom_record *record = records->pdata[i];
		const struct perfloom_task *task = (const void *)(record + 1);

		count += record->tag == PERFLOOM_TAG(PERFLOOM_REC_TASK, tid) &&
			 task->event == event;
	}
	return count;
}

static bool holds_secret(int session)
{
	size_t size = raw_kernel_rings_size(session);

	return memmem(raw_map(session, PERFLOOM_MMAP_KERNEL_RINGS, size, PROT_READ), size, SECRET,
		      strlen(SECRET));
}

static unsigned int count_covered(int session)
{
	struct perfloom_task_list list = {};

	REQUIRE(!raw_call(session, PERFLOOM_IOC_TASKS, &list));
	return list.count;
}

static void stay_root(void)
{
}

static void have_another_group(void)
{
	REQUIRE(!setgroups(0, NULL) && !setresgid(USER2, USER2, USER2));
	REQUIRE(!setresuid(USER1, USER1, USER1) && !prctl(PR_SET_DUMPABLE, 1));
}

static void have_another_saved_user(void)
{
	REQUIRE(!setgroups(0, NULL) && !setresgid(USER1, USER1, USER1));
	REQUIRE(!setresuid(USER1, USER1, USER2) && !prctl(PR_SET_DUMPABLE, 1));
}

static void have_a_capability(void)
{
	become_user_with(USER1, CAP_NET_RAW);
}

static void be_undumpable(void)
{
	become_user1();
	REQUIRE(!prctl(PR_SET_DUMPABLE, 0));
}

static void be_in_a_user_namespace(void)
{
	become_user1();
	REQUIRE(!unshare(CLONE_NEWUSER));
}

static void have_a_further_group(void)
{
	REQUIRE(!setgroups(1, &(gid_t){ USER2 }) && !setresgid(USER1, USER1, USER1));
	REQUIRE(!setresuid(USER1, USER1, USER1) && !prctl(PR_SET_DUMPABLE, 1));
}

static void be_in_a_pid_namespace(void)
{
	enter_pid_namespace();
	become_user1();
}

/* Each differs from user1 in a way that forbids recording it. */
static void (*const strangers[])(void) = {
	stay_root,	   become_user2,  have_another_group,	  have_another_saved_user,
	have_a_capability, be_undumpable, be_in_a_user_namespace,
};

TEST(a_user_covers_only_its_equals_and_root_covers_all)
{
	struct actor equal = actor_start(become_user1), others[G_N_ELEMENTS(strangers)];
	int session, roots = raw_create("", 0);

	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
		others[i] = actor_start(strangers[i]);
		EXPECT_EQ(0, raw_cover(roots, others[i].pid, PERFLOOM_COVER_LAUNCHED));
	}

	become_user1();
	session = raw_create("", 0);
	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++)
		EXPECT_EQ(-EPERM, raw_cover(session, others[i].pid, 0));
	EXPECT_EQ(-EPERM, raw_cover(session, KTHREADD, 0));
	EXPECT_EQ(0, raw_cover(session, equal.pid, 0));
	EXPECT_EQ(1, count_covered(session));

	/* Nor do they come in as descendants. */
	EXPECT_EQ(0, raw_cover(session, getpid(), 0));
	EXPECT_EQ(2, count_covered(session));
}

static int count_faults_of(pid_t tid)
{
	struct perfloom_open_counter request = {
		.event = { PERF_TYPE_SOFTWARE,
			   PERFLOOM_EVENT_NO_KERNEL,
			   { PERF_COUNT_SW_PAGE_FAULTS } },
		.tid = tid,
		.cpu = -1,
	};

	return raw_call(raw_control(), PERFLOOM_IOC_OPEN_COUNTER, &request);
}

TEST(a_user_counts_only_its_equals_and_root_counts_all)
{
	struct actor equal = actor_start(become_user1), others[G_N_ELEMENTS(strangers)];

	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
		others[i] = actor_start(strangers[i]);
		EXPECT_LE(0, count_faults_of(others[i].pid));
	}
	become_user1();
	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++)
		EXPECT_EQ(-EPERM, count_faults_of(others[i].pid));
	EXPECT_EQ(-EPERM, count_faults_of(KTHREADD));
	EXPECT_LE(0, count_faults_of(equal.pid));
}

static void have_user1_as_a_child(void)
{
	actor_start(become_user1);
}

static void be_user1_above_root_above_user1(void)
{
	actor_start(have_user1_as_a_child);
	become_user1();
}

TEST(a_family_reaches_past_a_stranger_but_not_to_siblings)
{
	struct actor head = actor_start(be_user1_above_root_above_user1);
	int session;

	actor_start(become_user1);
	raw_control();
	become_user1();
	session = raw_create("", 0);
	ASSERT_EQ(0, raw_cover(session, head.pid, 0));
	EXPECT_EQ(2, count_covered(session));
}

static void *pause_then_exec(void *leader)
{
	REQUIRE(!pthread_join(*(pthread_t *)leader, NULL));
	actor_pause();
	scenario_exec("attaching");
	return NULL;
}

SCENARIO(attaching)
{
	REQUIRE(raw_attach());
}

static void lose_the_leader(void)
{
	static pthread_t leader, thread;

	become_user1();
	leader = pthread_self();
	/* This reads /proc/self/exe, which goes with the leader. */
	scenario_command("attaching");
	REQUIRE(!pthread_create(&thread, NULL, pause_then_exec, &leader));
	pthread_exit(NULL);
}

TEST(a_thread_stays_covered_when_it_takes_a_dead_leaders_id)
{
	struct actor actor = actor_start(lose_the_leader);
	int session, status;

	raw_control();
	become_user1();
	session = raw_create("", 0);
	ASSERT_EQ(0, raw_cover(session, actor.pid, 0));
	actor_resume(&actor);
	ASSERT_EQ(actor.pid, waitpid(actor.pid, &status, 0));
	EXPECT_EQ(0, status);
}

static void be_refused_the_system(void)
{
	become_user1();
	actor_pause();
	REQUIRE(raw_create("", PERFLOOM_SESSION_SYSTEM) == -EPERM);
	REQUIRE(!unshare(CLONE_NEWUSER));
	REQUIRE(raw_create("", PERFLOOM_SESSION_SYSTEM) == -EPERM);
}

TEST(the_system_needs_cap_perfmon_in_the_first_namespace)
{
	struct actor actor;

	raw_control();
	actor = actor_start(be_refused_the_system);
	EXPECT_TRUE(actor_resume(&actor));
	become_user_with(USER1, CAP_PERFMON);
	EXPECT_LE(0, raw_create("", PERFLOOM_SESSION_SYSTEM));
}

static void own_a_session(uid_t user)
{
	int session;

	become_user(user);
	REQUIRE(raw_open("roots", 0) == -ENOENT && raw_open("mine", 0) == -ENOENT);
	session = raw_create("mine", 0);
	REQUIRE(session >= 0);
	actor_pause();
	REQUIRE(raw_status(raw_open("mine", 0)).geometry.session ==
		raw_status(session).geometry.session);
	REQUIRE(raw_count_listed() == 1);
	actor_pause();
	raw_end(session);
}

static void own_as_user1(void)
{
	own_a_session(USER1);
}

static void own_as_user2(void)
{
	own_a_session(USER2);
}

static void (*assume_role)(void);

static void find_nothing(void)
{
	assume_role();
	actor_pause();
	REQUIRE(raw_open("mine", 0) == -ENOENT && raw_count_listed() == 0);
}

TEST(each_user_finds_and_lists_only_its_own_sessions)
{
	void (*const outsiders[])(void) = { be_in_a_user_namespace, be_in_a_pid_namespace };
	int roots = raw_create("roots", 0);
	struct actor first = actor_start(own_as_user1), second;

	EXPECT_LE(0, raw_open("mine", 0));
	second = actor_start(own_as_user2);
	EXPECT_EQ(-ENOTUNIQ, raw_open("mine", 0));
	EXPECT_EQ(3, raw_count_listed());
	EXPECT_TRUE(actor_resume(&first));
	EXPECT_TRUE(actor_resume(&second));

	for (size_t i = 0; i < G_N_ELEMENTS(outsiders); i++) {
		struct actor outsider;

		assume_role = outsiders[i];
		outsider = actor_start(find_nothing);
		EXPECT_TRUE(actor_resume(&outsider));
	}
	EXPECT_TRUE(actor_resume(&first));
	EXPECT_TRUE(actor_resume(&second));
	raw_end(roots);
}

static void be_a_secret_of_user2(void)
{
	become_user2();
	prctl(PR_SET_NAME, SECRET);
}

TEST(other_threads_have_no_id_and_no_name)
{
	unsigned int woken_from_outside = 0;
	struct actor other;
	GPtrArray *records;
	int session;

	/* On one CPU, so that each is switched to the other. */
	stay_on_cpu(0);
	other = actor_start(be_a_secret_of_user2);
	raw_control();
	become_user1();
	session = create_roomy(0);
	ASSERT_EQ(0, raw_cover(session, getpid(), 0));
	for (int i = 0; i < 200; i++)
		ASSERT_TRUE(actor_resume(&other));

	records = raw_kernel_records(session);
	for (guint i = 0; i < records->len; i++) {
		const struct perfloom_record *record = records->pdata[i];
		uint32_t type = PERFLOOM_TAG_LOW(record->tag);
		bool has_peer = type == PERFLOOM_REC_SWITCH || type == PERFLOOM_REC_WAKING;
		uint32_t tids[] = { PERFLOOM_TAG_TID(record->tag),
				    has_peer ? PERFLOOM_TAG_TID(record->peer) : 0 };

		for (size_t side = 0; side < G_N_ELEMENTS(tids); side++) {
			if (tids[side] != PERFLOOM_TID_IDLE && tids[side] != PERFLOOM_TID_OUTSIDE)
				ASSERT_EQ(getpid(), (pid_t)tids[side]);
		}
		woken_from_outside += type == PERFLOOM_REC_WAKING &&
				      tids[1] == PERFLOOM_TID_OUTSIDE;
	}
	EXPECT_LT(0, woken_from_outside);
	EXPECT_FALSE(holds_secret(session));
}

SCENARIO(set_uid)
{
	REQUIRE(getuid() == USER1 && geteuid() == 0);
	prctl(PR_SET_NAME, SECRET);
	usleep(1000);
	REQUIRE(!raw_attach() && errno == ESRCH);
}

static void run_set_uid(void)
{
	actor_pause();
	REQUIRE(raw_attach());
	execl("./set-uid", "set-uid", SCENARIO_OPTION, "set_uid", NULL);
	_exit(1);
}

static void record_set_uid(void)
{
	struct actor actor;
	int session, status;

	become_user1();
	actor_pause();
	session = create_roomy(0);
	actor = actor_start(run_set_uid);
	REQUIRE(!raw_cover(session, actor.pid, PERFLOOM_COVER_LAUNCHED));
	actor_resume(&actor);
	REQUIRE(waitpid(actor.pid, &status, 0) == actor.pid && !status);

	REQUIRE(count_task_events(raw_kernel_records(session), actor.pid, PERFLOOM_TASK_LEFT) == 1);
	REQUIRE(!holds_secret(session));
}

TEST(a_set_uid_exec_leaves_the_session)
{
	struct actor recorder;

	/* The loader of a set-uid program looks only in the system's folders. */
	shell_enter_scratch();
	ASSERT_EQ(0, shell("cp /proc/%d/exe set-uid && chmod 4755 set-uid . && "
			   "ln -sf $PERFLOOM_BUILD/lib/libperfloom.so.0 /lib",
			   getpid())
			     ->status);
	raw_control();
	recorder = actor_start(record_set_uid);
	EXPECT_TRUE(actor_resume(&recorder));
	unlink("/lib/libperfloom.so.0");
}

static void enter_user_namespace(void)
{
	REQUIRE(!unshare(CLONE_NEWUSER));
}

static void become_undumpable(void)
{
	REQUIRE(!prctl(PR_SET_DUMPABLE, 0));
}

static void attach_then_change(void)
{
	struct perfloom_domain *domain;

	actor_pause();
	domain = raw_attach();
	REQUIRE(domain && domain->live);
	assume_role();
	prctl(PR_SET_NAME, SECRET);
	raw_await_revoke(domain);
	REQUIRE(!raw_attach() && errno == ESRCH);
}

TEST(a_process_that_changes_leaves_and_loses_its_mapping)
{
	void (*const changes[])(void) = { enter_user_namespace, become_undumpable };

	raw_control();
	become_user1();
	for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
		struct actor actor;
		int session;

		assume_role = changes[i];
		actor = actor_start(attach_then_change);
		session = create_roomy(0);
		ASSERT_EQ(0, raw_cover(session, actor.pid, PERFLOOM_COVER_LAUNCHED));
		EXPECT_TRUE(actor_resume(&actor));
		EXPECT_EQ(0, count_covered(session));
		EXPECT_EQ(1, count_task_events(raw_kernel_records(session), actor.pid,
					       PERFLOOM_TASK_LEFT));
		EXPECT_FALSE(holds_secret(session));
	}
}

static void drop_root(void)
{
	struct perfloom_domain *as_root, *as_user;

	actor_pause();
	as_root = raw_attach();
	REQUIRE(as_root);
	as_root->spare[0] = 1;
	become_user1();
	raw_await_revoke(as_root);
	REQUIRE(!as_root->spare[0]);
	as_root->spare[0] = 2;

	as_user = raw_attach();
	REQUIRE(as_user && as_user->live && !as_user->spare[0]);
}

TEST(a_daemon_that_drops_root_loses_roots_rings_and_gets_its_own)
{
	struct actor daemon = actor_start(drop_root);
	int session = raw_create("", 0);
	struct perfloom_status status = raw_status(session);
	struct perfloom_domain *roots;

	ASSERT_EQ(0, raw_cover(session, daemon.pid, PERFLOOM_COVER_LAUNCHED));
	EXPECT_TRUE(actor_resume(&daemon));
	EXPECT_EQ(1, count_covered(session));
	roots = raw_map(session, PERFLOOM_MMAP_DOMAIN(0), raw_domain_size(&status.geometry),
			PROT_READ);
	ASSERT_NE(NULL, roots);
	EXPECT_EQ(1, roots->spare[0]);
}

static uint64_t visitors_expected;

static void visit_domain(void)
{
	struct perfloom_domain *domain;

	assume_role();
	actor_pause();
	domain = raw_attach();
	REQUIRE(domain && domain->spare[0]++ == visitors_expected);
}

static bool visit_as(void (*role)(void), uint64_t earlier_visitors)
{
	struct actor visitor;

	assume_role = role;
	visitors_expected = earlier_visitors;
	visitor = actor_start(visit_domain);
	return actor_resume(&visitor);
}

TEST(only_equals_share_rings)
{
	int session = raw_create("", PERFLOOM_SESSION_SYSTEM);

	ASSERT_LE(0, session);
	EXPECT_TRUE(visit_as(become_user1, 0));
	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++)
		EXPECT_TRUE(visit_as(strangers[i], 0));
	EXPECT_TRUE(visit_as(have_a_further_group, 0));
	EXPECT_TRUE(visit_as(be_in_a_pid_namespace, 0));
	EXPECT_TRUE(visit_as(become_user1, 1));
	raw_end(session);
}

static struct perfloom_domain *parents_domain;

static void find_no_mapping(void)
{
	actor_pause();
	REQUIRE(madvise(parents_domain, getpagesize(), MADV_NORMAL) && errno == ENOMEM);
}

TEST(a_child_inherits_no_rings)
{
	int session = raw_create("", PERFLOOM_SESSION_SYSTEM);
	struct actor child;

	parents_domain = raw_attach();
	ASSERT_NE(NULL, parents_domain);
	child = actor_start(find_no_mapping);
	EXPECT_TRUE(actor_resume(&child));
	raw_end(session);
}

TEST_HARNESS_MAIN
