// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/ktime.h>

#include "alloc.h"
#include "arch/arch.h"
#include "sampler.h"

#define MAX_FREQUENCY 100000
#define EVENT_FLAGS (2 * STACKWELL_EVENT_EXCLUDE_GUEST - 1)
/* What perf sets hw.interrupts to when it pauses an event. */
#define THROTTLED (~0ULL)

/* Guards this list, and all the counters on it. */
static DEFINE_MUTEX(counters_lock);
static LIST_HEAD(all_counters);
static DEFINE_PER_CPU(unsigned int, hotplugs);
static enum cpuhp_state hotplug_state;

static enum sample_haste haste_for(const struct source *source, struct pt_regs *regs)
{
	if (source->is_clock)
		return SAMPLE_WALK_NOW;
	/* Time spent in a PMU's handler makes the kernel lower everybody's sample rate. */
	if ((source->is_hardware || in_nmi()) && sw_arch_interrupts_were_on(regs))
		return SAMPLE_WALK_LATER;
	return SAMPLE_WALK_BRIEFLY;
}

static void take_sample(const struct source *source, struct perf_event *event, u64 period,
			struct pt_regs *regs)
{
	struct sample *sample = sw_sample_begin(source->sampler, current, ktime_get_mono_fast_ns());

	if (!sample)
		return;
	if (unlikely(event->hw.interrupts == THROTTLED))
		local64_inc(&sample->cpu->throttled);
	sample->record.weight = period;
	sample->record.detail = source->number;
	if (!user_mode(regs)) {
		sample->record.ip = instruction_pointer(regs);
		if (sw_sample_wants_kernel_walk(sample))
			sw_arch_walk_registers(&sample->kernel, regs);
		sample->user_registers_unsaved =
			in_nmi() && !sw_arch_user_registers_are_saved(regs);
	}
	sw_sample_finish(sample, haste_for(source, regs));
}

/* May run in NMI, and under any lock. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const struct source *source = event->overflow_handler_context;
	struct sampler *sampler = source->sampler;
	unsigned long flags;
	bool wanted;

	local_irq_save(flags);
	/* Some tracepoints fire a task's event while another task is running. */
	if (source->attr.inherit)
		wanted = READ_ONCE(event->ctx->task) == current;
	else
		wanted = sw_targets_include_task(&sampler->targets, current);
	if (wanted && sw_sampler_is_running(sampler))
		take_sample(source, event, data->period, regs);
	local_irq_restore(flags);
}

/* Kernel counters skip the system call's checks, so only these fields are taken from the user. */
static int make_attr(struct perf_event_attr *attr, const struct stackwell_event *event,
		     enum stackwell_scope scope)
{
	bool by_frequency = event->flags & STACKWELL_EVENT_FREQUENCY;

	if (event->flags & ~EVENT_FLAGS || !event->period || event->type > INT_MAX ||
	    event->period > (by_frequency ? MAX_FREQUENCY : S64_MAX))
		return -EINVAL;
	*attr = (struct perf_event_attr){
		.type = event->type,
		.size = sizeof(*attr),
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.bp_type = event->bp_type,
		.sample_period = event->period,
		.freq = by_frequency,
		.disabled = true,
		.inherit = scope == STACKWELL_SCOPE_COMMAND,
		.enable_on_exec = scope == STACKWELL_SCOPE_COMMAND,
		.exclude_user = !!(event->flags & STACKWELL_EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(event->flags & STACKWELL_EVENT_EXCLUDE_KERNEL),
		.exclude_hv = !!(event->flags & STACKWELL_EVENT_EXCLUDE_HV),
		.exclude_idle = !!(event->flags & STACKWELL_EVENT_EXCLUDE_IDLE),
		.exclude_host = !!(event->flags & STACKWELL_EVENT_EXCLUDE_HOST),
		.exclude_guest = !!(event->flags & STACKWELL_EVENT_EXCLUDE_GUEST),
	};
	return sw_arch_event_is_supported(attr) ? 0 : -EOPNOTSUPP;
}

static struct perf_event *create(struct source *source, int cpu, struct task_struct *task)
{
	struct perf_event_attr attr = source->attr;
	struct perf_event *event;

	event = perf_event_create_kernel_counter(&attr, cpu, task, on_overflow, source);
	if (IS_ERR(event) || !(event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT))
		return event;
	/* Only the system call refuses an event that can count, but never overflows. */
	perf_event_release_kernel(event);
	return ERR_PTR(-EOPNOTSUPP);
}

static void release(struct perf_event **event)
{
	if (*event)
		perf_event_release_kernel(*event);
	*event = NULL;
}

static void release_source(struct source *source)
{
	release(&source->inherited);
	for (int cpu = 0; source->cpus && cpu < nr_cpu_ids; cpu++)
		release(&source->cpus[cpu].event);
}

/*
 * Gives each online CPU of the target a working event: one that has been offline loses its events
 * for good. It is no error that some CPUs lack the event, as on a hybrid machine, unless all do.
 */
static int cover_cpus(struct source *source, bool enable)
{
	int lack = -ENODEV, failure = 0, cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_counter *counter = &source->cpus[cpu];
		unsigned int now = READ_ONCE(per_cpu(hotplugs, cpu));
		struct perf_event *event;

		if (counter->hotplugs != now)
			release(&counter->event);
		if (counter->event || !cpu_online(cpu) ||
		    !sw_targets_include_cpu(&source->sampler->targets, cpu))
			continue;
		event = create(source, cpu, NULL);
		if (IS_ERR(event)) {
			int error = PTR_ERR(event);

			if (error != -ENODEV && error != -ENOENT && error != -EINVAL)
				failure = error;
			else if (lack)
				lack = error;
			continue;
		}
		*counter = (struct cpu_counter){ event, now };
		if (enable)
			perf_event_enable(event);
		lack = 0;
	}
	return failure ?: lack;
}

static int open_source(struct source *source)
{
	struct task_struct *command = source->sampler->targets.command;
	struct perf_event *event;

	if (!command) {
		source->cpus = kcalloc(nr_cpu_ids, sizeof(*source->cpus), GFP_SAMPLER);
		return source->cpus ? cover_cpus(source, false) : -ENOMEM;
	}
	event = create(source, -1, command);
	if (IS_ERR(event))
		return PTR_ERR(event);
	source->inherited = event;
	return 0;
}

static void free_source(struct source *source)
{
	kfree(source->cpus);
	kfree(source);
}

void sw_perf_events_init(struct perf_events *counters)
{
	INIT_LIST_HEAD(&counters->link);
}

int sw_perf_events_add(struct sampler *sampler, const struct stackwell_event *event)
{
	struct perf_events *counters = &sampler->events;
	struct source *source;
	int error;

	if (counters->count == STACKWELL_MAX_EVENTS)
		return -ENOSPC;
	source = kzalloc(sizeof(*source), GFP_SAMPLER);
	if (!source)
		return -ENOMEM;
	source->sampler = sampler;
	source->number = counters->count;
	source->is_clock =
		event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						      event->config == PERF_COUNT_SW_TASK_CLOCK);
	source->is_hardware = event->type != PERF_TYPE_SOFTWARE &&
			      event->type != PERF_TYPE_TRACEPOINT &&
			      event->type != PERF_TYPE_BREAKPOINT;

	mutex_lock(&counters_lock);
	error = make_attr(&source->attr, event, sampler->targets.scope) ?: open_source(source);
	if (error) {
		/* None of its events has been enabled, so no handler can be running. */
		release_source(source);
		free_source(source);
	} else {
		counters->sources[counters->count++] = source;
		list_move(&counters->link, &all_counters);
	}
	mutex_unlock(&counters_lock);
	return error;
}

void sw_perf_events_enable(struct perf_events *counters)
{
	mutex_lock(&counters_lock);
	counters->enabled = true;
	for (u32 i = 0; i < counters->count; i++) {
		struct cpu_counter *cpus = counters->sources[i]->cpus;

		for (int cpu = 0; cpus && cpu < nr_cpu_ids; cpu++) {
			if (cpus[cpu].event)
				perf_event_enable(cpus[cpu].event);
		}
	}
	mutex_unlock(&counters_lock);
}

void sw_perf_events_release(struct perf_events *counters)
{
	mutex_lock(&counters_lock);
	list_del_init(&counters->link);
	mutex_unlock(&counters_lock);
	for (u32 i = 0; i < counters->count; i++)
		release_source(counters->sources[i]);
}

void sw_perf_events_deinit(struct perf_events *counters)
{
	for (u32 i = 0; i < counters->count; i++)
		free_source(counters->sources[i]);
}

/* Making an event takes the hotplug lock, so it cannot be done in the callback. */
static void follow_hotplug(struct work_struct *work)
{
	struct perf_events *counters;

	mutex_lock(&counters_lock);
	list_for_each_entry(counters, &all_counters, link) {
		for (u32 i = 0; i < counters->count; i++) {
			if (counters->sources[i]->cpus)
				cover_cpus(counters->sources[i], counters->enabled);
		}
	}
	mutex_unlock(&counters_lock);
}

static DECLARE_WORK(hotplug_work, follow_hotplug);

static int on_cpu_online(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(hotplugs, cpu), per_cpu(hotplugs, cpu) + 1);
	schedule_work(&hotplug_work);
	return 0;
}

int sw_perf_events_module_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "stackwell:online",
					      on_cpu_online, NULL);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void sw_perf_events_module_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&hotplug_work);
}
