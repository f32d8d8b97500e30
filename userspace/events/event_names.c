// SPDX-License-Identifier: GPL-2.0
#include "events/event_names.h"

#include <errno.h>
#include <string.h>

#include "base/older_libraries.h"
#include "base/parse.h"
#include "base/system_file.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

const struct generic_event generic_events[] = {
	{ HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend" },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock", NULL },
	{ SOFTWARE(TASK_CLOCK), "task-clock", NULL },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations" },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL },
	{ SOFTWARE(DUMMY), "dummy", NULL },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output", NULL },
	{ 0 },
};

const char *const timer_names[NR_TIMERS] = { NULL, "duration_time", "user_time", "system_time" };

char *cache_event_at(unsigned int index, struct stackwell_event *spec)
{
	/* In the order of enum perf_hw_cache_id; then by operation, and by result. */
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[] = { "loads",	"load-misses", "stores",
						"store-misses", "prefetches",  "prefetch-misses" };
	unsigned int cache = index / ARRAY_SIZE(accesses), access = index % ARRAY_SIZE(accesses);

	if (cache >= ARRAY_SIZE(caches))
		return NULL;
	spec->type = PERF_TYPE_HW_CACHE;
	spec->config = cache | access / 2 << 8 | access % 2 << 16;
	return xasprintf("%s-%s", caches[cache], accesses[access]);
}

/* Takes the longest of @words, which '|' parts, off the start of *@text. */
static bool take_word(const char **text, const char *words)
{
	size_t longest = 0;

	for (size_t length; *words; words += length + !!words[length]) {
		length = strcspn(words, "|");
		if (!strncasecmp(*text, words, length) && strchr("-", (*text)[length]))
			longest = MAX(longest, length);
	}
	*text += longest;
	return longest;
}

/* Returns the index of the choice that *@text began with, or -1. */
static int take_choice(const char **text, const char *const *choices, int count)
{
	for (int i = 0; i < count; i++) {
		if (take_word(text, choices[i]))
			return i;
	}
	return -1;
}

/* A cache, then an operation and a result in either order. Without them: loads, and all of them. */
static bool find_cache_event(const char *name, struct stackwell_event *spec)
{
	static const char *const caches[] = {
		"L1-dcache|l1-d|l1d|L1-data",
		"L1-icache|l1-i|l1i|L1-instruction",
		"LLC|L2",
		"dTLB|d-tlb|Data-TLB",
		"iTLB|i-tlb|Instruction-TLB",
		"branch|branches|bpu|btb|bpc",
		"node",
	};
	static const char *const operations[] = {
		"load|loads|read",
		"store|stores|write",
		"prefetch|prefetches|speculative-read|speculative-load",
	};
	static const char *const results[] = { "refs|Reference|ops|access", "misses|miss" };
	int cache = take_choice(&name, caches, ARRAY_SIZE(caches)), operation = -1, result = -1;

	while (cache >= 0 && *name) {
		const char *word = ++name;

		if (operation < 0)
			operation = take_choice(&name, operations, ARRAY_SIZE(operations));
		if (name == word && result < 0)
			result = take_choice(&name, results, ARRAY_SIZE(results));
		if (name == word)
			return false;
	}
	spec->type = PERF_TYPE_HW_CACHE;
	spec->config = cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16;
	return cache >= 0;
}

static bool find_raw_event(const char *name, struct stackwell_event *spec)
{
	AUTO_FREE char *number = NULL;

	if (name[0] != 'r')
		return false;
	number = xasprintf("%s%s", strncmp(name, "r0x", 3) ? "0x" : "", name + 1);
	spec->type = PERF_TYPE_RAW;
	return is_number(number, &spec->config);
}

bool event_find_generic(const char *name, struct stackwell_event *spec)
{
	struct stackwell_event found = *spec;

	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (!strcmp(name, event->name) || (event->alias && !strcmp(name, event->alias))) {
			spec->type = event->type;
			spec->config = event->config;
			return true;
		}
	}
	if (!find_cache_event(name, &found) && !find_raw_event(name, &found))
		return false;
	*spec = found;
	return true;
}

const char *tracefs_path(const char **problem)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	*problem = "tracefs is not mounted; run `sudo mount -t tracefs none /sys/kernel/tracing`";
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (system_file_exists("%s/events", places[i]))
			return places[i];
		if (errno == EACCES)
			*problem = "only root may read tracefs; run this with sudo";
	}
	return NULL;
}

char *tracepoint_name(const char *tracefs, const char *id_file)
{
	char *name = xstrdup(id_file + strlen(tracefs) + strlen("/events/"));

	*strrchr(name, '/') = '\0';
	*strrchr(name, '/') = ':';
	return name;
}
