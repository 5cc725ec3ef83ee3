// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Omnitrace's regions, also under the name that it has since ROCm 6.3. A pop ends the innermost. */
#include "ranges.h"

#define SUCCESS 0

enum value_type {
	VALUE_TEXT = 1,
	VALUE_SIZE,
	VALUE_INT64,
	VALUE_UINT64,
	VALUE_DOUBLE,
	VALUE_POINTER,
	VALUE_INT32,
	VALUE_UINT32,
	VALUE_FLOAT,
	VALUE_INT16,
	VALUE_UINT16,
};

struct annotation {
	const char *name;
	uintptr_t type;
	const void *value;
};

static __thread bool thread_stopped;

static void add_argument(const char *name, uintptr_t type, const void *value)
{
	switch (type) {
	case VALUE_TEXT:
		perfloom_arg_text(name, value);
		break;
	case VALUE_POINTER:
		perfloom_arg_uint(name, (uintptr_t)value);
		break;
	case VALUE_SIZE:
	case VALUE_UINT64:
		perfloom_arg_uint(name, *(const uint64_t *)value);
		break;
	case VALUE_UINT32:
		perfloom_arg_uint(name, *(const uint32_t *)value);
		break;
	case VALUE_UINT16:
		perfloom_arg_uint(name, *(const uint16_t *)value);
		break;
	case VALUE_INT64:
		perfloom_arg_int(name, *(const int64_t *)value);
		break;
	case VALUE_INT32:
		perfloom_arg_int(name, *(const int32_t *)value);
		break;
	case VALUE_INT16:
		perfloom_arg_int(name, *(const int16_t *)value);
		break;
	case VALUE_DOUBLE:
		perfloom_arg_double(name, *(const double *)value);
		break;
	case VALUE_FLOAT:
		perfloom_arg_double(name, *(const float *)value);
		break;
	default:
		break;
	}
}

static void add_arguments(const struct annotation *annotations, size_t count)
{
	for (size_t i = 0; annotations && i < count; i++) {
		if (annotations[i].name && annotations[i].value)
			add_argument(annotations[i].name, annotations[i].type,
				     annotations[i].value);
	}
}

static int push_annotated(const char *name, const struct annotation *annotations, size_t count)
{
	range_push("omnitrace", name);
	add_arguments(annotations, count);
	return SUCCESS;
}

static int pop_annotated(const char *name __attribute__((unused)),
			 const struct annotation *annotations, size_t count)
{
	add_arguments(annotations, count);
	range_pop();
	return SUCCESS;
}

static int push(const char *name)
{
	return push_annotated(name, NULL, 0);
}

static int pop(const char *name)
{
	return pop_annotated(name, NULL, 0);
}

static int progress(const char *name)
{
	perfloom_mark(name);
	return SUCCESS;
}

/* Unlike our pauses, these do not nest. */
static int stop_thread(void)
{
	if (!thread_stopped)
		perfloom_pause();
	thread_stopped = true;
	return SUCCESS;
}

static int start_thread(void)
{
	if (thread_stopped)
		perfloom_resume();
	thread_stopped = false;
	return SUCCESS;
}

#define OFFER(name, function)                                                             \
	EXPORTED __typeof__(function) omnitrace_##name __attribute__((alias(#function))); \
	EXPORTED __typeof__(function) rocprofsys_##name __attribute__((alias(#function)))

OFFER(push_trace, push);
OFFER(pop_trace, pop);
OFFER(push_region, push);
OFFER(pop_region, pop);
OFFER(user_push_region, push);
OFFER(user_pop_region, pop);
OFFER(user_push_annotated_region, push_annotated);
OFFER(user_pop_annotated_region, pop_annotated);
OFFER(user_progress, progress);
OFFER(user_start_thread_trace, start_thread);
OFFER(user_stop_thread_trace, stop_thread);
