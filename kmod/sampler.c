// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include <asm/irq_regs.h>

#include "compat.h"
#include "mappings.h"
#include "probe.h"
#include "sampler.h"
#include "scope.h"
#include "stack.h"

#define REQUEST_FLAGS \
	(PERFLOOM_SAMPLING_KERNEL | PERFLOOM_SAMPLING_BLOCKING | PERFLOOM_SAMPLING_CYCLES)
/* What a packet must have room for beside a copy of the stack. */
#define PACKET_RESERVE 2048
#define CALIBRATION_US 1000
#define FEWEST_CYCLES 10000ull

struct cpu_sampler {
	struct pl_session *session;
	unsigned int cpu;
	struct hrtimer timer;
	struct pl_kernel_stack scratch; /* for use with interrupts off */

	struct perf_event *counter;
	struct irq_work overflow_work;
	bool overflowed; /* the work owns @at_overflow */
	struct pl_kernel_stack at_overflow;
};

struct pl_sampler {
	struct cpu_sampler __percpu *cpus;
	u32 period_ns; /* 0 if counters take the samples */
	hsiphash_key_t key;
};

bool pl_sampling_is_valid(const struct perfloom_sampling *sampling)
{
	if (!sampling->hz)
		return !memchr_inv(sampling, 0, sizeof(*sampling));
	return sampling->hz <= PERFLOOM_SAMPLING_HZ_MAX && !(sampling->flags & ~REQUEST_FLAGS) &&
	       sampling->stack_size <= PERFLOOM_SAMPLING_STACK_MAX &&
	       IS_ALIGNED(sampling->stack_size, sizeof(u64)) && !sampling->reserved;
}

static bool wants_current(struct pl_session *session)
{
	return current->pid && pl_scope_covers_current(session);
}

/*
 * Each period has one tick, at an offset that looks random and depends only on the period's
 * number. So no program runs in step with the ticks, and the timer can rest while nothing of ours
 * runs and need not be touched at every switch: work is sampled alike in bursts of any length.
 */
static ktime_t next_tick(const struct pl_sampler *sampler)
{
	u64 now = ktime_get_ns();
	u64 number = div_u64(now, sampler->period_ns);
	u64 tick;

	do {
		tick = number * sampler->period_ns +
		       reciprocal_scale(hsiphash_1u32(number, &sampler->key), sampler->period_ns);
		number++;
	} while (tick <= now);
	return ns_to_ktime(tick);
}

static enum hrtimer_restart on_tick(struct hrtimer *timer)
{
	struct cpu_sampler *self = container_of(timer, struct cpu_sampler, timer);
	struct pl_session *session = self->session;
	struct pt_regs *regs = get_irq_regs();

	/* The timers of a CPU that goes offline move to another. */
	if (self->cpu != smp_processor_id() || !regs || !wants_current(session))
		return HRTIMER_NORESTART;

	pl_stack_save_kernel(session, regs, &self->scratch);
	pl_stack_record(session, &self->scratch);
	hrtimer_set_expires(timer, next_tick(session->sampler));
	return HRTIMER_RESTART;
}

void pl_sampler_arrives(struct pl_session *session)
{
	struct pl_sampler *sampler = session->sampler;
	struct hrtimer *timer = &this_cpu_ptr(sampler->cpus)->timer;

	if (sampler->period_ns && !hrtimer_active(timer))
		hrtimer_start(timer, next_tick(sampler), HRTIMER_MODE_ABS_PINNED_HARD);
}

void pl_sampler_blocks(struct pl_session *session)
{
	struct pl_kernel_stack *stack = &this_cpu_ptr(session->sampler->cpus)->scratch;

	if (!(session->sampling.flags & PERFLOOM_SAMPLING_BLOCKING) || !current->pid)
		return;
	pl_stack_save_kernel(session, NULL, stack);
	stack->flags |= PERFLOOM_TAKEN_BLOCKING;
	pl_stack_record(session, stack);
}

static void kick_this_cpu(void *unused)
{
	struct pl_session *session;

	pl_probe_enter();
	pl_for_each_session(session) {
		if (session->sampler)
			pl_sampler_arrives(session);
	}
	pl_probe_leave();
}

void pl_sampler_kick(const struct pl_session *session)
{
	if (session->sampling.hz)
		on_each_cpu(kick_this_cpu, NULL, true);
}

/* An NMI may neither write to a ring nor read user memory, so it leaves both to an interrupt. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct cpu_sampler *self = event->overflow_handler_context;

	/* Pairs with the release in finish_overflow(). */
	if (!current->pid || smp_load_acquire(&self->overflowed) ||
	    !pl_scope_covers(self->session, current))
		return;
	pl_stack_save_kernel(self->session, regs, &self->at_overflow);
	WRITE_ONCE(self->overflowed, true);
	irq_work_queue(&self->overflow_work);
}

static void finish_overflow(struct irq_work *work)
{
	struct cpu_sampler *self = container_of(work, struct cpu_sampler, overflow_work);

	if (wants_current(self->session))
		pl_stack_record(self->session, &self->at_overflow);
	/* Pairs with the acquire in on_overflow(). */
	smp_store_release(&self->overflowed, false);
}

static struct perf_event_attr cycles_attr(u64 period)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = period,
		.exclude_guest = 1,
	};
}

/* perf's own frequency mode would shorten the period of a CPU that is often idle. */
static s64 cycles_per_period(u32 hz)
{
	struct perf_event_attr attr = cycles_attr(0);
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	u64 cycles, enabled_ns, running_ns;

	if (IS_ERR(event))
		return -EOPNOTSUPP;
	udelay(CALIBRATION_US);
	cycles = perf_event_read_value(event, &enabled_ns, &running_ns);
	perf_event_release_kernel(event);

	if (!cycles || !running_ns)
		return -EBUSY;
	return max(mul_u64_u64_div_u64(cycles, NSEC_PER_SEC / hz, running_ns), FEWEST_CYCLES);
}

static int start_counters(struct pl_sampler *sampler, u32 hz)
{
	s64 period = cycles_per_period(hz);
	unsigned int cpu;

	if (period < 0)
		return period;
	for_each_online_cpu(cpu) {
		struct cpu_sampler *self = per_cpu_ptr(sampler->cpus, cpu);
		struct perf_event_attr attr = cycles_attr(period);
		struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL,
									    on_overflow, self);

		if (IS_ERR(event))
			return -EOPNOTSUPP;
		self->counter = event;
	}
	return 0;
}

static struct pl_sampler *alloc_sampler(struct pl_session *session)
{
	struct pl_sampler *sampler = kzalloc(sizeof(*sampler), GFP_KERNEL_ACCOUNT);
	unsigned int cpu;

	if (!sampler)
		return NULL;
	sampler->cpus = alloc_percpu_gfp(struct cpu_sampler, GFP_KERNEL_ACCOUNT);
	if (!sampler->cpus) {
		kfree(sampler);
		return NULL;
	}

	get_random_bytes(&sampler->key, sizeof(sampler->key));
	for_each_possible_cpu(cpu) {
		struct cpu_sampler *self = per_cpu_ptr(sampler->cpus, cpu);

		self->session = session;
		self->cpu = cpu;
		self->overflow_work = IRQ_WORK_INIT_HARD(finish_overflow);
		pl_hrtimer_setup(&self->timer, on_tick, CLOCK_MONOTONIC,
				 HRTIMER_MODE_ABS_PINNED_HARD);
	}
	return sampler;
}

int pl_sampler_create(struct pl_session *session, const struct perfloom_sampling *request)
{
	struct perfloom_sampling *granted = &session->sampling;

	if (!request->hz)
		return 0;
	if (!PL_HAVE_STACKS)
		return -EOPNOTSUPP;
	if ((request->flags & PERFLOOM_SAMPLING_CYCLES) && !session->privileged)
		return -EPERM;

	*granted = *request;
	granted->stack_size = min(request->stack_size, session->rings.packet_size - PACKET_RESERVE);
	if (!session->privileged)
		granted->flags &= ~PERFLOOM_SAMPLING_KERNEL;

	session->sampler = alloc_sampler(session);
	if (!session->sampler)
		return -ENOMEM;
	if (!pl_mappings_watch())
		granted->flags |= PERFLOOM_SAMPLING_MAPPINGS;

	if (request->flags & PERFLOOM_SAMPLING_CYCLES)
		return start_counters(session->sampler, request->hz);
	session->sampler->period_ns = NSEC_PER_SEC / request->hz;
	return 0;
}

void pl_sampler_destroy(struct pl_session *session)
{
	struct pl_sampler *sampler = session->sampler;
	unsigned int cpu;

	if (!sampler)
		return;
	for_each_possible_cpu(cpu) {
		struct cpu_sampler *self = per_cpu_ptr(sampler->cpus, cpu);

		hrtimer_cancel(&self->timer);
		if (self->counter)
			perf_event_release_kernel(self->counter);
		irq_work_sync(&self->overflow_work);
	}
	if (session->sampling.flags & PERFLOOM_SAMPLING_MAPPINGS)
		pl_mappings_unwatch();

	session->sampler = NULL;
	free_percpu(sampler->cpus);
	kfree(sampler);
}
