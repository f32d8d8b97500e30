// SPDX-License-Identifier: GPL-2.0
#include "events/counters.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"
#include "events/fields.h"
#include "events/pmu.h"

struct opening {
	struct counter *counter;
	const id_list *cpus; /* of the part that is being opened */
	struct perf_event_attr attr;
	int error; /* the first errno; nothing is opened after it */
};

static void open_one(struct opening *opening, int pid, int cpu, unsigned long flags)
{
	int fd = opening->error ? -1 : event_open(&opening->attr, pid, cpu, flags);

	/* A thread that has exited meanwhile has nothing more to count. */
	if (fd >= 0)
		*vector_push(&opening->counter->fds) = fd;
	else if (!opening->error && errno != ESRCH)
		opening->error = errno;
}

static void add_threads_of(int pid, id_list *tids)
{
	AUTO_GLOB glob_t folders = system_files_find("/proc/%d/task/[0-9]*", pid);

	for (size_t i = 0; i < folders.gl_pathc; i++)
		id_list_add(tids, (int)strtol(basename(folders.gl_pathv[i]), NULL, 10));
}

static void list_tasks(const struct target *target, pid_t command, id_list *tids)
{
	if (target_is_command(target))
		id_list_add(tids, command);
	for (size_t i = 0; i < target->pids.count; i++)
		add_threads_of(target->pids.items[i], tids);
	for (size_t i = 0; i < target->tids.count; i++)
		id_list_add(tids, target->tids.items[i]);
}

/* A PMU that a package or a kind of CPU shares says on which CPUs to open it. */
static void find_cpus(const struct event *event, id_list *cpus)
{
	AUTO_FREE char *mask =
		event->pmu ? system_file_read(PMU_FOLDER "/%s/cpumask", event->pmu) : NULL;

	if (event->pmu && !mask)
		mask = system_file_read(PMU_FOLDER "/%s/cpus", event->pmu);
	if (!mask || !is_range_list(mask, SHRT_MAX, cpus))
		cpus_in_state("online", cpus);
}

/* An empty list allows every CPU. */
static bool allows(const id_list *cpus, int cpu)
{
	return !cpus->count || id_list_has(cpus, cpu);
}

static void open_for_cpus(struct opening *opening, const struct target *target)
{
	AUTO_CLOSE int cgroup = target->cgroup ? target_open_cgroup(target) : -1;
	AUTO_FREE id_list cpus = { 0 };

	if (target->cgroup && cgroup < 0)
		opening->error = EBADF;
	find_cpus(opening->counter->event, &cpus);
	for (size_t i = 0; i < cpus.count; i++) {
		if (allows(&target->cpus, cpus.items[i]) && allows(opening->cpus, cpus.items[i]))
			open_one(opening, cgroup, cpus.items[i],
				 target->cgroup ? PERF_FLAG_PID_CGROUP : 0);
	}
}

/* Returns 0 or an errno. */
static int open_all(struct counter *counter, const struct target *target, pid_t command)
{
	const struct event *event = counter->event;
	struct opening opening = { .counter = counter };
	AUTO_FREE id_list tids = { 0 };

	list_tasks(target, command, &tids);
	for (size_t part = 0; part < event->parts.count; part++) {
		struct stackwell_event spec = event->parts.items[part].spec;

		spec.flags = event->spec.flags; /* which open_for_user_code() may have changed */
		opening.cpus = &event->parts.items[part].cpus;
		opening.attr = event_attributes(&spec);
		opening.attr.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		opening.attr.inherit = counter->follows_tasks;
		opening.attr.enable_on_exec = target_is_command(target);
		for (size_t i = 0; i < tids.count; i++)
			open_one(&opening, tids.items[i], -1, 0);
		if (!counter->follows_tasks)
			open_for_cpus(&opening, target);
	}
	if (opening.error)
		counter_close(counter);
	return opening.error;
}

static void find_unit(struct counter *counter)
{
	const struct event *event = counter->event;

	if (event_is_clock(event)) {
		counter->scale = 1.0 / NSEC_PER_MSEC;
		counter->unit = xstrdup("msec");
	} else if (event->alias) {
		AUTO_FREE char *scale = system_file_read(PMU_FOLDER "/%s/events/%s.scale",
							 event->pmu, event->alias);

		counter->scale = scale ? strtod(scale, NULL) : 1;
		counter->unit =
			system_file_read(PMU_FOLDER "/%s/events/%s.unit", event->pmu, event->alias);
	}
}

/* Counts only user code, which perf_event_paranoid allows to all, and adds ":u" to the name. */
static int open_for_user_code(struct counter *counter, const struct target *target, pid_t command)
{
	struct event *event = counter->event;
	AUTO_FREE char *name = NULL;

	event->spec.flags |= STACKWELL_EVENT_EXCLUDE_KERNEL | STACKWELL_EVENT_EXCLUDE_HV;
	if (open_all(counter, target, command) == EACCES)
		return EACCES;
	name = event->name;
	event->name = xasprintf("%s:u", name);
	return counter->fds.count ? 0 : ENOENT;
}

int counter_open(struct counter *counter, struct event *event, const struct target *target,
		 pid_t command)
{
	int error;

	*counter = (struct counter){ .event = event, .scale = 1 };
	counter->follows_tasks =
		target_is_command(target) || target->pids.count || target->tids.count;
	event_split(event, &target->cpus, counter->follows_tasks);
	find_unit(counter);
	error = open_all(counter, target, command);
	if (error == EACCES && !event->spec.flags)
		error = open_for_user_code(counter, target, command);
	if (error == ENOENT && target->cgroup && event_is_supported(&event->spec))
		return target_explain_cgroup(target);
	counter->is_supported = !error;
	for (size_t i = 0; event->filter && i < counter->fds.count; i++) {
		if (fields_set_filter(event, counter->fds.items[i]))
			return -1;
	}
	if (!error || error == ENOENT || error == EOPNOTSUPP || error == EINVAL ||
	    error == ENODEV || error == ENXIO)
		return 0;
	if (error == EACCES || error == EPERM)
		return fail(
			"not permitted to count %s there; run this with sudo, or lower kernel.perf_event_paranoid",
			event->name);
	if (error == ENOSPC && event->spec.type == PERF_TYPE_BREAKPOINT)
		return fail("cannot count %s: every breakpoint register is in use", event->name);
	return fail("cannot count %s: %s", event->name, strerror(error));
}

void counter_control(struct counter *counter, unsigned long request)
{
	for (size_t i = 0; i < counter->fds.count; i++)
		ioctl(counter->fds.items[i], request, 0);
}

void counter_close(struct counter *counter)
{
	while (counter->fds.count)
		close(counter->fds.items[--counter->fds.count]);
}

int counter_read(struct counter *counter)
{
	for (size_t i = 0; i < counter->fds.count; i++) {
		u64 values[3];

		if (read(counter->fds.items[i], values, sizeof(values)) != sizeof(values))
			return fail("cannot read the count of %s: %m", counter->event->name);
		counter->count += values[0];
		counter->enabled_ns += values[1];
		counter->running_ns += values[2];
	}
	/* Each part is enabled for all of a task's time, and runs only on its own kind of core. */
	if (counter->follows_tasks)
		counter->enabled_ns /= counter->event->parts.count;
	return 0;
}
