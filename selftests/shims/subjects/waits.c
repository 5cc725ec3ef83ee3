// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes a free lock, waits in several ways, and checks that results and errno come through. */
#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static const struct timespec past;
static int channel[2];

static void *contend(void *result)
{
	*(int *)result = pthread_mutex_timedlock(&lock, &past);
	usleep(600000);
	return write(channel[1], "x", 1) == 1 ? NULL : result;
}

int main(void)
{
	pthread_t thread;
	int contended;
	char byte;

	if (pipe(channel) || pthread_mutex_lock(&lock) ||
	    pthread_cond_timedwait(&never, &lock, &past) != ETIMEDOUT ||
	    pthread_create(&thread, NULL, contend, &contended) || read(channel[0], &byte, 1) != 1 ||
	    pthread_join(thread, NULL))
		return 1;
	return contended == ETIMEDOUT && fsync(channel[0]) == -1 && errno == EINVAL ? 0 : 2;
}
