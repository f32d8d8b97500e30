// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/ktime.h>
#include <linux/trace_events.h>

#include "alloc.h"
#include "arch/arch.h"
#include "sampler.h"

#define MAX_FREQUENCY 100000
#define EVENT_FLAGS (2 * STACKWELL_EVENT_PER_THREAD - 1)
#define TRACEPOINT_FLAGS (STACKWELL_EVENT_FILTERED | STACKWELL_EVENT_PER_THREAD)
/* What perf sets hw.interrupts to when it pauses an event. */
#define THROTTLED (~0ULL)
/* In a tracepoint's common_flags. Older kernels keep its name to themselves. */
#define TRACED_WITH_INTERRUPTS_OFF 1

/* Guards this list, and all the counters on it. */
static DEFINE_MUTEX(counters_lock);
static LIST_HEAD(all_counters);
static DEFINE_PER_CPU(unsigned int, hotplugs);
static enum cpuhp_state hotplug_state;

/*
 * Some kernels turn interrupts off around every software event's handler. Where a walk cannot
 * then be put off, it matters whether they were on at the event. A tracepoint's data says so.
 */
static bool came_with_interrupts_on(const struct perf_event *event,
				    const struct perf_sample_data *data, struct pt_regs *regs)
{
	const struct trace_entry *entry;

	if (instruction_pointer(regs))
		return sw_arch_interrupts_were_on(regs);
	if (event->attr.type != PERF_TYPE_TRACEPOINT || !compat_has_raw_data(data))
		return false;
	entry = data->raw->frag.data;
	return !(entry->flags & TRACED_WITH_INTERRUPTS_OFF);
}

static enum sample_place place_of(const struct sampled_event *sampled, struct pt_regs *regs,
				  bool interrupts_are_on)
{
	/*
	 * Time spent in a PMU's handler makes the kernel lower everybody's sample rate. mips's does
	 * not, and waiting there for a timer's interrupt would take longer than the walk.
	 */
	if ((sampled->is_hardware && !ARCH_LACKS_WORK_INTERRUPT) || in_nmi())
		return sw_arch_interrupts_were_on(regs) ? PLACE_BEFORE_AN_INTERRUPT :
							  PLACE_ANYWHERE;
	return sampled->is_clock || interrupts_are_on || user_mode(regs) ? PLACE_LIKE_AN_INTERRUPT :
									   PLACE_ANYWHERE;
}

/* NULL unless the event has asked for it. A tracepoint's is in one piece. */
static const struct perf_raw_frag *data_of(const struct sampled_event *sampled,
					   const struct perf_sample_data *data)
{
	return sampled->attr.sample_type & PERF_SAMPLE_RAW && compat_has_raw_data(data) ?
		       &data->raw->frag :
		       NULL;
}

static bool is_wanted(const struct sampled_event *sampled, const struct perf_sample_data *data)
{
	const struct targets *targets = &sampled->sampler->targets;
	const struct perf_raw_frag *raw = data_of(sampled, data);

	/* A command's event also fires in whoever takes its thread's place, or wakes it. */
	return (sampled->attr.enable_on_exec ? sw_targets_can_see(targets, current) :
					       sw_targets_include_task(targets, current)) &&
	       (!raw || sw_event_filter_passes(&sampled->filter, raw->data));
}

/*
 * Where perf makes up no registers. Its outermost function has @data. A tracepoint is where its
 * probe was called, which is one frame further out.
 */
static void begin_kernel_part_at_caller(struct sample *sample, bool is_tracepoint,
					const struct perf_sample_data *data)
{
	struct call_site site = { sw_arch_caller_of_owner(data, is_tracepoint) };

	sample->record.ip = site.return_address;
	if (!sw_sample_wants_kernel_walk(sample))
		return;
	if (site.return_address)
		sw_arch_walk_caller(&sample->kernel, &site);
	else
		sample->kernel.end = STACKWELL_END_NO_UNWIND_INFO;
}

static void begin_kernel_part(struct sample *sample, const struct perf_event *event,
			      const struct perf_sample_data *data, struct pt_regs *regs)
{
	sample->record.ip = instruction_pointer(regs);
	if (ARCH_LACKS_TRACEPOINT_REGISTERS && !sample->record.ip)
		begin_kernel_part_at_caller(sample, event->attr.type == PERF_TYPE_TRACEPOINT, data);
	else if (sw_sample_wants_kernel_walk(sample))
		sw_arch_walk_registers(&sample->kernel, regs);
}

static void take_sample(const struct perf_event *event, const struct perf_sample_data *data,
			struct pt_regs *regs, enum sample_place place)
{
	const struct sampled_event *sampled = event->overflow_handler_context;
	struct sample *sample =
		sw_sample_begin(sampled->sampler, current, ktime_get_mono_fast_ns(), 0);
	const struct perf_raw_frag *raw = data_of(sampled, data);

	if (!sample)
		return;
	sample->record.weight = data->period;
	sample->record.detail = sampled->number;
	if (raw && sampled->data_size) {
		u32 size = min(raw->size, sampled->data_size);

		sample->trailer =
			(struct stackwell_segment){ size, size, STACKWELL_SEGMENT_EVENT_DATA };
		sample->trailer_bytes = raw->data;
	}
	if (!user_mode(regs)) {
		sample->user_registers_unsaved =
			in_nmi() && !sw_arch_user_registers_are_saved(regs);
		/* A PMU's interrupt for an event of user mode can come in the kernel. */
		if (!sampled->attr.exclude_kernel)
			begin_kernel_part(sample, event, data, regs);
	}
	sw_sample_finish(sample, place);
}

/* Older kernels begin a tracepoint's count, in each child too, with two periods that are over. */
static bool is_premature(struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && !event->attr.freq &&
	       !(event->attr.sample_type & PERF_SAMPLE_PERIOD) &&
	       local64_read(&event->count) < event->attr.sample_period;
}

static void handle_overflow(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
	const struct sampled_event *sampled = event->overflow_handler_context;
	struct sampler *sampler = sampled->sampler;
	unsigned long flags;

	local_irq_save(flags);
	if (sw_sampler_is_running(sampler)) {
		/* Only a tick resets perf's count, so an idle CPU is throttled at any rate. */
		if (unlikely(event->hw.interrupts == THROTTLED) && !is_idle_task(current))
			atomic64_inc(&sampler->throttled);
		if (!is_premature(event) && is_wanted(sampled, data)) {
			bool interrupts_are_on = !irqs_disabled_flags(flags) ||
						 (ARCH_LACKS_WORK_INTERRUPT &&
						  came_with_interrupts_on(event, data, regs));

			take_sample(event, data, regs, place_of(sampled, regs, interrupts_are_on));
		}
	}
	local_irq_restore(flags);
}

#if defined(ARCH_MEND_PROBE_REGISTERS) && defined(CONFIG_EVENT_TRACING)
/* A kretprobe's data. Before Linux 5.16 its registers have the trampoline's address. */
struct probed_return {
	struct trace_entry common;
	unsigned long function;
	unsigned long return_address;
};

/* Only its format tells a kretprobe. */
static noinline void handle_kprobe(struct perf_event *event, struct perf_sample_data *data,
				   struct pt_regs *regs)
{
	bool is_return = str_has_prefix(event->tp_event->print_fmt, "\"(%lx <- ");
	struct pt_regs copy = *regs;

	if (is_return && compat_has_raw_data(data)) {
		const struct probed_return *probed = data->raw->frag.data;

		instruction_pointer_set(&copy, probed->return_address);
	}
	ARCH_MEND_PROBE_REGISTERS(&copy, regs, is_return);
	handle_overflow(event, data, &copy);
}
#endif

/* May run in NMI, and under any lock. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
#if defined(ARCH_MEND_PROBE_REGISTERS) && defined(CONFIG_EVENT_TRACING)
	if (unlikely(event->tp_event && event->tp_event->flags & TRACE_EVENT_FL_KPROBE)) {
		handle_kprobe(event, data, regs);
		return;
	}
#endif
	handle_overflow(event, data, regs);
}

/* What only a tracepoint's event can have. */
static int add_tracepoint_attr(struct perf_event_attr *attr, const struct stackwell_event *event,
			       enum stackwell_scope scope)
{
	bool is_filtered = event->flags & STACKWELL_EVENT_FILTERED;

	if (event->data_size > STACKWELL_MAX_EVENT_DATA || (event->filter_fd && !is_filtered))
		return -EINVAL;
	if (event->type != PERF_TYPE_TRACEPOINT)
		return event->flags & TRACEPOINT_FLAGS || event->data_size ? -EINVAL : 0;
	if (is_filtered || event->data_size || ARCH_LACKS_WORK_INTERRUPT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	/* Some count nanoseconds, and would otherwise overflow once for each of those. */
	if (!attr->freq && attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (!(event->flags & STACKWELL_EVENT_PER_THREAD))
		return 0;
	/* Enabling it later would not reach the threads that have inherited it by then. */
	attr->disabled = false;
	attr->inherit = true;
	return scope == STACKWELL_SCOPE_TASKS ? 0 : -EINVAL;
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
	return sw_arch_event_is_supported(attr) ? add_tracepoint_attr(attr, event, scope) :
						  -EOPNOTSUPP;
}

static bool is_of_pmu(const struct perf_event *event, const char *prefix)
{
	return event->pmu->name && strstarts(event->pmu->name, prefix);
}

/*
 * Some events never overflow, and some write a trace instead. AMD's IBS calls the handler with one
 * instruction's address among another's registers, which would unwind into false frames. A probe's
 * PMU reads the name at config1 from whichever process forks or brings a CPU online.
 */
static bool can_be_sampled(struct perf_event *event)
{
	return !(event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT) && !has_aux(event) &&
	       !is_of_pmu(event, "ibs_") && !is_of_pmu(event, "uprobe") &&
	       !(is_of_pmu(event, "kprobe") && event->attr.config1);
}

static struct perf_event *create(struct sampled_event *sampled, int cpu, struct task_struct *task)
{
	struct perf_event_attr attr = sampled->attr;
	struct perf_event *event;

	attr.inherit &= sampled->sampler->targets.inherits;
	event = perf_event_create_kernel_counter(&attr, cpu, task, on_overflow, sampled);
	if (IS_ERR(event) || can_be_sampled(event))
		return event;
	perf_event_release_kernel(event);
	return ERR_PTR(-EOPNOTSUPP);
}

static void release(struct sampled_event *sampled, struct perf_event **event)
{
	struct perf_events *counters = &sampled->sampler->events;
	u64 enabled, running;

	if (!*event)
		return;
	if (sampled->is_hardware) {
		perf_event_read_value(*event, &enabled, &running);
		counters->enabled_ns += enabled;
		counters->running_ns += running;
	}
	perf_event_release_kernel(*event);
	*event = NULL;
}

static void release_all(struct sampled_event *sampled)
{
	for (u32 i = 0; i < sampled->nr_inherited; i++)
		release(sampled, &sampled->inherited[i]);
	for (int cpu = 0; sampled->cpus && cpu < nr_cpu_ids; cpu++)
		release(sampled, &sampled->cpus[cpu].event);
}

static bool is_lack(int error)
{
	return error == -ENODEV || error == -ENOENT || error == -EINVAL;
}

/*
 * Gives each online CPU of the target a working event: one that has been offline loses its events
 * for good. It is no error that some CPUs lack the event, as on a hybrid machine, unless all do.
 */
static int cover_cpus(struct sampled_event *sampled, bool enable)
{
	int lack = -ENODEV, failure = 0, cpu;

	lockdep_assert_held(&counters_lock);
	for_each_possible_cpu(cpu) {
		struct cpu_counter *counter = &sampled->cpus[cpu];
		unsigned int now = READ_ONCE(per_cpu(hotplugs, cpu));
		struct perf_event *event;

		if (counter->hotplugs != now)
			release(sampled, &counter->event);
		if (counter->event || !cpu_online(cpu) ||
		    !sw_targets_include_cpu(&sampled->sampler->targets, cpu))
			continue;
		event = create(sampled, cpu, NULL);
		if (IS_ERR(event)) {
			int error = PTR_ERR(event);

			if (!is_lack(error))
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

/* All threads are listed before any has the event, so none of them can inherit it as well. */
static int cover_threads(struct sampled_event *sampled)
{
	struct task_struct **threads;
	int count = sw_targets_get_threads(&sampled->sampler->targets, &threads), error;

	if (count < 0)
		return count;
	sampled->inherited = kvcalloc(count, sizeof(*sampled->inherited), GFP_SAMPLER);
	error = sampled->inherited ? 0 : -ENOMEM;
	for (int i = 0; i < count; i++) {
		struct perf_event *event = error ? ERR_PTR(error) : create(sampled, -1, threads[i]);

		if (!IS_ERR(event))
			sampled->inherited[sampled->nr_inherited++] = event;
		else if (PTR_ERR(event) != -ESRCH)
			error = PTR_ERR(event);
		put_task_struct(threads[i]);
		cond_resched();
	}
	kvfree(threads);
	return error ?: sampled->nr_inherited ? 0 : -ESRCH;
}

static int open_all(struct sampled_event *sampled)
{
	if (sampled->attr.inherit) {
		int error = cover_threads(sampled);

		if (error || !is_of_pmu(sampled->inherited[0], "kprobe"))
			return error;
		/* To inherit a kprobe takes a privilege, without which the fork would fail. */
		release_all(sampled);
		sampled->attr.inherit = sampled->attr.enable_on_exec = false;
	}
	sampled->cpus = kcalloc(nr_cpu_ids, sizeof(*sampled->cpus), GFP_SAMPLER);
	return sampled->cpus ? cover_cpus(sampled, false) : -ENOMEM;
}

static void free_sampled(struct sampled_event *sampled)
{
	if (!sampled)
		return;
	sw_event_filter_return(&sampled->filter);
	kvfree(sampled->inherited);
	kfree(sampled->cpus);
	kfree(sampled);
}

void sw_perf_events_init(struct perf_events *counters)
{
	INIT_LIST_HEAD(&counters->link);
}

int sw_perf_events_add(struct sampler *sampler, const struct stackwell_event *event)
{
	struct perf_events *counters = &sampler->events;
	struct sampled_event *sampled;
	int error;

	if (counters->count == STACKWELL_MAX_EVENTS)
		return -ENOSPC;
	sampled = kzalloc(sizeof(*sampled), GFP_SAMPLER);
	if (!sampled)
		return -ENOMEM;
	sampled->sampler = sampler;
	sampled->number = counters->count;
	sampled->data_size = event->data_size;
	sampled->is_clock =
		event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						      event->config == PERF_COUNT_SW_TASK_CLOCK);
	sampled->is_hardware = event->type != PERF_TYPE_SOFTWARE &&
			       event->type != PERF_TYPE_TRACEPOINT &&
			       event->type != PERF_TYPE_BREAKPOINT;

	error = make_attr(&sampled->attr, event, sampler->targets.scope);
	if (!error && event->flags & STACKWELL_EVENT_FILTERED)
		error = sw_event_filter_borrow(&sampled->filter, event->filter_fd, event->config);

	mutex_lock(&counters_lock);
	error = error ?: open_all(sampled);
	if (error) {
		release_all(sampled);
		/* A handler can be running if an event has been enabled. */
		if (sampled->nr_inherited)
			synchronize_rcu();
		free_sampled(sampled);
	} else {
		counters->list[counters->count++] = sampled;
		list_move(&counters->link, &all_counters);
	}
	mutex_unlock(&counters_lock);
	return error;
}

void sw_perf_events_start(struct perf_events *counters)
{
	mutex_lock(&counters_lock);
	counters->enabled = true;
	for (u32 i = 0; i < counters->count; i++) {
		struct cpu_counter *cpus = counters->list[i]->cpus;

		for (int cpu = 0; cpus && cpu < nr_cpu_ids; cpu++) {
			if (cpus[cpu].event)
				perf_event_enable(cpus[cpu].event);
		}
	}
	mutex_unlock(&counters_lock);
}

void sw_perf_events_stop(struct perf_events *counters)
{
	mutex_lock(&counters_lock);
	list_del_init(&counters->link);
	mutex_unlock(&counters_lock);
	for (u32 i = 0; i < counters->count && counters->list[i]; i++)
		release_all(counters->list[i]);
}

void sw_perf_events_deinit(struct perf_events *counters)
{
	for (u32 i = 0; i < counters->count; i++) {
		free_sampled(counters->list[i]);
		counters->list[i] = NULL;
	}
}

/* Making an event takes the hotplug lock, so it cannot be done in the callback. */
static void follow_hotplug(struct work_struct *work)
{
	struct perf_events *counters;

	mutex_lock(&counters_lock);
	list_for_each_entry(counters, &all_counters, link) {
		for (u32 i = 0; i < counters->count; i++) {
			int error = counters->list[i]->cpus ?
					    cover_cpus(counters->list[i], counters->enabled) :
					    0;

			counters->uncovered_cpus += error && !is_lack(error);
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
