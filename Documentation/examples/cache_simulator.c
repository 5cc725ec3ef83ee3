// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs a memory trace through a 32 KiB, 8-way cache. A dynamic filter picks the accesses: all, or
 * those of the instructions from FIRST_IP up to END_IP.
 *
 *	cache_simulator memory.loom 0x108000 0x120000
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perfloom/dynamic.h>
#include <perfloom/memory.h>

#define LINE_BYTES 64
#define SETS 64
#define WAYS 8

struct cache {
	uint64_t tags[SETS][WAYS]; /* line numbers plus one, the most recently used first */
	uint64_t accesses;
	uint64_t misses;
};

struct code_range {
	uint64_t first;
	uint64_t end;
};

/* Returns true for a hit. */
static bool touch_line(struct cache *cache, uint64_t line)
{
	uint64_t *tags = cache->tags[line % SETS];
	size_t way = 0;
	bool hit;

	while (way < WAYS - 1 && tags[way] != line + 1)
		way++;
	hit = tags[way] == line + 1;
	memmove(tags + 1, tags, way * sizeof(*tags));
	tags[0] = line + 1;
	return hit;
}

/* An access that spans several lines is one miss if any of them is. */
static void simulate(struct cache *cache, const struct perfloom_access64 *access)
{
	uint64_t line = access->address / LINE_BYTES;
	uint64_t reach = access->address % LINE_BYTES + access->size;
	bool hit = touch_line(cache, line);

	for (; reach > LINE_BYTES; reach -= LINE_BYTES)
		hit &= touch_line(cache, ++line);
	cache->accesses++;
	cache->misses += !hit;
}

static int is_in_range(const struct perfloom_stream_record *record, void *data)
{
	const struct perfloom_access64 *access = record->entry.data;
	const struct code_range *range = data;

	return access->ip >= range->first && access->ip < range->end;
}

static int run(struct perfloom_stream *memory, struct code_range *range, struct cache *cache)
{
	PERFLOOM_OPTIONS(perfloom_filter_options, options, .keep = is_in_range, .data = range);
	struct perfloom_stream *filtered = NULL;
	struct perfloom_reader *reader = NULL;
	const struct perfloom_batch *batch;
	int status = perfloom_filter_create(memory, &options, &filtered);

	if (!status)
		status = perfloom_reader_open(filtered, &reader);
	while (status >= 0 && (status = perfloom_reader_next_batch(reader, &batch)) > 0) {
		const struct perfloom_access64 *accesses = batch->entries;

		for (size_t i = 0; i < batch->count; i++)
			simulate(cache, &accesses[i]);
	}
	perfloom_reader_close(reader);
	perfloom_stream_destroy(filtered);
	return status;
}

static const char *report(struct perfloom_trace *trace, struct code_range *range)
{
	struct perfloom_stream *memory = perfloom_trace_find_stream(trace, "memory");
	int type = memory ? perfloom_memory_type(perfloom_stream_schema(memory)) : -1;
	struct cache cache = { 0 };

	if (type != 0 && type != PERFLOOM_MEMORY_PHYSICAL)
		return "the trace has no stream \"memory\" of struct perfloom_access64";
	if (run(memory, range, &cache))
		return perfloom_error_message();
	printf("%" PRIu64 " accesses, %" PRIu64 " misses\n", cache.accesses, cache.misses);
	return perfloom_trace_damage(trace);
}

static bool parse_ip(const char *text, uint64_t *ip)
{
	char *end;

	*ip = strtoull(text, &end, 16);
	return *text && !*end;
}

int main(int argc, char **argv)
{
	struct code_range range = { 0, UINT64_MAX };
	struct perfloom_trace *trace = NULL;
	const char *error;

	if (argc != 2 &&
	    (argc != 4 || !parse_ip(argv[2], &range.first) || !parse_ip(argv[3], &range.end)))
		error = "usage: cache_simulator TRACE [FIRST_IP END_IP]";
	else if (perfloom_trace_open(argv[1], NULL, &trace))
		error = perfloom_error_message();
	else
		error = report(trace, &range);
	if (error)
		fprintf(stderr, "%s\n", error);
	perfloom_trace_close(trace);
	return error ? 1 : 0;
}
