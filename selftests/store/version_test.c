// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every release must read version-1.loom, so never write that file anew. */
#include <kselftest_harness.h>

#include "loom.h"

#define TYPE_ID 0x7330271d660cea9full

/* In the program, so that it reaches the guests. */
asm(".pushsection .rodata\n"
    "version_1: .incbin \"selftests/store/version-1.loom\"\n"
    "version_1_end:\n"
    ".popsection");
extern const char version_1[] __attribute__((visibility("hidden")));
extern const char version_1_end[] __attribute__((visibility("hidden")));

struct sample {
	uint64_t rising;
	int32_t swinging;
	uint16_t spiky;
	char text[2];
};

static const struct perfloom_label labels[] = { { "calm", 0 }, { "spike", 60000 }, {} };
static const struct perfloom_field fields[] = {
	PERFLOOM_FIELD_WITH(struct sample, rising, PERFLOOM_FIELD_CYCLE, "steps"),
	PERFLOOM_FIELD(struct sample, swinging),
	PERFLOOM_ENUM_FIELD(struct sample, spiky, labels),
	PERFLOOM_ARRAY_FIELD(struct sample, text),
};
static const struct perfloom_schema sample_schema =
	PERFLOOM_SCHEMA("samples", struct sample, PERFLOOM_STREAM_CYCLES | PERFLOOM_STREAM_ORDERED,
			fields);

/* Each field takes another transform. */
static struct sample sample(int i)
{
	return (struct sample){ 1000ull * i + i % 3,
				100000 + i * i % 11 - 2 * i,
				i % 97 ? i * i % 5 : 60000,
				{ 'a' + i % 26, 'z' } };
}

static bool is_sample(const struct perfloom_stream_record *record)
{
	struct sample expected = sample(record->number);

	return !memcmp(record->entry.data, &expected, sizeof(expected));
}

static bool is_blob(const struct perfloom_stream_record *record)
{
	uint64_t i = record->number;

	return record->thread == 2 + i % 3 && record->entry.size == 4 + i % 7 &&
	       !memcmp(record->entry.data, &"abcdefghijkl"[i % 2], record -> entry.size);
}

static bool is_numbered(const struct perfloom_stream_record *record)
{
	return numbered_check(record) == (long)record->number;
}

static size_t count_good(struct perfloom_trace *trace, const char *name,
			 bool (*is_good)(const struct perfloom_stream_record *record))
{
	struct perfloom_reader *reader = reader_of(perfloom_trace_find_stream(trace, name));
	struct perfloom_stream_record record;
	size_t good = 0;

	while (must(perfloom_reader_next(reader, &record)))
		good += is_good(&record);
	perfloom_reader_close(reader);
	return good;
}

TEST(a_version_1_file_is_read)
{
	const struct perfloom_schema *stored;
	struct perfloom_trace *trace;

	ASSERT_EQ(0, loom_open_bytes(version_1, version_1_end - version_1, &trace));
	EXPECT_STREQ("first", perfloom_trace_property(trace, "host"));
	EXPECT_EQ(600, count_good(trace, "samples", is_sample));
	EXPECT_EQ(100, count_good(trace, "blobs", is_blob));
	EXPECT_EQ(30, count_good(trace, "numbers", is_numbered));
	EXPECT_EQ(0, perfloom_trace_verify(trace));
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));

	stored = perfloom_stream_schema(perfloom_trace_stream(trace, 0));
	EXPECT_EQ(TYPE_ID, perfloom_schema_type_id(stored));
	EXPECT_EQ(TYPE_ID, perfloom_schema_type_id(&sample_schema));
	perfloom_trace_close(trace);
}

TEST_HARNESS_MAIN
