// SPDX-License-Identifier: GPL-2.0
#include "cli/options/options.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"

#define MAX_RING_SIZE (1ULL << 30)

const char target_help[] =
	"Target (without one, the command and its descendants):\n"
	"  -p, --pid PID[,PID]     running processes, and the threads and children they start\n"
	"  -t, --tid TID[,TID]     running threads, and the threads and children they start\n"
	"  -a, --all-cpus          everything that runs\n"
	"  -C, --cpu LIST          everything that runs on these CPUs, such as 0,2-5\n"
	"  -G, --cgroup NAME       a cgroup v2 and those below it, by name or by path\n"
	"      --duration SECONDS  stop after this long; 250ms, 10m and 2h work too\n"
	"      --user NAME         run the command as this user\n";

static int parse_ids(const char *what, const char *text, id_list *ids)
{
	char *copy = xstrdup(text);
	int result = 0;

	for (char *rest = copy; rest && !result;) {
		u64 id;

		if (is_number(strsep(&rest, ","), &id) && id && id <= INT_MAX)
			id_list_add(ids, id);
		else
			result = fail("%s takes ids such as 1234 or 1234,5678, not '%s'", what,
				      text);
	}
	free(copy);
	return result;
}

int target_parse_option(struct target *target, int option, const char *argument)
{
	switch (option) {
	case 'p':
		return parse_ids("-p", argument, &target->pids) ? -1 : 1;
	case 't':
		return parse_ids("-t", argument, &target->tids) ? -1 : 1;
	case 'a':
		target->all_cpus = true;
		return 1;
	case 'C':
		if (!is_range_list(argument, MAX_CPU, &target->cpus))
			return fail("-C takes CPUs such as 0,2-5, not '%s'", argument);
		return 1;
	case 'G':
		if (target->cgroup)
			return fail("-G takes one cgroup; name one that holds them all");
		target->cgroup = argument;
		return *argument ? 1 : fail("-G takes a cgroup's name; the root's is /");
	case OPTION_DURATION:
		if (parse_duration("--duration", argument, NSEC_PER_SEC, &target->duration_ns))
			return -1;
		return target->duration_ns ? 1 : fail("--duration must be more than 0");
	case OPTION_USER:
		target->user = argument;
		return 1;
	default:
		return 0;
	}
}

const char sampling_help[] =
	"Sampling:\n"
	"  -e, --event EVENT       as perf spells it; see `stackwell list`. The default is cycles\n"
	"                          where there is a PMU, else cpu-clock\n"
	"  -F, --freq HZ           samples a second on each CPU, or max; the default is 999\n"
	"  -c, --count PERIOD      a sample for every PERIOD events\n"
	"      --max-stack N       fewer frames than the module's max_stack\n"
	"      --call-graph MODE   auto (tables, and frame pointers in generated code) or fp\n"
	"  -m, --mmap-pages SIZE   of each CPU's ring: pages, or bytes with B, K, M or G\n"
	"      --table-memory SIZE kernel memory for unwind tables; the default is at most 1G\n"
	"      --off-cpu           also every time that a thread waits, and for how long\n"
	"      --min-wait TIME     only waits this long: microseconds, or with ns, ms or s\n";

static int parse_frequency(struct sampling_options *options, const char *text)
{
	if (strcmp(text, "max") != 0)
		return parse_number("-F", text, 1, MAX_FREQUENCY, &options->frequency);
	options->frequency = highest_frequency();
	return 0;
}

static int parse_ring_size(struct sampling_options *options, const char *text)
{
	u64 page = sysconf(_SC_PAGESIZE), bytes;

	if (is_number(text, &bytes))
		bytes = MIN(bytes, MAX_RING_SIZE) * page;
	else if (parse_size("-m", text, &bytes))
		return -1;
	if (!bytes || bytes > MAX_RING_SIZE)
		return fail("-m takes from one page to 1G, not '%s'", text);
	for (options->ring_size = page; options->ring_size < bytes;)
		options->ring_size *= 2;
	return 0;
}

static int parse_max_stack(struct sampling_options *options, const char *text)
{
	u64 frames;

	if (parse_number("--max-stack", text, 0, STACKWELL_MAX_STACK_LIMIT, &frames))
		return -1;
	options->max_stack = frames;
	options->has_max_stack = true;
	return 0;
}

static int parse_call_graph(struct sampling_options *options, const char *text)
{
	if (!strcmp(text, "fp"))
		options->flags |= STACKWELL_FRAME_POINTERS;
	else if (!strcmp(text, "auto"))
		options->flags &= ~STACKWELL_FRAME_POINTERS;
	else
		return fail("--call-graph takes auto or fp, not '%s'; auto needs no frame pointers",
			    text);
	return 0;
}

static int parse_table_memory(struct sampling_options *options, const char *text)
{
	if (parse_size("--table-memory", text, &options->table_memory))
		return -1;
	return options->table_memory ? 0 : fail("--table-memory must be more than 0");
}

int sampling_parse_option(struct sampling_options *options, int option, const char *argument)
{
	switch (option) {
	case 'e':
		return event_list_parse(&options->events, argument) ?: 1;
	case 'F':
		return parse_frequency(options, argument) ?: 1;
	case 'c':
		return parse_number("-c", argument, 1, INT64_MAX, &options->period) ?: 1;
	case 'm':
		return parse_ring_size(options, argument) ?: 1;
	case OPTION_MAX_STACK:
		return parse_max_stack(options, argument) ?: 1;
	case OPTION_CALL_GRAPH:
		return parse_call_graph(options, argument) ?: 1;
	case OPTION_TABLE_MEMORY:
		return parse_table_memory(options, argument) ?: 1;
	case OPTION_OFF_CPU:
		options->flags |= STACKWELL_OFF_CPU;
		return 1;
	case OPTION_MIN_WAIT:
		if (parse_duration("--min-wait", argument, NSEC_PER_USEC, &options->min_wait_ns))
			return -1;
		return 1;
	default:
		return target_parse_option(&options->target, option, argument);
	}
}
