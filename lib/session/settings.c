// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checking a session's options, and choosing those that were left open. */
#include <unistd.h>

#include "common/error.h"
#include "common/options.h"
#include "session/session.h"

#define DEFAULT_BUFFER (8u << 20)
#define SMALLEST_DEFAULT_BUFFER (1u << 20)
#define DEFAULT_TOTAL (128u << 20)
/* A quarter of a million switches and wake-ups. */
#define AMPLE_KERNEL_BUFFER (4u << 20)
#define DEFAULT_STACK_COPY (16u << 10)
#define DEFAULT_WAIT_MS 10000

static uint32_t default_buffer(void)
{
	uint64_t nr_cpus = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	uint32_t size = DEFAULT_BUFFER;

	while (size > SMALLEST_DEFAULT_BUFFER && size * nr_cpus > DEFAULT_TOTAL)
		size /= 2;
	return size;
}

static int settle_size(uint64_t wanted, uint32_t fallback, __u32 *size)
{
	if (wanted > PERFLOOM_RING_MAX)
		return pl_error(-EINVAL, "a buffer can have at most %u MiB for each CPU",
				PERFLOOM_RING_MAX >> 20);

	for (*size = wanted ? PERFLOOM_RING_MIN : fallback; *size < wanted;)
		*size *= 2;
	return 0;
}

static int settle_name(const char *name, struct perfloom_create *request)
{
	static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-";

	if (!name)
		return 0;
	if (!*name || name[strspn(name, allowed)] || strlen(name) >= sizeof(request->name))
		return pl_error(-EINVAL,
				"a session's name has 1 to %zu letters, digits, '.', '_' or '-'",
				sizeof(request->name) - 1);
	g_strlcpy(request->name, name, sizeof(request->name));
	return 0;
}

static int settle_categories(const char *list, struct perfloom_rules *rules)
{
	g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
	size_t used = 0;

	for (char **name = names; *name; name++) {
		size_t length = strlen(g_strstrip(*name));

		if (used + length + 1 >= sizeof(rules->muted))
			return pl_error(-E2BIG, "the categories to switch off take over %zu bytes",
					sizeof(rules->muted) - 2);
		memcpy(rules->muted + used, *name, length);
		used += length + (length > 0);
	}
	return 0;
}

static int settle_sampling(const struct perfloom_session_options *session,
			   struct perfloom_sampling *sampling)
{
	struct perfloom_sample_options options;
	int err = pl_import_padded_options(&options, session->sampling);

	if (err || !session->sampling)
		return err;
	if (!options.hz || options.hz > PERFLOOM_SAMPLING_HZ_MAX)
		return pl_error(-EINVAL, "samples can be taken 1 to %u times a second",
				PERFLOOM_SAMPLING_HZ_MAX);
	if (options.stack_size > PERFLOOM_SAMPLING_STACK_MAX)
		return pl_error(-EINVAL, "a sample can copy at most %u KiB of the stack",
				PERFLOOM_SAMPLING_STACK_MAX >> 10);
	if (options.unwinding > PERFLOOM_UNWIND_FRAME_POINTERS ||
	    options.trigger > PERFLOOM_SAMPLE_ON_CYCLES)
		return pl_error(-EINVAL,
				"unknown kind of unwinding, or unknown trigger of samples");

	sampling->hz = options.hz;
	if (options.unwinding == PERFLOOM_UNWIND_DWARF)
		sampling->stack_size = ((options.stack_size ?: DEFAULT_STACK_COPY) + 7) & ~7u;
	if (!options.no_kernel_stacks)
		sampling->flags |= PERFLOOM_SAMPLING_KERNEL;
	if (!options.no_blocking_stacks && !session->no_scheduler)
		sampling->flags |= PERFLOOM_SAMPLING_BLOCKING;
	if (options.trigger == PERFLOOM_SAMPLE_ON_CYCLES)
		sampling->flags |= PERFLOOM_SAMPLING_CYCLES;
	return 0;
}

int pl_session_settle(const struct perfloom_session_options *options,
		      struct perfloom_create *request, struct perfloom_rules *rules)
{
	uint32_t kernel_default;
	int err;

	_Static_assert(PERFLOOM_ON_FULL_WAIT == PERFLOOM_MODE_WAIT &&
			       PERFLOOM_ON_FULL_OVERWRITE == PERFLOOM_MODE_OVERWRITE,
		       "the modes are passed on as they are");
	if (options->on_full > PERFLOOM_ON_FULL_OVERWRITE ||
	    options->backend > PERFLOOM_BACKEND_PORTABLE)
		return pl_error(-EINVAL, "unknown back end, or unknown action on a full buffer");

	*rules = (struct perfloom_rules){
		.wait_ms = options->wait_timeout_ms ? options->wait_timeout_ms : DEFAULT_WAIT_MS,
	};
	*request = (struct perfloom_create){
		.flags = (options->system ? PERFLOOM_SESSION_SYSTEM : 0) |
			 (options->no_scheduler ? PERFLOOM_SESSION_NO_SCHEDULER : 0),
		.mode = options->on_full,
		.rules = (uintptr_t)rules,
	};

	err = settle_size(options->buffer_size, default_buffer(), &request->user_ring_size) ?:
		      settle_sampling(options, &request->sampling);
	if (err)
		return err;

	/* The kernel cannot wait, so give it room where the user asks to lose nothing, or samples. */
	kernel_default = request->user_ring_size;
	if (options->on_full == PERFLOOM_ON_FULL_WAIT || options->sampling)
		kernel_default = MAX(kernel_default, AMPLE_KERNEL_BUFFER);

	return settle_size(options->kernel_buffer_size, kernel_default, &request->kernel_ring_size) ?:
		       settle_name(options->name, request) ?:
		       settle_categories(options->muted_categories, rules);
}
