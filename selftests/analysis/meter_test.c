// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The meter of live regions, fed by hand. */
#include <glib.h>
#include <inttypes.h>
#include <kselftest_harness.h>
#include <perfloom/meter.h>

static void feed(struct perfloom_meter *meter, uint64_t time, const char *name,
		 struct perfloom_region_entry entry)
{
	const struct perfloom_string strings[] = { { "", 0 }, { name, strlen(name) } };
	const struct perfloom_batch batch = {
		.count = 1,
		.entries = &entry,
		.times = &time,
		.strings = strings,
		.nr_strings = G_N_ELEMENTS(strings),
	};

	entry.name = 1;
	perfloom_meter_consume(perfloom_builtin_schema(PERFLOOM_BUILTIN_REGIONS), &batch, meter);
}

#define BEGIN(time, id, name) \
	feed(self->meter, time, name, (struct perfloom_region_entry){ .thread = (id) })
#define END(time, id, lost)                                       \
	feed(self->meter, time, "",                               \
	     (struct perfloom_region_entry){ .thread = (id),      \
					     .abandoned = (lost), \
					     .kind = PERFLOOM_REGION_END })

FIXTURE(meter)
{
	struct perfloom_meter *meter;
	GString *text;
};

FIXTURE_SETUP(meter)
{
	ASSERT_EQ(0, perfloom_meter_create(&self->meter));
	self->text = g_string_new(NULL);
}

FIXTURE_TEARDOWN(meter)
{
	perfloom_meter_destroy(self->meter);
	g_string_free(self->text, true);
}

static int describe(const struct perfloom_metered_region *region, void *text)
{
	g_string_append_printf(text, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 ";", region->name,
			       region->durations.count, region->durations.p99_ns, region->total_ns);
	return 0;
}

#define READING()                                                                      \
	(perfloom_meter_read(self->meter, describe, g_string_truncate(self->text, 0)), \
	 self->text->str)

TEST_F(meter, a_region_counts_in_the_reading_in_which_it_ends)
{
	BEGIN(10, 2, "long");
	for (uint64_t i = 1; i <= 100; i++) {
		BEGIN(1000 * i, 3, "short");
		END(1000 * i + i, 3, 0);
	}
	EXPECT_STREQ("short 100 99 5050;", READING());
	EXPECT_STREQ("", READING());

	BEGIN(200000, 2, "short");
	BEGIN(200001, 2, "its end is lost");
	END(200007, 2, 1);
	END(200010, 2, 0);
	END(200020, 2, 5);
	EXPECT_STREQ("long 1 200000 200000;short 1 7 7;", READING());
}

TEST_F(meter, a_snapshot_that_overlaps_counts_only_what_is_new)
{
	BEGIN(10, 2, "stale");
	perfloom_meter_rewind(self->meter, 50);
	BEGIN(20, 2, "outer");
	BEGIN(30, 2, "counted before");
	END(50, 2, 0);
	END(60, 2, 0);
	END(70, 2, 0);
	EXPECT_STREQ("outer 1 40 40;", READING());
}

TEST_F(meter, numbered_names_are_folded_once_they_are_too_many)
{
	for (int round = 0; round < 2; round++) {
		for (uint64_t i = 1; i <= 3000; i++) {
			g_autofree char *name = g_strdup_printf("request %" PRIu64, i);

			BEGIN(10 * i, 2, name);
			END(10 * i + 1, 2, 0);
		}
		EXPECT_TRUE(g_str_has_prefix(READING(), round ? "request # 3000 1 3000;" :
								"(other names) 2000 1 2000;"));
	}
}

TEST_HARNESS_MAIN
