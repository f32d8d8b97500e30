// SPDX-License-Identifier: GPL-2.0
#include "events/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/event_names.h"

#define UNCORE "uncore_"

struct term {
	const char *name;
	const char *value; /* or NULL */
};

static u64 *config_field(struct event *event, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2", "config3", "config4" };
	u64 *fields[] = { &event->spec.config, &event->spec.config1, &event->spec.config2,
			  &event->late_configs[0], &event->late_configs[1] };
	unsigned int index;

	return is_choice(name, names, ARRAY_SIZE(names), &index) ? fields[index] : NULL;
}

/* @format is such as "config:0-7,32-35": where the bits of @value go, from the lowest. */
static int place_bits(struct event *event, const char *term, char *format, u64 value)
{
	u64 *field = config_field(event, strsep(&format, ":"));
	AUTO_FREE id_list bits = { 0 };

	if (!field || !format || !is_range_list(format, 63, &bits))
		return fail("event '%s': the term '%s' is of a kind that stackwell cannot set",
			    event->name, term);
	if (bits.count < 64 && value >> bits.count)
		return fail("event '%s': '%s' is at most %#llx", event->name, term,
			    (1ULL << bits.count) - 1);
	for (size_t i = 0; i < bits.count; i++, value >>= 1)
		*field = (*field & ~(1ULL << bits.items[i])) | (value & 1) << bits.items[i];
	return 0;
}

static int set_period(struct event *event, const char *term, u64 value)
{
	if (!value || value > INT64_MAX)
		return fail("event '%s': '%s' must be more than 0 and less than 2^63", event->name,
			    term);
	event->spec.period = value;
	event->spec.flags &= ~STACKWELL_EVENT_FREQUENCY;
	if (!strcmp(term, "freq"))
		event->spec.flags |= STACKWELL_EVENT_FREQUENCY;
	return 0;
}

size_t span_outside_quotes(const char *text, const char *stops)
{
	bool is_quoted = false;
	size_t length;

	for (length = 0; text[length] && (is_quoted || !strchr(stops, text[length])); length++)
		is_quoted ^= text[length] == '\'';
	return length;
}

/* Cuts the spaces, and then a pair of quotes, from both ends. */
static char *bare(char *text)
{
	char *start = text + strspn(text, " "), *end = strchr(start, '\0');

	while (end > start && end[-1] == ' ')
		*--end = '\0';
	if (end - start < 2 || *start != '\'' || end[-1] != '\'')
		return start;
	end[-1] = '\0';
	return start + 1;
}

/* Takes NAME or NAME=VALUE off a list with commas, whose *@rest is NULL after the last. */
static struct term take_term(char **rest)
{
	char *value = *rest, *end = value + span_outside_quotes(value, ",");
	char *name;

	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	name = strsep(&value, "=");
	return (struct term){ bare(name), value ? bare(value) : NULL };
}

static bool has_term(const char *terms, const char *name)
{
	AUTO_FREE char *copy = xstrdup(terms);

	for (char *rest = copy; rest;) {
		if (!strcmp(take_term(&rest).name, name))
			return true;
	}
	return false;
}

static bool is_core(const char *pmu, u32 type)
{
	return type == PERF_TYPE_RAW || system_file_exists(PMU_FOLDER "/%s/cpus", pmu);
}

/* Returns whether @name is rNNN, or for a core's PMU a hardware or cache event. */
static bool set_generic(struct event *event, const char *name)
{
	struct stackwell_event *spec = &event->spec, found = { 0 };

	if (!event_find_generic(name, &found) || found.type == PERF_TYPE_SOFTWARE ||
	    (found.type != PERF_TYPE_RAW && !is_core(event->pmu, spec->type)))
		return false;
	spec->config = found.config;
	if (found.type == PERF_TYPE_RAW)
		return true;
	if (core_pmus()->count > 1)
		spec->config |= (u64)spec->type << PERF_PMU_TYPE_SHIFT;
	spec->type = found.type;
	return true;
}

static int apply_term(struct event *event, struct term term)
{
	u64 value = 1, *field = config_field(event, term.name);
	AUTO_FREE char *format = NULL;

	if (!strcmp(term.name, "name") && term.value && *term.value) {
		free(event->name);
		event->name = xstrdup(term.value);
		return 0;
	}
	if (term.value && !is_number(term.value, &value))
		return fail("event '%s': '%s' takes a number, not '%s'", event->name, term.name,
			    term.value);
	if (!strcmp(term.name, "period") || !strcmp(term.name, "freq"))
		return set_period(event, term.name, value);
	if (!strcmp(term.name, "percore")) {
		event->is_per_core = value;
		return 0;
	}
	if (field) {
		*field = value;
		return 0;
	}
	if (!event->pmu)
		return fail("event '%s': no term '%s'; there are period, freq and name",
			    event->name, term.name);
	format = system_file_read(PMU_FOLDER "/%s/format/%s", event->pmu, term.name);
	if (format)
		return place_bits(event, term.name, format, value);
	if (!term.value && set_generic(event, term.name))
		return 0;
	return fail("event '%s': no term or event '%s' in " PMU_FOLDER "/%s", event->name,
		    term.name, event->pmu);
}

/* Returns the name of the alias as its file has it, in whichever case, to be freed; or NULL. */
static char *find_alias(const char *pmu, const char *name)
{
	AUTO_GLOB glob_t files = system_files_find(PMU_FOLDER "/%s/events/*", pmu);

	for (size_t i = 0; i < files.gl_pathc && !strchr(name, '.'); i++) {
		if (!strcasecmp(basename(files.gl_pathv[i]), name))
			return xstrdup(basename(files.gl_pathv[i]));
	}
	return NULL;
}

/* A value of "?" is for the user's @own_terms to give. */
static int apply_alias(struct event *event, const char *own_terms)
{
	AUTO_FREE char *terms =
		system_file_read(PMU_FOLDER "/%s/events/%s", event->pmu, event->alias);

	if (!terms)
		return fail("event '%s': cannot read its terms: %m", event->name);
	for (char *rest = terms; rest;) {
		struct term term = take_term(&rest);
		bool is_open = term.value && !strcmp(term.value, "?");

		if (is_open && !has_term(own_terms, term.name))
			return fail("event '%s' needs a value for '%s', as in %s/%s,%s=0/",
				    event->name, term.name, event->pmu, event->alias, term.name);
		if (!is_open && apply_term(event, term))
			return -1;
	}
	return 0;
}

int pmu_apply_terms(struct event *event, const char *terms)
{
	AUTO_FREE char *copy = xstrdup(terms);

	for (char *rest = *copy ? copy : NULL; rest;) {
		struct term term = take_term(&rest);
		bool may_be_alias = event->pmu && (!term.value || !strcmp(term.name, "event"));
		char *alias = may_be_alias ? find_alias(event->pmu, term.value ?: term.name) : NULL;

		if (alias) {
			free(event->alias);
			event->alias = alias;
		}
		if (alias ? apply_alias(event, terms) : apply_term(event, term))
			return -1;
	}
	return 0;
}

static bool is_instance_of(const char *pattern, const char *pmu)
{
	AUTO_FREE char *kind = xstrdup(pmu);
	char *number = strrchr(kind, '_');

	if (!fnmatch(pattern, pmu, 0))
		return true;
	if (number && isdigit((u8)number[1]))
		*number = '\0';
	return !fnmatch(pattern, kind, 0);
}

void pmus_find_by_name(const char *name, pmu_names *names)
{
	AUTO_GLOB glob_t folders = system_files_find(PMU_FOLDER "/*");
	bool is_exact = system_file_exists(PMU_FOLDER "/%s/type", name);

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *pmu = basename(folders.gl_pathv[i]);
		const char *short_name = pmu + (starts_with(pmu, UNCORE) ? strlen(UNCORE) : 0);

		if (is_exact ? !strcmp(name, pmu) :
			       is_instance_of(name, pmu) || is_instance_of(name, short_name))
			*vector_push(names) = xstrdup(pmu);
	}
}

void pmus_find_by_alias(const char *alias, pmu_names *names)
{
	AUTO_GLOB glob_t folders = system_files_find(PMU_FOLDER "/*");

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		AUTO_FREE char *found = find_alias(basename(folders.gl_pathv[i]), alias);

		if (found)
			*vector_push(names) = xstrdup(basename(folders.gl_pathv[i]));
	}
}

void pmu_find_cpus(const char *pmu, id_list *cpus)
{
	AUTO_FREE char *mask = system_file_read(PMU_FOLDER "/%s/cpumask", pmu) ?:
				       system_file_read(PMU_FOLDER "/%s/cpus", pmu);

	if (mask)
		is_range_list(mask, SHRT_MAX, cpus);
}

char *pmu_alias_name(const char *file)
{
	const char *pmu = file + strlen(PMU_FOLDER "/"), *alias = strrchr(file, '/') + 1;

	return strchr(alias, '.') ? NULL :
				    xasprintf("%.*s/%s/", (int)strcspn(pmu, "/"), pmu, alias);
}

static void add_core_pmu(core_pmu_list *pmus, const char *cpus_file)
{
	const char *name = cpus_file + strlen(PMU_FOLDER "/");
	AUTO_FREE char *text = system_file_read("%s", cpus_file);
	AUTO_FREE id_list cpus = { 0 }, online = { 0 };
	int length = (int)strcspn(name, "/");
	id_list served = { 0 };
	u64 type;

	if (!text || !system_file_number(&type, PMU_FOLDER "/%.*s/type", length, name))
		return;
	is_range_list(text, SHRT_MAX, &cpus);
	cpus_in_state("online", &online);
	for (size_t i = 0; i < cpus.count; i++) {
		if (id_list_has(&online, cpus.items[i]))
			*vector_push(&served) = cpus.items[i];
	}
	if (served.count)
		*vector_push(pmus) = (struct core_pmu){ xstrndup(name, length), type, served };
}

/* Other PMUs have a file "cpumask", or neither. */
const core_pmu_list *core_pmus(void)
{
	AUTO_GLOB glob_t found = system_files_find(PMU_FOLDER "/*/cpus");
	static core_pmu_list pmus;

	if (pmus.count)
		return &pmus;
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_core_pmu(&pmus, found.gl_pathv[i]);
	return &pmus;
}
