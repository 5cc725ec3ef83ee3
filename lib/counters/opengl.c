// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pipeline statistics, as query objects. */
#include "counters/opengl.h"

#include <dlfcn.h>
#include <string.h>

enum {
	GL_RENDERER = 0x1f01,
	GL_VERSION = 0x1f02,
	GL_EXTENSIONS = 0x1f03,
	GL_NUM_EXTENSIONS = 0x821d,
	GL_CURRENT_QUERY = 0x8865,
	GL_QUERY_RESULT = 0x8866,
	GL_QUERY_RESULT_AVAILABLE = 0x8867,
	GL_TIMESTAMP = 0x8e28,
};

#define STATISTICS "GL_ARB_pipeline_statistics_query"

static const struct statistic {
	uint32_t target;
	const char *extension;
	const char *name;
	const char *description;
	const char *stage_extension;
} statistics[] = {
	{ GL_TIMESTAMP, "GL_ARB_timer_query", "gl.time", "Time on the GPU's clock" },
	{ 0x8914, "GL_ARB_occlusion_query2", "gl.samples-passed",
	  "Samples that passed the depth and stencil tests" },
	{ 0x82ee, STATISTICS, "gl.vertices", "Vertices submitted" },
	{ 0x82ef, STATISTICS, "gl.primitives", "Primitives submitted" },
	{ 0x82f0, STATISTICS, "gl.vertex-invocations", "Runs of the vertex shader" },
	{ 0x82f1, STATISTICS, "gl.tessellation-patches", "Patches tessellated",
	  "GL_ARB_tessellation_shader" },
	{ 0x82f2, STATISTICS, "gl.tessellation-invocations", "Runs of the evaluation shader",
	  "GL_ARB_tessellation_shader" },
	{ 0x887f, STATISTICS, "gl.geometry-invocations", "Runs of the geometry shader",
	  "GL_ARB_gpu_shader5" },
	{ 0x82f3, STATISTICS, "gl.geometry-primitives", "Primitives that the geometry shader made",
	  "GL_ARB_gpu_shader5" },
	{ 0x82f6, STATISTICS, "gl.clipper-input", "Primitives that reached clipping" },
	{ 0x82f7, STATISTICS, "gl.clipper-output", "Primitives that passed clipping" },
	{ 0x82f4, STATISTICS, "gl.fragment-invocations", "Runs of the fragment shader" },
	{ 0x82f5, STATISTICS, "gl.compute-invocations", "Runs of the compute shader",
	  "GL_ARB_compute_shader" },
};

struct gl {
	const char *(*get_string)(uint32_t name);
	const char *(*get_indexed_string)(uint32_t name, uint32_t index);
	void (*get_integer)(uint32_t name, int *value);
	void (*generate)(int count, uint32_t *ids);
	void (*delete)(int count, const uint32_t *ids);
	void (*begin)(uint32_t target, uint32_t id);
	void (*end)(uint32_t target);
	void (*stamp)(uint32_t id, uint32_t target);
	void (*get_target)(uint32_t target, uint32_t name, int *value);
	void (*get_result)(uint32_t id, uint32_t name, uint64_t *value);
	uint32_t targets[G_N_ELEMENTS(statistics)]; /* by counter */
};

/* Time is the difference of two stamps: unlike GL_TIME_ELAPSED, those can nest. */
struct query {
	uint32_t target; /* 0 if it was refused */
	uint32_t ids[2];
};

struct queries {
	const struct gl *gl;
	bool stopped;
	size_t count;
	struct query list[];
};

static int open_queries(void *data, const struct perfloom_monitor_options *target,
			struct perfloom_counter_value *values, size_t count, void **state)
{
	const struct gl *gl = data;
	struct queries *queries;

	(void)target;
	if (!gl->get_string(GL_VERSION))
		return -ENODEV;
	queries = g_malloc0(sizeof(*queries) + count * sizeof(struct query));
	queries->gl = gl;
	queries->count = count;
	for (size_t i = 0; i < count; i++) {
		uint32_t wanted = gl->targets[values[i].counter];
		int current = 0;

		if (wanted != GL_TIMESTAMP)
			gl->get_target(wanted, GL_CURRENT_QUERY, &current);
		if (current) {
			pl_value_explain(&values[i], PERFLOOM_QUALITY_NOT_COUNTED,
					 "the context already runs a query of this kind");
			continue;
		}
		queries->list[i].target = wanted;
		gl->generate(G_N_ELEMENTS(queries->list[i].ids), queries->list[i].ids);
	}
	*state = queries;
	return 0;
}

static void start_queries(void *state)
{
	struct queries *queries = state;

	for (struct query *query = queries->list; query < queries->list + queries->count; query++) {
		if (query->target == GL_TIMESTAMP)
			queries->gl->stamp(query->ids[0], GL_TIMESTAMP);
		else if (query->target)
			queries->gl->begin(query->target, query->ids[1]);
	}
}

static void stop_queries(void *state)
{
	struct queries *queries = state;

	for (struct query *query = queries->list; query < queries->list + queries->count; query++) {
		if (query->target == GL_TIMESTAMP)
			queries->gl->stamp(query->ids[1], GL_TIMESTAMP);
		else if (query->target)
			queries->gl->end(query->target);
	}
	queries->stopped = true;
}

static uint64_t ask(const struct queries *queries, uint32_t id, uint32_t name)
{
	uint64_t answer = 0;

	queries->gl->get_result(id, name, &answer);
	return answer;
}

/* Without a context the results would never come, so read_queries() gets to say so. */
static bool queries_ready(void *state)
{
	struct queries *queries = state;

	for (size_t i = 0; queries->gl->get_string(GL_VERSION) && i < queries->count; i++) {
		if (queries->list[i].target &&
		    !ask(queries, queries->list[i].ids[1], GL_QUERY_RESULT_AVAILABLE))
			return false;
	}
	return true;
}

static int read_queries(void *state, struct perfloom_counter_value *values, size_t count)
{
	struct queries *queries = state;

	if (!queries->gl->get_string(GL_VERSION))
		return -ENODEV;
	for (size_t i = 0; i < count; i++) {
		const struct query *query = &queries->list[i];

		if (!queries->stopped) {
			pl_value_explain(&values[i], PERFLOOM_QUALITY_NOT_COUNTED,
					 "OpenGL gives it only after the end");
		} else if (query->target) {
			values[i].count = ask(queries, query->ids[1], GL_QUERY_RESULT);
			if (query->target == GL_TIMESTAMP)
				values[i].count -= ask(queries, query->ids[0], GL_QUERY_RESULT);
		}
	}
	return 0;
}

static void close_queries(void *state)
{
	struct queries *queries = state;

	for (size_t i = 0; i < queries->count; i++)
		queries->gl->delete (G_N_ELEMENTS(queries->list[i].ids), queries->list[i].ids);
	g_free(queries);
}

static bool has_extension(const struct gl *gl, const char *name)
{
	int count = 0;

	gl->get_integer(GL_NUM_EXTENSIONS, &count);
	for (int i = 0; i < count; i++) {
		if (!g_strcmp0(gl->get_indexed_string(GL_EXTENSIONS, i), name))
			return true;
	}
	return false;
}

static bool has_context(pl_gl_lookup *lookup)
{
	const char *(*get_string)(uint32_t name) = lookup ? lookup("glGetString") : NULL;

	return get_string && get_string(GL_VERSION);
}

/* Only a library that the program has loaded can hold its context. */
static pl_gl_lookup *find_lookup(void)
{
	static const char *const places[][2] = {
		{ "libEGL.so.1", "eglGetProcAddress" },
		{ "libGLX.so.0", "glXGetProcAddressARB" },
		{ "libGL.so.1", "glXGetProcAddressARB" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		void *library = dlopen(places[i][0], RTLD_LAZY | RTLD_NOLOAD);
		pl_gl_lookup *lookup = library ? dlsym(library, places[i][1]) : NULL;

		if (library)
			dlclose(library);
		if (has_context(lookup))
			return lookup;
	}
	return NULL;
}

static struct perfloom_source *new_statistics_source(const struct gl *functions)
{
	static const struct perfloom_source_ops ops = {
		.open = open_queries,
		.start = start_queries,
		.read = read_queries,
		.stop = stop_queries,
		.ready = queries_ready,
		.close = close_queries,
		.release = g_free,
	};
	struct gl *gl = g_memdup2(functions, sizeof(*gl));
	struct perfloom_source *source = pl_source_new("opengl", &ops, gl);

	pl_source_add_group(source, (struct perfloom_group_info){
					    .name = "gl",
					    .description = gl->get_string(GL_RENDERER) });
	/* The timer extension also brings the call that reads 64-bit results. */
	for (size_t i = 0;
	     has_extension(gl, statistics[0].extension) && i < G_N_ELEMENTS(statistics); i++) {
		const struct statistic *statistic = &statistics[i];
		struct perfloom_counter_info info = {
			.name = statistic->name,
			.description = statistic->description,
			.unit = statistic->target == GL_TIMESTAMP ? "ns" : "",
			.scope = PERFLOOM_COUNTS_THREAD,
		};

		if (has_extension(gl, statistic->extension) &&
		    has_extension(gl, statistic->stage_extension ?: statistic->extension))
			gl->targets[pl_source_add_counter(source, info)] = statistic->target;
	}
	return source;
}

int pl_opengl_source_open(const struct perfloom_source_options *options,
			  struct perfloom_source **source)
{
	pl_gl_lookup *lookup = options->gl_get_proc_address ?: find_lookup();
	struct perfloom_source *parts[2];
	size_t count = 0;
	struct gl gl;

	if (!has_context(lookup))
		return pl_error(-ENODEV,
				"it counts only from inside a program, in its own context");
	gl = (struct gl){
		.get_string = lookup("glGetString"),
		.get_indexed_string = lookup("glGetStringi"),
		.get_integer = lookup("glGetIntegerv"),
		.generate = lookup("glGenQueries"),
		.delete = lookup("glDeleteQueries"),
		.begin = lookup("glBeginQuery"),
		.end = lookup("glEndQuery"),
		.stamp = lookup("glQueryCounter"),
		.get_target = lookup("glGetQueryiv"),
		.get_result = lookup("glGetQueryObjectui64v"),
	};
	if (!gl.get_indexed_string)
		return pl_error(-EOPNOTSUPP, "the context is older than OpenGL 3.0");
	parts[count++] = new_statistics_source(&gl);
	/* Its functions can be looked up also where calling them crashes. */
	if (has_extension(&gl, "GL_AMD_performance_monitor"))
		parts[count++] = pl_gl_monitor_source_new(lookup);
	perfloom_composite_create(parts, count, PERFLOOM_COMPOSITE_OWNS, source);
	(*source)->name = "opengl";
	return 0;
}
