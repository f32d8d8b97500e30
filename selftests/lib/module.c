// SPDX-License-Identifier: GPL-2.0
#include "lib/module.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool module_is_loaded(void)
{
	return !access("/sys/module/stackwell/initstate", F_OK);
}

bool module_load(const char *setting, const char *another)
{
	pid_t child = (pid_t)must(fork());
	int status;

	if (!child) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		execlp("modprobe", "modprobe", "stackwell", setting, another, NULL);
		_exit(127);
	}
	must(waitpid(child, &status, 0));
	if (!WIFEXITED(status) || WEXITSTATUS(status) == 127)
		fail("cannot run modprobe");
	return !WEXITSTATUS(status);
}

int module_unload(void)
{
	return (int)syscall(SYS_delete_module, "stackwell", O_NONBLOCK);
}

const char *parameter_path(const char *name)
{
	return text("/sys/module/stackwell/parameters/%s", name);
}

long parameter_get(const char *name)
{
	return read_number(parameter_path(name));
}

int parameter_set(const char *name, long value)
{
	return write_file(parameter_path(name), text("%ld\n", value));
}

void module_prepare(void)
{
	if (!module_is_loaded() && !module_load(NULL, NULL))
		fail("modprobe stackwell failed; install the module with: make install");
	must(parameter_set("max_stack", DEFAULT_MAX_STACK));
	must(parameter_set("max_contexts", DEFAULT_MAX_CONTEXTS));
	must(parameter_set("max_cpu_percent", 100));
}

/* Only the harness's own process gets here: tests end with _exit(). */
static void __attribute__((destructor)) restore_defaults(void)
{
	parameter_set("max_stack", DEFAULT_MAX_STACK);
	parameter_set("max_contexts", DEFAULT_MAX_CONTEXTS);
	parameter_set("max_cpu_percent", DEFAULT_MAX_CPU_PERCENT);
	parameter_set("always_defer", 0);
}

int device_open(void)
{
	return (int)must(open(DEVICE_PATH, O_RDWR | O_CLOEXEC));
}

struct stackwell_info module_info(void)
{
	struct stackwell_info info = { .size = sizeof(info) };
	int fd = device_open();

	must(ioctl(fd, STACKWELL_IOC_INFO, &info));
	close(fd);
	return info;
}
