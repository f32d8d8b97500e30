// SPDX-License-Identifier: GPL-2.0
#include "lib/probes.h"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFINITIONS "/sys/kernel/tracing/dynamic_events"
#define GROUP "sampled_probes"

/* The C library's code has its offset in the file as its address. */
static const char *place_in_libc(const char *function)
{
	const char *address = dlsym(RTLD_NEXT, function);
	Dl_info library;

	require(dladdr(address, &library));
	return text("%s:%#tx", library.dli_fname, address - (const char *)library.dli_fbase);
}

void probes_define(struct stackwell_event events[NR_PROBES])
{
	/* The module itself calls the first, and a waker is in the second. */
	const char *const kernel[] = { "up_read", "wake_up_q", "do_sys_openat2" };

	for (int i = 0; i < NR_PROBES; i++) {
		bool is_return = i == 2 || i == 4;

		must(write_file(
			DEFINITIONS,
			text("%c:" GROUP "/probe%d %s value=%s", is_return ? 'r' : 'p', i,
			     i < 3 ? kernel[i] : place_in_libc(is_return ? "munmap" : "mmap"),
			     is_return ? "$retval" : "$comm")));
		events[i] = tracepoint_event(text(GROUP "/probe%d", i));
	}
}

void probes_remove(void)
{
	must(write_file(DEFINITIONS, "-:" GROUP "/"));
}

void event_set_filter(struct stackwell_event *event, const char *filter)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = event->type,
					      .config = event->config,
					      .disabled = 1 };

	event->flags |= STACKWELL_EVENT_FILTERED;
	event->filter_fd =
		must(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
	must(ioctl((int)event->filter_fd, PERF_EVENT_IOC_SET_FILTER, filter));
}

void event_vary(struct stackwell_event *event, enum stackwell_scope scope, u64 *seed)
{
	if (event->type != PERF_TYPE_TRACEPOINT)
		return;
	if (random_below(seed, 2))
		event->data_size = (STACKWELL_MAX_EVENT_DATA - 3) >> random_below(seed, 11);
	if (scope == STACKWELL_SCOPE_TASKS && random_below(seed, 2))
		event->flags |= STACKWELL_EVENT_PER_THREAD;
	if (!random_below(seed, 3))
		event_set_filter(event, "common_pid & 1 || comm ~ \"*adder*\"");
}
