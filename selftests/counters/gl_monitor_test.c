// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* GL_AMD_performance_monitor, on a stand-in, since no software renderer has the extension. */
#include <errno.h>
#include <glib.h>
#include <kselftest_harness.h>

#include "counting.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
	GROUP = 7,
	WAVES = 10,
	BUSY,
	STALLS
};
enum {
	TYPE = 0x8bc0,
	RANGE,
	UINT64,
	PERCENTAGE,
	AVAILABLE,
	SIZE,
	RESULT,
	UINT32 = 0x1405
};

static unsigned int selected, polls_until_ready;
static bool refuses;
static uint32_t error_flag;

static const char *extension(void)
{
	return "GL_AMD_performance_monitor";
}

static void get_integer(uint32_t name, int *value)
{
	*value = 1;
}

static uint32_t get_error(void)
{
	uint32_t error = error_flag;

	error_flag = 0;
	return error;
}

static void get_groups(int *count, int room, uint32_t *groups)
{
	if (count)
		*count = 1;
	if (room)
		*groups = GROUP;
}

static void get_counters(uint32_t group, int *count, int *max_active, int room, uint32_t *ids)
{
	if (count)
		*count = 3;
	if (max_active)
		*max_active = 2;
	for (int i = 0; i < room; i++)
		ids[i] = WAVES + i;
}

static void get_group_name(uint32_t group, int room, int *length, char *name)
{
	g_strlcpy(name, "SQ", room);
}

static void get_counter_name(uint32_t group, uint32_t id, int room, int *length, char *name)
{
	g_strlcpy(name, id == WAVES ? "waves" : id == BUSY ? "busy time" : "stalls", room);
}

static void get_counter_info(uint32_t group, uint32_t id, uint32_t name, void *data)
{
	if (name == TYPE)
		*(uint32_t *)data = id == WAVES ? UINT64 : id == BUSY ? PERCENTAGE : UINT32;
	else if (id == STALLS)
		memcpy(data, (uint32_t[]){ 1, 999 }, 8);
}

static void generate_or_delete(int count, uint32_t *monitors)
{
	selected = 0;
}

static void select_counters(uint32_t monitor, uint8_t enable, uint32_t group, int count,
			    uint32_t *ids)
{
	selected |= 1u << *ids;
}

static void begin_or_end(uint32_t monitor)
{
	error_flag = refuses;
	polls_until_ready = 3;
}

static void get_data(uint32_t monitor, uint32_t name, int room, uint32_t *data, int *written)
{
	/* 62.5 as a float, then 2^32 + 5. */
	static const uint32_t result[] = { GROUP, BUSY, 0x427a0000, GROUP, WAVES, 5, 1 };

	if (name == AVAILABLE) {
		*data = !polls_until_ready || !--polls_until_ready;
	} else if (name == SIZE) {
		*data = sizeof(result);
	} else if (!polls_until_ready) {
		memcpy(data, result, room);
		*written = room;
	}
}

static void *lookup(const char *name)
{
	static const struct {
		const char *name;
		void *function;
	} functions[] = {
		{ "glGetString", extension },
		{ "glGetStringi", extension },
		{ "glGetIntegerv", get_integer },
		{ "glGetError", get_error },
		{ "glGetPerfMonitorGroupsAMD", get_groups },
		{ "glGetPerfMonitorCountersAMD", get_counters },
		{ "glGetPerfMonitorGroupStringAMD", get_group_name },
		{ "glGetPerfMonitorCounterStringAMD", get_counter_name },
		{ "glGetPerfMonitorCounterInfoAMD", get_counter_info },
		{ "glGenPerfMonitorsAMD", generate_or_delete },
		{ "glDeletePerfMonitorsAMD", generate_or_delete },
		{ "glSelectPerfMonitorCountersAMD", select_counters },
		{ "glBeginPerfMonitorAMD", begin_or_end },
		{ "glEndPerfMonitorAMD", begin_or_end },
		{ "glGetPerfMonitorCounterDataAMD", get_data },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (!strcmp(name, functions[i].name))
			return functions[i].function;
	}
	return NULL;
}

static struct perfloom_source *open_stand_in(void)
{
	PERFLOOM_OPTIONS(perfloom_source_options, options, .gl_get_proc_address = lookup);

	return open_source("opengl", &options);
}

TEST(the_drivers_limits_and_ranges_come_through)
{
	PERFLOOM_OPTIONS(perfloom_counter_info, info);
	struct perfloom_source *source = open_stand_in();
	struct perfloom_monitor *monitor;

	ASSERT_EQ(0,
		  perfloom_counter_get_info(source, perfloom_counter_find(source, "gl.SQ.stalls"),
					    &info));
	EXPECT_EQ(PERFLOOM_COUNTER_U32, info.type);
	EXPECT_TRUE(info.min == 1 && info.max == 999);
	ASSERT_EQ(0, perfloom_monitor_create(source, NULL, &monitor));
	EXPECT_EQ(-ENOSPC, perfloom_monitor_select_names(monitor, "gl.SQ.*"));
	perfloom_monitor_destroy(monitor);
	perfloom_source_close(source);
}

TEST(a_late_result_is_unpacked_by_type)
{
	struct counting counting = counting_begin(open_stand_in(), PERFLOOM_MONITOR_THREAD,
						  "gl.SQ.waves,gl.SQ.busy-time");

	EXPECT_EQ(1u << WAVES | 1u << BUSY, selected);
	counting_end(&counting);
	EXPECT_EQ((UINT64_C(1) << 32) + 5, counting.values[0].count);
	EXPECT_VALUE(62.5, counting.values[1]);
}

TEST(a_refused_selection_is_not_counted)
{
	struct counting counting;

	refuses = true;
	counting = counting_begin(open_stand_in(), PERFLOOM_MONITOR_THREAD, "gl.SQ.waves");
	counting_end(&counting);
	EXPECT_UNKNOWN(NOT_COUNTED, counting.values[0]);
}

TEST_HARNESS_MAIN
