// SPDX-License-Identifier: GPL-2.0
#include "record/preamble.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/pieces.h"
#include "symbols/kernel/kallsyms.h"

/* Every epoch repeats the preamble. */
#define MAX_VALUE_BYTES 4000

/* Leaves out an empty value. */
__attribute__((format(printf, 3, 4))) static void add(struct preamble *preamble, const char *key,
						      const char *format, ...)
{
	char value[MAX_VALUE_BYTES + 1];
	va_list args;

	va_start(args, format);
	if (vsnprintf(value, sizeof(value), format, args) > 0)
		*vector_push(&preamble->properties) =
			(struct recording_property){ key, xstrdup(value) };
	va_end(args);
}

/* @value may be NULL. */
static void add_for_event(struct preamble *preamble, const char *key, size_t event,
			  const char *value)
{
	if (value)
		add(preamble, xasprintf("%s.%zu", key, event), "%s", value);
}

static void describe_target(struct preamble *preamble, const struct target *target)
{
	AUTO_FREE struct buffer command = { 0 }, options = { 0 };

	for (char **word = target->command; word && *word; word++)
		text_printf(&command, "%s%s", word == target->command ? "" : " ", *word);
	add(preamble, "command", "%s", text_string(&command));
	text_add(&options, target->all_cpus ? " -a" : "");
	text_add_ids(&options, " -p ",
		     &(id_list){ .items = target->pids.items, .count = target->nr_named_pids });
	text_add(&options, target->with_descendants ? " --descendants" : "");
	if (target->owner)
		text_printf(&options, " -u %s", target->owner);
	text_add_ids(&options, " -t ", &target->tids);
	text_add_ids(&options, " -C ", &target->cpus);
	if (target->cgroup)
		text_printf(&options, " -G %s", target->cgroup);
	if (options.count)
		add(preamble, "target", "%s", text_string(&options) + 1);
}

static void describe_machine(struct preamble *preamble, const struct sampler *sampler)
{
	struct utsname system = { 0 };

	uname(&system);
	add(preamble, "host", "%s", system.nodename);
	add(preamble, "kernel", "%s", system.release);
	add(preamble, "architecture", "%s", system.machine);
	add(preamble, "cpus", "%zu", sampler->rings.count);
	add(preamble, "version", STACKWELL_VERSION);
}

static void describe_settings(struct preamble *preamble, const struct event_list *events,
			      const struct sampler *sampler)
{
	const struct stackwell_config *config = &sampler->config;
	AUTO_FREE struct buffer rates = { 0 }, fields = { 0 };

	for (size_t i = 0; i < events->list.count; i++) {
		const struct event *event = &events->list.items[i];

		*vector_push(&preamble->events) =
			(struct recording_event){ event->name, event_is_clock(event) };
		text_printf(&rates, "%s%s %llu", i ? ", " : "",
			    event->spec.flags & STACKWELL_EVENT_FREQUENCY ? "-F" : "-c",
			    event->spec.period);
		for (size_t j = 0; j < event->fields.count; j++) {
			if (event->fields.items[j].is_kept)
				text_printf(&fields, " %s", event->fields.items[j].name);
		}
		add_for_event(preamble, "filter", i, event->filter);
		add_for_event(preamble, "weight", i, event->weight);
	}
	add(preamble, "fields", "%s", text_string(&fields) + !!fields.count);
	add(preamble, "wakers", "%s", config->flags & STACKWELL_WAKERS ? "yes" : "");
	if (events->excluded)
		text_add(&rates, events->excluded & STACKWELL_EVENT_EXCLUDE_USER ? " --all-kernel" :
										   " --all-user");
	text_add(&rates, config->flags & STACKWELL_NO_INHERIT ? " --no-inherit" : "");
	add(preamble, "sampling", "%s", text_string(&rates));
	add(preamble, "call_graph", config->flags & STACKWELL_FRAME_POINTERS ? "fp" : "auto");
	add(preamble, "max_stack", "%u", config->max_stack);
	add(preamble, "max_contexts", "%u", sampler->info.max_contexts);
	add(preamble, "ring_size", "%llu", config->ring_size);
	if (config->min_wait_ns)
		add(preamble, "min_wait_ns", "%llu", config->min_wait_ns);
}

void preamble_init(struct preamble *preamble, const struct sampling_options *options,
		   const struct sampler *sampler, u64 kernel_digest)
{
	*preamble = (struct preamble){ .purpose = PURPOSE_CPU };
	if (options->flags & STACKWELL_KERNEL_LOCKS)
		preamble->purpose = PURPOSE_LOCK;
	else if (options->flags & STACKWELL_OFF_CPU)
		preamble->purpose = PURPOSE_OFF_CPU;
	describe_machine(preamble, sampler);
	if (kernel_digest)
		add(preamble, KALLSYMS_DIGEST_KEY, "%016llx", kernel_digest);
	describe_target(preamble, &options->target);
	describe_settings(preamble, &options->events, sampler);
	/* Last, to be left out of a recording that is no piece. */
	*vector_push(&preamble->properties) =
		(struct recording_property){ PIECE_SERIAL_KEY, preamble->serial };
}

struct recording_info preamble_info(struct preamble *preamble, u64 serial)
{
	snprintf(preamble->serial, sizeof(preamble->serial), "%llu", serial);
	return (struct recording_info){
		.purpose = preamble->purpose,
		.start_time = now_ns(),
		.start_realtime = clock_ns(CLOCK_REALTIME),
		.events = preamble->events.items,
		.nr_events = preamble->events.count,
		.properties = preamble->properties.items,
		.nr_properties = preamble->properties.count - !serial,
	};
}
