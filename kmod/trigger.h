/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Triggers: the module captures a session by itself, and holds the captures until they are read. */
#ifndef PL_TRIGGER_H
#define PL_TRIGGER_H

#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/linux/perfloom.h>

struct pl_capture;
struct pl_session;

/* Each kind has its own, so that a run of slow regions cannot hide a crash. */
struct pl_trigger_slot {
	bool fired; /* at least once, and last at info.time */
	bool pending; /* @info waits for the worker */
	struct perfloom_trigger_info info;
};

struct pl_triggers {
	raw_spinlock_t lock; /* a probe takes it; guards what follows, up to @work */
	struct perfloom_arm settings;
	struct pl_trigger_slot slots[PERFLOOM_TRIGGER_KINDS];
	u64 nr_held_back;
	struct work_struct work;

	struct mutex captures_lock; /* nests inside pl_lock; guards what follows, up to @waiters */
	struct list_head captures; /* oldest first */
	u32 nr_captures;
	u64 last_serial;
	u64 nr_lost;
	wait_queue_head_t waiters; /* for a capture, or for the session's end */
	atomic_t nr_watchers;
};

struct pl_trigger_stats {
	u32 kinds;
	u32 nr_captures;
	u64 bytes;
	u64 nr_triggered;
	u64 nr_held_back;
	u64 nr_lost;
};

void pl_triggers_init(struct pl_triggers *triggers);
/* Once no probe can see the session. Waits for the captures that are being made. */
void pl_triggers_stop(struct pl_triggers *triggers);
void pl_triggers_destroy(struct pl_triggers *triggers);
void pl_triggers_stats(struct pl_triggers *triggers, struct pl_trigger_stats *stats);

/* The first held capture past @serial, with a reference, or NULL. */
struct pl_capture *pl_triggers_get_capture(struct pl_triggers *triggers, u64 serial);
bool pl_triggers_hold_capture(struct pl_triggers *triggers, u64 serial);
int pl_triggers_discard(struct pl_triggers *triggers, u64 serial);

/* The ioctls. */
long pl_triggers_arm(struct pl_triggers *triggers, const void __user *argument);
long pl_trigger_call(const void __user *argument);
/* From the probe on exits. */
void pl_trigger_on_exit(void);

#endif
