// SPDX-License-Identifier: GPL-2.0
#include "lib/system.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void fail(const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "# %s\n", message);
	_exit(1);
}

const char *text(const char *format, ...)
{
	static __thread char results[8][PATH_MAX];
	static __thread unsigned int turn;
	char *result = results[turn++ % COUNT_OF(results)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result, sizeof(results[0]), format, arguments);
	va_end(arguments);
	return result;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	require(memory);
	return memory;
}

void *map_memory(size_t size, int sharing)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

bool is_zero(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (((const u8 *)bytes)[i])
			return false;
	}
	return true;
}

char *read_file(const char *path, size_t *size)
{
	size_t room = 4096, used = 0, count;
	char *content = allocate(room);
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		fail("cannot open %s: %s", path, strerror(errno));
	while ((count = must(read(fd, content + used, room - used - 1)))) {
		used += count;
		if (used > room / 2) {
			room *= 4;
			content = realloc(content, room);
			require(content);
		}
	}
	close(fd);
	content[used] = '\0';
	if (size)
		*size = used;
	return content;
}

long read_number(const char *path)
{
	char *content = read_file(path, NULL), *end;
	long number = strtol(content, &end, 10);

	if (end == content)
		fail("%s holds no number", path);
	free(content);
	return number;
}

int write_file(const char *path, const char *content)
{
	int fd = open(path, O_WRONLY), error;

	if (fd < 0)
		return -1;
	error = error_of(write(fd, content, strlen(content)));
	close(fd);
	errno = error;
	return error ? -1 : 0;
}

int count_lines_with(const char *path, const char *word)
{
	char *content = read_file(path, NULL);
	int count = 0;

	for (char *place = content; (place = strstr(place, word)); place = strchrnul(place, '\n'))
		count++;
	free(content);
	return count;
}

const char *own_path(void)
{
	static char path[PATH_MAX];

	if (!path[0])
		must(readlink("/proc/self/exe", path, sizeof(path) - 1));
	return path;
}

const char *sibling_path(const char *name)
{
	const char *own = own_path();

	return text("%.*s/%s", (int)(strrchr(own, '/') - own), own, name);
}

bool is_debug_kernel(void)
{
	return !access("/sys/kernel/debug/kmemleak", F_OK);
}

u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_for(u64 nanoseconds)
{
	struct timespec left = { (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };

	while (error_of(nanosleep(&left, &left)) == EINTR)
		continue;
}

static const char *cpu_switch_path(int cpu)
{
	return text("/sys/devices/system/cpu/cpu%d/online", cpu);
}

static bool cpu_is_online(int cpu)
{
	if (!access(cpu_switch_path(cpu), F_OK))
		return read_number(cpu_switch_path(cpu));
	return !access(text("/sys/devices/system/cpu/cpu%d", cpu), F_OK);
}

int last_cpu(void)
{
	for (int cpu = (int)sysconf(_SC_NPROCESSORS_CONF) - 1; cpu > 0; cpu--) {
		if (cpu_is_online(cpu))
			return cpu;
	}
	fail("this test needs two CPUs");
}

int set_cpu_online(int cpu, bool online)
{
	return write_file(cpu_switch_path(cpu), online ? "1" : "0");
}

void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
}

int kernel_log_open(void)
{
	int log = (int)must(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));

	must(lseek(log, 0, SEEK_END));
	return log;
}

int kernel_log_count(int log, const char *word)
{
	char record[8192];
	ssize_t size;
	int count = 0;

	while ((size = read(log, record, sizeof(record))) > 0)
		count += !!memmem(record, size, word, strlen(word));
	return count;
}

/* SplitMix64. */
int watch_missing_page(const void *page, int flags)
{
	int faults = (int)must(syscall(SYS_userfaultfd, flags));
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .range = { (uintptr_t)page, page_size() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	must(ioctl(faults, UFFDIO_API, &api));
	must(ioctl(faults, UFFDIO_REGISTER, &range));
	return faults;
}

u64 random_next(u64 *state)
{
	u64 bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

void mount_scratch(void)
{
	must(unshare(CLONE_NEWNS));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(mount("scratch", SCRATCH, "tmpfs", 0, "mode=755"));
}

void copy_file(const char *from, const char *to)
{
	size_t size;
	char *content = read_file(from, &size);
	int fd = (int)must(open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755));

	require(write(fd, content, size) == (ssize_t)size);
	close(fd);
	free(content);
}

void drop_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	must(syscall(SYS_capget, &header, sets));
	sets[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	must(syscall(SYS_capset, &header, sets));
}
