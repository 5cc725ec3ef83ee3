# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := perfloom.o

perfloom-y += kmod/access.o
perfloom-y += kmod/area.o
perfloom-y += kmod/attachment.o
perfloom-y += kmod/capture.o
perfloom-y += kmod/capture_file.o
perfloom-y += kmod/clock.o
perfloom-y += kmod/control.o
perfloom-y += kmod/counter.o
perfloom-y += kmod/cycles.o
perfloom-y += kmod/domain.o
perfloom-y += kmod/doorbell.o
perfloom-y += kmod/emit.o
perfloom-y += kmod/event.o
perfloom-y += kmod/eviction.o
perfloom-y += kmod/fence.o
perfloom-y += kmod/main.o
perfloom-y += kmod/mappings.o
perfloom-y += kmod/netlink.o
perfloom-y += kmod/polling.o
perfloom-y += kmod/probe.o
perfloom-y += kmod/quota.o
perfloom-y += kmod/ring.o
perfloom-y += kmod/ring_copy.o
perfloom-y += kmod/sampler.o
perfloom-y += kmod/sched.o
perfloom-y += kmod/scope.o
perfloom-y += kmod/session.o
perfloom-y += kmod/session_file.o
perfloom-y += kmod/stack.o
perfloom-y += kmod/thread_counters.o
perfloom-y += kmod/trigger.o
perfloom-y += kmod/usage.o

ccflags-y := -I$(src)/include
