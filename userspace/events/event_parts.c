// SPDX-License-Identifier: GPL-2.0
/* What this machine's kernel is asked for in place of an event, and whether it takes that. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"
#include "events/events.h"
#include "events/pmu.h"

struct perf_event_attr event_attributes(const struct stackwell_event *spec)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = spec->type,
		.config = spec->config,
		.config1 = spec->config1,
		.config2 = spec->config2,
		.bp_type = spec->bp_type,
		.disabled = 1,
		.exclude_user = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_KERNEL),
		.exclude_hv = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_HV),
		.exclude_idle = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_IDLE),
		.exclude_host = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_HOST),
		.exclude_guest = !!(spec->flags & STACKWELL_EVENT_EXCLUDE_GUEST),
	};
}

int event_open(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
	return syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static bool can_open(struct perf_event_attr *attr)
{
	int fd = event_open(attr, 0, -1, 0);

	return fd >= 0 && !close(fd);
}

/* Returns whether the kernel takes the event, or will not say. Leaves errno. */
static bool is_taken(const struct stackwell_event *spec)
{
	struct perf_event_attr attr = event_attributes(spec);

	if (can_open(&attr))
		return true;
	attr.exclude_kernel = 1;
	return errno == EACCES && (can_open(&attr) || errno == EACCES);
}

/* Apple's PMUs take only events that leave guests out. Returns whether @spec is supported. */
static bool adapt(struct stackwell_event *spec)
{
	struct stackwell_event without_guests = *spec;

	if (is_taken(spec))
		return true;
	without_guests.flags |= STACKWELL_EVENT_EXCLUDE_GUEST;
	if (errno != EOPNOTSUPP || spec->flags & EXCLUDE_MACHINES || !is_taken(&without_guests))
		return false;
	*spec = without_guests;
	return true;
}

bool event_is_supported(const struct stackwell_event *spec)
{
	struct stackwell_event copy = *spec;

	return adapt(&copy);
}

void event_list_add_default(struct event_list *events)
{
	struct stackwell_event cycles = { .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES };
	struct perf_event_attr attr;

	adapt(&cycles);
	attr = event_attributes(&cycles);
	/* Some PMUs count but cannot interrupt. Unlike cores do unlike work in a cycle. */
	attr.sample_period = 1000000;
	event_list_parse(events,
			 core_pmus()->count < 2 && can_open(&attr) ? "cycles" : "cpu-clock");
}

/* Whether the event is a core's, and leaves open which kind of core. */
static bool suits_any_core(const struct event *event)
{
	if (event->spec.type == PERF_TYPE_HARDWARE || event->spec.type == PERF_TYPE_HW_CACHE)
		return !(event->spec.config >> PERF_PMU_TYPE_SHIFT);
	return event->spec.type == PERF_TYPE_RAW && !event->pmu;
}

static bool serves_any(const struct core_pmu *pmu, const id_list *cpus)
{
	for (size_t i = 0; i < cpus->count; i++) {
		if (id_list_has(&pmu->cpus, cpus->items[i]))
			return true;
	}
	return !cpus->count;
}

/* Returns whether @pmu has the event. */
static bool add_part(struct event *event, const struct core_pmu *pmu)
{
	struct stackwell_event spec = event->spec;

	if (spec.type == PERF_TYPE_RAW)
		spec.type = pmu->type;
	else
		spec.config |= (u64)pmu->type << PERF_PMU_TYPE_SHIFT;
	if (!adapt(&spec))
		return false;
	*vector_push(&event->parts) = (struct event_part){ .spec = spec, .cpus = pmu->cpus };
	return true;
}

/* Adds a part for each core PMU that serves one of @cpus and has the event. */
static void split_among_cores(struct event *event, const id_list *cpus, bool follows_tasks)
{
	AUTO_FREE VECTOR(const char *) lacking = { 0 };
	const core_pmu_list *pmus = core_pmus();

	for (size_t i = 0; i < pmus->count; i++) {
		const struct core_pmu *pmu = &pmus->items[i];

		if (serves_any(pmu, cpus) && !add_part(event, pmu))
			*vector_push(&lacking) = pmu->name;
	}
	event->misses_cores = follows_tasks && lacking.count;
	for (size_t i = 0; i < lacking.count && event->parts.count; i++)
		warning("%s leaves out what runs on the cores of %s, which have no such event",
			event->name, lacking.items[i]);
	/*
	 * Arm's PMUs in Linux 6.1 refuse a type in the config. The plain event then goes to the
	 * right PMU on each CPU, but on a task to the first that takes it.
	 */
	if (!event->parts.count && follows_tasks && event_is_supported(&event->spec))
		warning("this kernel follows a task with %s on only one kind of core; use -a, or name each kind's event from `stackwell list pmu`",
			event->name);
}

bool event_is_uncore(const struct event *event)
{
	return event->pmu && system_file_exists(PMU_FOLDER "/%s/cpumask", event->pmu);
}

/* @source is @event or one of its twins, which have only their own type and configs. */
static void add_whole(struct event *event, const struct event *source)
{
	struct event_part part = { .spec = event->spec };

	part.spec.type = source->spec.type;
	part.spec.config = source->spec.config;
	part.spec.config1 = source->spec.config1;
	part.spec.config2 = source->spec.config2;
	memcpy(part.late_configs, source->late_configs, sizeof(part.late_configs));
	if (source->pmu)
		pmu_find_cpus(source->pmu, &part.cpus);
	if (part.cpus.count || suits_any_core(source))
		adapt(&part.spec);
	*vector_push(&event->parts) = part;
}

void event_split(struct event *event, const id_list *cpus, bool follows_tasks)
{
	if (core_pmus()->count > 1 && suits_any_core(event))
		split_among_cores(event, cpus, follows_tasks);
	else if (core_pmus()->count > 1 + event->twins.count && event->pmu)
		event->misses_cores =
			follows_tasks && system_file_exists(PMU_FOLDER "/%s/cpus", event->pmu);
	if (event->parts.count)
		return;
	add_whole(event, event);
	for (size_t i = 0; i < event->twins.count; i++)
		add_whole(event, &event->twins.items[i]);
}
