// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emit/append.h"
#include "emit/counters.h"

#define NR_ALIASES (PERFLOOM_TID_OUTSIDE - PERFLOOM_TID_ALIAS)

/* glibc has these since 2.35. */
extern const ptrdiff_t __rseq_offset __attribute__((weak)); /* NOLINT: glibc's name */
extern const unsigned int __rseq_size __attribute__((weak)); /* NOLINT: glibc's name */

static struct pl_link no_link;
/* Its CPU is one that no domain has a ring for. */
static struct rseq no_rseq = { .cpu_id = (uint32_t)RSEQ_CPU_ID_UNINITIALIZED };

__thread struct pl_thread pl_self = {
	.window.cpu = PL_WINDOW_CLOSED,
	.link = &no_link,
	.rseq = &no_rseq,
	.generation = UINT32_MAX,
};

static struct rseq *find_rseq(void)
{
	if (!PL_HAVE_RSEQ || !&__rseq_size || !__rseq_size)
		return &no_rseq;
	return (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

/* The reader tells whose an alias is by who was on the CPU. */
static uint32_t choose_id(struct pl_link *link, struct perfloom_task *task)
{
	if (!link->foreign || (link->segment < 0 && pl_module_identify(link, task)))
		return task->tid;
	return PERFLOOM_TID_ALIAS +
	       __atomic_fetch_add(&link->domain->aliases_used, 1, __ATOMIC_RELAXED) % NR_ALIASES;
}

static void forget_regions(void)
{
	pl_self.depth = 0;
	pl_self.nr_timed = 0;
	memset(pl_self.timed, 0, sizeof(pl_self.timed));
	memset(pl_self.muted, 0, sizeof(pl_self.muted));
	memset(pl_self.lost, 0, sizeof(pl_self.lost));
}

static uint32_t count_cautions(const struct pl_link *link)
{
	uint32_t cautions = pl_self.pauses + (link->clock != PERFLOOM_CLOCK_COUNTER);

	for (int i = 0; i < PL_DEPTH_WORDS; i++)
		cautions += (uint32_t)__builtin_popcountll(pl_self.muted[i] | pl_self.lost[i]);
	return cautions + (pl_self.counters != NULL);
}

static void adopt(struct pl_link *link, uint32_t generation, struct perfloom_task *task)
{
	uint32_t local_tid = (uint32_t)syscall(SYS_gettid);
	bool newborn = local_tid != pl_self.local_tid;
	uint32_t id;

	*task = (struct perfloom_task){
		.tid = local_tid,
		.pid = (uint32_t)getpid(),
		.event = newborn ? PERFLOOM_TASK_FORKED : PERFLOOM_TASK_SEEN,
	};
	prctl(PR_GET_NAME, task->name);
	id = choose_id(link, task);
	link->domain->writers[id % PERFLOOM_DOMAIN_WRITERS] = *task;

	/* After a change of credentials the session is the same, and the open regions go on. */
	if (newborn || pl_self.session != link->session) {
		forget_regions();
		pl_counters_adopt(link, newborn);
	}
	pl_self.local_tid = local_tid;
	pl_self.session = link->session;
	pl_self.has_limits = pl_load(link->domain->rules.limits[0].limit_ns);
	pl_self.cautions = count_cautions(link) + pl_self.has_limits;
	pl_self.tag = PERFLOOM_TAG(0, id);
	pl_self.rseq = find_rseq();
	pl_self.link = link;
	pl_self.generation = generation;
}

static int join_undisturbed(struct perfloom_task *task)
{
	struct pl_link *link;
	uint32_t generation;
	int result = pl_link_establish(&link, &generation);

	/* A signal handler may have joined just before we blocked signals. */
	if (result <= 0 || pl_self.generation == generation)
		return result;

	if (!pl_link_hold(link, generation))
		return 0;
	adopt(link, generation, task);
	pl_link_release(link);
	return 1;
}

/* The kernel kills a process that has blocked the signal for its own fault. */
static void block_signals(sigset_t *before)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	sigset_t signals;

	sigfillset(&signals);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&signals, faults[i]);
	pthread_sigmask(SIG_BLOCK, &signals, before);
}

int pl_thread_join(void)
{
	struct perfloom_task task = { 0 };
	int saved_errno = errno;
	sigset_t signals;
	int result;

	if (!perfloom_listening())
		return 0;
	if (pl_link_is_resting())
		return -EAGAIN;

	block_signals(&signals);
	result = join_undisturbed(&task);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);

	/* If this is lost the reader has the table of writers, so it is no record to count. */
	if (task.tid)
		pl_append_slowly(pl_header(PERFLOOM_REC_WRITER, (uint32_t)sched_getcpu(),
					   sizeof(task)),
				 &task, sizeof(task), PL_LOSS_UNCOUNTED);
	errno = saved_errno;
	return result;
}

int perfloom_emit_init(void)
{
	return pl_thread_is_joined() ? 1 : pl_thread_join();
}

void perfloom_emit_pause(bool pause)
{
	if (pause) {
		pl_self.cautions++;
		pl_self.pauses++;
	} else if (pl_self.pauses) {
		pl_self.pauses--;
		pl_self.cautions--;
	}
}
