// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The library never harms the program that it traces. */
#include <kselftest_harness.h>
#include <perfloom.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "observer.h"
#include "scenario.h"

#define LOSSLESS SESSION_WITH(.on_full = PERFLOOM_ON_FULL_WAIT)

static unsigned int count_entries(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	unsigned int count = 0;

	while (g_dir_read_name(folder))
		count++;
	return count;
}

static char *signal_state(void)
{
	g_autofree char *status = NULL;
	const char *start;

	g_file_get_contents("/proc/self/status", &status, NULL, NULL);
	start = strstr(status, "SigBlk");
	return g_strndup(start, (size_t)(strstr(start, "CapInh") - start));
}

SCENARIO(footprint)
{
	unsigned int descriptors = count_entries("/proc/self/fd");
	char *signals = signal_state();

	errno = EILSEQ;
	for (int i = 0; i < 2000; i++) {
		PERFLOOM_SCOPE("into a full ring");
		perfloom_value("value", 1);
	}
	REQUIRE(errno == EILSEQ);
	REQUIRE(count_entries("/proc/self/fd") == descriptors);
	REQUIRE(count_entries("/proc/self/task") == 1);
	REQUIRE(!strcmp(signals, signal_state()));
}

TEST(it_keeps_errno_and_leaves_no_descriptor_thread_or_handler)
{
	auto_observer *seen = observe("footprint", SESSION_WITH(.buffer_size = 16 << 10));

	EXPECT_EQ(0, seen->status);
	EXPECT_LT(0u, seen_finished(seen, "into a full ring"));
}

#define FORKS 20

static void *keep_busy(void *unused)
{
	for (;;) {
		PERFLOOM_SCOPE("busy");
		usleep(10);
	}
	return unused;
}

SCENARIO(forking)
{
	pthread_t thread;

	PERFLOOM_SCOPE("across the forks");
	REQUIRE(!pthread_create(&thread, NULL, keep_busy, NULL));
	for (int i = 0; i < FORKS; i++) {
		int status;

		/* Half of them run no fork handlers. */
		if (!(i % 2 ? fork() : _Fork())) {
			perfloom_push("in a child");
			perfloom_pop();
			perfloom_pop();
			_exit(0);
		}
		REQUIRE(wait(&status) > 0 && !status);
	}
}

TEST(children_forked_among_threads_record_as_themselves)
{
	auto_observer *seen = observe("forking", LOSSLESS);
	const struct seen_region *child = seen_first(seen, "in a child");

	EXPECT_EQ(0, seen->status);
	EXPECT_EQ((size_t)FORKS, seen_finished(seen, "in a child"));
	EXPECT_EQ(1u, seen_finished(seen, "across the forks"));
	EXPECT_NE((uint32_t)seen->pid, child->thread->last.pid);
	EXPECT_EQ(NULL, child->parent);
	EXPECT_EQ(0u, seen->strays);
}

SCENARIO(executed)
{
	perfloom_pop();
	PERFLOOM_SCOPE("after exec");
}

SCENARIO(executing)
{
	PERFLOOM_SCOPE("before exec");
	scenario_exec("executed");
}

TEST(exec_ends_no_region_and_recording_goes_on)
{
	auto_observer *seen = observe("executing", NULL);

	EXPECT_STREQ("begin before exec\nbegin after exec\nend after exec\n", seen->log->str);
	EXPECT_EQ(NULL, seen_first(seen, "after exec")->parent);
	EXPECT_EQ(seen_first(seen, "before exec")->thread, seen_first(seen, "after exec")->thread);
}

SCENARIO(daemon)
{
	REQUIRE(!daemon(0, 0));
	closefrom(0);
	clearenv();
	perfloom_push("as a daemon");
	perfloom_pop();
	if (!fork()) {
		perfloom_push("in its worker");
		perfloom_pop();
		scenario_counters()[0] = 1;
	}
}

TEST(a_daemon_with_no_descriptors_and_no_environment_is_recorded)
{
	auto_observer *seen = observer_new(NULL);

	scenario_counters();
	observer_launch(seen, scenario_command("daemon"));
	scenario_await(0, 1);
	observer_finish(seen);
	EXPECT_EQ(1u, seen_finished(seen, "as a daemon"));
	EXPECT_EQ(1u, seen_finished(seen, "in its worker"));
}

SCENARIO(out_of_descriptors)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	perfloom_mark("perhaps");
	setrlimit(RLIMIT_NOFILE, &limit);
	usleep(150000);
	PERFLOOM_SCOPE("later");
}

TEST(attaching_is_tried_again_when_descriptors_were_short)
{
	auto_observer *seen = observe("out_of_descriptors", NULL);

	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(1u, seen_finished(seen, "later"));
}

enum {
	HANDLED,
	LOOPED
};

static void on_alarm(int number G_GNUC_UNUSED)
{
	PERFLOOM_SCOPE("handler");
	perfloom_push("within the handler");
	perfloom_pop();
	scenario_counters()[HANDLED]++;
}

SCENARIO(interrupted)
{
	_Atomic uint64_t *counters = scenario_counters();
	struct timeval period = { .tv_usec = getenv("PERFLOOM_TEST_GUEST") ? 2000 : 100 };

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	for (; counters[HANDLED] < 200; counters[LOOPED]++) {
		PERFLOOM_SCOPE("outer");
		perfloom_push("inner");
		perfloom_pop();
	}
	signal(SIGALRM, SIG_IGN);
}

static void expect_handlers_to_nest(struct __test_metadata *_metadata)
{
	_Atomic uint64_t *counters = scenario_counters();
	auto_observer *seen = observe("interrupted", LOSSLESS);

	EXPECT_EQ(0, seen->status);
	EXPECT_EQ((size_t)counters[HANDLED], seen_finished(seen, "handler"));
	EXPECT_EQ((size_t)counters[HANDLED], seen_finished(seen, "within the handler"));
	EXPECT_EQ((size_t)counters[LOOPED], seen_finished(seen, "outer"));
	EXPECT_EQ((size_t)counters[LOOPED], seen_finished(seen, "inner"));
	EXPECT_EQ(0u, seen_unfinished(seen, "") + seen->strays + seen_lost(seen, "regions"));
}

TEST(signal_handlers_record_inside_what_they_interrupt)
{
	expect_handlers_to_nest(_metadata);
}

TEST(signal_handlers_share_the_spill_ring_with_what_they_interrupt)
{
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	expect_handlers_to_nest(_metadata);
}

TEST(it_can_be_loaded_and_unloaded)
{
	g_autofree char *program = g_strconcat(getenv("PERFLOOM_BUILD"),
					       "/selftests/programs/dlopener", NULL);
	auto_observer *seen = observer_new(NULL);

	observer_launch(seen, (char *[]){ program, NULL });
	observer_finish(seen);
	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(10u, seen_finished(seen, "loaded"));
}

static long resident_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* The rings are touched as time passes. A run that is scaled down is too short to show a leak. */
static void require_flat_memory(long before_kib)
{
	long rings_kib = 1024 * (sysconf(_SC_NPROCESSORS_CONF) + 2);

	REQUIRE(scaled(1000) < 1000 || resident_kib() - before_kib < rings_kib + 1024);
}

static void *live_briefly(void *unused)
{
	PERFLOOM_SCOPE("short");
	return unused;
}

SCENARIO(short_threads)
{
	long before_kib = resident_kib();

	/* Else each stack may get a huge page. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (unsigned int i = 0; i < scaled(100000); i += 20) {
		pthread_t threads[20];

		for (size_t j = 0; j < G_N_ELEMENTS(threads); j++)
			REQUIRE(!pthread_create(&threads[j], NULL, live_briefly, NULL));
		for (size_t j = 0; j < G_N_ELEMENTS(threads); j++)
			pthread_join(threads[j], NULL);
	}
	require_flat_memory(before_kib);
}

TEST(short_threads_cost_no_memory_and_each_is_its_own)
{
	auto_observer *seen = observe("short_threads", LOSSLESS);
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < seen->regions->len; i++)
		g_hash_table_add(
			threads,
			(gpointer)g_array_index(seen->regions, struct seen_region, i).thread);
	EXPECT_EQ(0, seen->status);
	EXPECT_EQ(scaled(100000), seen_finished(seen, "short"));
	EXPECT_EQ(scaled(100000), g_hash_table_size(threads));
}

SCENARIO(distinct_names)
{
	long before_kib = resident_kib();

	for (unsigned int i = 0, count = scaled(1000000); i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "request %u", i);
		perfloom_push(name);
		perfloom_pop();
	}
	require_flat_memory(before_kib);
}

TEST(distinct_names_cost_no_memory)
{
	auto_observer *seen = observe("distinct_names", LOSSLESS);

	EXPECT_EQ(0, seen->status);
	ASSERT_EQ(scaled(1000000), seen_finished(seen, "request "));
	for (guint i = 0; i < seen->regions->len; i++)
		ASSERT_EQ(i, strtoul(g_array_index(seen->regions, struct seen_region, i).name + 8,
				     NULL, 10));
}

SCENARIO(outliving)
{
	_Atomic uint64_t *counters = scenario_counters();

	PERFLOOM_SCOPE("open across the end");
	counters[0] = 1;
	while (perfloom_listening()) {
		PERFLOOM_SCOPE("step");
		usleep(100);
	}
}

TEST(after_the_session_nobody_listens)
{
	struct observer *seen = observer_new(NULL);
	int status;
	pid_t pid;

	scenario_counters();
	observer_launch(seen, scenario_command("outliving"));
	pid = seen->pid;
	scenario_await(0, 1);
	observer_free(seen);
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
