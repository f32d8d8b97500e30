// SPDX-License-Identifier: GPL-2.0
#include "events/sampling.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"

#define DEFAULT_FREQUENCY 999
#define MAX_FREQUENCY 100000
#define MAX_RING_SIZE (1ULL << 30)
#define DEFAULT_TABLE_MEMORY (1ULL << 30)
#define LOCK_FLAGS (STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES)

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

static u64 highest_frequency(void)
{
	u64 rate;

	if (!system_file_number(&rate, "/proc/sys/kernel/perf_event_max_sample_rate") || !rate)
		return MAX_FREQUENCY;
	return MIN(rate, MAX_FREQUENCY);
}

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

/* The event's own terms come first, then -c or -F. Past the kernel's rate, it would throttle. */
static void set_period(const struct sampling_options *options, struct event *event)
{
	struct stackwell_event *spec = &event->spec;
	bool is_discrete = spec->type == PERF_TYPE_TRACEPOINT || spec->type == PERF_TYPE_BREAKPOINT;
	u64 highest = highest_frequency();

	if (!spec->period && (options->period || (is_discrete && !options->frequency))) {
		spec->period = options->period ?: 1;
	} else if (!spec->period) {
		spec->period = options->frequency ?: MIN(DEFAULT_FREQUENCY, highest);
		spec->flags |= STACKWELL_EVENT_FREQUENCY;
	}
	if (spec->flags & STACKWELL_EVENT_FREQUENCY && spec->period > highest) {
		warning("sampling %s at %llu Hz, the most that kernel.perf_event_max_sample_rate allows",
			event->name, highest);
		spec->period = highest;
	}
}

static int add_default_event(struct sampling_options *options)
{
	/* Only a clock's weights can be added to waits. */
	if (options->flags & STACKWELL_OFF_CPU)
		return event_list_parse(&options->events, "cpu-clock");
	if (!(options->flags & LOCK_FLAGS))
		event_list_add_default(&options->events);
	else if (options->frequency || options->period)
		return fail(
			"-F and -c need an event, and every wait for a lock is recorded; add -e");
	return 0;
}

/* These open without complaint, and never call an overflow handler. */
static bool never_overflows(const struct stackwell_event *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE &&
	       (spec->config == PERF_COUNT_SW_DUMMY || spec->config == PERF_COUNT_SW_BPF_OUTPUT);
}

static int list_sampled_events(struct sampling_options *options)
{
	for (size_t i = 0; i < options->events.list.count; i++) {
		struct event *event = &options->events.list.items[i];

		if (never_overflows(&event->spec))
			return fail(
				"cannot sample %s: it only carries other tools' records, and never fires; choose another event from `stackwell list`",
				event->name);
		set_period(options, event);
		/* For -p and -t the module samples CPUs, and picks out the tasks. */
		event_split(event, &options->target.cpus, target_is_command(&options->target));
		for (size_t part = 0; part < event->parts.count; part++)
			*vector_push(&options->sampled) =
				(struct sampled_event){ event_part_spec(event, part), i };
	}
	if (options->sampled.count <= STACKWELL_MAX_EVENTS)
		return 0;
	return fail("at most %d events can be sampled at once%s", STACKWELL_MAX_EVENTS,
		    options->sampled.count > options->events.list.count ?
			    ", and a hardware event counts once for each kind of core" :
			    "");
}

int sampling_options_finish(struct sampling_options *options, char **rest)
{
	if (options->frequency && options->period)
		return fail("-F and -c do not go together; choose a frequency or a period");
	if (options->min_wait_ns && !(options->flags & (STACKWELL_OFF_CPU | LOCK_FLAGS)))
		return fail("--min-wait goes with --off-cpu or `stackwell lock record`");
	if (target_finish(&options->target, rest) ||
	    (!options->events.list.count && add_default_event(options)) ||
	    list_sampled_events(options))
		return -1;
	options->table_memory = options->table_memory ?: DEFAULT_TABLE_MEMORY;
	return 0;
}

void sampling_options_free(struct sampling_options *options)
{
	target_free(&options->target);
	event_list_free(&options->events);
	vector_free(&options->sampled);
}
