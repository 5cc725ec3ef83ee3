// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "counters/source.h"

#include <float.h>
#include <string.h>

#include "common/options.h"

static const char *keep(struct perfloom_source *source, const char *text)
{
	return g_string_chunk_insert(source->strings, text ?: "");
}

struct perfloom_source *pl_source_new(const char *name, const struct perfloom_source_ops *ops,
				      void *data)
{
	struct perfloom_source *source = g_new0(struct perfloom_source, 1);

	source->strings = g_string_chunk_new(1024);
	source->name = keep(source, name);
	source->groups = g_array_new(FALSE, FALSE, sizeof(struct pl_group));
	source->counters = g_array_new(FALSE, FALSE, sizeof(struct pl_counter));
	source->members = g_array_new(FALSE, FALSE, sizeof(struct pl_member));
	source->numbers = g_hash_table_new(g_str_hash, g_str_equal);
	if (ops)
		source->ops = *ops;
	source->data = data;
	return source;
}

int perfloom_source_create(const char *name, const struct perfloom_source_ops *ops, void *data,
			   struct perfloom_source **source)
{
	struct perfloom_source_ops ours;
	int error = pl_import_options(&ours, ops);

	if (error)
		return error;
	if (!name || !*name || !ours.read)
		return pl_error(-EINVAL, "a source needs a name and a read function");
	*source = pl_source_new(name, &ours, data);
	return 0;
}

void perfloom_source_close(struct perfloom_source *source)
{
	if (!source)
		return;
	for (uint32_t i = 0; source->owns_members && i < source->members->len; i++)
		perfloom_source_close(pl_member_at(source, i)->source);
	if (source->ops.release)
		source->ops.release(source->data);
	g_hash_table_unref(source->numbers);
	g_array_unref(source->members);
	g_array_unref(source->counters);
	g_array_unref(source->groups);
	g_string_chunk_free(source->strings);
	g_free(source);
}

uint32_t pl_source_add_group(struct perfloom_source *source, struct perfloom_group_info info)
{
	struct pl_group group = { .info = info };

	group.info.size = sizeof(info);
	group.info.name = keep(source, info.name);
	group.info.description = keep(source, info.description);
	group.info.source = source->name;
	group.info.first_counter = source->nr_listed;
	group.info.nr_counters = 0;
	g_array_append_val(source->groups, group);
	return source->groups->len - 1;
}

uint32_t pl_source_append(struct perfloom_source *source, struct pl_counter counter)
{
	static const double type_max[] = {
		[PERFLOOM_COUNTER_U64] = (double)UINT64_MAX,
		[PERFLOOM_COUNTER_U32] = UINT32_MAX,
		[PERFLOOM_COUNTER_FLOAT] = DBL_MAX,
		[PERFLOOM_COUNTER_PERCENTAGE] = 100,
	};
	struct perfloom_counter_info *info = &counter.info;
	uint32_t number = source->counters->len;

	info->size = sizeof(*info);
	info->name = keep(source, info->name);
	info->description = keep(source, info->description);
	info->unit = keep(source, info->unit);
	if (!info->min && !info->max) {
		info->max = type_max[info->type];
		info->min = info->type == PERFLOOM_COUNTER_FLOAT ? -DBL_MAX : 0;
	}
	g_array_append_val(source->counters, counter);
	if (!g_hash_table_contains(source->numbers, info->name))
		g_hash_table_insert(source->numbers, (char *)info->name, GUINT_TO_POINTER(number));
	return number;
}

uint32_t pl_source_add_counter(struct perfloom_source *source, struct perfloom_counter_info info)
{
	info.group = source->groups->len - 1;
	pl_group_at(source, info.group)->info.nr_counters++;
	source->nr_listed++;
	return pl_source_append(source, (struct pl_counter){ .info = info });
}

static int check_addition(const struct perfloom_source *source, const char *name)
{
	if (source->sealed)
		return pl_error(-EBUSY, "the source %s can no longer be added to", source->name);
	if (!name || !*name || strlen(name) > PL_MAX_COUNTER_NAME)
		return pl_error(-EINVAL, "a name must have 1 to %d bytes", PL_MAX_COUNTER_NAME);
	return 0;
}

int perfloom_source_add_group(struct perfloom_source *source,
			      const struct perfloom_group_info *info)
{
	struct perfloom_group_info ours;
	int error = pl_import_padded_options(&ours, info) ?: check_addition(source, ours.name);

	return error ?: (int)pl_source_add_group(source, ours);
}

int perfloom_source_add_counter(struct perfloom_source *source,
				const struct perfloom_counter_info *info)
{
	struct perfloom_counter_info ours;
	int error = pl_import_padded_options(&ours, info) ?: check_addition(source, ours.name);

	if (error)
		return error;
	if (!source->groups->len)
		return pl_error(-EINVAL, "add a group before the counter %s", ours.name);
	if (ours.type > PERFLOOM_COUNTER_PERCENTAGE || ours.kind > PERFLOOM_COUNTER_INSTANTANEOUS ||
	    ours.scope > PERFLOOM_COUNTS_THREAD)
		return pl_error(-EINVAL, "%s has an unknown type, kind or scope", ours.name);
	if (g_hash_table_contains(source->numbers, ours.name))
		return pl_error(-EEXIST, "%s already has a counter %s", source->name, ours.name);
	return (int)pl_source_add_counter(source, ours);
}

const char *perfloom_source_name(const struct perfloom_source *source)
{
	return source->name;
}

const char *perfloom_source_problem(const struct perfloom_source *source)
{
	return source->problem;
}

uint32_t perfloom_source_nr_groups(const struct perfloom_source *source)
{
	return source->groups->len;
}

uint32_t perfloom_source_nr_counters(const struct perfloom_source *source)
{
	return source->nr_listed;
}

int perfloom_group_get_info(const struct perfloom_source *source, uint32_t group,
			    struct perfloom_group_info *info)
{
	if (group >= source->groups->len)
		return pl_error(-ERANGE, "the source %s has no group %u", source->name, group);
	return pl_export_result(info, &pl_group_at(source, group)->info);
}

int pl_check_counter(const struct perfloom_source *source, uint32_t counter)
{
	if (counter >= source->counters->len)
		return pl_error(-ERANGE, "the source %s has no counter %u", source->name, counter);
	return 0;
}

int perfloom_counter_get_info(const struct perfloom_source *source, uint32_t counter,
			      struct perfloom_counter_info *info)
{
	int error = pl_check_counter(source, counter);

	return error ?: pl_export_result(info, &pl_counter_at(source, counter)->info);
}

const char *perfloom_counter_type_name(enum perfloom_counter_type type)
{
	static const char *const names[] = { "u64", "u32", "float", "percentage" };

	return type < G_N_ELEMENTS(names) ? names[type] : "unknown";
}

void pl_value_set(struct perfloom_counter_value *value, double reading)
{
	value->value = reading;
	value->count = reading > 0 && reading < 0x1p64 ? (uint64_t)reading : 0;
}

void pl_value_explain(struct perfloom_counter_value *value, enum perfloom_quality quality,
		      const char *format, ...)
{
	char reason[512];
	va_list arguments;

	value->quality = quality;
	value->reason = format;
	if (!strchr(format, '%'))
		return;
	va_start(arguments, format);
	g_vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	value->reason = g_intern_string(reason);
}

enum perfloom_quality pl_quality_of_error(int error)
{
	switch (-error) {
	case EACCES:
	case EPERM:
		return PERFLOOM_QUALITY_DENIED;
	case ENOENT:
	case ENOSYS:
	case EINVAL:
	case EOPNOTSUPP:
		return PERFLOOM_QUALITY_UNSUPPORTED;
	default:
		return PERFLOOM_QUALITY_NOT_COUNTED;
	}
}
