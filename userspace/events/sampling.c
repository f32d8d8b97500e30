// SPDX-License-Identifier: GPL-2.0
#include "events/sampling.h"

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/tasks.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_TABLE_MEMORY (1ULL << 30)
#define LOCK_FLAGS (STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES)

u64 highest_frequency(void)
{
	u64 rate;

	if (!system_file_number(&rate, "/proc/sys/kernel/perf_event_max_sample_rate") || !rate)
		return MAX_FREQUENCY;
	return MIN(rate, MAX_FREQUENCY);
}

/* The event's own terms come first, then -c or -F. Past the kernel's rate, it would throttle. */
static void set_period(const struct sampling_options *options, struct event *event)
{
	struct stackwell_event *spec = &event->spec;
	bool is_discrete = spec->type == PERF_TYPE_TRACEPOINT || spec->type == PERF_TYPE_BREAKPOINT;
	u64 highest = highest_frequency();

	if (!spec->period && (options->period || (is_discrete && !options->frequency))) {
		spec->period = options->period ?: 1;
	} else if (!spec->period) {
		spec->period = options->frequency ?: MIN(DEFAULT_FREQUENCY, highest);
		spec->flags |= STACKWELL_EVENT_FREQUENCY;
	}
	if (spec->flags & STACKWELL_EVENT_FREQUENCY && spec->period > highest) {
		warning("sampling %s at %llu Hz, the most that kernel.perf_event_max_sample_rate allows",
			event->name, highest);
		spec->period = highest;
	}
}

static int add_default_event(struct sampling_options *options)
{
	/* Only a clock's weights can be added to waits. */
	if (options->flags & STACKWELL_OFF_CPU)
		return event_list_parse(&options->events, "cpu-clock");
	if (!(options->flags & LOCK_FLAGS))
		event_list_add_default(&options->events);
	else if (options->frequency || options->period)
		return fail(
			"-F and -c need an event, and every wait for a lock is recorded; add -e");
	else if (options->events.excluded)
		return fail(
			"--all-user and --all-kernel need an event; for waits, `stackwell lock report -k type` parts futexes from the kernel's locks");
	return 0;
}

/* These open without complaint, and never call an overflow handler. */
static bool never_overflows(const struct stackwell_event *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE &&
	       (spec->config == PERF_COUNT_SW_DUMMY || spec->config == PERF_COUNT_SW_BPF_OUTPUT);
}

static int check_event(const struct event *event)
{
	if (event->timer)
		return fail(
			"cannot sample %s: it is a time, not an event; `stackwell stat` shows it",
			event->name);
	if (never_overflows(&event->spec))
		return fail(
			"cannot sample %s: it only carries other tools' records, and never fires; choose another event from `stackwell list`",
			event->name);
	if (event->is_pinned || event->is_exclusive)
		return fail(
			"cannot sample %s: with :D or :e it could lose its counter, and its samples uncounted; leave that out, or use `stackwell stat`",
			event->name);
	if (event->late_configs[0] || event->late_configs[1])
		return fail(
			"cannot sample %s: config3 and config4 are for traces and counters, which give no stacks; `stackwell stat` takes them",
			event->name);
	return 0;
}

static int list_sampled_events(struct sampling_options *options)
{
	for (size_t i = 0; i < options->events.list.count; i++) {
		struct event *event = &options->events.list.items[i];

		if (check_event(event))
			return -1;
		set_period(options, event);
		/* For -p and -t the module samples CPUs, and picks out the tasks. */
		event_split(event, &options->target.cpus, target_is_command(&options->target));
		for (size_t part = 0; part < event->parts.count; part++)
			*vector_push(&options->sampled) =
				(struct sampled_event){ event->parts.items[part].spec, i };
	}
	if (options->sampled.count <= STACKWELL_MAX_EVENTS)
		return 0;
	if (options->events.list.count > STACKWELL_MAX_EVENTS &&
	    starts_with(options->events.list.items[STACKWELL_MAX_EVENTS].name, "syscalls:"))
		return fail(
			"at most %d events can be sampled at once; for all system calls use -e raw_syscalls:sys_enter --keep-fields id, or raw_syscalls:sys_exit",
			STACKWELL_MAX_EVENTS);
	return fail("at most %d events can be sampled at once%s", STACKWELL_MAX_EVENTS,
		    options->sampled.count > options->events.list.count ?
			    ", and a hardware event counts once for each kind of core" :
			    "");
}

int sampling_options_finish(struct sampling_options *options, char **rest)
{
	if (options->frequency && options->period)
		return fail("-F and -c do not go together; choose a frequency or a period");
	if (options->min_wait_ns && !(options->flags & (STACKWELL_OFF_CPU | LOCK_FLAGS)))
		return fail("--min-wait goes with --off-cpu or `stackwell lock record`");
	if (options->flags & STACKWELL_WAKERS &&
	    !(options->flags & (STACKWELL_OFF_CPU | LOCK_FLAGS)))
		return fail("--wakers and --holders go with --off-cpu or `stackwell lock record`");
	if (target_finish(&options->target, rest) ||
	    (!options->events.list.count && add_default_event(options)) ||
	    event_list_define(&options->events, &options->target) || list_sampled_events(options))
		return -1;
	if (!options->quiet)
		tasks_note_children(&options->target);
	options->table_memory = options->table_memory ?: DEFAULT_TABLE_MEMORY;
	return 0;
}
