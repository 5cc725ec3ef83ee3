// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/perf_event.h>

#include "counters/event.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* clang-format off */
#define LOADS(name, cache, what) \
	{ name "-loads", NULL, CACHE(cache, READ, ACCESS), "Loads from the " what }, \
	{ name "-load-misses", name "-misses", CACHE(cache, READ, MISS), "Loads that missed the " what }
#define STORES(name, cache, what) \
	{ name "-stores", NULL, CACHE(cache, WRITE, ACCESS), "Stores to the " what }, \
	{ name "-store-misses", NULL, CACHE(cache, WRITE, MISS), "Stores that missed the " what }
#define PREFETCHES(name, cache, what) \
	{ name "-prefetches", NULL, CACHE(cache, PREFETCH, ACCESS), "Prefetches into the " what }, \
	{ name "-prefetch-misses", NULL, CACHE(cache, PREFETCH, MISS), "Prefetches that missed the " what }
/* clang-format on */

const struct pl_generic_event pl_generic_events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time that the threads were running" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on the clocks of the CPUs counted" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left a CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that trapped" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions run by the kernel" },

	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses, mostly last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses, mostly last level" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles with no instruction to issue" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which no instruction could be executed" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed frequency" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles" },

	LOADS("L1-dcache", L1D, "level 1 data cache"),
	STORES("L1-dcache", L1D, "level 1 data cache"),
	PREFETCHES("L1-dcache", L1D, "level 1 data cache"),
	LOADS("L1-icache", L1I, "level 1 instruction cache"),
	LOADS("LLC", LL, "last-level cache"),
	STORES("LLC", LL, "last-level cache"),
	PREFETCHES("LLC", LL, "last-level cache"),
	LOADS("dTLB", DTLB, "data TLB"),
	STORES("dTLB", DTLB, "data TLB"),
	LOADS("iTLB", ITLB, "instruction TLB"),
	LOADS("branch", BPU, "branch predictor"),
	LOADS("node", NODE, "local NUMA node"),
	STORES("node", NODE, "local NUMA node"),
	{ NULL },
};
