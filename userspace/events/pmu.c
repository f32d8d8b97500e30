// SPDX-License-Identifier: GPL-2.0
#include "events/pmu.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "base/system_file.h"
#include "events/target.h"

static u64 *config_field(struct stackwell_event *spec, const char *name)
{
	if (!strcmp(name, "config"))
		return &spec->config;
	if (!strcmp(name, "config1"))
		return &spec->config1;
	return strcmp(name, "config2") ? NULL : &spec->config2;
}

/* @format is such as "config:0-7,32-35": where the bits of @value go, from the lowest. */
static int place_bits(struct event *event, const char *term, char *format, u64 value)
{
	u64 *field = config_field(&event->spec, strsep(&format, ":"));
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

static int apply_term(struct event *event, const char *term, const char *text)
{
	u64 value = 1, *field = config_field(&event->spec, term);
	AUTO_FREE char *format = NULL;

	if (!strcmp(term, "name") && text && *text) {
		free(event->name);
		event->name = xstrdup(text);
		return 0;
	}
	if (text && !is_number(text, &value))
		return fail("event '%s': '%s' takes a number, not '%s'", event->name, term, text);
	if (!strcmp(term, "period") || !strcmp(term, "freq"))
		return set_period(event, term, value);
	if (field) {
		*field = value;
		return 0;
	}
	if (!event->pmu)
		return fail("event '%s': no term '%s'; there are period, freq and name",
			    event->name, term);
	format = system_file_read(PMU_FOLDER "/%s/format/%s", event->pmu, term);
	if (!format)
		return fail("event '%s': no term or event '%s' in " PMU_FOLDER "/%s", event->name,
			    term, event->pmu);
	return place_bits(event, term, format, value);
}

/* A value of "?" is left for the user's own terms to give. */
static int apply_alias(struct event *event, const char *name, char *terms)
{
	free(event->alias);
	event->alias = xstrdup(name);
	while (terms) {
		char *value = strsep(&terms, ",");
		const char *term = strsep(&value, "=");

		if ((!value || strcmp(value, "?") != 0) && apply_term(event, term, value))
			return -1;
	}
	return 0;
}

int pmu_apply_terms(struct event *event, const char *terms)
{
	AUTO_FREE char *copy = xstrdup(terms);
	int result = 0;

	for (char *rest = *copy ? copy : NULL; rest && !result;) {
		char *value = strsep(&rest, ",");
		AUTO_FREE char *alias = NULL;
		const char *term = strsep(&value, "=");

		if (event->pmu && !value)
			alias = system_file_read(PMU_FOLDER "/%s/events/%s", event->pmu, term);
		result = alias ? apply_alias(event, term, alias) : apply_term(event, term, value);
	}
	return result;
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
