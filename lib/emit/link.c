// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perfloom.h>

#include "emit/counters.h"
#include "emit/link.h"
#include "ring/clock.h"

#define NR_LINKS 16
#define LOCK_NAP_NS 50000
#define LOCK_NAPS 20000
#define REST_NS (100 * PL_NS_PER_MS)

struct process {
	struct pl_link links[NR_LINKS];
	struct pl_link *current;
	bool locked;
};

/* Until the first call has looked for a session, everybody may be listening. */
static const uint32_t unknown = 1;
struct perfloom_doorbell perfloom_doorbell = { .word = &unknown };

static struct process *the_process;
/* A child inherits this, so that it repeats no generation that its sites have cached. */
static uint32_t last_generation;
static uint64_t rest_until_ns;

/* By syscall(), because the wrapper is a cancellation point. */
void pl_sleep_ns(long nanoseconds)
{
	struct timespec time = { .tv_nsec = nanoseconds };

	syscall(SYS_nanosleep, &time, NULL);
}

static void fall_quiet_for_good(void)
{
	pl_store(perfloom_doorbell.quiet, unknown);
	pl_store(perfloom_doorbell.word, &unknown);
}

static bool is_disabled(void)
{
	const char *value = secure_getenv("PERFLOOM_DISABLE");

	return value && *value && strcmp(value, "0") != 0;
}

/* The program may clear its environment before it first records. */
__attribute__((constructor)) static void read_environment(void)
{
	if (is_disabled())
		fall_quiet_for_good();
}

static struct process *get_process(void)
{
	struct process *known = __atomic_load_n(&the_process, __ATOMIC_ACQUIRE);
	struct process *fresh;

	if (known)
		return known;

	fresh = mmap(NULL, sizeof(*fresh), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (fresh == MAP_FAILED)
		return NULL;
	/* The release pairs with the acquire above. */
	if (!madvise(fresh, sizeof(*fresh), MADV_WIPEONFORK) &&
	    __atomic_compare_exchange_n(&the_process, &known, fresh, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return fresh;
	munmap(fresh, sizeof(*fresh));
	return known;
}

/* Waiting for the thread that attaches is quicker than attaching too. */
static bool lock(struct process *process)
{
	for (int naps = 0; naps < LOCK_NAPS; naps++) {
		/* Pairs with the release in pl_link_establish(). */
		if (!__atomic_exchange_n(&process->locked, true, __ATOMIC_ACQUIRE))
			return true;
		pl_sleep_ns(LOCK_NAP_NS);
	}
	return false;
}

static void retire(struct process *process)
{
	struct pl_link *link = process->current;

	pl_store(process->current, NULL);
	/* Pairs with pl_link_hold(). */
	__atomic_store_n(&link->generation, 0, __ATOMIC_SEQ_CST);
	if (link->segment >= 0)
		pl_portable_forget();
	pl_counters_close_device();

	/* This only gives memory back: if it fails, the old mapping serves as well. */
	(void)mmap(link->domain, link->size, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* A sequence that passed its check of the generation before we cleared it must start again. */
static bool restart_sequences(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0) &&
	       !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0);
}

static struct pl_link *find_spare(struct process *process, size_t size)
{
	for (struct pl_link *link = process->links; link < process->links + NR_LINKS; link++) {
		/* Pairs with pl_link_hold() and pl_link_release(). */
		if (link->size >= size && !__atomic_load_n(&link->holders, __ATOMIC_SEQ_CST))
			return link;
	}
	return NULL;
}

static struct pl_link *find_unused(struct process *process)
{
	for (struct pl_link *link = process->links; link < process->links + NR_LINKS; link++) {
		if (!link->domain)
			return link;
	}
	return NULL;
}

/* Unlike mapping in place, moving leaves no hole for a late writer if the session has gone. */
static bool move_into(struct pl_link *link, const struct pl_mapping *mapping)
{
	return restart_sequences() &&
	       mremap(mapping->domain, mapping->size, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED,
		      link->domain) != MAP_FAILED;
}

static struct pl_link *place(struct process *process, const struct pl_mapping *mapping)
{
	struct pl_link *link = find_spare(process, mapping->size);

	if (link && move_into(link, mapping))
		return link;

	link = find_unused(process);
	if (link) {
		link->domain = mapping->domain;
		link->size = mapping->size;
	}
	return link;
}

static void publish(struct process *process, struct pl_link *link, const struct pl_mapping *mapping)
{
	const struct perfloom_geometry *geometry = &mapping->geometry;

	link->nr_cpus = geometry->nr_cpus;
	link->data = (char *)pl_domain_rings(link->domain) + PERFLOOM_RINGS_DATA(link->nr_cpus + 1);
	link->ring_mask = geometry->ring_size - 1;
	link->packet_mask = PERFLOOM_PACKET_SIZE(geometry->ring_size) - 1;
	link->ring_shift = (uint32_t)__builtin_ctz(geometry->ring_size);
	link->clock = geometry->clock;
	link->mode = geometry->mode;
	link->session = geometry->session;
	link->foreign = mapping->foreign;
	link->segment = mapping->segment;
	link->boottime_offset = link->clock == PERFLOOM_CLOCK_BOOTTIME ? pl_boottime_offset() : 0;

	/* Pairs with the acquire in find_live(). */
	__atomic_store_n(&link->generation, ++last_generation, __ATOMIC_RELEASE);
	pl_store(process->current, link);
}

static bool may_pass(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -EINTR || err == -ESTALE;
}

static int attach(struct process *process)
{
	struct pl_mapping mapping;
	struct pl_link *link;
	int err = pl_portable_map(&mapping);

	if (err == -ESRCH)
		err = pl_module_map(&mapping);
	if (err)
		return err;

	link = place(process, &mapping);
	if (!link) {
		munmap(mapping.domain, mapping.size);
		return -ENOMEM;
	}
	publish(process, link, &mapping);
	return 0;
}

static bool find_live(struct process *process, struct pl_link **link, uint32_t *generation)
{
	*link = pl_load(process->current);
	if (!*link)
		return false;
	/* Pairs with the release in publish(). */
	*generation = __atomic_load_n(&(*link)->generation, __ATOMIC_ACQUIRE);
	return *generation && pl_link_is_live(*link, *generation);
}

static int establish_locked(struct process *process, struct pl_link **link, uint32_t *generation)
{
	int err;

	if (find_live(process, link, generation))
		return 1;
	if (process->current)
		retire(process);
	if (!perfloom_listening())
		return 0;

	err = attach(process);
	if (!err)
		return find_live(process, link, generation);

	if (may_pass(err))
		pl_store(rest_until_ns, pl_clock_ns(CLOCK_MONOTONIC) + REST_NS);
	else
		pl_module_fall_quiet();
	return err == -ESRCH ? 0 : err;
}

bool pl_link_is_resting(void)
{
	uint64_t until = pl_load(rest_until_ns);

	return until && pl_clock_ns(CLOCK_MONOTONIC) < until;
}

int pl_link_establish(struct pl_link **link, uint32_t *generation)
{
	struct process *process;
	int result;

	/* Another library's constructor can record before ours has run. */
	if (!pl_load(the_process) && is_disabled()) {
		fall_quiet_for_good();
		return 0;
	}

	process = get_process();
	if (!process) {
		fall_quiet_for_good();
		return -ENOMEM;
	}
	if (find_live(process, link, generation))
		return 1;

	if (!lock(process))
		return -ETIMEDOUT;
	result = establish_locked(process, link, generation);
	/* Pairs with the acquire in lock(). */
	__atomic_store_n(&process->locked, false, __ATOMIC_RELEASE);
	return result;
}
