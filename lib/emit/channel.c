// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Registering typed streams. The list takes no lock, so a fork() cannot find it locked. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emit/channel.h"
#include "schema/schema.h"

/* Thread-local storage is scarce in a library that may be loaded by dlopen(). */
#define REFUSAL_SIZE 112

static struct perfloom_channel *channels;
static __thread char refusal[REFUSAL_SIZE];

const char *perfloom_channel_refusal(void)
{
	return refusal;
}

static int refuse(int err, const char *reason)
{
	snprintf(refusal, sizeof(refusal), "%s", reason);
	return err;
}

static int check(const struct perfloom_schema *schema)
{
	struct pl_schema_fault fault;

	if (!pl_schema_check(schema, &fault))
		return pl_is_builtin_name(schema->name) ?
			       refuse(-EEXIST, "a built-in stream has that name") :
			       0;
	if (fault.field < 0)
		return refuse(-EINVAL, fault.reason);

	snprintf(refusal, sizeof(refusal), "field %d (%.24s): %s", fault.field,
		 schema->fields[fault.field].name ? schema->fields[fault.field].name : "",
		 fault.reason);
	return -EINVAL;
}

static struct perfloom_channel *new_channel(const struct perfloom_schema *schema)
{
	size_t size = pl_schema_serialise(schema, NULL, 0);
	struct perfloom_channel *channel = calloc(1, sizeof(*channel) + size);

	if (!channel)
		return NULL;
	channel->variable = schema->flags & PERFLOOM_STREAM_VARIABLE;
	channel->least_size = schema->entry_size;
	channel->greatest_size = channel->variable ? PERFLOOM_ENTRY_MAX : schema->entry_size;
	channel->schema_size = pl_schema_serialise(schema, channel->schema, size);
	return channel;
}

/* Returns the channel that has @fresh's name, which is @fresh itself if none had. */
static struct perfloom_channel *enlist(struct perfloom_channel *fresh)
{
	/* This and a failed swap pair with the release of another thread's swap. */
	fresh->next = __atomic_load_n(&channels, __ATOMIC_ACQUIRE);
	do {
		for (struct perfloom_channel *known = fresh->next; known; known = known->next) {
			if (!strcmp(known->schema, fresh->schema))
				return known;
		}
	} while (!__atomic_compare_exchange_n(&channels, &fresh->next, fresh, false,
					      __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
	return fresh;
}

int perfloom_channel_register(const struct perfloom_schema *schema,
			      struct perfloom_channel **channel)
{
	struct perfloom_channel *fresh, *known;
	int err = check(schema);

	*channel = NULL;
	if (err)
		return err;
	fresh = new_channel(schema);
	if (!fresh)
		return refuse(-ENOMEM, "there is no memory for it");

	known = enlist(fresh);
	if (known->schema_size != fresh->schema_size ||
	    memcmp(known->schema, fresh->schema, fresh->schema_size) != 0)
		err = refuse(-EEXIST, "a stream of that name has another size, flags or fields");
	else
		*channel = known;
	if (known != fresh)
		free(fresh);
	return err;
}
