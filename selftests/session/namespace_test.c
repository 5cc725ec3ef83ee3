// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reused ids, and pid and time namespaces, on both back ends. These need root. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <perfloom.h>
#include <sched.h>
#include <sys/wait.h>

#include "observer.h"
#include "scenario.h"

FIXTURE(backend){};
FIXTURE_VARIANT(backend)
{
	uint32_t id;
};
FIXTURE_VARIANT_ADD(backend, module){ PERFLOOM_BACKEND_MODULE };
FIXTURE_VARIANT_ADD(backend, portable){ PERFLOOM_BACKEND_PORTABLE };

FIXTURE_SETUP(backend)
{
	scenario_counters();
}

FIXTURE_TEARDOWN(backend)
{
}

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	REQUIRE(write(fd, text, strlen(text)) > 0);
	close(fd);
}

/* The child leaves a region open, which the next holder of its id must not end. */
static pid_t run_child(const char *name)
{
	pid_t child = fork();

	if (!child) {
		perfloom_pop();
		perfloom_push(name);
		usleep(1000);
		_exit(0);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	return child;
}

SCENARIO(reusing)
{
	pid_t first = run_child("first");

	for (int attempt = 0; attempt < 10; attempt++) {
		write_file("/proc/sys/kernel/ns_last_pid", g_strdup_printf("%d", first - 1));
		if (run_child("second") == first)
			return;
	}
	REQUIRE(!"an id that is used again");
}

TEST_F(backend, a_reused_id_is_another_thread)
{
	auto_observer *seen = observe("reusing", SESSION_WITH(.backend = variant->id));
	const struct seen_region *last = &g_array_index(seen->regions, struct seen_region,
							seen->regions->len - 1);

	ASSERT_EQ(0, seen->status);
	EXPECT_EQ(seen_first(seen, "first")->thread->last.tid, last->thread->last.tid);
	EXPECT_NE(seen_first(seen, "first")->thread, last->thread);
	EXPECT_EQ(0u, seen_finished(seen, ""));
}

SCENARIO(containers)
{
	perfloom_mark("attached outside");
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			REQUIRE(!unshare(CLONE_NEWPID));
			scenario_counters()[i] = (uint64_t)run_child(i ? "second" : "first");
			_exit(0);
		}
		wait(NULL);
	}
}

TEST_F(backend, each_containers_first_process_has_its_outer_id)
{
	auto_observer *seen = observe("containers", SESSION_WITH(.backend = variant->id));

	for (int i = 0; i < 2; i++) {
		const struct seen_thread *thread = seen_first(seen, i ? "second" : "first")->thread;

		EXPECT_EQ((uint32_t)scenario_counters()[i], thread->last.tid);
		EXPECT_LT(0u, thread->switches);
	}
}

SCENARIO(one_region)
{
	PERFLOOM_SCOPE("region");
	usleep(1000);
}

TEST_F(backend, a_recorder_in_a_container_sees_its_own_ids)
{
	int status;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	if (!fork()) {
		struct observer *seen = observe("one_region", SESSION_WITH(.backend = variant->id));
		const struct seen_thread *thread = seen_first(seen, "region")->thread;

		REQUIRE(seen->pid == 2 && thread->last.tid == 2 && thread->switches);
		_exit(0);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

SCENARIO(shifted)
{
	PERFLOOM_SCOPE("outside");
	REQUIRE(!unshare(CLONE_NEWTIME));
	write_file("/proc/self/timens_offsets", "boottime 86400 0");
	run_child("inside");
}

TEST_F(backend, a_time_namespace_shifts_nothing)
{
	auto_observer *seen = observe("shifted", SESSION_WITH(.backend = variant->id));

	ASSERT_EQ(0, seen->status);
	EXPECT_LT(seen_first(seen, "outside")->begin_ns, seen_first(seen, "inside")->begin_ns);
	EXPECT_GT(seen_first(seen, "outside")->end_ns, seen_first(seen, "inside")->begin_ns);
}

TEST_HARNESS_MAIN
