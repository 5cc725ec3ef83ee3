// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A program's frame pointers can lead anywhere. A sample ends where the program could not read. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "raw.h"
#include "shell.h"

#define FIRST_RETURN 0x1111
#define SECOND_RETURN 0x2222
#define ENOUGH 10
#define PAGE 4096

struct frame {
	uint64_t caller;
	uint64_t return_address;
};

static void spin_with_frame_pointer(const struct frame *frame)
{
#ifdef __x86_64__
	uint64_t rounds = 1000000;

	__asm__ volatile("xchg %0, %%rbp; 1: dec %1; jnz 1b; xchg %0, %%rbp"
			 : "+a"(frame), "+c"(rounds)
			 :
			 : "cc", "memory");
#else
	__asm__ volatile("mov x9, x29; mov x29, %0; mov x10, #0x100000\n"
			 "1: subs x10, x10, #1; b.ne 1b; mov x29, x9"
			 :
			 : "r"(frame)
			 : "x9", "x10", "cc", "memory");
#endif
}

static int sample_self(void)
{
	struct perfloom_create request = raw_request("", PERFLOOM_SESSION_NO_SCHEDULER);
	int session;

	request.kernel_ring_size = 1 << 20;
	request.sampling.hz = 200;
	session = raw_call(raw_control(), PERFLOOM_IOC_CREATE, &request);
	return session < 0 ? session : raw_cover(session, getpid(), 0) ?: session;
}

/* Two sound frames, of which the second leads to @beyond. */
static void expect_only_sound_frames(struct __test_metadata *_metadata, struct frame frames[2],
				     uint64_t beyond)
{
	int session = sample_self(), found = 0;
	gint64 until = g_get_monotonic_time() + G_TIME_SPAN_SECOND / 2;
	g_autoptr(GPtrArray) records = NULL;

	ASSERT_LE(0, session);
	frames[0] = (struct frame){ (uintptr_t)&frames[1], FIRST_RETURN };
	frames[1] = (struct frame){ beyond, SECOND_RETURN };
	for (int turns = 0; turns < 100 || g_get_monotonic_time() < until; turns++)
		spin_with_frame_pointer(frames);

	records = raw_kernel_records(session);
	for (guint i = 0; i < records->len; i++) {
		const struct perfloom_record *record = records->pdata[i];
		const struct perfloom_sample *sample = (const void *)(record + 1);
		const uint64_t *addresses = (const void *)(sample + 1);

		if (PERFLOOM_TAG_LOW(record->tag) != PERFLOOM_REC_SAMPLE || sample->nr_user < 2 ||
		    addresses[1] != FIRST_RETURN)
			continue;
		found++;
		ASSERT_EQ(3, sample->nr_user);
		ASSERT_EQ(SECOND_RETURN, addresses[2]);
	}
	EXPECT_LE(ENOUGH, found);
	close(session);
}

TEST(a_frame_in_the_kernel_is_not_read)
{
	uint64_t address = strtoull(shell("grep -m 1 ' _stext$' /proc/kallsyms")->out, NULL, 16);
	struct frame frames[2];

	ASSERT_NE(0, address);
	expect_only_sound_frames(_metadata, frames, address);
}

TEST(a_frame_that_is_in_part_on_a_closed_page_is_not_read)
{
	struct {
		struct frame frames[2];
		_Alignas(PAGE) char closed[PAGE];
	} stack = {};

	ASSERT_EQ(0, mprotect(stack.closed, PAGE, PROT_NONE));
	expect_only_sound_frames(_metadata, stack.frames, (uintptr_t)stack.closed);
	expect_only_sound_frames(_metadata, stack.frames, (uintptr_t)stack.closed - 8);
	ASSERT_EQ(0, mprotect(stack.closed, PAGE, PROT_READ | PROT_WRITE));
}

TEST_HARNESS_MAIN
