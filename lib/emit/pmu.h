/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading a hardware counter without the kernel, through the page that perf maps for it. */
#ifndef PL_EMIT_PMU_H
#define PL_EMIT_PMU_H

#include <linux/perf_event.h>

#include "emit/rseq.h"
#include "ring/layout.h"

#if defined(__x86_64__)
#define PL_HAVE_PMU_READS 1
#define PL_PMU_READS_CONFIG1 0

static pl_always_inline uint64_t pl_pmu_register(uint32_t number)
{
	return __builtin_ia32_rdpmc((int)number);
}
#elif defined(__aarch64__)
#define PL_HAVE_PMU_READS 1
#define PL_PMU_READS_CONFIG1 2 /* the PMU's "rdpmc" term */

#define PL_PMU_CASE(number, name)                              \
	case number:                                           \
		__asm__ volatile("mrs %0, " name : "=r"(raw)); \
		return raw
#define PL_PMU_EVENT(number) PL_PMU_CASE(number, "pmevcntr" #number "_el0")
#define PL_PMU_TEN_EVENTS(tens) \
	PL_PMU_EVENT(tens##0);  \
	PL_PMU_EVENT(tens##1);  \
	PL_PMU_EVENT(tens##2);  \
	PL_PMU_EVENT(tens##3);  \
	PL_PMU_EVENT(tens##4);  \
	PL_PMU_EVENT(tens##5);  \
	PL_PMU_EVENT(tens##6);  \
	PL_PMU_EVENT(tens##7);  \
	PL_PMU_EVENT(tens##8);  \
	PL_PMU_EVENT(tens##9)

/* The register is part of the instruction. Choosing it with PMSELR would not survive preemption. */
static pl_always_inline uint64_t pl_pmu_register(uint32_t number)
{
	uint64_t raw;

	switch (number) {
		PL_PMU_TEN_EVENTS();
		PL_PMU_TEN_EVENTS(1);
		PL_PMU_TEN_EVENTS(2);
		PL_PMU_EVENT(30);
		PL_PMU_CASE(31, "pmccntr_el0");
		PL_PMU_CASE(32, "s3_3_c9_c4_0"); /* PMICNTR_EL0, unknown to older assemblers */
	default:
		__builtin_unreachable();
	}
}
#else
#define PL_HAVE_PMU_READS 0
#define PL_PMU_READS_CONFIG1 0

static pl_always_inline uint64_t pl_pmu_register(uint32_t number)
{
	return number;
}
#endif

/* The kernel changes the page only on our CPU, while we are interrupted, so no barrier is needed. */
static pl_always_inline uint64_t pl_pmu_read(const volatile struct perf_event_mmap_page *page)
{
	uint32_t sequence, index;
	uint64_t count;

	do {
		unsigned int spare_bits;

		sequence = page->lock;
		index = page->index;
		if (pl_unlikely(!index))
			return PERFLOOM_COUNT_UNKNOWN;
		spare_bits = -(unsigned int)page->pmc_width % 64;
		count = (uint64_t)page->offset +
			(uint64_t)((int64_t)(pl_pmu_register(index - 1) << spare_bits) >>
				   spare_bits);
	} while (pl_unlikely(page->lock != sequence));
	return count;
}

#endif
