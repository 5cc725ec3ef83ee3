// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Regions for the waits of threads. A lock that is free makes none. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "shim.h"

/* Where glibc keeps an older kind of condition too, dlsym() may give that one's functions. */
static void *find_for_conditions(void *handle, const char *name)
{
	return dlvsym(handle, name, "GLIBC_2.3.2") ?: dlsym(handle, name);
}

/* The argument comes last, so that the recorder can leave it out with a short region. */
#define WAIT(name, arguments)                                     \
	PERFLOOM_SCOPE_IN(PL_CATEGORY_PTHREAD, #name);            \
	int result = next_##name() arguments;                     \
	perfloom_arg_uint("object", (uint64_t)(uintptr_t)object); \
	return result

#define WRAP_WITH(lookup, name, parameters, arguments) \
	HIDES_WITH(name, lookup)                       \
	EXPORTED int name parameters                   \
	{                                              \
		WAIT(name, arguments);                 \
	}

#define WRAP(name, parameters, arguments) WRAP_WITH(dlsym, name, parameters, arguments)

#define WRAP_LOCK(name, attempt, parameters, arguments) \
	HIDES(name)                                     \
	EXPORTED int name parameters                    \
	{                                               \
		int tried = attempt(object);            \
		if (tried != EBUSY)                     \
			return tried;                   \
		WAIT(name, arguments);                  \
	}

/* clang-format off */
WRAP_LOCK(pthread_mutex_lock, pthread_mutex_trylock, (pthread_mutex_t *object), (object))
WRAP_LOCK(pthread_mutex_timedlock, pthread_mutex_trylock,
	  (pthread_mutex_t *object, const struct timespec *until), (object, until))
WRAP_LOCK(pthread_mutex_clocklock, pthread_mutex_trylock,
	  (pthread_mutex_t *object, clockid_t clock, const struct timespec *until),
	  (object, clock, until))
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, (pthread_rwlock_t *object), (object))
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, (pthread_rwlock_t *object), (object))

WRAP_WITH(find_for_conditions, pthread_cond_wait, (pthread_cond_t *object, pthread_mutex_t *mutex),
	  (object, mutex))
WRAP_WITH(find_for_conditions, pthread_cond_timedwait,
	  (pthread_cond_t *object, pthread_mutex_t *mutex, const struct timespec *until),
	  (object, mutex, until))
WRAP(pthread_cond_clockwait,
     (pthread_cond_t *object, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until),
     (object, mutex, clock, until))
WRAP(pthread_join, (pthread_t object, void **value), (object, value))
WRAP(pthread_barrier_wait, (pthread_barrier_t *object), (object))

/* These are cancellation points even when they need not wait, so they are not tried first. */
WRAP(sem_wait, (sem_t *object), (object))
WRAP(sem_timedwait, (sem_t *object, const struct timespec *until), (object, until))
WRAP(sem_clockwait, (sem_t *object, clockid_t clock, const struct timespec *until),
     (object, clock, until))
/* clang-format on */
