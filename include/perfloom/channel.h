/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Typed records of a traced program's own, on the timeline of whichever session records it. This is
 * in libperfloom, and writing follows the rules of <perfloom.h>. To write straight into a file,
 * with no session, see <perfloom/writer.h>.
 */
#ifndef PERFLOOM_CHANNEL_H
#define PERFLOOM_CHANNEL_H

#include <perfloom.h>
#include <perfloom/schema.h>

PERFLOOM_BEGIN_DECLS

/* A program's end of one stream. It lives as long as the process, and any thread may write. */
struct perfloom_channel;

#define PERFLOOM_CHANNEL_STRINGS_MAX 256

/*
 * Needs no session, and is not async-signal-safe. It copies @schema; an equal one gives the same
 * channel. Returns 0, -EINVAL for a bad schema, -EEXIST if the name is taken, or -ENOMEM. Then
 * @channel is NULL, to which writing does nothing.
 */
PERFLOOM_API int perfloom_channel_register(const struct perfloom_schema *schema,
					   struct perfloom_channel **channel);
/* Why this thread's last registration failed. */
PERFLOOM_API const char *perfloom_channel_refusal(void);

/* The library's side of the inline functions below. */
PERFLOOM_HOT_API void perfloom_emit_entry(struct perfloom_channel *channel, const void *entry,
					  size_t size);
PERFLOOM_API void perfloom_emit_entries(struct perfloom_channel *channel, const void *entries,
					size_t count);
PERFLOOM_API void perfloom_emit_entry_strings(struct perfloom_channel *channel, const void *entry,
					      size_t size, const char *const *strings,
					      size_t nr_strings);

/* One entry. If @size does not fit the schema, it counts as lost, and the recorder says why. */
PERFLOOM_INLINE void perfloom_channel_write(struct perfloom_channel *channel, const void *entry,
					    size_t size)
{
	if (perfloom_listening())
		perfloom_emit_entry(channel, entry, size);
}

/* An array of entries of the schema's entry_size. Neighbours may get the same time. */
PERFLOOM_INLINE void perfloom_channel_write_batch(struct perfloom_channel *channel,
						  const void *entries, size_t count)
{
	if (perfloom_listening())
		perfloom_emit_entries(channel, entries, count);
}

/* In @entry's STRING fields, 1 stands for @strings[0], 2 for @strings[1], and 0 for no text. */
PERFLOOM_INLINE void perfloom_channel_write_strings(struct perfloom_channel *channel,
						    const void *entry, size_t size,
						    const char *const *strings, size_t nr_strings)
{
	if (perfloom_listening())
		perfloom_emit_entry_strings(channel, entry, size, strings, nr_strings);
}

PERFLOOM_END_DECLS

#endif
