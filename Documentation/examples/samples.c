// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Samples a command, and prints the functions that it was found in most often.
 *
 *   build/examples/samples gzip -k big.log
 */
#include <perfloom/session.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FUNCTIONS 1000
#define SHOWN 10

static struct function {
	char *name;
	int samples;
} functions[MOST_FUNCTIONS];

static void count(const char *name)
{
	for (int i = 0; i < MOST_FUNCTIONS; i++) {
		if (!functions[i].name)
			functions[i].name = strdup(name);
		if (functions[i].name && !strcmp(functions[i].name, name)) {
			functions[i].samples++;
			return;
		}
	}
}

static int count_batch(const struct perfloom_schema *schema, const struct perfloom_batch *batch,
		       void *unused)
{
	const struct perfloom_sample_entry *samples = batch->entries;

	(void)unused;
	if (schema != perfloom_builtin_schema(PERFLOOM_BUILTIN_SAMPLES))
		return 0;
	for (size_t i = 0; i < batch->count; i++) {
		const char *stack = batch->strings[samples[i].stack].text;
		const char *last_line = strrchr(stack, '\n');

		count(last_line ? last_line + 1 : stack);
	}
	return 0;
}

static int follow(struct perfloom_session *session, char **command)
{
	int running = perfloom_session_launch(session, command);

	while (running > 0) {
		int err;

		running = perfloom_session_poll(session);
		err = perfloom_session_drain(session, count_batch, NULL);
		if (err)
			return err;
	}
	return running;
}

static int by_samples(const void *a, const void *b)
{
	return ((const struct function *)b)->samples - ((const struct function *)a)->samples;
}

int main(int argc, char **argv)
{
	const struct perfloom_sample_options sampling = {
		.size = sizeof(sampling),
		.hz = 1000,
		.no_kernel_stacks = true,
		.no_blocking_stacks = true,
	};
	const struct perfloom_session_options options = {
		.size = sizeof(options),
		.sampling = &sampling,
	};
	struct perfloom_session *session;
	int err;

	if (argc < 2) {
		fprintf(stderr, "usage: samples COMMAND...\n");
		return 2;
	}
	err = perfloom_session_create(&options, &session);
	if (!err)
		err = follow(session, argv + 1);
	if (err)
		fprintf(stderr, "samples: %s\n", perfloom_error_message());
	perfloom_session_close(session);

	qsort(functions, MOST_FUNCTIONS, sizeof(*functions), by_samples);
	for (int i = 0; i < SHOWN && functions[i].name; i++)
		printf("%6d %s\n", functions[i].samples, functions[i].name);
	return err ? 1 : 0;
}
