// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loads libperfloom, records a region and unloads it, ten times. */
#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/lib/libperfloom.so.0", getenv("PERFLOOM_BUILD"));
	if (dlopen(path, RTLD_NOW | RTLD_NOLOAD))
		errx(1, "the library was loaded at the start");

	for (int round = 0; round < 10; round++) {
		void *library = dlopen(path, RTLD_NOW);

		if (!library)
			errx(1, "%s", dlerror());
		((void (*)(const char *))dlsym(library, "perfloom_emit_push"))("loaded");
		((void (*)(void))dlsym(library, "perfloom_emit_pop"))();
		dlclose(library);
		/* The kernel looks at the last restartable sequence when it switches to us. */
		sched_yield();
	}
	return 0;
}
