// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>

#include "profile.h"

char *profile_program(const char *name)
{
	return g_build_filename(g_getenv("PERFLOOM_BUILD"), "selftests", "sampling", name, NULL);
}

int profile_start(struct profile *profile, struct perfloom_session_options options,
		  struct perfloom_sample_options sampling)
{
	*profile = (struct profile){
		.running = g_ptr_array_new_with_free_func(g_free),
		.blocking = g_ptr_array_new_with_free_func(g_free),
	};
	sampling.size = sizeof(sampling);
	options.size = sizeof(options);
	options.sampling = &sampling;
	options.buffer_size = 64 << 10;
	return perfloom_session_create(&options, &profile->session);
}

bool profile_follows_mappings(void)
{
	return g_strcmp0(getenv("PERFLOOM_TEST_GUEST"), "x86-6.12-rt");
}

int profile_launch(struct profile *profile, const char *line)
{
	g_autofree char *whole = profile_program(line);
	g_auto(GStrv) words = g_strsplit(whole, " ", -1);

	if (!profile_follows_mappings())
		setenv("SAMPLED_LINGER", "1", 1);
	profile->pid = perfloom_session_launch(profile->session, words);
	return MIN(profile->pid, 0);
}

static void add_samples(struct profile *profile, const struct perfloom_batch *batch)
{
	const struct perfloom_sample_entry *samples = batch->entries;

	for (size_t i = 0; i < batch->count; i++) {
		char *stack = g_strconcat(";", batch->strings[samples[i].stack].text, ";", NULL);

		g_ptr_array_add(samples[i].kind == PERFLOOM_SAMPLE_RUNNING ? profile->running :
									     profile->blocking,
				g_strdelimit(stack, "\n", ';'));
		profile->running_ns += samples[i].period_ns;
	}
}

static int collect(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
		   void *data)
{
	const struct perfloom_loss_entry *losses = batch->entries;
	struct profile *profile = data;

	if (!strcmp(schema->name, "samples"))
		add_samples(profile, batch);
	for (size_t i = 0; !strcmp(schema->name, "losses") && i < batch->count; i++) {
		if (!strcmp(batch->strings[losses[i].stream].text, "samples"))
			profile->lost += losses[i].count;
	}
	return 0;
}

int profile_drain(struct profile *profile)
{
	return perfloom_session_drain(profile->session, collect, profile);
}

int profile_finish(struct profile *profile)
{
	int result;

	while ((result = perfloom_session_poll(profile->session)) > 0 &&
	       !(result = profile_drain(profile)))
		;
	return result ?: perfloom_session_stop(profile->session) ?: profile_drain(profile);
}

void profile_free(struct profile *profile)
{
	perfloom_session_close(profile->session);
	g_clear_pointer(&profile->running, g_ptr_array_unref);
	g_clear_pointer(&profile->blocking, g_ptr_array_unref);
	profile->session = NULL;
}

unsigned int profile_count(const GPtrArray *stacks, const char *pattern)
{
	unsigned int count = 0;

	for (guint i = 0; i < stacks->len; i++)
		count += g_pattern_match_simple(pattern, stacks->pdata[i]);
	return count;
}
