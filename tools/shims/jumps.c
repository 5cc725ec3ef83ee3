// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ways out of functions that call no exit hook: longjmp(), and exceptions as clang compiles them. */
#include <setjmp.h>

#include "functions.h"

/* glibc saves the stack pointer mixed with a secret of the process. */
static uintptr_t mixed_stack_pointer(const struct __jmp_buf_tag *place)
{
#if defined(__x86_64__)
	uintptr_t saved = (uintptr_t)place->__jmpbuf[6];

	return saved >> 17 | saved << 47;
#elif defined(__aarch64__)
	return place->__jmpbuf[13];
#else
	return 0;
#endif
}

static __attribute__((noinline)) uintptr_t callers_stack_pointer(void)
{
	return (uintptr_t)__builtin_dwarf_cfa();
}

static __attribute__((noinline)) uintptr_t secret(void)
{
	jmp_buf here;

	_setjmp(here);
	return mixed_stack_pointer(here) ^ callers_stack_pointer();
}

/* A function that calls setjmp() is never inlined, so it is the outermost of its frame. */
#define WRAP_JUMP(name)                                                         \
	EXPORTED _Noreturn void name(struct __jmp_buf_tag place[1], int value); \
	HIDES(name)                                                             \
	void name(struct __jmp_buf_tag place[1], int value)                     \
	{                                                                       \
		functions_unwind(mixed_stack_pointer(place) ^ secret(), true);  \
		next_##name()(place, value);                                    \
		__builtin_unreachable();                                        \
	}

/* NOLINTBEGIN: the names of glibc and of the C++ ABI */
WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)

/* A plug-in may bring a C++ runtime of its own, outside the global scope. */
static void *find_for_caller(const char *name, const void *caller)
{
	void *library = NULL, *function;
	Dl_info info;

	if (dladdr(caller, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return NULL;
	function = dlsym(library, name);
	((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(library);
	return function;
}

EXPORTED void *__cxa_begin_catch(void *exception)
{
	static void *global;
	void *(*next)(void *) = pl_load(global) ?: dlsym(RTLD_NEXT, "__cxa_begin_catch");

	pl_store(global, next);
	if (!next)
		next = find_for_caller("__cxa_begin_catch", __builtin_return_address(0));
	functions_unwind((uintptr_t)__builtin_dwarf_cfa(), false);
	return next(exception);
}
/* NOLINTEND */
