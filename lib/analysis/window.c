// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <assert.h>
#include <glib.h>

#include "analysis/window.h"

static_assert(PERFLOOM_REGION_BEGIN == 0 && PERFLOOM_REGION_END == 1, "kinds serve as numbers");

void pl_window_fill(struct pl_window *window, const struct perfloom_region_entry *entries,
		    const uint64_t *times, size_t count)
{
	uint32_t thread = entries->thread;
	size_t i, depth = 0, nr_begins = 0;
	uint64_t last_ns = *times;

	window->open[0] = PL_WINDOW_ROOT;
	window->self_ns[PL_WINDOW_ROOT] = 0;
	count = MIN(count, PL_WINDOW);
	for (i = 0; i < count; i++) {
		size_t is_end = entries[i].kind, innermost = window->open[depth];
		uint64_t now = times[i];

		if (G_UNLIKELY(is_end > MIN(depth, 1) || entries[i].thread != thread ||
			       entries[i].abandoned))
			break;
		window->self_ns[innermost] += now - last_ns;
		last_ns = now;
		/* Each record is taken both ways. What is wrong is overwritten, or never read. */
		window->ends[innermost] = i;
		window->self_ns[i] = 0;
		window->open[depth + 1] = i;
		window->begins[nr_begins] = i;
		nr_begins += 1 - is_end;
		depth += 1 - 2 * is_end;
	}
	window->entries = entries;
	window->times = times;
	window->serial += window->count;
	window->count = i;
	window->nr_begins = nr_begins;
	window->nr_open = depth;
}
