// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A file's threads. Their ids can be any text, and their names can come after their events. */
#include "common/error.h"
#include "formats/chrome/import.h"

#define MAX_NAME_MEGABYTES 32
/* Above the spare ids in files of ours. */
#define FIRST_NAMED_ID 1500000000u

guint pl_chrome_hash_key(const void *key)
{
	return *(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

void pl_chrome_free_thread(void *data)
{
	struct source_thread *thread = data;

	g_free(thread->name);
	g_free(thread->process_name);
	g_free(thread->label);
	g_free(thread->host);
	g_free(thread);
}

static void set_name(struct import *import, char **name, struct perfloom_string text)
{
	import->name_bytes -= *name ? strlen(*name) : 0;
	g_free(*name);
	*name = g_strndup(text.text, text.length);
	import->name_bytes += strlen(*name);
}

static int check_names(const struct import *import)
{
	if (import->name_bytes <= MAX_NAME_MEGABYTES << 20)
		return 0;
	return pl_error(-E2BIG, "the names of threads take over %d MB", MAX_NAME_MEGABYTES);
}

static uint32_t id_of(struct import *import, const char *text)
{
	size_t digits = strspn(text, "0123456789");
	uint64_t number = !text[digits] && digits <= 10 ? strtoull(text, NULL, 10) : UINT64_MAX;
	uint32_t id;

	if (number < FIRST_NAMED_ID)
		return number;
	id = GPOINTER_TO_UINT(g_hash_table_lookup(import->named_ids, text));
	if (!id) {
		id = FIRST_NAMED_ID + g_hash_table_size(import->named_ids);
		g_hash_table_insert(import->named_ids, g_strdup(text), GUINT_TO_POINTER(id));
		import->name_bytes += strlen(text);
	}
	return id;
}

static struct source_thread *find(const struct import *import, uint32_t pid, uint32_t tid)
{
	uint64_t key = (uint64_t)pid << 32 | tid;

	return g_hash_table_lookup(import->threads_by_ids, &key);
}

int pl_chrome_thread(struct import *import, const char *pid_text, const char *tid_text,
		     struct source_thread **thread)
{
	uint32_t pid = id_of(import, pid_text);
	uint32_t tid = *tid_text ? id_of(import, tid_text) : pid;
	uint64_t key = (uint64_t)pid << 32 | tid;

	*thread = find(import, pid, tid);
	if (*thread)
		return 0;
	if (import->threads->len == MAX_THREADS)
		return pl_error(-E2BIG, "there are over %d threads", MAX_THREADS);

	*thread = g_new(struct source_thread, 1);
	**thread = (struct source_thread){ .index = import->threads->len, .pid = pid, .tid = tid };
	g_ptr_array_add(import->threads, *thread);
	g_hash_table_insert(import->threads_by_ids, g_memdup2(&key, sizeof(key)), *thread);
	if (tid >= FIRST_NAMED_ID)
		set_name(import, &(*thread)->label, pl_string(*tid_text ? tid_text : pid_text));
	return check_names(import);
}

static void take_recorded_identity(struct import *import, struct source_thread *thread,
				   struct perfloom_string arguments)
{
	struct pl_argument host = pl_chrome_find_argument(arguments, KEY_HOST);
	struct pl_argument pid = pl_chrome_find_argument(arguments, KEY_PID);

	if (host.type)
		set_name(import, &thread->host, host.text);
	thread->has_recorded_ids = pid.type;
	thread->recorded_pid = pid.value;
	thread->recorded_tid = pl_chrome_find_argument(arguments, KEY_TID).value;
}

int pl_chrome_take_metadata(struct import *import, const struct event *event)
{
	struct pl_argument name = pl_chrome_find_argument(string_of(event->arguments), "name");
	bool of_process = !strcmp(event->members[MEMBER_NAME]->str, "process_name");
	bool of_thread = !strcmp(event->members[MEMBER_NAME]->str, "thread_name");
	struct source_thread *thread;
	int error;

	if (name.type != PERFLOOM_ARGUMENT_TEXT || !(of_process || of_thread))
		return 0;
	error = pl_chrome_thread(import, event->members[MEMBER_PID]->str,
				 of_thread ? event->members[MEMBER_TID]->str : "", &thread);
	if (error)
		return error;
	set_name(import, of_thread ? &thread->name : &thread->process_name, name.text);
	if (of_thread)
		take_recorded_identity(import, thread, string_of(event->arguments));
	return check_names(import);
}

const char *pl_chrome_thread_name(const struct import *import, const struct source_thread *thread)
{
	/* uftrace names each thread as if it were a process. */
	const struct source_thread *alias = find(import, thread->tid, thread->tid);
	const struct source_thread *leader = find(import, thread->pid, thread->pid);

	if (thread->name || thread->label)
		return thread->name ?: thread->label;
	if (alias && alias->name && !alias->has_events)
		return alias->name;
	return leader && leader->process_name ? leader->process_name : "";
}
