// SPDX-License-Identifier: GPL-2.0
#include "events/events.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/dynamic_events.h"
#include "events/event_names.h"
#include "events/fields.h"
#include "events/pmu.h"
#include "events/probes.h"

#define EXCLUDE_BOTH (STACKWELL_EVENT_EXCLUDE_USER | STACKWELL_EVENT_EXCLUDE_KERNEL)
#define EXCLUDE_LEVELS (EXCLUDE_BOTH | STACKWELL_EVENT_EXCLUDE_HV)
#define MODIFIERS "ukhIHGpPDeWS"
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

/*
 * To name some levels, or the host or its guests, is to exclude the others. W and S say how a group
 * is opened and read, so they change nothing in a single event.
 */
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
		else if (*c == 'D')
			event->is_pinned = true;
		else if (*c == 'e')
			event->is_exclusive = true;
		else if (*c == 'p' || *c == 'P')
			return fail(
				"event '%s': :%c is not supported, because a precise sample's address is older than the stack that the interrupt finds; leave it out",
				event->name, *c);
		else if (*c != 'W' && *c != 'S')
			return fail(
				"event '%s': no modifier '%c'; there are u, k, h, I, H, G, D, e, W and S",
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

/* Makes @event that of @pmu. @terms are the spelling's, after its name if that is an alias. */
static int put_on_pmu(struct event *event, const char *pmu, const char *terms)
{
	u64 type;

	if (!system_file_number(&type, PMU_FOLDER "/%s/type", pmu))
		return fail("event '%s': cannot read the type of %s: %m", event->name, pmu);
	event->pmu = xstrdup(pmu);
	event->spec.type = type;
	return pmu_apply_terms(event, terms);
}

/* As in perf, a PMU's name or an alias that fits several PMUs stands for the sum of them. */
static int put_on_pmus(struct event *event, const struct spelling *spelling)
{
	AUTO_FREE pmu_names pmus = { 0 };
	AUTO_FREE struct buffer terms = { 0 };
	int result;

	if (spelling->terms)
		pmus_find_by_name(spelling->name, &pmus);
	if (!pmus.count) {
		pmus_find_by_alias(spelling->name, &pmus);
		text_add(&terms, spelling->name);
	}
	if (!pmus.count)
		return fail("no event '%s'; `stackwell list` shows them", event->name);
	if (spelling->terms && *spelling->terms)
		text_printf(&terms, "%s%s", terms.count ? "," : "", spelling->terms);
	result = put_on_pmu(event, pmus.items[0], text_string(&terms));
	for (size_t i = 1; i < pmus.count && !result; i++) {
		struct event *twin = vector_push(&event->twins);

		*twin = (struct event){ .name = xstrdup(spelling->whole) };
		result = put_on_pmu(twin, pmus.items[i], text_string(&terms));
	}
	while (pmus.count)
		free(pmus.items[--pmus.count]);
	return result;
}

static int add_spelled(struct event_list *events, struct spelling *spelling)
{
	struct stackwell_event generic = { .size = sizeof(generic) };
	char *after = spelling->name;
	const char *name = strsep(&after, ":");
	unsigned int timer = TIMER_NONE;
	bool is_timer = is_choice(name, timer_names, NR_TIMERS, &timer);
	bool is_generic = event_find_generic(is_timer ? "dummy" : name, &generic);
	bool is_tracepoint = after && !is_generic && after[strspn(after, MODIFIERS)];
	const char *pattern = is_tracepoint ? strsep(&after, ":") : NULL;
	struct event *event;

	spelling->modifiers = after ?: spelling->modifiers;
	if (is_tracepoint)
		return add_tracepoints(events, spelling, pattern);
	event = add_event(events, spelling->whole);
	event->spec = generic;
	event->timer = timer;
	if (is_generic)
		return apply_suffixes(event, spelling);
	return put_on_pmus(event, spelling) ?: apply_modifiers(event, spelling->modifiers);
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
	if (text[span_outside_quotes(text, "{}")])
		return fail("event groups are not supported; list the events without the braces");
	if (starts_with(text, BREAKPOINT_PREFIX))
		return parse_breakpoint(add_event(events, whole), text + strlen(BREAKPOINT_PREFIX));
	spelling.name = strsep(&text, "/");
	if (text) {
		spelling.terms = text;
		text += span_outside_quotes(text, "/");
		if (!*text)
			return fail("event '%s': its terms need a closing '/'", whole);
		*text++ = '\0';
		spelling.modifiers = text + (*text == ':');
	}
	return add_spelled(events, &spelling);
}

/*
 * A comma between slashes parts terms, not events; and in a probe's name, a template's arguments.
 */
static size_t event_length(const char *text)
{
	bool is_function = is_probe(text);
	size_t length;
	int depth = 0;

	for (length = 0; text[length] && (depth > 0 || text[length] != ','); length++) {
		if (is_function)
			depth += (text[length] == '<') - (text[length] == '>');
		else if (text[length] == '/' && !starts_with(text, BREAKPOINT_PREFIX))
			depth ^= 1;
		if (depth && !is_function)
			length += span_outside_quotes(text + length + 1, "/");
	}
	return length;
}

int event_list_parse(struct event_list *events, const char *text)
{
	const char *next = text;

	events->latest = events->list.count;
	do {
		size_t spaces = strspn(next, " "), length = event_length(next + spaces);
		AUTO_FREE char *whole = xstrndup(next + spaces, length);

		for (size_t end = length; end && whole[end - 1] == ' ';)
			whole[--end] = '\0';
		if (!length)
			return fail("-e '%s': an event's name is missing", text);
		if (add_one(events, whole))
			return -1;
		next += spaces + length;
	} while (*next++);
	return 0;
}

int event_list_define(struct event_list *events, const struct target *target)
{
	const char *problem, *tracefs = tracefs_path(&problem);

	if (events->excluded == EXCLUDE_BOTH)
		return fail("--all-user and --all-kernel do not go together");
	dynamic_events_sweep();
	for (size_t i = 0; i < events->list.count; i++) {
		struct event *event = &events->list.items[i];

		if (events->excluded)
			event->spec.flags = (event->spec.flags & ~EXCLUDE_BOTH) | events->excluded;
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

bool event_is_clock(const struct event *event)
{
	return event->spec.type == PERF_TYPE_SOFTWARE &&
	       (event->spec.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->spec.config == PERF_COUNT_SW_TASK_CLOCK);
}
