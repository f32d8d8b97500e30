// SPDX-License-Identifier: GPL-2.0
#include "lib/events.h"

#include <linux/hw_breakpoint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stackwell_event make_event(u32 type, u64 config, u64 period)
{
	return (struct stackwell_event){
		.size = sizeof(struct stackwell_event),
		.type = type,
		.config = config,
		.period = period,
	};
}

struct stackwell_event software_event(u64 config, u64 period)
{
	return make_event(PERF_TYPE_SOFTWARE, config, period);
}

struct stackwell_event clock_event(u64 period)
{
	return software_event(PERF_COUNT_SW_CPU_CLOCK, period);
}

struct stackwell_event user_clock_event(u64 period)
{
	struct stackwell_event event = clock_event(is_debug_kernel() ? 5 * period : period);

	event.flags = STACKWELL_EVENT_EXCLUDE_KERNEL;
	return event;
}

struct stackwell_event tracepoint_event(const char *name)
{
	return make_event(PERF_TYPE_TRACEPOINT,
			  read_number(text("/sys/kernel/tracing/events/%s/id", name)), 1);
}

struct stackwell_event write_breakpoint_event(u64 address)
{
	struct stackwell_event event = make_event(PERF_TYPE_BREAKPOINT, 0, 1);

	event.bp_type = HW_BREAKPOINT_W;
	event.config1 = address;
	event.config2 = HW_BREAKPOINT_LEN_8;
	return event;
}

struct stackwell_event tick_event(void)
{
	return tracepoint_event("task/task_rename");
}

#if defined(__arm__)
/* The C library is Thumb code, from which no frame pointer leads. */
static long thread_name(long option, const char *name)
{
	register long result __asm__("r0") = option, number __asm__("r7") = SYS_prctl;
	register const char *argument __asm__("r1") = name;

	__asm__ volatile("svc 0" : "+r"(result) : "r"(argument), "r"(number) : "memory");
	return result;
}
#else
/* On s390x, prctl() may make a frame with no back chain. syscall() makes none. */
#define thread_name(option, name) syscall(SYS_prctl, option, name)
#endif

void tick(int times)
{
	while (times--)
		must(thread_name(PR_SET_NAME, "ticker"));
}

void tick_and_stay(u64 nanoseconds)
{
	u64 until = now() + nanoseconds;
	char name[16] = "ticker";

	for (int calls = 0; calls % 100 != 1 || now() < until; calls++)
		must(thread_name(calls ? PR_GET_NAME : PR_SET_NAME, name));
}

int refusal_of_pmu_event(int error)
{
#if defined(__s390x__)
	error = EOPNOTSUPP;
#endif
	return error;
}

int perf_counter_open(struct stackwell_event event)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = event.type,
		.config = event.config,
		.config1 = event.config1,
		.config2 = event.config2,
		.bp_type = event.bp_type,
		.sample_period = event.period,
		.exclude_kernel = !!(event.flags & STACKWELL_EVENT_EXCLUDE_KERNEL),
	};

	return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

u32 kernel_locks_if_traced(void)
{
	return access("/sys/kernel/tracing/events/lock/contention_begin", F_OK) ?
		       0 :
		       STACKWELL_KERNEL_LOCKS;
}
