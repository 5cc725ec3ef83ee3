// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lives of threads, and their states as slices for viewers that know no scheduler. */
#include "formats/timeline/walk.h"

static const char running[] = "running";
static const char runnable[] = "runnable";

static const char *const state_names[] = {
	[PERFLOOM_STATE_RUNNABLE] = runnable,
	[PERFLOOM_STATE_SLEEPING] = "sleeping",
	[PERFLOOM_STATE_UNINTERRUPTIBLE] = "uninterruptible",
	[PERFLOOM_STATE_IO_WAIT] = "waiting for I/O",
	[PERFLOOM_STATE_STOPPED] = "stopped",
};

void pl_walk_end_state(struct walk *walk, struct walked_thread *thread)
{
	struct pl_argument cpu = NUMBER_ARGUMENT("cpu", thread->cpu);
	struct pl_argument waker = TEXT_ARGUMENT("woken by", pl_string(thread->waker ?: ""));
	struct pl_slice slice = {
		.start_ns = thread->state_since_ns,
		.end_ns = walk->now_ns,
		.category = pl_string(PL_CATEGORY_SCHEDULER),
		.arguments = thread->waker ? &waker : &cpu,
		.nr_arguments = thread->waker || thread->state == running,
	};

	if (!thread->state)
		return;
	if (!thread->states)
		thread->states = pl_walk_group(walk, PL_TRACK_SLICES, &thread->track,
					       pl_string("state"), "");
	slice.name = pl_string(thread->state);
	pl_walk_place(walk, thread->states, &slice);
	thread->state = thread->waker = NULL;
}

static void set_state(struct walk *walk, struct walked_thread *thread, const char *state)
{
	pl_walk_end_state(walk, thread);
	thread->state = state;
	thread->state_since_ns = walk->now_ns;
}

static const char *waker_name(const struct perfloom_scheduler_entry *entry,
			      const struct walked_thread *waker)
{
	if (entry->context != PERFLOOM_WAKE_TASK)
		return entry->context == PERFLOOM_WAKE_IRQ ? "irq" : "softirq";
	return waker ? waker->track.name : "outside";
}

static void take_entry(struct walk *walk, const struct perfloom_scheduler_entry *entry)
{
	struct walked_thread *thread = entry->thread >= PERFLOOM_THREAD_FIRST ?
					       pl_walk_thread(walk, entry->thread) :
					       NULL;
	struct walked_thread *other = entry->other >= PERFLOOM_THREAD_FIRST ?
					      pl_walk_thread(walk, entry->other) :
					      NULL;
	bool is_switch = entry->kind == PERFLOOM_SCHEDULER_SWITCH;

	if (!is_switch && (entry->kind != PERFLOOM_SCHEDULER_WAKING || !thread))
		return;
	if (walk->viewer->scheduler) {
		walk->viewer->scheduler(walk->data, walk->now_ns, entry,
					thread ? &thread->track : NULL,
					other ? &other->track : NULL);
	} else if (is_switch) {
		bool named = entry->state < G_N_ELEMENTS(state_names);

		if (thread)
			set_state(walk, thread, named ? state_names[entry->state] : NULL);
		if (other)
			set_state(walk, other, running);
	} else if (thread->state != running && thread->state != runnable) {
		thread->waker = thread->state ? waker_name(entry, other) : NULL;
		set_state(walk, thread, runnable);
	}
	if (is_switch && other)
		other->cpu = entry->cpu;
}

void pl_walk_scheduler(struct walk *walk, const struct perfloom_batch *batch, size_t index)
{
	take_entry(walk, ENTRY(perfloom_scheduler_entry, batch, index));
}

/* A new thread is runnable, as if its parent had woken it. */
static void take_fork(struct walk *walk, const struct perfloom_thread_entry *entry)
{
	bool has_parent = entry->parent >= PERFLOOM_THREAD_FIRST;
	const struct perfloom_scheduler_entry waking = {
		.thread = entry->thread,
		.other = has_parent ? entry->parent : PERFLOOM_THREAD_OUTSIDE,
		.cpu = has_parent ? pl_walk_thread(walk, entry->parent)->cpu : 0,
		.kind = PERFLOOM_SCHEDULER_WAKING,
	};

	take_entry(walk, &waking);
}

void pl_walk_thread_change(struct walk *walk, const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_thread_entry *entry = ENTRY(perfloom_thread_entry, batch, index);

	if (entry->kind == PERFLOOM_THREAD_EXECUTED)
		pl_walk_close_regions(walk, pl_walk_thread(walk, entry->thread),
				      PL_SLICE_ABANDONED);
	else if (entry->kind == PERFLOOM_THREAD_FORKED && !walk->scouting &&
		 !walk->viewer->regions_only && (entry->flags & PERFLOOM_THREAD_SCHEDULED))
		take_fork(walk, entry);
}

void pl_walk_thread_exit(struct walk *walk, const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_thread_entry *entry = ENTRY(perfloom_thread_entry, batch, index);

	if (entry->kind == PERFLOOM_THREAD_EXITED)
		pl_walk_close_regions(walk, pl_walk_thread(walk, entry->thread), PL_SLICE_OPEN);
}
