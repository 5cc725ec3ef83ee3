// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sources, composites and monitors, on sources whose readings the tests dictate. */
#include <errno.h>
#include <kselftest_harness.h>
#include <math.h>
#include <perfloom/counters.h>

enum {
	JOBS,
	BYTES,
	LOAD,
	NR_COUNTERS
};

struct script {
	struct perfloom_counter_value readings[NR_COUNTERS];
	int open_error, read_error;
	bool refuses_bytes, slow;
	int nr_open, nr_released;
};

static int script_open(void *data, const struct perfloom_monitor_options *target,
		       struct perfloom_counter_value *values, size_t count, void **state)
{
	struct script *script = data;

	(void)target;
	(void)state;
	for (size_t i = 0; i < count; i++) {
		if (script->refuses_bytes && values[i].counter == BYTES) {
			values[i].quality = PERFLOOM_QUALITY_DENIED;
			values[i].reason = "not for you";
		}
	}
	script->nr_open += !script->open_error;
	return script->open_error;
}

static int script_read(void *state, struct perfloom_counter_value *values, size_t count)
{
	struct script *script = state;

	for (size_t i = 0; i < count; i++)
		values[i] = script->readings[values[i].counter];
	return script->read_error;
}

static bool script_ready(void *state)
{
	return !((struct script *)state)->slow;
}

static void script_close(void *state)
{
	((struct script *)state)->nr_open--;
}

static void script_release(void *data)
{
	((struct script *)data)->nr_released++;
}

static void add_counter(struct perfloom_source *source, const char *what,
			enum perfloom_counter_type type, enum perfloom_counter_kind kind)
{
	char name[32];
	PERFLOOM_OPTIONS(perfloom_counter_info, info, .name = name, .type = type, .kind = kind);

	snprintf(name, sizeof(name), "%s.%s", perfloom_source_name(source), what);
	perfloom_source_add_counter(source, &info);
}

static struct perfloom_source *scripted(const char *name, struct script *script, uint32_t at_once)
{
	PERFLOOM_OPTIONS(perfloom_source_ops, ops, .open = script_open, .read = script_read,
			 .ready = script_ready, .close = script_close, .release = script_release);
	PERFLOOM_OPTIONS(perfloom_group_info, totals, .name = "totals", .max_active = at_once);
	PERFLOOM_OPTIONS(perfloom_group_info, levels, .name = "levels");
	struct perfloom_source *source;

	perfloom_source_create(name, &ops, script, &source);
	perfloom_source_add_group(source, &totals);
	add_counter(source, "jobs", PERFLOOM_COUNTER_U32, PERFLOOM_COUNTER_CUMULATIVE);
	add_counter(source, "bytes", PERFLOOM_COUNTER_U64, PERFLOOM_COUNTER_CUMULATIVE);
	perfloom_source_add_group(source, &levels);
	add_counter(source, "load", PERFLOOM_COUNTER_PERCENTAGE, PERFLOOM_COUNTER_INSTANTANEOUS);
	return source;
}

FIXTURE(pair)
{
	struct script a, b;
	struct perfloom_source *members[2], *both;
	struct perfloom_monitor *monitor, *partial;
	struct perfloom_counter_value values[2 * NR_COUNTERS];
};

FIXTURE_SETUP(pair)
{
	PERFLOOM_OPTIONS(perfloom_monitor_options, options, .partial = true);

	memset(self, 0, sizeof(*self));
	self->members[0] = scripted("a", &self->a, 0);
	self->members[1] = scripted("b", &self->b, 1);
	ASSERT_EQ(0, perfloom_composite_create(self->members, 2, PERFLOOM_COMPOSITE_OWNS,
					       &self->both));
	ASSERT_EQ(0, perfloom_monitor_create(self->both, NULL, &self->monitor));
	ASSERT_EQ(0, perfloom_monitor_create(self->both, &options, &self->partial));
}

FIXTURE_TEARDOWN(pair)
{
	perfloom_monitor_destroy(self->monitor);
	perfloom_monitor_destroy(self->partial);
	perfloom_source_close(self->both);
	EXPECT_EQ(0, self->a.nr_open + self->b.nr_open);
	EXPECT_EQ(2, self->a.nr_released + self->b.nr_released);
}

TEST_F(pair, the_composite_maps_numbers_both_ways)
{
	PERFLOOM_OPTIONS(perfloom_group_info, group);
	PERFLOOM_OPTIONS(perfloom_counter_info, counter);
	uint32_t local;

	EXPECT_EQ(2, perfloom_composite_nr_sources(self->both));
	EXPECT_EQ(4, perfloom_source_nr_groups(self->both));
	EXPECT_EQ(6, perfloom_source_nr_counters(self->both));
	EXPECT_EQ(self->members[1], perfloom_composite_source(self->both, 1));
	EXPECT_EQ(NULL, perfloom_composite_source(self->both, 2));
	EXPECT_EQ(2, perfloom_composite_first_group(self->both, 1));
	EXPECT_EQ(3, perfloom_composite_first_counter(self->both, 1));
	EXPECT_EQ(-ERANGE, perfloom_composite_first_counter(self->both, 2));
	for (uint32_t i = 0; i < 6; i++) {
		EXPECT_EQ((int)i / 3, perfloom_composite_locate_counter(self->both, i, &local));
		EXPECT_EQ(i % 3, local);
	}
	EXPECT_EQ(-ERANGE, perfloom_composite_locate_counter(self->both, 6, &local));
	EXPECT_EQ(1, perfloom_composite_locate_group(self->both, 3, &local));
	EXPECT_EQ(1, local);

	ASSERT_EQ(0, perfloom_group_get_info(self->both, 2, &group));
	EXPECT_STREQ("b", group.source);
	EXPECT_EQ(3, group.first_counter);
	EXPECT_EQ(2, group.nr_counters);
	EXPECT_EQ(1, group.max_active);
	ASSERT_EQ(0, perfloom_counter_get_info(self->both, 5, &counter));
	EXPECT_STREQ("b.load", counter.name);
	EXPECT_EQ(3, counter.group);
	EXPECT_TRUE(counter.min == 0 && counter.max == 100);
	EXPECT_EQ(-EBUSY, perfloom_source_add_group(self->members[0], &group));
}

TEST_F(pair, a_composite_may_borrow_and_nest)
{
	struct perfloom_source *twice[] = { self->both, self->both }, *outer;
	struct perfloom_monitor *monitor;

	EXPECT_EQ(-EINVAL, perfloom_composite_create(twice, 2, 0, &outer));
	ASSERT_EQ(0, perfloom_composite_create(twice, 1, 0, &outer));
	ASSERT_EQ(0, perfloom_monitor_create(outer, NULL, &monitor));
	self->b.readings[JOBS].count = 9;
	EXPECT_EQ(0, perfloom_monitor_select_names(monitor, "b.jobs"));
	EXPECT_EQ(0, perfloom_monitor_begin(monitor) ?: perfloom_monitor_end(monitor));
	EXPECT_EQ(1, perfloom_monitor_read(monitor, self->values, 1));
	EXPECT_EQ(9, self->values[0].count);
	perfloom_monitor_destroy(monitor);
	perfloom_source_close(outer);
	EXPECT_EQ(0, self->a.nr_released);
}

TEST_F(pair, each_misuse_has_its_own_error)
{
	struct perfloom_monitor *monitor = self->monitor;

	EXPECT_EQ(-EOPNOTSUPP, perfloom_monitor_begin(monitor));
	EXPECT_EQ(-ERANGE, perfloom_monitor_select(monitor, 6));
	EXPECT_EQ(-ENOSPC, perfloom_monitor_select_names(monitor, "a.load,b.jobs,b.bytes"));
	EXPECT_EQ(0, perfloom_monitor_result_count(monitor));
	EXPECT_EQ(0, perfloom_monitor_select_names(monitor, "a.*, a.jobs"));
	EXPECT_EQ(0, perfloom_monitor_deselect(monitor, BYTES));
	EXPECT_EQ(2, perfloom_monitor_result_count(monitor));
	EXPECT_EQ(-EBADFD, perfloom_monitor_end(monitor));
	EXPECT_EQ(0, perfloom_monitor_begin(monitor));
	EXPECT_EQ(-EALREADY, perfloom_monitor_begin(monitor));
	EXPECT_EQ(-EBUSY, perfloom_monitor_select(monitor, BYTES));
	EXPECT_EQ(-ENODATA, perfloom_monitor_read(monitor, self->values, 2));
	self->a.slow = true;
	EXPECT_EQ(0, perfloom_monitor_end(monitor));
	EXPECT_FALSE(perfloom_monitor_ready(monitor));
	EXPECT_EQ(-EAGAIN, perfloom_monitor_read(monitor, self->values, 2));
	self->a.slow = false;
	EXPECT_TRUE(perfloom_monitor_ready(monitor));
	EXPECT_EQ(-ENOBUFS, perfloom_monitor_read(monitor, self->values, 1));
	EXPECT_EQ(2, perfloom_monitor_read(monitor, self->values, 2));
}

TEST_F(pair, a_wrong_name_gets_the_nearest)
{
	EXPECT_EQ(-ENOENT, perfloom_counter_find(self->both, "a.jbos"));
	EXPECT_NE(NULL, strstr(perfloom_error_message(), "did you mean 'a.jobs'"));
	EXPECT_EQ(-ENOENT, perfloom_monitor_select_names(self->monitor, "c.*"));
	EXPECT_EQ(-EINVAL, perfloom_monitor_select_names(self->monitor, "a.jobs,,a.load"));
}

TEST_F(pair, totals_and_intervals_span_sources)
{
	ASSERT_EQ(0, perfloom_monitor_select_names(self->monitor, "b.bytes,a.load"));
	ASSERT_EQ(0, perfloom_monitor_begin(self->monitor));
	self->b.readings[BYTES].count = UINT64_C(1) << 60;
	self->a.readings[LOAD].value = 80;
	ASSERT_EQ(0, perfloom_monitor_poll(self->monitor));
	ASSERT_EQ(2, perfloom_monitor_read_interval(self->monitor, self->values, 2));
	self->b.readings[BYTES].count += 3;
	self->a.readings[LOAD].value = 20;
	ASSERT_EQ(0, perfloom_monitor_end(self->monitor));

	ASSERT_EQ(2, perfloom_monitor_read_interval(self->monitor, self->values, 2));
	EXPECT_EQ(3, self->values[0].count);
	EXPECT_TRUE(self->values[1].peak == 20);
	ASSERT_EQ(2, perfloom_monitor_read(self->monitor, self->values, 2));
	EXPECT_EQ(2, self->values[0].group);
	EXPECT_EQ(4, self->values[0].counter);
	EXPECT_EQ((UINT64_C(1) << 60) + 3, self->values[0].count);
	EXPECT_TRUE(self->values[1].value == 20 && self->values[1].peak == 80);
	EXPECT_TRUE(self->values[1].mean > 20 && self->values[1].mean < 80);
}

TEST_F(pair, a_counter_that_took_turns_is_scaled_or_unknown)
{
	self->a.readings[JOBS] =
		(struct perfloom_counter_value){ .count = 100, .enabled_ns = 40, .running_ns = 10 };
	self->a.readings[BYTES].enabled_ns = 40;
	ASSERT_EQ(0, perfloom_monitor_select_names(self->monitor, "a.jobs,a.bytes"));
	ASSERT_EQ(0, perfloom_monitor_begin(self->monitor) ?: perfloom_monitor_end(self->monitor));
	ASSERT_EQ(2, perfloom_monitor_read(self->monitor, self->values, 2));
	EXPECT_EQ(PERFLOOM_QUALITY_SCALED, self->values[0].quality);
	EXPECT_EQ(400, self->values[0].count);
	EXPECT_EQ(PERFLOOM_QUALITY_NOT_COUNTED, self->values[1].quality);
	EXPECT_TRUE(isnan(self->values[1].value));
}

TEST_F(pair, a_refused_counter_fails_the_begin_unless_partial)
{
	const char *reason;

	self->a.refuses_bytes = true;
	EXPECT_EQ(-EOPNOTSUPP, perfloom_counter_probe(self->both, BYTES, &reason));
	EXPECT_STREQ("not for you", reason);
	ASSERT_EQ(0, perfloom_monitor_select_names(self->monitor, "a.*"));
	EXPECT_EQ(-EOPNOTSUPP, perfloom_monitor_begin(self->monitor));
	EXPECT_STREQ("cannot count a.bytes: not for you", perfloom_error_message());

	ASSERT_EQ(0, perfloom_monitor_select_names(self->partial, "a.*"));
	ASSERT_EQ(0, perfloom_monitor_begin(self->partial) ?: perfloom_monitor_end(self->partial));
	ASSERT_EQ(3, perfloom_monitor_read(self->partial, self->values, 3));
	EXPECT_EQ(PERFLOOM_QUALITY_EXACT, self->values[JOBS].quality);
	EXPECT_EQ(PERFLOOM_QUALITY_DENIED, self->values[BYTES].quality);
	EXPECT_TRUE(isnan(self->values[BYTES].value));
	EXPECT_EQ(UINT64_MAX, self->values[BYTES].count);
}

TEST_F(pair, a_failing_source_leaves_the_others_counting)
{
	self->b.readings[JOBS].count = 7;
	ASSERT_EQ(0, perfloom_monitor_select_names(self->partial, "a.jobs,b.jobs"));
	for (int at_open = 0; at_open < 2; at_open++) {
		*(at_open ? &self->a.open_error : &self->a.read_error) = -ENODEV;
		ASSERT_EQ(0, perfloom_monitor_begin(self->partial));
		ASSERT_EQ(0, perfloom_monitor_end(self->partial));
		ASSERT_EQ(2, perfloom_monitor_read(self->partial, self->values, 2));
		EXPECT_EQ(PERFLOOM_QUALITY_NOT_COUNTED, self->values[0].quality);
		EXPECT_STREQ("the source a failed: No such device", self->values[0].reason);
		EXPECT_EQ(7, self->values[1].count);
	}
}

TEST_HARNESS_MAIN
