// SPDX-License-Identifier: GPL-2.0
#include "cli/options/options.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "events/fields.h"

#define MAX_RING_SIZE (1ULL << 30)
/* pidof prints spaces, and pgrep lines. */
#define ID_SEPARATORS ", \t\n"

struct sampling_options the_sampling;

static int parse_ids(const char *what, const char *text, id_list *ids)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest, *word = strtok_r(copy, ID_SEPARATORS, &rest);
	u64 id;

	do {
		if (!word || !is_number(word, &id) || !id || id > INT_MAX)
			return fail("%s takes ids such as 1234 or 1234,5678, not '%s'", what, text);
		id_list_add(ids, id);
	} while ((word = strtok_r(NULL, ID_SEPARATORS, &rest)));
	return 0;
}

static int take_pids(const char *text)
{
	return parse_ids("-p", text, &the_sampling.target.pids);
}

static int take_tids(const char *text)
{
	return parse_ids("-t", text, &the_sampling.target.tids);
}

static int take_cpus(const char *text)
{
	if (!is_range_list(text, MAX_CPU, &the_sampling.target.cpus))
		return fail("-C takes CPUs such as 0,2-5, not '%s'", text);
	return 0;
}

static int take_cgroups(const char *names)
{
	const char *earlier = the_sampling.target.cgroup;

	the_sampling.target.cgroup = earlier ? xasprintf("%s,%s", earlier, names) : names;
	return 0;
}

static int take_duration(const char *text)
{
	if (parse_duration("--duration", text, NSEC_PER_SEC, &the_sampling.target.duration_ns))
		return -1;
	return the_sampling.target.duration_ns ? 0 : fail("--duration must be more than 0");
}

static int take_delay(const char *text)
{
	if (!strcmp(text, "-1"))
		return fail(
			"-D -1 would wait for perf's --control, which stackwell lacks; attach with -p when the time has come");
	return parse_duration("-D", text, NSEC_PER_MSEC, &the_sampling.target.delay_ns);
}

const struct cli_option target_table[] = {
	{ .help = "\nTarget (without one, the command and its descendants):" },
	{ "pid", 'p', "PID[,PID]", "running processes, and the threads and children they start",
	  .take = take_pids },
	{ "tid", 't', "TID[,TID]", "running threads, and the threads and children they start",
	  .take = take_tids },
	{ "descendants", 0, NULL, "with -p, also their descendants that already run",
	  .set = &the_sampling.target.with_descendants },
	{ "uid", 'u', "USER", "this user's running processes, and what they start",
	  .text = &the_sampling.target.owner },
	{ "no-inherit", 0, NULL, "none of the threads and children that the target starts",
	  .set = &the_sampling.target.no_inherit },
	{ "all-cpus", 'a', NULL, "everything that runs", .set = &the_sampling.target.all_cpus },
	{ "cpu", 'C', "LIST", "everything that runs on these CPUs, such as 0,2-5",
	  .take = take_cpus },
	{ "cgroup", 'G', "NAME[,NAME]", "cgroups (v2) and those below: a path, or a unit's name",
	  .take = take_cgroups },
	{ "all-user", 0, NULL, "events only in user code, as if each had :u",
	  .bits = &the_sampling.events.excluded, .value = STACKWELL_EVENT_EXCLUDE_KERNEL },
	{ "all-kernel", 0, NULL, "only in the kernel, as with :k",
	  .bits = &the_sampling.events.excluded, .value = STACKWELL_EVENT_EXCLUDE_USER },
	{ "initial-delay", 'D', "MSEC",
	  "let the target run this long first; --delay is the same,\n"
	  "except in top",
	  .alias = "delay", .take = take_delay },
	{ "duration", 0, "SECONDS", "stop after this long; 250ms, 10m and 2h work too",
	  .take = take_duration },
	{ "user", 0, "NAME", "run the command as this user", .text = &the_sampling.target.user },
	{ 0 },
};

int take_events(const char *text)
{
	return event_list_parse(&the_sampling.events, text);
}

int take_filter(const char *text)
{
	return fields_filter(&the_sampling.events, text);
}

static int take_kept_fields(const char *text)
{
	return fields_keep(&the_sampling.events, text);
}

static int take_weight(const char *text)
{
	return fields_weigh(&the_sampling.events, text);
}

static int take_frequency(const char *text)
{
	if (strcmp(text, "max") != 0)
		return parse_number("-F", text, 1, MAX_FREQUENCY, &the_sampling.frequency);
	the_sampling.frequency = highest_frequency();
	return 0;
}

static int take_ring_size(const char *text)
{
	u64 page = sysconf(_SC_PAGESIZE), bytes;

	if (is_number(text, &bytes))
		bytes = MIN(bytes, MAX_RING_SIZE) * page;
	else if (parse_size("-m", text, &bytes))
		return -1;
	if (!bytes || bytes > MAX_RING_SIZE)
		return fail("-m takes from one page to 1G, not '%s'", text);
	for (the_sampling.ring_size = page; the_sampling.ring_size < bytes;)
		the_sampling.ring_size *= 2;
	return 0;
}

static int take_max_stack(const char *text)
{
	u64 frames;

	if (parse_number("--max-stack", text, 0, STACKWELL_MAX_STACK_LIMIT, &frames))
		return -1;
	the_sampling.max_stack = frames;
	the_sampling.has_max_stack = true;
	return 0;
}

/* In perf, fp's number limits the frames. dwarf's is the size of a copy, which no walk needs. */
static int take_call_graph(const char *text)
{
	AUTO_FREE char *mode = xstrndup(text, strcspn(text, ","));
	const char *number = strchr(text, ',');
	u64 bytes;

	if (!strcmp(mode, "fp")) {
		the_sampling.flags |= STACKWELL_FRAME_POINTERS;
		return number ? take_max_stack(number + 1) : 0;
	}
	if (!strcmp(mode, "lbr"))
		return fail(
			"--call-graph lbr would give 32 frames at most; leave it out, for whole stacks that need no frame pointers either");
	if (strcmp(text, "auto") != 0 && strcmp(mode, "dwarf") != 0)
		return fail(
			"--call-graph takes auto, dwarf or fp, not '%s'; auto needs no frame pointers",
			text);
	the_sampling.flags &= ~STACKWELL_FRAME_POINTERS;
	return number ? parse_size("--call-graph dwarf", number + 1, &bytes) : 0;
}

static int take_table_memory(const char *text)
{
	if (parse_size("--table-memory", text, &the_sampling.table_memory))
		return -1;
	return the_sampling.table_memory ? 0 : fail("--table-memory must be more than 0");
}

static int take_min_wait(const char *text)
{
	return parse_duration("--min-wait", text, NSEC_PER_USEC, &the_sampling.min_wait_ns);
}

const struct cli_option sampling_table[] = {
	{ .help = "\nSampling:" },
	{ "event", 'e', "EVENT",
	  "as perf spells it; see `stackwell list`. The default is cycles\n"
	  "where there is a PMU, else cpu-clock. Also kprobe:FUNC,\n"
	  "kretprobe:FUNC, uprobe:FILE:FUNC, uretprobe:FILE:FUNC and\n"
	  "usdt:FILE:PROVIDER:NAME",
	  .take = take_events },
	{ "filter", 0, "EXPRESSION", FILTER_HELP, .take = take_filter },
	{ "keep-fields", 0, "NAME[,NAME]",
	  "record these fields of the -e before it. A probe has arg1 to\n"
	  "arg6 or retval, which may have a type: arg1:string, retval:s32",
	  .take = take_kept_fields },
	{ "weight", 0, "NAME", "weigh its samples by this field", .take = take_weight },
	{ "freq", 'F', "HZ", "samples a second on each CPU, or max; the default is 999",
	  .take = take_frequency },
	{ "count", 'c', "PERIOD", "a sample for every PERIOD events",
	  .number = &the_sampling.period, .max = INT64_MAX },
	{ "max-stack", 0, "N", "fewer frames than the module's max_stack", .take = take_max_stack },
	{ "call-graph", 0, "MODE",
	  "auto (tables, and frame pointers in generated code) or\n"
	  "fp; perf's dwarf[,SIZE] is auto",
	  .take = take_call_graph },
	{ "no-runtimes", 0, NULL, "only native frames, and none of Java, node, Python or Ruby",
	  .set = &the_sampling.no_runtimes },
	{ "mmap-pages", 'm', "SIZE", "of each CPU's ring: pages, or bytes with B, K, M or G",
	  .take = take_ring_size },
	{ "table-memory", 0, "SIZE", "kernel memory for unwind tables; the default is 1G",
	  .take = take_table_memory },
	{ "off-cpu", 0, NULL, "also every time that a thread waits, and for how long",
	  .bits = &the_sampling.flags, .value = STACKWELL_OFF_CPU },
	{ "wakers", 0, NULL,
	  "with each wait, the thread and stack that ended it; for a lock,\n"
	  "its holder. --holders is the same",
	  .alias = "holders", .bits = &the_sampling.flags, .value = STACKWELL_WAKERS },
	{ "min-wait", 0, "TIME", "only waits this long: microseconds, or with ns, ms or s",
	  .take = take_min_wait },
	{ 0 },
};
