// SPDX-License-Identifier: GPL-2.0
/*
 * Waits in known functions, and prints "FUNCTION NANOSECONDS" for each, as it measured them.
 *
 *   waiter sleep MS [DEPTH]   sleeps 3:1 in two functions, under DEPTH calls, and computes between
 *   waiter pthread MS         waits for a mutex, a read-write lock and a condition variable
 *   waiter kernel MS NAME...  waits in these scenarios of stackwell_test.ko
 *   waiter disk MS            sleeps uninterruptibly, in vfork()
 *   waiter crowd MS           shares one CPU with a second thread
 *   waiter requests MS        serves requests that wait 100 us, but one in a hundred for MS
 *   waiter stuck              reads standard input
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NSEC_PER_MSEC 1000000LL
#define ROUNDS 4

/* The report follows the call, so the caller's frame stays on the stack. */
#define MEASURED(call)                                                            \
	do {                                                                      \
		long long start = clock_ns(CLOCK_MONOTONIC);                      \
                                                                                  \
		call;                                                             \
		printf("%s %lld\n", __func__, clock_ns(CLOCK_MONOTONIC) - start); \
	} while (0)

static long milliseconds;
static pthread_mutex_t busy_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t busy_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t quiet_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_news = PTHREAD_COND_INITIALIZER;
static atomic_bool locks_are_held;

static long long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * NSEC_PER_MSEC + now.tv_nsec;
}

static void pause_for(long duration_ms)
{
	usleep(duration_ms * 1000);
}

static KEEP void sleep_long(void)
{
	MEASURED(pause_for(3 * milliseconds));
}

static KEEP void sleep_short(void)
{
	MEASURED(pause_for(milliseconds));
}

static KEEP void *compute(void *unused)
{
	long long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * NSEC_PER_MSEC;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
		for (volatile int i = 0; i < 20000; i++)
			;
	}
	return unused;
}

static KEEP void sleep_and_compute(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		sleep_long();
		compute(NULL);
		sleep_short();
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		MEASURED(sleep_and_compute());
	__asm__ volatile("" ::: "memory");
}

/* Goes on only once the first thread is blocked on a word of @lock. */
static void hold_against_waiter(const void *lock, size_t size)
{
	char path[64], line[256];
	unsigned long word = 0;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", getpid());
	while (word - (unsigned long)lock >= size) {
		FILE *file = fopen(path, "re");

		if (!file || !fgets(line, sizeof(line), file))
			err(1, "%s", path);
		fclose(file);
		word = strtoul(line + strcspn(line, " "), NULL, 16);
		pause_for(1);
	}
	pause_for(milliseconds);
}

static void *hold_locks(void *unused)
{
	pthread_mutex_lock(&busy_mutex);
	pthread_rwlock_wrlock(&busy_rwlock);
	locks_are_held = true;
	hold_against_waiter(&busy_mutex, sizeof(busy_mutex));
	pthread_mutex_unlock(&busy_mutex);
	hold_against_waiter(&busy_rwlock, sizeof(busy_rwlock));
	pthread_rwlock_unlock(&busy_rwlock);
	hold_against_waiter(&has_news, sizeof(has_news));
	pthread_cond_signal(&has_news);
	return unused;
}

static KEEP void want_mutex(void)
{
	MEASURED(pthread_mutex_lock(&busy_mutex));
}

static KEEP void want_rwlock(void)
{
	MEASURED(pthread_rwlock_rdlock(&busy_rwlock));
}

static KEEP void want_news(void)
{
	pthread_mutex_lock(&quiet_mutex);
	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp) */
	MEASURED(pthread_cond_wait(&has_news, &quiet_mutex));
}

static void wait_for_threads(void)
{
	pthread_t holder;

	pthread_create(&holder, NULL, hold_locks, NULL);
	while (!locks_are_held)
		pause_for(1);
	want_mutex();
	want_rwlock();
	want_news();
	pthread_join(holder, NULL);
	printf("busy_mutex %lu\n", (unsigned long)&busy_mutex);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

static KEEP void ask_kernel(const char *scenario)
{
	int fd = open("/sys/kernel/debug/stackwell_test", O_RDWR | O_CLOEXEC);
	char text[64] = "";
	int length = snprintf(text, sizeof(text), "%s %ld", scenario, milliseconds);

	if (fd < 0 || write(fd, text, length) != length ||
	    (length = read(fd, text, sizeof(text))) <= 0)
		err(1, "stackwell_test: %s", scenario);
	printf("want_%s %.*s", scenario, length, text);
	close(fd);
}

static int pause_in_child(void *unused)
{
	pause_for(milliseconds);
	return unused != NULL;
}

static KEEP void wait_uninterruptibly(void)
{
	static _Alignas(16) char stack[1 << 16];

	MEASURED(clone(pause_in_child, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL));
	wait(NULL);
}

/* The second field of schedstat is the scheduler's own sum of the waits for a CPU. */
static long long run_delay_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file))
		err(1, "schedstat");
	fclose(file);
	return strtoll(line + strcspn(line, " "), NULL, 10);
}

static KEEP void wait_for_cpu(void)
{
	long long before;
	pthread_t rival;

	stay_on_this_cpu();
	before = run_delay_ns();
	pthread_create(&rival, NULL, compute, NULL);
	compute(NULL);
	printf("%s %lld\n", __func__, run_delay_ns() - before);
}

static KEEP void ask_cache(void)
{
	MEASURED(usleep(100));
}

static KEEP void ask_database(void)
{
	MEASURED(usleep(milliseconds * 1000));
}

/* It waits longer in all than the slow requests do, so that totals do not give those away. */
static KEEP void await_request(void)
{
	MEASURED(usleep(milliseconds * 20));
}

static void serve_requests(void)
{
	for (int i = 0; i < 300; i++) {
		await_request();
		if (i % 100 == 50)
			ask_database();
		else
			ask_cache();
	}
}

static KEEP void stay_stuck(void)
{
	MEASURED(getchar());
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(mode, "sleep")) {
		descend(argc > 3 ? strtol(argv[3], NULL, 10) : 1);
	} else if (!strcmp(mode, "pthread")) {
		wait_for_threads();
	} else if (!strcmp(mode, "kernel")) {
		stay_on_this_cpu();
		for (int i = 3; i < argc; i++)
			ask_kernel(argv[i]);
	} else if (!strcmp(mode, "disk")) {
		wait_uninterruptibly();
	} else if (!strcmp(mode, "crowd")) {
		wait_for_cpu();
	} else if (!strcmp(mode, "requests")) {
		serve_requests();
	} else if (!strcmp(mode, "stuck")) {
		stay_stuck();
	} else {
		errx(2, "usage: waiter sleep|pthread|kernel|disk|crowd|requests|stuck [MS] ...");
	}
	return 0;
}
