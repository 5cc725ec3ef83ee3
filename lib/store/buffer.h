/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Memory that grows on demand and is never cleared, for the large arrays of the fast paths. */
#ifndef PL_STORE_BUFFER_H
#define PL_STORE_BUFFER_H

#include <glib.h>

#define PL_BUFFER_SLACK 64

struct pl_buffer {
	void *data;
	size_t capacity;
};

/* Keeps the contents. Never returns NULL. */
static inline void *pl_buffer_need(struct pl_buffer *buffer, size_t size)
{
	if (G_UNLIKELY(size >= buffer->capacity)) {
		buffer->capacity = MAX(size + PL_BUFFER_SLACK,
				       buffer->capacity + buffer->capacity / 2);
		buffer->data = g_realloc(buffer->data, buffer->capacity);
	}
	return buffer->data;
}

static inline void pl_buffer_free(struct pl_buffer *buffer)
{
	g_free(buffer->data);
	*buffer = (struct pl_buffer){};
}

#endif
