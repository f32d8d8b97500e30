/* SPDX-License-Identifier: GPL-2.0 */
/* Small services of the system. Those that return no error end the test if they fail. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define MICROSECOND 1000ULL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the calling process with the harness's status for a failed test. */
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#define require(condition) \
	((condition) ? (void)0 : fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))

/* For a call that gives a negative result, and sets errno, if it fails. Has the call's value. */
#define must(call) must_succeed((long)(call), __FILE__, __LINE__, #call)

static inline long must_succeed(long result, const char *file, int line, const char *call)
{
	/* On a 32-bit machine, an address can be negative. */
	if (result < 0 && result >= -4095)
		fail("%s:%d: %s: %s", file, line, call, strerror(errno));
	return result;
}

/* The errno of such a call, or 0. */
#define error_of(call) ((long)(call) < 0 ? errno : 0)

/* The result lasts for the next few calls. */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

void *allocate(size_t size);
void *map_memory(size_t size, int sharing);
size_t page_size(void);
bool is_zero(const void *bytes, size_t size);

/* The caller frees the result, which has a NUL after its @size bytes. @size may be NULL. */
char *read_file(const char *path, size_t *size);
long read_number(const char *path);
/* Returns 0, or -1 with errno set. */
int write_file(const char *path, const char *content);
int count_lines_with(const char *path, const char *word);
void copy_file(const char *from, const char *to);

/* Mounts an empty file system there, which only this process and its children see. */
#define SCRATCH "/dev/shm"
void mount_scratch(void);

void drop_capability(int capability);

/* A file that was built beside the running test. */
const char *sibling_path(const char *name);
const char *own_path(void);

/* Its sanitizers make the module many times slower. */
bool is_debug_kernel(void);

u64 now(void);
void sleep_for(u64 nanoseconds);

/* The highest online CPU, which is not the first and can be taken offline. */
int last_cpu(void);
int set_cpu_online(int cpu, bool online);
void run_on_cpu(int cpu);

/* A descriptor from which kernel_log_count() reads what is logged from now on. */
int kernel_log_open(void);
int kernel_log_count(int log, const char *word);

/* Returns a userfaultfd, opened with @flags, on which a fault in this missing page waits. */
int watch_missing_page(const void *page, int flags);

/* Reproducible numbers. */
u64 random_next(u64 *state);

/* Each of the lowest @count bits is set one time in four. */
static inline u32 random_flags(u64 *state, int count)
{
	u64 bits = random_next(state);

	return bits & bits >> 32 & ((1U << count) - 1);
}

static inline u32 random_below(u64 *state, u32 limit)
{
	return random_next(state) % limit;
}

#endif
