// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loads each library that it is given, calls its play(), and unloads it. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		if (!library || ((int (*)(void))dlsym(library, "play"))())
			return 1;
		dlclose(library);
	}
	return 0;
}
