// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A driver's hardware counters, through GL_AMD_performance_monitor. */
#include <string.h>

#include "counters/opengl.h"

enum {
	GL_UNSIGNED_INT = 0x1405,
	GL_FLOAT = 0x1406,
	GL_VERSION = 0x1f02,
	GL_COUNTER_TYPE = 0x8bc0,
	GL_COUNTER_RANGE = 0x8bc1,
	GL_UNSIGNED_INT64 = 0x8bc2,
	GL_PERCENTAGE = 0x8bc3,
	GL_RESULT_AVAILABLE = 0x8bc4,
	GL_RESULT_SIZE = 0x8bc5,
	GL_RESULT = 0x8bc6,
};

#define MAX_NAME 100

/* As the driver numbers it. */
struct counter {
	uint32_t group, id;
	enum perfloom_counter_type type;
};

struct gl {
	const char *(*get_string)(uint32_t name);
	uint32_t (*get_error)(void);
	void (*get_groups)(int *count, int room, uint32_t *groups);
	void (*get_counters)(uint32_t group, int *count, int *max_active, int room, uint32_t *ids);
	void (*get_group_name)(uint32_t group, int room, int *length, char *name);
	void (*get_counter_name)(uint32_t group, uint32_t id, int room, int *length, char *name);
	void (*get_counter_info)(uint32_t group, uint32_t id, uint32_t name, void *data);
	void (*generate)(int count, uint32_t *monitors);
	void (*delete)(int count, uint32_t *monitors);
	void (*select)(uint32_t monitor, uint8_t enable, uint32_t group, int count, uint32_t *ids);
	void (*begin)(uint32_t monitor);
	void (*end)(uint32_t monitor);
	void (*get_data)(uint32_t monitor, uint32_t name, int room, uint32_t *data, int *written);
	GArray *counters;
};

struct monitor {
	const struct gl *gl;
	uint32_t id;
	bool refused, stopped;
};

static int open_monitor(void *data, const struct perfloom_monitor_options *target,
			struct perfloom_counter_value *values, size_t count, void **state)
{
	const struct gl *gl = data;
	struct monitor *monitor;

	(void)target;
	if (!gl->get_string(GL_VERSION))
		return -ENODEV;
	monitor = g_new0(struct monitor, 1);
	monitor->gl = gl;
	gl->generate(1, &monitor->id);
	for (size_t i = 0; i < count; i++) {
		struct counter counter = g_array_index(gl->counters, struct counter,
						       values[i].counter);

		gl->select(monitor->id, true, counter.group, 1, &counter.id);
	}
	*state = monitor;
	return 0;
}

/* The error flag is the only sign that the driver cannot count the selection. */
static void start_monitor(void *state)
{
	struct monitor *monitor = state;

	monitor->gl->get_error();
	monitor->gl->begin(monitor->id);
	monitor->refused = monitor->gl->get_error();
}

static void stop_monitor(void *state)
{
	struct monitor *monitor = state;

	if (!monitor->refused)
		monitor->gl->end(monitor->id);
	monitor->stopped = true;
}

static uint32_t ask(const struct monitor *monitor, uint32_t name)
{
	uint32_t answer = 0;

	monitor->gl->get_data(monitor->id, name, sizeof(answer), &answer, NULL);
	return answer;
}

static bool monitor_ready(void *state)
{
	struct monitor *monitor = state;

	return monitor->refused || !monitor->gl->get_string(GL_VERSION) ||
	       ask(monitor, GL_RESULT_AVAILABLE);
}

static size_t words_of(enum perfloom_counter_type type)
{
	return type == PERFLOOM_COUNTER_U64 ? 2 : 1;
}

static void unpack(enum perfloom_counter_type type, const uint32_t *words,
		   struct perfloom_counter_value *value)
{
	float real;

	if (type == PERFLOOM_COUNTER_U64)
		memcpy(&value->count, words, sizeof(value->count));
	else
		value->count = *words;
	memcpy(&real, words, sizeof(real));
	value->value = pl_type_is_integer(type) ? (double)value->count : real;
}

/* A result is a run of (group, counter, value), in any order. Gives the words used, or 0. */
static size_t take_entry(const struct gl *gl, const uint32_t *words, size_t left,
			 struct perfloom_counter_value *values, size_t count)
{
	for (size_t i = 0; left > 2 && i < count; i++) {
		struct counter counter = g_array_index(gl->counters, struct counter,
						       values[i].counter);

		if (counter.group != words[0] || counter.id != words[1] ||
		    left < 2 + words_of(counter.type))
			continue;
		unpack(counter.type, words + 2, &values[i]);
		values[i].quality = PERFLOOM_QUALITY_EXACT;
		values[i].reason = NULL;
		return 2 + words_of(counter.type);
	}
	return 0;
}

static int read_monitor(void *state, struct perfloom_counter_value *values, size_t count)
{
	const struct monitor *monitor = state;
	const char *reason = monitor->refused ? "the driver cannot count these together" :
			     monitor->stopped ? "the driver left it out of its result" :
						"OpenGL gives it only after the end";
	g_autofree uint32_t *words = NULL;
	int size, written = 0;

	if (!monitor->gl->get_string(GL_VERSION))
		return -ENODEV;
	for (size_t i = 0; i < count; i++)
		pl_value_explain(&values[i], PERFLOOM_QUALITY_NOT_COUNTED, "%s", reason);
	if (monitor->refused || !monitor->stopped)
		return 0;
	size = (int)ask(monitor, GL_RESULT_SIZE);
	words = g_malloc0(size);
	monitor->gl->get_data(monitor->id, GL_RESULT, size, words, &written);
	for (size_t at = 0, used = 1, end = MIN(written, size) / sizeof(*words); used && at < end;
	     at += used)
		used = take_entry(monitor->gl, words + at, end - at, values, count);
	return 0;
}

static void close_monitor(void *state)
{
	struct monitor *monitor = state;

	monitor->gl->delete (1, &monitor->id);
	g_free(monitor);
}

static void release(void *data)
{
	struct gl *gl = data;

	g_array_unref(gl->counters);
	g_free(gl);
}

static bool describe_values(const struct gl *gl, struct counter *counter,
			    struct perfloom_counter_info *info)
{
	static const uint32_t gl_types[] = {
		[PERFLOOM_COUNTER_U64] = GL_UNSIGNED_INT64,
		[PERFLOOM_COUNTER_U32] = GL_UNSIGNED_INT,
		[PERFLOOM_COUNTER_FLOAT] = GL_FLOAT,
		[PERFLOOM_COUNTER_PERCENTAGE] = GL_PERCENTAGE,
	};
	_Alignas(uint64_t) uint32_t range[4] = { 0 };
	struct perfloom_counter_value min, max;
	uint32_t gl_type = 0;

	gl->get_counter_info(counter->group, counter->id, GL_COUNTER_TYPE, &gl_type);
	while (gl_types[counter->type] != gl_type) {
		if (++counter->type == G_N_ELEMENTS(gl_types))
			return false;
	}
	gl->get_counter_info(counter->group, counter->id, GL_COUNTER_RANGE, range);
	unpack(counter->type, range, &min);
	unpack(counter->type, range + words_of(counter->type), &max);
	info->type = counter->type;
	info->min = min.value;
	info->max = max.value;
	if (counter->type == PERFLOOM_COUNTER_PERCENTAGE) {
		info->unit = "%";
		info->kind = PERFLOOM_COUNTER_INSTANTANEOUS;
	}
	return true;
}

static void list_counter(struct perfloom_source *source, struct gl *gl, const char *group_name,
			 struct counter counter)
{
	char label[MAX_NAME + 1] = "";
	struct perfloom_counter_info info = { .description = label,
					      .scope = PERFLOOM_COUNTS_THREAD };
	g_autofree char *name = NULL;

	gl->get_counter_name(counter.group, counter.id, MAX_NAME, NULL, label);
	name = g_strdelimit(g_strdup_printf("gl.%s.%s", group_name, label), " ,/*?", '-');
	info.name = name;
	if (!describe_values(gl, &counter, &info))
		return;
	g_array_append_val(gl->counters, counter);
	pl_source_add_counter(source, info);
}

static void list_group(struct perfloom_source *source, struct gl *gl, uint32_t group)
{
	char name[MAX_NAME + 1] = "";
	g_autofree uint32_t *ids = NULL;
	int count = 0, max_active = 0;

	gl->get_group_name(group, MAX_NAME, NULL, name);
	gl->get_counters(group, &count, &max_active, 0, NULL);
	ids = g_new0(uint32_t, count);
	gl->get_counters(group, NULL, NULL, count, ids);
	pl_source_add_group(source, (struct perfloom_group_info){
					    .name = name,
					    .description = "Counters of the OpenGL driver",
					    .max_active = max_active });
	for (int i = 0; i < count; i++)
		list_counter(source, gl, name, (struct counter){ group, ids[i] });
}

struct perfloom_source *pl_gl_monitor_source_new(pl_gl_lookup *lookup)
{
	static const struct perfloom_source_ops ops = {
		.open = open_monitor,
		.start = start_monitor,
		.read = read_monitor,
		.stop = stop_monitor,
		.ready = monitor_ready,
		.close = close_monitor,
		.release = release,
	};
	struct gl *gl = g_new(struct gl, 1);
	struct perfloom_source *source = pl_source_new("opengl", &ops, gl);
	g_autofree uint32_t *groups = NULL;
	int count = 0;

	*gl = (struct gl){
		.get_string = lookup("glGetString"),
		.get_error = lookup("glGetError"),
		.get_groups = lookup("glGetPerfMonitorGroupsAMD"),
		.get_counters = lookup("glGetPerfMonitorCountersAMD"),
		.get_group_name = lookup("glGetPerfMonitorGroupStringAMD"),
		.get_counter_name = lookup("glGetPerfMonitorCounterStringAMD"),
		.get_counter_info = lookup("glGetPerfMonitorCounterInfoAMD"),
		.generate = lookup("glGenPerfMonitorsAMD"),
		.delete = lookup("glDeletePerfMonitorsAMD"),
		.select = lookup("glSelectPerfMonitorCountersAMD"),
		.begin = lookup("glBeginPerfMonitorAMD"),
		.end = lookup("glEndPerfMonitorAMD"),
		.get_data = lookup("glGetPerfMonitorCounterDataAMD"),
		.counters = g_array_new(FALSE, FALSE, sizeof(struct counter)),
	};
	gl->get_groups(&count, 0, NULL);
	groups = g_new0(uint32_t, count);
	gl->get_groups(NULL, count, groups);
	for (int i = 0; i < count; i++)
		list_group(source, gl, groups[i]);
	return source;
}
