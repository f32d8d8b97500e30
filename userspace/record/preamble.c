// SPDX-License-Identifier: GPL-2.0
#include "record/preamble.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

/* Every epoch repeats the preamble. */
#define MAX_VALUE_BYTES 4000

/* Takes what @value holds, if anything. */
static void add(struct preamble *preamble, const char *key, struct buffer *value)
{
	if (value->count)
		*vector_push(&preamble->properties) = (struct recording_property){
			key, xstrndup(text_string(value), MIN(value->count, MAX_VALUE_BYTES))
		};
	value->count = 0;
}

static void add_ids(struct buffer *text, const char *option, const id_list *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		text_printf(text, "%s%s%d", !i && text->count ? " " : "", i ? "," : option,
			    ids->items[i]);
}

static void describe_target(struct preamble *preamble, const struct target *target,
			    struct buffer *text)
{
	for (char **word = target->command; word && *word; word++)
		text_printf(text, "%s%s", word == target->command ? "" : " ", *word);
	add(preamble, "command", text);
	text_add(text, target->all_cpus ? "-a" : "");
	add_ids(text, "-p ", &target->pids);
	add_ids(text, "-t ", &target->tids);
	add_ids(text, "-C ", &target->cpus);
	if (target->cgroup)
		text_printf(text, "%s-G %s", text->count ? " " : "", target->cgroup);
	add(preamble, "target", text);
}

static void describe_machine(struct preamble *preamble, const struct sampler *sampler,
			     struct buffer *text)
{
	struct utsname system = { 0 };

	uname(&system);
	text_add(text, system.nodename);
	add(preamble, "host", text);
	text_add(text, system.release);
	add(preamble, "kernel", text);
	text_add(text, system.machine);
	add(preamble, "architecture", text);
	text_printf(text, "%zu", sampler->rings.count);
	add(preamble, "cpus", text);
	text_add(text, STACKWELL_VERSION);
	add(preamble, "version", text);
}

static void describe_settings(struct preamble *preamble, const struct event_list *events,
			      const struct sampler *sampler, struct buffer *text)
{
	const struct stackwell_config *config = &sampler->config;

	for (size_t i = 0; i < events->list.count; i++) {
		const struct event *event = &events->list.items[i];

		*vector_push(&preamble->events) =
			(struct recording_event){ event->name, event_is_clock(event) };
		text_printf(text, "%s%s %llu", i ? ", " : "",
			    event->spec.flags & STACKWELL_EVENT_FREQUENCY ? "-F" : "-c",
			    event->spec.period);
	}
	add(preamble, "sampling", text);
	text_add(text, config->flags & STACKWELL_FRAME_POINTERS ? "fp" : "auto");
	add(preamble, "call_graph", text);
	text_printf(text, "%u", config->max_stack);
	add(preamble, "max_stack", text);
	text_printf(text, "%u", sampler->info.max_contexts);
	add(preamble, "max_contexts", text);
	text_printf(text, "%llu", config->ring_size);
	add(preamble, "ring_size", text);
	if (config->min_wait_ns)
		text_printf(text, "%llu", config->min_wait_ns);
	add(preamble, "min_wait_ns", text);
}

void preamble_init(struct preamble *preamble, const struct sampling_options *options,
		   const struct sampler *sampler)
{
	struct buffer text = { 0 };

	*preamble = (struct preamble){ .purpose = PURPOSE_CPU };
	if (options->flags & STACKWELL_KERNEL_LOCKS)
		preamble->purpose = PURPOSE_LOCK;
	else if (options->flags & STACKWELL_OFF_CPU)
		preamble->purpose = PURPOSE_OFF_CPU;
	describe_machine(preamble, sampler, &text);
	describe_target(preamble, &options->target, &text);
	describe_settings(preamble, &options->events, sampler, &text);
	vector_free(&text);
}

void preamble_deinit(struct preamble *preamble)
{
	for (size_t i = 0; i < preamble->properties.count; i++)
		free((char *)preamble->properties.items[i].value);
	vector_free(&preamble->properties);
	vector_free(&preamble->events);
}

struct recording_info preamble_info(const struct preamble *preamble)
{
	return (struct recording_info){
		.purpose = preamble->purpose,
		.start_time = now_ns(),
		.start_realtime = clock_ns(CLOCK_REALTIME),
		.events = preamble->events.items,
		.nr_events = preamble->events.count,
		.properties = preamble->properties.items,
		.nr_properties = preamble->properties.count,
	};
}
