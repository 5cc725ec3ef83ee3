// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* AMD's ROCTx. */
#include "ranges.h"

EXPORTED void roctxMarkA(const char *message)
{
	perfloom_mark(message);
}

EXPORTED int roctxRangePushA(const char *message)
{
	return range_push("roctx", message);
}

EXPORTED int roctxRangePop(void)
{
	return range_pop();
}

EXPORTED uint64_t roctxRangeStartA(const char *message)
{
	return range_start(message);
}

EXPORTED void roctxRangeStop(uint64_t id)
{
	range_stop(id);
}
