// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From what a user typed to counter numbers. */
#include <string.h>

#include "common/suggestion.h"
#include "common/text.h"
#include "counters/source.h"

#define MAX_SUGGESTIONS 3
#define MIN_PART_LENGTH 3

static int find_spelling(struct perfloom_source *source, const char *name);

static int find_in_members(struct perfloom_source *composite, const char *name)
{
	for (uint32_t i = 0; i < composite->members->len; i++) {
		const struct pl_member *member = pl_member_at(composite, i);
		int local = find_spelling(member->source, name);
		struct pl_counter counter = { .origin = { i, local } };

		if (local == -ENOENT)
			continue;
		if (local < 0)
			return local;
		counter.info = pl_counter_at(member->source, local)->info;
		counter.info.group += member->first_group;
		return (int)pl_source_append(composite, counter);
	}
	return -ENOENT;
}

static int find_spelling(struct perfloom_source *source, const char *name)
{
	struct pl_counter counter = { 0 };
	void *number;
	int error;

	if (g_hash_table_lookup_extended(source->numbers, name, NULL, &number))
		return GPOINTER_TO_INT(number);
	if (!source->describe_spelling)
		return find_in_members(source, name);
	error = source->describe_spelling(source->data, name, &counter.info);
	return error ?: (int)pl_source_append(source, counter);
}

/* A name within a few edits of @typed, or else one that contains it, that is not yet @offered. */
static const char *next_nearest(const struct perfloom_source *source, const char *typed,
				GPtrArray *offered)
{
	struct pl_suggestion suggestion = { .typed = typed };
	const char *containing = NULL;

	for (uint32_t i = 0; i < source->nr_listed; i++) {
		const char *name = pl_counter_at(source, i)->info.name;

		if (g_ptr_array_find(offered, name, NULL))
			continue;
		pl_suggestion_offer(&suggestion, name);
		if (!containing && strlen(typed) >= MIN_PART_LENGTH && strcasestr(name, typed))
			containing = name;
	}
	return suggestion.nearest ?: containing;
}

static int unknown_name(const struct perfloom_source *source, const char *name)
{
	g_autofree char *typed = g_strndup(name, strcspn(name, ":"));
	g_autoptr(GPtrArray) offered = g_ptr_array_new();
	g_autofree char *list = NULL;
	const char *nearest;

	while (offered->len < MAX_SUGGESTIONS && (nearest = next_nearest(source, typed, offered)))
		g_ptr_array_add(offered, (char *)nearest);
	if (!offered->len)
		return pl_error(-ENOENT, "no counter is named '%s'", name);
	g_ptr_array_add(offered, NULL);
	list = g_strjoinv("' or '", (char **)offered->pdata);
	return pl_error(-ENOENT, "no counter is named '%s'; did you mean '%s'?", name, list);
}

int perfloom_counter_find(struct perfloom_source *source, const char *name)
{
	int number;

	if (!name || !*name)
		return pl_error(-EINVAL, "a counter's name is empty");
	if (strlen(name) > PL_MAX_COUNTER_NAME)
		return pl_error(-EINVAL, "the counter name '%.20s...' is longer than %d bytes",
				name, PL_MAX_COUNTER_NAME);
	number = find_spelling(source, name);
	return number == -ENOENT ? unknown_name(source, name) : number;
}

static int find_matches(struct perfloom_source *source, const char *pattern, GArray *numbers)
{
	size_t before = numbers->len;

	for (uint32_t i = 0; i < source->nr_listed; i++) {
		if (pl_text_matches(pattern, pl_counter_at(source, i)->info.name))
			g_array_append_val(numbers, i);
	}
	return numbers->len > before ? 0 : pl_error(-ENOENT, "no counter matches '%s'", pattern);
}

static int find_one(struct perfloom_source *source, const char *name, GArray *numbers)
{
	int number;

	if (*name == '{')
		return pl_error(-EINVAL, "counters cannot be grouped in braces; list them plainly");
	if (strpbrk(name, "*?"))
		return find_matches(source, name, numbers);
	number = perfloom_counter_find(source, name);
	if (number < 0)
		return number;
	g_array_append_val(numbers, number);
	return 0;
}

/* A comma between two slashes separates a PMU's terms, not names. A pattern has no terms. */
static size_t first_name_length(const char *names)
{
	size_t length = strcspn(names, ",/");
	bool has_terms = names[length] == '/' && strcspn(names, "*?") > strcspn(names, ",");
	const char *closing = has_terms ? strchr(names + length + 1, '/') : NULL;

	return strchrnul(closing ?: names, ',') - names;
}

int pl_find_counters(struct perfloom_source *source, const char *names, GArray *numbers)
{
	for (names = names ?: "";; names++) {
		size_t length = first_name_length(names);
		g_autofree char *name = g_strndup(names, length);
		int error = find_one(source, g_strstrip(name), numbers);

		names += length;
		if (error || !*names)
			return error;
	}
}
