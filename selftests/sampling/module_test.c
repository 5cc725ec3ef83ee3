// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What only the module can do with samples, and what it must not. */
#include <fcntl.h>
#include <grp.h>
#include <kselftest_harness.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <perfloom/packet.h>

#include "profile.h"
#include "shell.h"

#define ENOUGH 10
#define USER1 1000
#define PERFLOOM_GROUP 900

static const struct perfloom_session_options on_module = { .backend = PERFLOOM_BACKEND_MODULE };
static const struct perfloom_sample_options user_stacks = { .hz = 1000, .no_kernel_stacks = true };

static int become_user(void)
{
	const gid_t group = PERFLOOM_GROUP;

	/* As the udev rule does. */
	return chown(PERFLOOM_CONTROL_DEVICE, 0, group) || setgroups(1, &group) || setgid(USER1) ||
	       setuid(USER1) || prctl(PR_SET_DUMPABLE, 1);
}

/* Returns once the program has stopped itself. */
static pid_t start_stopped(const char *first_action, const char *second_action)
{
	g_autofree char *program = profile_program("sampled");
	pid_t pid = fork();

	if (!pid)
		_exit(execl(program, program, "100", "stop", first_action, second_action, NULL));
	return waitpid(pid, NULL, WUNTRACED);
}

static int follow_to_next_stop(struct profile *profile, pid_t pid)
{
	int err = kill(pid, SIGCONT);

	while (!err && !waitpid(pid, NULL, WUNTRACED | WNOHANG))
		err = MIN(perfloom_session_poll(profile->session), 0) ?: profile_drain(profile);
	return err ?: perfloom_session_stop(profile->session) ?: profile_drain(profile);
}

TEST(a_user_gets_sleeps_and_kernel_time_but_no_kernel_address)
{
	struct profile profile;

	ASSERT_EQ(0, become_user());
	ASSERT_EQ(0, profile_start(&profile, on_module,
				   (struct perfloom_sample_options){ .hz = 1000 }));
	ASSERT_EQ(0, profile_launch(&profile, "sampled 60 faults nap"));
	ASSERT_EQ(0, profile_finish(&profile));
	EXPECT_LE(ENOUGH, profile_count(profile.running, "*;main;faults;*[kernel];"));
	EXPECT_EQ(1, profile_count(profile.blocking, "*;main;nap;usleep;*nanosleep;"));
	profile_free(&profile);
}

TEST(the_ring_of_a_user_holds_no_kernel_address)
{
	struct perfloom_session_options options = on_module;
	const struct perfloom_packet *packet;
	unsigned int in_kernel = 0;
	struct profile profile;

	ASSERT_EQ(0, become_user());
	ASSERT_EQ(0,
		  profile_start(&profile, options, (struct perfloom_sample_options){ .hz = 1000 }));
	ASSERT_EQ(0, profile_launch(&profile, "sampled 60 faults nap"));
	waitpid(profile.pid, NULL, 0);
	while (perfloom_session_next_packet(profile.session, &packet) > 0) {
		struct perfloom_record record;
		const void *payload;
		size_t offset = 0;

		while (perfloom_packet_next_record(packet, &offset, &record, &payload) > 0) {
			const struct perfloom_sample *sample = payload;

			if (PERFLOOM_TAG_LOW(record.tag) != PERFLOOM_REC_SAMPLE)
				continue;
			EXPECT_EQ(0, sample->nr_kernel);
			EXPECT_EQ(profile.pid, sample->pid);
			in_kernel += !!(sample->flags & PERFLOOM_TAKEN_IN_KERNEL);
		}
		perfloom_session_release_packet(profile.session);
	}
	EXPECT_LE(ENOUGH, in_kernel);
	profile_free(&profile);
}

TEST(a_users_samples_end_where_the_program_becomes_undumpable)
{
	struct profile profile;

	ASSERT_EQ(0, become_user());
	ASSERT_EQ(0, profile_start(&profile, on_module, user_stacks));
	ASSERT_EQ(0, profile_launch(&profile, "sampled 60 split secret"));
	ASSERT_EQ(0, profile_finish(&profile));
	EXPECT_LE(ENOUGH, profile_count(profile.running, "*;split;*"));
	EXPECT_EQ(0, profile_count(profile.running, "*;secret;inner;*"));
	EXPECT_EQ(0, profile_count(profile.blocking, "*;nap;*"));
	profile_free(&profile);
}

TEST(a_process_outside_the_session_is_not_sampled)
{
	pid_t outsider = start_stopped("deep", "deep");
	struct profile profile;

	ASSERT_EQ(0, profile_start(&profile, on_module, user_stacks));
	kill(outsider, SIGCONT);
	ASSERT_EQ(0, profile_launch(&profile, "sampled 100 split"));
	ASSERT_EQ(0, profile_finish(&profile));
	EXPECT_LE(ENOUGH, profile_count(profile.running, "*;split;*"));
	EXPECT_EQ(0, profile_count(profile.running, "*;descend;*"));
	waitpid(outsider, NULL, 0);
	profile_free(&profile);
}

TEST(a_running_process_has_names_for_what_it_mapped_before_and_after)
{
	pid_t pid = start_stopped("plugin", "stop");
	struct profile profile;

	ASSERT_EQ(0, profile_start(&profile, on_module, user_stacks));
	ASSERT_EQ(0, perfloom_session_attach(profile.session, pid));
	ASSERT_EQ(0, follow_to_next_stop(&profile, pid));
	EXPECT_LE(ENOUGH, profile_count(profile.running, ";_start;*;main;plugin;*::crunch;"));
	kill(pid, SIGKILL);
	profile_free(&profile);
}

TEST(the_whole_system_can_be_sampled)
{
	struct perfloom_session_options options = { .system = true };
	pid_t pid = start_stopped("fork", "stop");
	struct profile profile;

	ASSERT_EQ(0, profile_start(&profile, options, user_stacks));
	ASSERT_EQ(0, follow_to_next_stop(&profile, pid));
	EXPECT_LE(ENOUGH, profile_count(profile.running, ";_start;*;main;forked;inner;"));
	kill(pid, SIGKILL);
	profile_free(&profile);
}

TEST(a_snapshot_names_the_stacks_of_a_program_that_has_ended)
{
	shell_enter_scratch();
	EXPECT_PRINTS("tracectl start -q stacks --sample 1000 --no-kernel-stacks -b 64K -- "
		      "$PERFLOOM_BUILD/selftests/sampling/sampled 60 split",
		      "");
	EXPECT_EQ(0, shell("tracectl snapshot stacks -o t.loom")->status);
	EXPECT_EQ(0, shell("tracectl stop stacks")->status);
	if (!profile_follows_mappings()) {
		EXPECT_PRINTS("tracectl info t.loom | grep -c 'hides mappings'", "1\n");
		return;
	}
	EXPECT_PRINTS("tracectl convert t.loom -o t.folded && "
		      "grep -c ';_start;.*;main;split;heavy;inner [0-9]' t.folded",
		      "1\n");
}

static int set_second_cpu_online(const char *state)
{
	int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);
	bool written = write(fd, state, 1) == 1;

	return close(fd) || !written;
}

TEST(sampling_outlives_a_cpu)
{
	struct profile profile;

	ASSERT_EQ(0, profile_start(&profile, on_module, user_stacks));
	ASSERT_EQ(0, profile_launch(&profile, "sampled 150 split"));
	EXPECT_EQ(0, set_second_cpu_online("0"));
	EXPECT_EQ(0, set_second_cpu_online("1"));
	ASSERT_EQ(0, profile_finish(&profile));
	EXPECT_LE(ENOUGH, profile_count(profile.running, "*;split;*"));
	profile_free(&profile);
}

static int create(struct perfloom_sampling sampling, struct perfloom_status *status)
{
	struct perfloom_create request = {
		.user_ring_size = PERFLOOM_RING_MIN,
		.kernel_ring_size = PERFLOOM_RING_MIN,
		.sampling = sampling,
	};
	int control = open(PERFLOOM_CONTROL_DEVICE, O_RDWR);
	int fd = ioctl(control, PERFLOOM_IOC_CREATE, &request);
	int err = fd < 0 || ioctl(fd, PERFLOOM_IOC_STATUS, status) ? -errno : 0;

	close(fd);
	close(control);
	return err;
}

TEST(each_bad_field_is_refused)
{
	static const struct perfloom_sampling bad[] = {
		{ .hz = PERFLOOM_SAMPLING_HZ_MAX + 1 },
		{ .hz = 1, .flags = PERFLOOM_SAMPLING_MAPPINGS },
		{ .hz = 1, .flags = 1u << 31 },
		{ .hz = 1, .stack_size = PERFLOOM_SAMPLING_STACK_MAX + 8 },
		{ .hz = 1, .stack_size = 12 },
		{ .hz = 1, .reserved = 1 },
		{ .stack_size = 8 },
	};
	struct perfloom_status status;

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		EXPECT_EQ(-EINVAL, create(bad[i], &status));
}

TEST(the_status_shows_what_was_granted)
{
	const struct perfloom_sampling wanted = { 99, PERFLOOM_SAMPLING_KERNEL, 8192, 0 };
	struct perfloom_status status = { 0 };

	ASSERT_EQ(0, create(wanted, &status));
	EXPECT_EQ(2 * status.geometry.nr_cpus, status.nr_kernel_rings);
	EXPECT_EQ(99, status.sampling.hz);
	EXPECT_EQ(2048, status.sampling.stack_size);
	EXPECT_TRUE(status.sampling.flags & PERFLOOM_SAMPLING_KERNEL);

	ASSERT_EQ(0, become_user());
	ASSERT_EQ(0, create(wanted, &status));
	EXPECT_FALSE(status.sampling.flags & PERFLOOM_SAMPLING_KERNEL);
	EXPECT_EQ(-EPERM, create((struct perfloom_sampling){ 99, PERFLOOM_SAMPLING_CYCLES, 0, 0 },
				 &status));
}

TEST_HARNESS_MAIN
