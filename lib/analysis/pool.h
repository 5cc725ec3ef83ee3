/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Memory that is freed all at once, with g_ptr_array_unref(). */
#ifndef PL_ANALYSIS_POOL_H
#define PL_ANALYSIS_POOL_H

#include <glib.h>
#include <perfloom/analysis.h>

static inline GPtrArray *pl_pool_new(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

static inline void *pl_pool_take(GPtrArray *pool, void *memory)
{
	if (memory)
		g_ptr_array_add(pool, memory);
	return memory;
}

#define pl_pool_alloc(pool, type, count) ((type *)pl_pool_take(pool, g_new0(type, count)))

static inline const char *pl_pool_text(GPtrArray *pool, const char *text)
{
	return pl_pool_take(pool, g_strdup(text));
}

static inline struct perfloom_identity pl_pool_identity(GPtrArray *pool,
							struct perfloom_identity identity)
{
	identity.name = pl_pool_text(pool, identity.name);
	identity.host = pl_pool_text(pool, identity.host);
	return identity;
}

#endif
