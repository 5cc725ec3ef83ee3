/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Dynamic streams: computed by callbacks while they are read, with the same readers as any other.
 * They only run forwards, so a seek reads up to its target, the first step backwards copies all
 * before it to a temporary file, and statistics and seeks from the end read the whole stream.
 */
#ifndef PERFLOOM_DYNAMIC_H
#define PERFLOOM_DYNAMIC_H

#include <perfloom/reader.h>
#include <perfloom/writer.h>

PERFLOOM_BEGIN_DECLS

enum perfloom_next {
	PERFLOOM_NEXT_END,
	PERFLOOM_NEXT_MORE,
	PERFLOOM_NEXT_DELIVER, /* more may take a while, so the reader gets what there is first */
};

/* Only @schema and @next are required. A callback fails with a negative errno. */
struct perfloom_dynamic {
	size_t size;
	const struct perfloom_schema *schema; /* is copied */
	void *data;
	int (*initialise)(void *data);
	void (*finalise)(void *data); /* not called if the stream could not be created */
	/* Starts a pass, which must give the same entries as any other. *@cursor starts as @data. */
	int (*open)(void *data, void **cursor);
	void (*close)(void *cursor);
	/*
	 * Appends the next entry, or several or none, and returns an enum perfloom_next. An error
	 * reaches the reader after the entries before it, and stays. Only -EAGAIN passes.
	 */
	int (*next)(void *cursor, struct perfloom_output *output);
};

PERFLOOM_API int perfloom_stream_create(const struct perfloom_dynamic *dynamic,
					struct perfloom_stream **stream);
/* Close its readers, and destroy the streams that read it, first. Ignores a trace's streams. */
PERFLOOM_API void perfloom_stream_destroy(struct perfloom_stream *stream);

/* Appends a record that was read from a stream with the output's layout, strings and all. */
PERFLOOM_API int perfloom_output_copy(struct perfloom_output *output,
				      const struct perfloom_stream_record *record);

struct perfloom_filter_options {
	size_t size;
	const char *name; /* default: the input's */
	/* Returns 1 to keep @record, 0 to drop it, or a negative errno. Default: keep all. */
	int (*keep)(const struct perfloom_stream_record *record, void *data);
	void *data;
	uint64_t from; /* the first time or cycle to keep, which is sought */
	uint64_t to; /* the first to drop again; 0 for none */
};

/* A stream of some of the records of @input, which must outlive it. */
PERFLOOM_API int perfloom_filter_create(struct perfloom_stream *input,
					const struct perfloom_filter_options *options,
					struct perfloom_stream **stream);

enum perfloom_multiplex_order {
	PERFLOOM_MULTIPLEX_BY_STAMP, /* of ordered inputs; of equal stamps, the first input wins */
	PERFLOOM_MULTIPLEX_ROUND_ROBIN, /* one record of each input that has any left */
};

struct perfloom_multiplexer_options {
	size_t size;
	const char *name; /* default: "multiplexed" */
	uint32_t order; /* enum perfloom_multiplex_order */
	bool tagged; /* even if all inputs have one layout */
	uint8_t reserved[3];
};

/*
 * A stream of all records of @inputs, which must outlive it. If they have one layout, so has the
 * stream. Otherwise its entries are variable and tagged: see perfloom_untag().
 */
PERFLOOM_API int perfloom_multiplexer_create(struct perfloom_stream *const *inputs, size_t count,
					     const struct perfloom_multiplexer_options *options,
					     struct perfloom_stream **stream);

/* Followed by the input's entry, then each of its strings as a uint32_t length, text and a NUL. */
struct perfloom_tagged_entry {
	uint64_t number;
	uint64_t stamp;
	uint32_t input;
	uint32_t thread;
	uint32_t entry_size;
	uint32_t nr_strings;
};

struct perfloom_untagged {
	size_t input;
	struct perfloom_stream_record record; /* as its input gave it, with that one's schema */
	struct perfloom_batch batch; /* these two are what @record points to */
	struct perfloom_string strings[PERFLOOM_FIELDS_MAX + 1];
};

/* @untagged is valid as long as @tagged. Returns -EBADMSG for an entry that is not tagged. */
PERFLOOM_API int perfloom_untag(const struct perfloom_stream_record *tagged,
				struct perfloom_untagged *untagged);

PERFLOOM_END_DECLS

#endif
