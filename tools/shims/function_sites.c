// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Naming a function by its file and address. The recorder looks up the symbol. */
#include <errno.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "functions.h"

#define ARENA_SIZE (256u << 20)
/* The mark, two numbers and their spaces. */
#define NUMBERS_MAX 27
#define PATH_ROOM (PERFLOOM_TEXT_MAX - NUMBERS_MAX)

struct function *function_buckets[1 << FUNCTION_BUCKET_BITS];

static struct perfloom_site unnamed = { "(unnamed function)", PL_CATEGORY_FUNCTION, 0 };
static char *arena;
static size_t arena_used;

static void *allocate(size_t size)
{
	char *known = pl_load(arena);
	size_t offset;

	if (!known) {
		char *fresh = map_private(ARENA_SIZE);

		if (!fresh)
			return NULL;
		if (__atomic_compare_exchange_n(&arena, &known, fresh, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			known = fresh;
		else
			munmap(fresh, ARENA_SIZE);
	}
	size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
	offset = __atomic_fetch_add(&arena_used, size, __ATOMIC_RELAXED);
	return offset + size <= ARENA_SIZE ? known + offset : NULL;
}

/* snprintf() is not async-signal-safe. */
static char *put_number(char *to, uint64_t number)
{
	for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[number >> shift & 15];
	*to++ = ' ';
	return to;
}

/* Returns the length of the absolute path, or 0. */
static size_t find_path(const char *loaded_as, char *path, struct stat *file)
{
	size_t length = 0;

	if (!*loaded_as) {
		ssize_t linked = readlink("/proc/self/exe", path, PATH_ROOM);

		return linked > 0 && !stat("/proc/self/exe", file) ? (size_t)linked : 0;
	}
	if (*loaded_as != '/' && getcwd(path, PATH_ROOM)) {
		length = strlen(path);
		path[length++] = '/';
	}
	if (length + strlen(loaded_as) > PATH_ROOM)
		return 0;
	stat(loaded_as, file);
	return (size_t)((char *)mempcpy(path + length, loaded_as, strlen(loaded_as)) - path);
}

static struct function *describe(const void *address)
{
	struct dl_find_object object;
	struct function *function;
	struct stat file = { 0 };
	char path[PATH_ROOM];
	size_t length;
	char *name;

	if (pl_load(arena_used) > ARENA_SIZE || _dl_find_object((void *)address, &object))
		return NULL;
	length = find_path(object.dlfo_link_map->l_name, path, &file);
	function = allocate(sizeof(*function) + NUMBERS_MAX + length + 1);
	if (!function)
		return NULL;

	function->address = address;
	function->site = (struct perfloom_site){ function->name, PL_CATEGORY_FUNCTION, 0 };
	function->name[0] = PL_FUNCTION_MARK;
	name = put_number(function->name + 1, (uintptr_t)address - object.dlfo_link_map->l_addr);
	memcpy(put_number(name, pl_file_stamp(&file)), path, length);
	return function;
}

/* Two threads may both add a function, which does no harm. */
struct perfloom_site *function_add(const void *address)
{
	struct function **bucket = function_bucket(address);
	int saved_errno = errno;
	struct function *function = describe(address);

	errno = saved_errno;
	if (!function)
		return &unnamed;
	/* The release pairs with the acquire in function_site(). */
	while (!__atomic_compare_exchange_n(bucket, &function->next, function, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return &function->site;
}

HIDES(dlclose)

/* Another library may get the same addresses. */
EXPORTED int dlclose(void *library)
{
	int result = next_dlclose()(library);

	for (size_t i = 0; pl_load(arena) && i < 1 << FUNCTION_BUCKET_BITS; i++) {
		if (pl_load(function_buckets[i]))
			pl_store(function_buckets[i], NULL);
	}
	return result;
}
