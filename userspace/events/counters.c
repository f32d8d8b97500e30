// SPDX-License-Identifier: GPL-2.0
#include "events/counters.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"
#include "events/fields.h"
#include "events/pmu.h"
#include "events/tasks.h"

/* Where config3 is in perf_event_attr, which older headers end before. */
#define LATE_CONFIGS_AT PERF_ATTR_SIZE_VER7

struct opening {
	struct counter *counter;
	const id_list *cpus; /* of the part that is being opened */
	union {
		struct perf_event_attr attr;
		u8 bytes[LATE_CONFIGS_AT + NR_LATE_CONFIGS * sizeof(u64)];
	};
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

static void list_tasks(const struct target *target, pid_t command, id_list *tids)
{
	if (target_is_command(target))
		id_list_add(tids, command);
	for (size_t i = 0; i < target->pids.count; i++)
		tasks_add_threads(target->pids.items[i], tids);
	for (size_t i = 0; i < target->tids.count; i++)
		id_list_add(tids, target->tids.items[i]);
}

/* @folder is a cgroup's, or NULL. */
static void open_for_cpus(struct opening *opening, const struct target *target, const char *folder)
{
	AUTO_CLOSE int cgroup = folder ? cgroup_open(folder) : -1;
	AUTO_FREE id_list cpus = { 0 };

	if (folder && cgroup < 0)
		opening->error = EBADF;
	cpus_in_state("online", &cpus);
	for (size_t i = 0; i < cpus.count; i++) {
		int cpu = cpus.items[i], only = opening->counter->cpu;

		if (target_has_cpu(target, cpu) &&
		    (!opening->cpus->count || id_list_has(opening->cpus, cpu)) &&
		    (only == EVERY_CPU || only == cpu))
			open_one(opening, cgroup, cpu, folder ? PERF_FLAG_PID_CGROUP : 0);
	}
}

static void describe(struct opening *opening, const struct event_part *part,
		     const struct target *target)
{
	const struct counter *counter = opening->counter;
	struct stackwell_event spec = part->spec;

	spec.flags |= counter->event->spec.flags; /* which open_for_user_code() may have changed */
	opening->cpus = &part->cpus;
	opening->attr = event_attributes(&spec);
	opening->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	opening->attr.inherit = counter->follows_tasks && !target->no_inherit;
	opening->attr.enable_on_exec = counter->starts_at_exec;
	opening->attr.pinned = counter->event->is_pinned;
	opening->attr.exclusive = counter->event->is_exclusive;
	/* A kernel takes a longer structure than it knows, if the rest is zero. */
	opening->attr.size = sizeof(opening->bytes);
	memcpy(opening->bytes + LATE_CONFIGS_AT, part->late_configs, sizeof(part->late_configs));
}

/* Returns 0 or an errno. */
static int open_all(struct counter *counter, const struct target *target, pid_t command)
{
	const struct event *event = counter->event;
	struct opening opening = { .counter = counter };
	AUTO_FREE id_list tids = { 0 };

	if (counter->follows_tasks)
		list_tasks(target, command, &tids);
	for (size_t part = 0; part < event->parts.count; part++) {
		describe(&opening, &event->parts.items[part], target);
		for (size_t i = 0; i < tids.count; i++)
			open_one(&opening, tids.items[i], -1, 0);
		for (size_t i = 0; i < target->cgroup_folders.count; i++)
			open_for_cpus(&opening, target, target->cgroup_folders.items[i]);
		if (!counter->follows_tasks && !target->cgroup)
			open_for_cpus(&opening, target, NULL);
	}
	if (opening.error)
		counter_close(counter);
	return opening.error;
}

static void find_unit(struct counter *counter)
{
	const struct event *event = counter->event;

	if (event->timer) {
		counter->unit = xstrdup("ns");
	} else if (event_is_clock(event)) {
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

static void prepare(struct counter *counter, struct event *event, const struct target *target,
		    int cpu)
{
	bool has_tasks = target_is_command(target) || target->pids.count || target->tids.count;

	*counter = (struct counter){ .event = event, .cpu = cpu, .scale = 1 };
	counter->follows_tasks = has_tasks && !event_is_uncore(event);
	counter->starts_at_exec =
		counter->follows_tasks && target_is_command(target) && !target->delay_ns;
	find_unit(counter);
	if (event->parts.count)
		return;
	if (has_tasks && !counter->follows_tasks)
		note("%s cannot follow a task, and is counted for the whole machine", event->name);
	event_split(event, &target->cpus, counter->follows_tasks);
}

int counter_open(struct counter *counter, struct event *event, const struct target *target,
		 pid_t command, int cpu)
{
	int error;

	prepare(counter, event, target, cpu);
	error = event->timer ? 0 : open_all(counter, target, command);
	if (error == EACCES && !event->spec.flags)
		error = open_for_user_code(counter, target, command);
	if (error == ENOENT && target->cgroup && event_is_supported(&event->spec))
		return cgroups_explain_missing_controller(target->cgroup);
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
	if (error == E2BIG)
		return fail("cannot count %s: this kernel is too old for its config3 or config4",
			    event->name);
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
	struct reading sum = { 0 }, before = counter->total;

	for (size_t i = 0; i < counter->fds.count; i++) {
		struct reading one;
		ssize_t size = read(counter->fds.items[i], &one, sizeof(one));

		if (!size)
			return fail(
				"cannot count %s: it is pinned, and found no free counter; leave out :D",
				counter->event->name);
		if (size != sizeof(one))
			return fail("cannot read the count of %s: %m", counter->event->name);
		sum.count += one.count;
		sum.enabled_ns += one.enabled_ns;
		sum.running_ns += one.running_ns;
	}
	/* Each part is enabled for all of a task's time, and runs only on its own kind of core. */
	if (counter->follows_tasks)
		sum.enabled_ns /= counter->event->parts.count;
	counter->total = sum;
	counter->latest =
		(struct reading){ sum.count - before.count, sum.enabled_ns - before.enabled_ns,
				  sum.running_ns - before.running_ns };
	return 0;
}

long double counter_estimate(const struct counter *counter)
{
	const struct reading *latest = &counter->latest;

	if (latest->running_ns >= latest->enabled_ns || !latest->running_ns ||
	    counter->event->misses_cores)
		return latest->count;
	return (long double)latest->count * latest->enabled_ns / latest->running_ns;
}
