// SPDX-License-Identifier: GPL-2.0
#include "events/events.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/dynamic_events.h"
#include "events/event_names.h"
#include "events/fields.h"
#include "events/pmu.h"
#include "events/probes.h"

#define EXCLUDE_LEVELS \
	(STACKWELL_EVENT_EXCLUDE_USER | STACKWELL_EVENT_EXCLUDE_KERNEL | STACKWELL_EVENT_EXCLUDE_HV)
#define EXCLUDE_MACHINES (STACKWELL_EVENT_EXCLUDE_HOST | STACKWELL_EVENT_EXCLUDE_GUEST)
#define BREAKPOINT_PREFIX "mem:"

/* One event's text, taken apart: NAME[:SUBNAME][/TERMS/][:MODIFIERS]. */
struct spelling {
	const char *whole;
	char *name;
	const char *terms; /* or NULL */
	const char *modifiers; /* or NULL */
};

static struct event *add_event(struct event_list *events, const char *name)
{
	struct event *event = vector_push(&events->list);

	*event = (struct event){ .name = xstrdup(name), .spec.size = sizeof(event->spec) };
	return event;
}

/* To name some levels, or the host or its guests, is to exclude the others. */
static int apply_modifiers(struct event *event, const char *modifiers)
{
	static const char letters[] = "ukhHG";
	static const u32 included_by[] = {
		STACKWELL_EVENT_EXCLUDE_USER,  STACKWELL_EVENT_EXCLUDE_KERNEL,
		STACKWELL_EVENT_EXCLUDE_HV,    STACKWELL_EVENT_EXCLUDE_HOST,
		STACKWELL_EVENT_EXCLUDE_GUEST,
	};
	u32 included = 0;

	for (const char *c = modifiers; c && *c; c++) {
		const char *letter = strchr(letters, *c);

		if (letter)
			included |= included_by[letter - letters];
		else if (*c == 'I')
			event->spec.flags |= STACKWELL_EVENT_EXCLUDE_IDLE;
		else if (*c == 'p' || *c == 'P')
			return fail(
				"event '%s': :%c is not supported, because a precise sample's address is older than the stack that the interrupt finds; leave it out",
				event->name, *c);
		else
			return fail("event '%s': no modifier '%c'; there are u, k, h, I, H and G",
				    event->name, *c);
	}
	if (included & EXCLUDE_LEVELS)
		event->spec.flags |= EXCLUDE_LEVELS & ~included;
	if (included & EXCLUDE_MACHINES)
		event->spec.flags |= EXCLUDE_MACHINES & ~included;
	return 0;
}

static int apply_suffixes(struct event *event, const struct spelling *spelling)
{
	if (apply_modifiers(event, spelling->modifiers))
		return -1;
	return spelling->terms ? pmu_apply_terms(event, spelling->terms) : 0;
}

/* @rest is ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]. */
static int parse_breakpoint(struct event *event, char *rest)
{
	struct stackwell_event *spec = &event->spec;
	char *length = strsep(&rest, ":");
	const char *address = strsep(&length, "/");
	const char *access = rest && strspn(rest, "rwx") ? strsep(&rest, ":") : "rw";

	spec->type = PERF_TYPE_BREAKPOINT;
	spec->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	spec->config2 = spec->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	if (!is_number(address, &spec->config1) || (length && !is_number(length, &spec->config2)) ||
	    access[strspn(access, "rwx")])
		return fail(
			"event '%s': a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x], such as mem:0x601040/8:w",
			event->name);
	if (spec->bp_type > HW_BREAKPOINT_X)
		return fail("event '%s': a breakpoint watches either data (r, w) or code (x)",
			    event->name);
	if (!spec->config2 || spec->config2 > HW_BREAKPOINT_LEN_8)
		return fail("event '%s': a breakpoint's length is from 1 to 8 bytes", event->name);
	return apply_modifiers(event, rest);
}

static int add_tracepoints(struct event_list *events, const struct spelling *spelling,
			   const char *pattern)
{
	const char *problem, *tracefs = tracefs_path(&problem), *whole = spelling->whole;
	AUTO_GLOB glob_t found = { 0 };

	if (!tracefs)
		return fail("event '%s' is unknown, or a tracepoint, and %s", whole, problem);
	found = system_files_find("%s/events/%s/%s/id", tracefs, spelling->name, pattern);
	if (!found.gl_pathc)
		return fail("no event or tracepoint '%s'; `stackwell list` shows them", whole);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *name = tracepoint_name(tracefs, found.gl_pathv[i]);
		struct event *event = add_event(events, strpbrk(whole, "*?[") ? name : whole);

		event->spec.type = PERF_TYPE_TRACEPOINT;
		event->tracepoint = xstrdup(name);
		*strchr(event->tracepoint, ':') = '/';
		if (!system_file_number(&event->spec.config, "%s", found.gl_pathv[i]))
			return fail("event '%s': cannot read %s: %m", whole, found.gl_pathv[i]);
		if (apply_suffixes(event, spelling))
			return -1;
	}
	return 0;
}

/* Returns whether there is such a PMU. */
static bool set_pmu(struct event *event, const char *pmu, size_t length)
{
	u64 type;

	if (!system_file_number(&type, PMU_FOLDER "/%.*s/type", (int)length, pmu))
		return false;
	event->pmu = xstrndup(pmu, length);
	event->spec.type = type;
	return true;
}

/* An alias without its PMU, which must be the only one to have it. */
static int resolve_alias(struct event *event, const char *name)
{
	AUTO_GLOB glob_t found =
		system_files_find(PMU_FOLDER "/*/events/%s", strpbrk(name, "*?[") ? "." : name);
	AUTO_FREE char *full_name =
		found.gl_pathc && *name ? pmu_alias_name(found.gl_pathv[0]) : NULL;

	if (full_name && found.gl_pathc > 1)
		return fail("event '%s' is in several PMUs; name one, as in %s", name, full_name);
	if (!full_name || !set_pmu(event, full_name, strcspn(full_name, "/")))
		return fail("no event '%s'; `stackwell list` shows them", event->name);
	return pmu_apply_terms(event, name);
}

static int add_spelled(struct event_list *events, struct spelling *spelling)
{
	struct stackwell_event generic = { .size = sizeof(generic) };
	char *after = spelling->name;
	bool is_generic = event_find_generic(strsep(&after, ":"), &generic);
	bool is_tracepoint = after && !is_generic && after[strspn(after, "ukhIHGpP")];
	const char *pattern = is_tracepoint ? strsep(&after, ":") : NULL;
	struct event *event;

	spelling->modifiers = after ?: spelling->modifiers;
	if (is_tracepoint)
		return add_tracepoints(events, spelling, pattern);
	event = add_event(events, spelling->whole);
	event->spec = generic;
	if (!is_generic &&
	    !(spelling->terms && set_pmu(event, spelling->name, strlen(spelling->name))) &&
	    resolve_alias(event, spelling->name))
		return -1;
	return apply_suffixes(event, spelling);
}

/* Adds the one event that @whole spells. */
static int add_one(struct event_list *events, const char *whole)
{
	struct spelling spelling = { .whole = whole };
	AUTO_FREE char *copy = xstrdup(whole);
	char *text = copy;

	if (is_probe(text)) {
		add_event(events, whole)->spec.type = PERF_TYPE_TRACEPOINT;
		return 0;
	}
	if (strpbrk(text, "{}"))
		return fail("event groups are not supported; list the events without the braces");
	if (starts_with(text, BREAKPOINT_PREFIX))
		return parse_breakpoint(add_event(events, whole), text + strlen(BREAKPOINT_PREFIX));
	spelling.name = strsep(&text, "/");
	if (text) {
		spelling.terms = strsep(&text, "/");
		if (!text)
			return fail("event '%s': its terms need a closing '/'", whole);
		spelling.modifiers = text + (*text == ':');
	}
	return add_spelled(events, &spelling);
}

/* A comma between slashes parts terms, not events; and in a probe's name, a template's arguments.
 */
static size_t event_length(const char *text)
{
	bool is_function = is_probe(text);
	size_t length;
	int depth = 0;

	for (length = 0; text[length] && (depth > 0 || text[length] != ','); length++) {
		if (is_function)
			depth += (text[length] == '<') - (text[length] == '>');
		else
			depth ^= text[length] == '/' && !starts_with(text, BREAKPOINT_PREFIX);
	}
	return length;
}

int event_list_parse(struct event_list *events, const char *text)
{
	const char *next = text;

	events->latest = events->list.count;
	do {
		size_t length = event_length(next);
		AUTO_FREE char *whole = xstrndup(next, length);

		if (!length)
			return fail("-e '%s': an event's name is missing", text);
		if (add_one(events, whole))
			return -1;
		next += length;
	} while (*next++);
	return 0;
}

int event_list_define(struct event_list *events, const struct target *target)
{
	const char *problem, *tracefs = tracefs_path(&problem);

	dynamic_events_sweep();
	for (size_t i = 0; i < events->list.count; i++) {
		struct event *event = &events->list.items[i];

		if (is_probe(event->name) && probe_define(event, target))
			return -1;
		if (is_probe(event->name) &&
		    !system_file_number(&event->spec.config, "%s/events/%s/id", tracefs,
					event->tracepoint))
			return fail("cannot read the number of %s in %s: %m", event->name, tracefs);
		if (event->fields.count && fields_locate(event, tracefs))
			return -1;
	}
	return 0;
}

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

bool event_is_supported(const struct stackwell_event *spec)
{
	struct perf_event_attr attr = event_attributes(spec);

	if (can_open(&attr))
		return true;
	attr.exclude_kernel = 1;
	return errno == EACCES && (can_open(&attr) || errno == EACCES);
}

void event_list_add_default(struct event_list *events)
{
	struct stackwell_event cycles = { .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES };
	struct perf_event_attr attr = event_attributes(&cycles);

	/* Some PMUs count but cannot interrupt. Unlike cores do unlike work in a cycle. */
	attr.sample_period = 1000000;
	event_list_parse(events,
			 core_pmus()->count < 2 && can_open(&attr) ? "cycles" : "cpu-clock");
}

bool event_is_clock(const struct event *event)
{
	return event->spec.type == PERF_TYPE_SOFTWARE &&
	       (event->spec.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->spec.config == PERF_COUNT_SW_TASK_CLOCK);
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
	if (!event_is_supported(&spec))
		return false;
	*vector_push(&event->parts) = (struct event_part){ spec, pmu->cpus };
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

void event_split(struct event *event, const id_list *cpus, bool follows_tasks)
{
	if (core_pmus()->count > 1 && suits_any_core(event))
		split_among_cores(event, cpus, follows_tasks);
	else if (core_pmus()->count > 1 && event->pmu)
		event->misses_cores =
			follows_tasks && system_file_exists(PMU_FOLDER "/%s/cpus", event->pmu);
	if (!event->parts.count)
		*vector_push(&event->parts) = (struct event_part){ .spec = event->spec };
}
