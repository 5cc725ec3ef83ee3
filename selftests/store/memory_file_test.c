// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Memory accesses through whole files. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include <perfloom/reader.h>
#include <perfloom/writer.h>

#include "accesses.h"
#include "store/memory/codec.h"

/* Built in, because the guests have no source tree. Never write this file again. */
asm(".pushsection .rodata\n"
    "frozen_file: .incbin \"selftests/store/memory_codec_1.loom\"\n"
    "frozen_file_end: .popsection");
extern const char frozen_file[] __attribute__((visibility("hidden")));
extern const char frozen_file_end[] __attribute__((visibility("hidden")));

static const struct {
	const char *name;
	int type;
	size_t count;
	const char *md5; /* of the entries that were written */
} frozen_streams[] = {
	{ "type 0", 0, 60, "1a66402c659b05320c2a349299ce1764" },
	{ "type 1", 1, 60, "aa5c5ab9404dfc72c0f18018ed1224af" },
	{ "type 2", 2, 1500, "90ed79e0bc1ace3cf31091ee1e741156" },
	{ "type 3", 3, 60, "ec962c5e2da5ed40f88c07f2890ea764" },
	{ "type 4", 4, 60, "85843e9cbf185c4ed4e0b1348662af50" },
	{ "type 5", 5, 60, "1818d71310b709392c1ac10fe3021e1a" },
	{ "type 6", 6, 60, "d3274ca9b3579a5eb5a763b1ba08d0f3" },
	{ "type 7", 7, 60, "411e3c73a021c14ef9ee9a3b29c20fdd" },
	{ "every rule", 2, 110286, "abaf008df6a13e16b86c4ed3c69daadb" },
};

/* Encoder and decoder share the model, so only an old file can show that it has changed. */
TEST(a_file_of_the_first_release_reads_the_same)
{
	ssize_t size = (uintptr_t)frozen_file_end - (uintptr_t)frozen_file;
	int fd = memfd_create("frozen", 0);
	struct perfloom_trace *trace;

	ASSERT_EQ(size, pwrite(fd, frozen_file, size, 0));
	ASSERT_EQ(0, perfloom_trace_open_fd(fd, NULL, &trace));
	for (size_t i = 0; i < G_N_ELEMENTS(frozen_streams); i++) {
		struct perfloom_stream *stream = perfloom_trace_find_stream(trace,
									    frozen_streams[i].name);
		g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
		const struct perfloom_schema *schema;
		const struct perfloom_batch *batch;
		struct perfloom_reader *reader;

		ASSERT_EQ(0, perfloom_reader_open(stream, &reader));
		schema = perfloom_stream_schema(stream);
		EXPECT_EQ(frozen_streams[i].type, perfloom_memory_type(schema));
		while (perfloom_reader_next_batch(reader, &batch) > 0)
			g_checksum_update(md5, batch->entries, batch->count * schema->entry_size);
		EXPECT_EQ(frozen_streams[i].count, perfloom_reader_tell(reader));
		EXPECT_STREQ(frozen_streams[i].md5, g_checksum_get_string(md5));
		perfloom_reader_close(reader);
	}
	EXPECT_EQ(NULL, perfloom_trace_damage(trace));
	perfloom_trace_close(trace);
	close(fd);
}

/* The widest type, whose full chunk comes nearest to the store's limit. */
TEST(cycles_are_sought_on_both_sides_of_a_full_chunk)
{
	const size_t full = pl_memory_codec.chunk_entries,
		     places[] = { full + 99, full - 1, full, 0 };
	g_autofree struct perfloom_data_access64 *entries = make_accesses(PERFLOOM_MEMORY_DATA,
									  full + 100, 1);
	struct perfloom_batch batch = { .count = full + 100, .entries = entries };
	int fd = memfd_create("trace", 0);
	struct perfloom_writer *writer;
	struct perfloom_output *output;
	struct perfloom_reader *reader;
	struct perfloom_stream_record record;
	struct perfloom_trace *trace;

	for (size_t i = 0; i < batch.count; i++)
		entries[i].access.cycle = 3 * i;
	ASSERT_EQ(0, perfloom_writer_open_fd(fd, NULL, &writer));
	ASSERT_EQ(0,
		  perfloom_writer_add_stream(writer, perfloom_memory_schema(PERFLOOM_MEMORY_DATA),
					     &output));
	ASSERT_EQ(0, perfloom_output_write(output, &batch));
	ASSERT_EQ(0, perfloom_writer_close(writer));
	EXPECT_LT(lseek(fd, 0, SEEK_END), (off_t)batch.count);

	ASSERT_EQ(0, lseek(fd, 0, SEEK_SET));
	ASSERT_EQ(0, perfloom_trace_open_fd(fd, NULL, &trace));
	ASSERT_EQ(0, perfloom_reader_open(perfloom_trace_find_stream(trace, "memory"), &reader));
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		ASSERT_EQ(0, perfloom_reader_seek_stamp(reader, 3 * places[i]));
		ASSERT_EQ(1, perfloom_reader_next(reader, &record));
		EXPECT_EQ(places[i], record.number);
		EXPECT_EQ(0, memcmp(&entries[places[i]], record.entry.data, sizeof(*entries)));
	}
	perfloom_reader_close(reader);
	perfloom_trace_close(trace);
	close(fd);
}

TEST_HARNESS_MAIN
