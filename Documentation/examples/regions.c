// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Everything that <perfloom.h> records, in a small game loop.
 *
 *   tracectl record -o run.loom -- build/examples/regions
 *   tracectl dump run.loom
 */
#include <perfloom.h>
#include <pthread.h>
#include <stdio.h>

#define FRAMES 3

static void *upload(void *frame)
{
	PERFLOOM_SCOPE_IN("gpu", "upload"); /* "record --mute gpu" leaves this out */
	perfloom_flow_end(*(const uint64_t *)frame);
	return NULL;
}

static void load_level(unsigned int level)
{
	char name[32];

	/* A name that is made at run time need not be made if nobody listens. */
	name[0] = '\0';
	if (perfloom_listening())
		snprintf(name, sizeof(name), "load level %u", level);
	perfloom_push(name);
	perfloom_mark("cache flushed");
	perfloom_pop();
}

static void draw(uint64_t frame)
{
	pthread_t helper;

	PERFLOOM_SCOPE("draw");
	perfloom_arg_uint("frame", frame);
	perfloom_arg_text("scene", "harbour");
	perfloom_value("sprites", 100.0 + (double)frame);

	perfloom_flow_begin(frame);
	if (!pthread_create(&helper, NULL, upload, &frame))
		pthread_join(helper, NULL);
}

int main(void)
{
	/* Optional: it keeps the cost of attaching out of the first region. */
	perfloom_init();

	perfloom_pause();
	load_level(0);
	perfloom_resume();
	load_level(1);

	for (uint64_t frame = 0; frame < FRAMES; frame++) {
		perfloom_frame("screen");
		draw(frame);
	}
	perfloom_frame("screen");
	return 0;
}
