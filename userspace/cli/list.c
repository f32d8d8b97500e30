// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/intern.h"
#include "base/text.h"
#include "cli/command.h"
#include "elf/probe_sites.h"
#include "events/event_names.h"
#include "events/pmu.h"
#include "events/probe_files.h"

#define USDT_PREFIX "usdt:"

static char **filters; /* ends with NULL */
static bool names_only;
static size_t nr_shown;

static const struct cli_option options[] = {
	{ "raw-dump", 0, NULL, "only the names, one a line", .set = &names_only },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "list",
	.usage =
		"usage: stackwell list [--raw-dump] [KIND | PATTERN | usdt:FILE]...\n"
		"\n"
		"Lists the events of this machine, as -e takes them. KIND is hw, sw, cache, pmu, tool\n"
		"or tracepoint. A PATTERN is a part of a name, and may hold * and ?. usdt:FILE lists\n"
		"the USDT probes of a program or a library.\n"
		"\n",
	.tables = { options },
	.examples = "\nExamples:\n"
		    "  stackwell list sw\n"
		    "  sudo stackwell list 'sched:*'\n"
		    "  stackwell list usdt:libc\n",
};

struct kind {
	const char *keyword;
	const char *label;
};

static const struct kind hardware = { "hw", "Hardware event" };
static const struct kind software = { "sw", "Software event" };
static const struct kind tool = { "tool", "Time, for stat" };
static const struct kind cache = { "cache", "Hardware cache event" };
static const struct kind pmu = { "pmu", "Kernel PMU event" };
static const struct kind tracepoint = { "tracepoint", "Tracepoint event" };

static bool is_keyword(const char *filter)
{
	const char *const keywords[] = { hardware.keyword, software.keyword, cache.keyword,
					 pmu.keyword,	   tool.keyword,     tracepoint.keyword };

	return is_choice(filter, keywords, ARRAY_SIZE(keywords), &(unsigned int){ 0 });
}

static bool matches(const char *filter, const char *name)
{
	return name && (strcasestr(name, filter) || !fnmatch(filter, name, FNM_CASEFOLD));
}

static bool is_wanted(const struct kind *kind, const char *name, const char *alias)
{
	for (char **filter = filters; *filter; filter++) {
		if (is_keyword(*filter) ? !strcmp(*filter, kind->keyword) :
					  matches(*filter, name) || matches(*filter, alias))
			return true;
	}
	return !filters[0];
}

/* Prints an event that the filters want, unless it has a @spec that this machine cannot open. */
static void show(const struct kind *kind, const char *name, const char *alias,
		 const struct stackwell_event *spec)
{
	AUTO_FREE char *names = alias ? xasprintf("%s OR %s", name, alias) : xstrdup(name);

	if (!is_wanted(kind, name, alias) || (spec && !event_is_supported(spec)))
		return;
	nr_shown++;
	if (names_only)
		puts(name);
	else
		printf("  %-50s [%s]\n", names, kind->label);
}

static void list_generic(void)
{
	struct stackwell_event spec = { 0 };
	char *name;

	for (const struct generic_event *event = generic_events; event->name; event++) {
		event_find_generic(event->name, &spec);
		if (event->type == PERF_TYPE_HARDWARE)
			show(&hardware, event->name, event->alias, &spec);
		else
			show(&software, event->name, event->alias, NULL);
	}
	for (int timer = TIMER_DURATION; timer < NR_TIMERS; timer++)
		show(&tool, timer_names[timer], NULL, NULL);
	for (unsigned int i = 0; (name = cache_event_at(i, &spec)); i++) {
		show(&cache, name, NULL, &spec);
		free(name);
	}
}

static void list_aliases(void)
{
	AUTO_GLOB glob_t found = system_files_find(PMU_FOLDER "/*/events/*");

	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *name = pmu_alias_name(found.gl_pathv[i]);

		if (name)
			show(&pmu, name, NULL, NULL);
	}
}

static void list_tracepoints(void)
{
	const char *problem, *tracefs = tracefs_path(&problem);
	bool are_wanted = !filters[0];
	AUTO_GLOB glob_t found = { 0 };

	for (char **filter = filters; *filter; filter++)
		are_wanted |= is_keyword(*filter) ? !strcmp(*filter, tracepoint.keyword) :
						    !starts_with(*filter, USDT_PREFIX);
	if (are_wanted && !tracefs)
		note("tracepoints are left out: %s", problem);
	if (!are_wanted || !tracefs)
		return;
	found = system_files_find("%s/events/*/*/id", tracefs);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *name = tracepoint_name(tracefs, found.gl_pathv[i]);

		show(&tracepoint, name, NULL, NULL);
	}
}

/* @filter is usdt:FILE, and may go on with a pattern. Returns 0 or -1. */
static int list_usdt(const char *filter)
{
	const char *rest = filter + strlen(USDT_PREFIX);
	AUTO_FREE char *file = xstrndup(rest, strcspn(rest, ":"));
	AUTO_FREE usdt_sites sites = { 0 };
	struct intern_set names = { 0 };
	probe_files files = { 0 };
	int result = probe_files_find(&files, file, &(struct target){ 0 });

	for (size_t i = 0; i < files.count; i++)
		usdt_sites_read(files.items[i].elf, &sites);
	if (!result && !sites.count)
		result = fail("%s has no USDT probes", files.items[0].path);
	for (size_t i = 0; i < sites.count; i++) {
		const struct usdt_site *site = &sites.items[i];
		AUTO_FREE char *raw =
			xasprintf(USDT_PREFIX "%s:%s:%s", file, site->provider, site->name);
		AUTO_FREE struct buffer name = { 0 };
		size_t known = names.strings.count;

		text_add_clean(&name, raw);
		if (intern(&names, name.items, name.count) > known)
			show(&(struct kind){ "usdt", "USDT probe" }, text_string(&name), NULL,
			     NULL);
	}
	intern_set_free(&names);
	probe_files_close(&files);
	return result;
}

static int prepare(char **rest)
{
	filters = rest;
	return 0;
}

static int list(void)
{
	list_generic();
	list_aliases();
	if (!filters[0] && !names_only) {
		show(&(struct kind){ .label = "Raw hardware event" }, "rNNN", NULL, NULL);
		show(&pmu, "PMU/TERM=VALUE,.../", NULL, NULL);
		show(&(struct kind){ .label = "Hardware breakpoint" },
		     "mem:ADDRESS[/LENGTH][:r|w|rw|x]", NULL, NULL);
		show(&(struct kind){ .label = "Kernel probe" }, "k[ret]probe:FUNCTION", NULL, NULL);
		show(&(struct kind){ .label = "User probe" }, "u[ret]probe:FILE:FUNCTION", NULL,
		     NULL);
	}
	list_tracepoints();
	for (char **filter = filters; *filter; filter++) {
		if (starts_with(*filter, USDT_PREFIX) && list_usdt(*filter))
			return EXIT_FAILURE;
	}
	if (!nr_shown)
		return -fail("no event of this machine matches '%s'", filters[0]);
	return fflush(stdout) ? -fail("cannot write the list: %m") : 0;
}

COMMAND(list, .summary = "list the events that can be sampled or counted", .run = list);
