// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/security.h>
#include <linux/sizes.h>

#include "alloc.h"
#include "sampler.h"

#define KNOWN_FLAGS (2 * STACKWELL_CGROUPS - 1)
#define WAIT_FLAGS (STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES)

atomic_t sw_running_samplers __read_mostly;

static void set_state(struct sampler *sampler, enum sampler_state state)
{
	lockdep_assert_held(&sampler->lock);
	smp_store_release(&sampler->state, state);
}

static void wake_reader(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct sampler, wake_reader)->readers);
}

struct sampler *sw_sampler_create(void)
{
	struct sampler *sampler = kvzalloc(sizeof(*sampler), GFP_SAMPLER);

	if (!sampler)
		return NULL;
	mutex_init(&sampler->lock);
	init_waitqueue_head(&sampler->readers);
	init_irq_work(&sampler->wake_reader, wake_reader);
	sw_perf_events_init(&sampler->events);
	sampler->pid_ns = get_pid_ns(task_active_pid_ns(current));
	return sampler;
}

static void free_cpus(struct sampler *sampler)
{
	for (int cpu = 0; sampler->cpus && cpu < nr_cpu_ids; cpu++) {
		struct sampler_cpu *own = sampler->cpus[cpu];

		if (!own)
			continue;
		sw_ring_deinit(&own->ring);
		kvfree(own->memos.arena.bytes);
		kvfree(own);
	}
	kfree(sampler->cpus);
	sampler->cpus = NULL;
	sw_memory_unclaim(&sampler->claim);
}

static int allocate_cpu(struct sampler *sampler, int cpu, u32 arena_size)
{
	struct sampler_cpu *own = kvzalloc_node(sizeof(*own), GFP_SAMPLER, cpu_to_node(cpu));

	if (!own)
		return -ENOMEM;
	sampler->cpus[cpu] = own;
	own->memos.arena.size = arena_size;
	own->memos.arena.bytes = kvmalloc_node(arena_size, GFP_SAMPLER, cpu_to_node(cpu));
	if (!own->memos.arena.bytes)
		return -ENOMEM;
	return sw_ring_init(&own->ring, sampler->config.ring_size, cpu_to_node(cpu));
}

static int allocate_cpus(struct sampler *sampler)
{
	u32 arena_size = sw_memos_arena_size(sampler->config.max_stack);
	u64 wanted = ((u64)sampler->config.ring_size + sizeof(struct sampler_cpu) + arena_size) *
		     num_present_cpus();
	/* Each ring is mapped twice. The spaces take a quarter as much, and tables come later. */
	u64 more = (u64)sampler->config.ring_size * num_present_cpus() / 4 * 5 +
		   sampler->files.max_table_bytes;
	int error = -ENOMEM, cpu;

	if (sw_memory_claim(&sampler->claim, wanted, more))
		sampler->cpus = kcalloc(nr_cpu_ids, sizeof(*sampler->cpus), GFP_SAMPLER);
	if (sampler->cpus) {
		for_each_present_cpu(cpu) {
			error = allocate_cpu(sampler, cpu, arena_size);
			if (error)
				break;
		}
	}
	if (error == -ENOMEM)
		pr_info("stackwell: no memory for %llu bytes of rings and memos\n", wanted);
	return error;
}

/* What a kernel counter does not ask, and /proc/kallsyms or the perf system call would. */
static bool may_see_kernel_addresses(void)
{
	return capable(CAP_SYSLOG) && !security_locked_down(LOCKDOWN_PERF);
}

static int check_config(const struct stackwell_config *config)
{
	bool hides_kernel = config->flags & STACKWELL_NO_KERNEL_FRAMES;

	if (config->flags & ~KNOWN_FLAGS || config->scope > STACKWELL_SCOPE_COMMAND ||
	    config->reserved || (hides_kernel && config->flags & STACKWELL_KERNEL_LOCKS))
		return -EINVAL;
	if (!is_power_of_2(config->ring_size) || config->ring_size < PAGE_SIZE ||
	    config->ring_size > SZ_1G)
		return -EINVAL;
	if (config->max_waits && (!is_power_of_2(config->max_waits) ||
				  config->max_waits < WAIT_TABLE_WAYS || config->max_waits > SZ_1M))
		return -EINVAL;
	if (!hides_kernel && !may_see_kernel_addresses())
		return -EPERM;
	if (config->flags & STACKWELL_KERNEL_LOCKS && !__is_defined(HAVE_LOCK_CONTENTION))
		return -EOPNOTSUPP;
	return 0;
}

/* Undoes as much of configure() as was done, once that has got the buffers. */
static void unconfigure(struct sampler *sampler)
{
	sw_spaces_deinit(&sampler->spaces);
	sw_files_deinit(&sampler->files);
	sw_targets_deinit(&sampler->targets);
	memset(&sampler->targets, 0, sizeof(sampler->targets));
	free_cpus(sampler);
	sw_buffers_release();
	sw_parameters_release();
}

static int configure(struct sampler *sampler, const struct stackwell_config *config)
{
	struct chain_limits limits = sw_parameters_hold();
	int error = config->max_stack > limits.max_stack ? -E2BIG : sw_buffers_hold(&limits);
	int spaces_error;

	if (error) {
		sw_parameters_release();
		return error;
	}
	sampler->config = *config;
	sampler->config.max_stack_copy = min(config->max_stack_copy, config->ring_size);
	sampler->max_contexts = limits.max_contexts;
	/* These two can be undone only once they have been tried. */
	error = sw_files_init(&sampler->files, config);
	spaces_error = sw_spaces_init(&sampler->spaces, config->ring_size * num_present_cpus(),
				      config->flags & STACKWELL_FEW_SPACES);
	error = error ?: spaces_error;
	error = error ?: allocate_cpus(sampler);
	error = error ?: sw_targets_init(&sampler->targets, config, sampler->pid_ns);
	if (error)
		unconfigure(sampler);
	else
		set_state(sampler, SAMPLER_CONFIGURED);
	return error;
}

/* Takes the lock if the sampler is in @state. */
static int lock_in_state(struct sampler *sampler, enum sampler_state state)
{
	if (mutex_lock_killable(&sampler->lock))
		return -EINTR;
	if (sampler->state == state)
		return 0;
	mutex_unlock(&sampler->lock);
	return -EBADFD;
}

int sw_sampler_configure(struct sampler *sampler, const struct stackwell_config *config)
{
	int error = lock_in_state(sampler, SAMPLER_NEW);

	if (error)
		return error;
	error = check_config(config) ?: configure(sampler, config);
	mutex_unlock(&sampler->lock);
	return error;
}

int sw_sampler_add_target(struct sampler *sampler, const struct stackwell_target *target)
{
	int error = lock_in_state(sampler, SAMPLER_CONFIGURED);

	if (error)
		return error;
	error = sampler->events.count ? -EBADFD : sw_targets_add(&sampler->targets, target);
	mutex_unlock(&sampler->lock);
	return error;
}

static bool lacks_target(const struct sampler *sampler)
{
	return sampler->config.scope != STACKWELL_SCOPE_CPUS && !sampler->targets.has_tasks;
}

/*
 * Whether a breakpoint fires tells what is at its address. So does a kprobe, whose PMU has no fixed
 * number. A tracepoint's data is full of pointers, which a filter can compare.
 */
static bool reveals_kernel_addresses(const struct stackwell_event *event)
{
	return (event->type == PERF_TYPE_BREAKPOINT && event->config1 >= TASK_SIZE_MAX) ||
	       (event->type >= PERF_TYPE_MAX && event->config2) || event->data_size ||
	       event->flags & STACKWELL_EVENT_FILTERED;
}

int sw_sampler_add_event(struct sampler *sampler, const struct stackwell_event *event)
{
	int error = lock_in_state(sampler, SAMPLER_CONFIGURED);

	if (error)
		return error;
	if (reveals_kernel_addresses(event) && !may_see_kernel_addresses())
		error = -EPERM;
	else
		error = lacks_target(sampler) ? -EBADFD : sw_perf_events_add(sampler, event);
	mutex_unlock(&sampler->lock);
	return error;
}

/* Returns when no handler, probe or deferred sample of this sampler is left. */
static void quiesce(struct sampler *sampler)
{
	sw_perf_events_stop(&sampler->events);
	if (sw_hooks_detach(sampler->off_cpu.hooks, ARRAY_SIZE(sampler->off_cpu.hooks)) +
	    sw_hooks_detach(sampler->locks.hooks, ARRAY_SIZE(sampler->locks.hooks)) +
	    sw_hooks_detach(&sampler->waker_hook, 1))
		sw_hooks_synchronize();
	/* Handlers and probes have interrupts off. Only they defer samples. */
	synchronize_rcu();
	sw_perf_events_deinit(&sampler->events);
	sw_buffers_finish_deferred();
}

int sw_sampler_start(struct sampler *sampler)
{
	int error = lock_in_state(sampler, SAMPLER_CONFIGURED);

	if (error)
		return error;
	if (lacks_target(sampler) ||
	    (!sampler->events.count && !(sampler->config.flags & WAIT_FLAGS))) {
		error = -EBADFD;
		goto out;
	}
	error = sw_locks_start(sampler) ?: sw_off_cpu_start(sampler) ?: sw_wakers_start(sampler);
	if (error) {
		set_state(sampler, SAMPLER_STOPPED);
		quiesce(sampler);
		goto out;
	}
	atomic_inc(&sw_running_samplers);
	set_state(sampler, SAMPLER_RUNNING);
	sw_perf_events_start(&sampler->events);
out:
	mutex_unlock(&sampler->lock);
	return error;
}

static void stop_sampling(struct sampler *sampler)
{
	if (sampler->state == SAMPLER_RUNNING)
		atomic_dec(&sw_running_samplers);
	set_state(sampler, SAMPLER_STOPPING);
	/* Every probe that saw it run is over after this, long before a grace period. */
	kick_all_cpus_sync();
	sampler->stopped_at = ktime_get_mono_fast_ns();
}

bool sw_sampler_must_pause(struct sampler *sampler)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];

	return sampler->config.flags & STACKWELL_STOP_IN_STEPS && cpu &&
	       sw_ring_room(&cpu->ring) < cpu->ring.size / 2;
}

int sw_sampler_empty_table(struct sampler *sampler, struct wait_table *table,
			   void (*send)(struct sampler *, int place))
{
	bool must_pause = false;

	for (int place = 0; table->owners && !must_pause && place < table->size + WAIT_TABLE_WAYS;
	     place++) {
		if (!table->owners[place])
			continue;
		local_irq_disable();
		must_pause = sw_sampler_must_pause(sampler);
		if (!must_pause)
			send(sampler, place);
		local_irq_enable();
		cond_resched();
	}
	return must_pause ? -EAGAIN : 0;
}

int sw_sampler_stop(struct sampler *sampler)
{
	int error = lock_in_state(sampler, SAMPLER_RUNNING);

	if (!error)
		stop_sampling(sampler);
	else if (lock_in_state(sampler, SAMPLER_STOPPING))
		return error;
	/* Blocked threads are looked at first, before more of them move. */
	error = sw_off_cpu_stop(sampler);
	if (!error) {
		quiesce(sampler);
		error = sw_locks_stop(sampler);
	}
	if (!error)
		set_state(sampler, SAMPLER_STOPPED);
	mutex_unlock(&sampler->lock);
	return error;
}

/*
 * What else can refer to a sampler, and what ends that:
 * - Calls and mappings hold the open file, so there are none.
 * - Overflow handlers, the probes of waits and the hotplug worker: quiesce(), which then waits for
 *   the samples that they deferred, and for the unlock of an mmap_lock that one of them kept.
 * - The irq_works that samples queue: the reader's below, the keeper's in sw_files_deinit().
 * - The keeper, which only that and calls start: sw_files_deinit() too. It waits for no file
 *   system, and the works that may do so own what they use.
 * - The probes of fork and exec, which use only the targets: sw_targets_deinit().
 * The buffers' pointers to it are set afresh by each sample before it uses them.
 */
void sw_sampler_destroy(struct sampler *sampler)
{
	enum sampler_state state = sampler->state;

	if (state != SAMPLER_NEW && state != SAMPLER_STOPPED) {
		mutex_lock(&sampler->lock);
		stop_sampling(sampler);
		quiesce(sampler);
		mutex_unlock(&sampler->lock);
	}
	if (state != SAMPLER_NEW) {
		irq_work_sync(&sampler->wake_reader);
		sw_off_cpu_deinit(sampler);
		sw_locks_deinit(sampler);
		unconfigure(sampler);
	}
	put_pid_ns(sampler->pid_ns);
	kvfree(sampler);
}

void sw_sampler_read_stats(struct sampler *sampler, struct stackwell_stats *stats)
{
	u64 homeless = atomic64_read(&sampler->lost_on_new_cpus);

	*stats = (struct stackwell_stats){
		.size = stats->size,
		.taken = homeless,
		.lost[STACKWELL_LOST_NO_CPU] = homeless,
		.throttled = atomic64_read(&sampler->throttled),
		.unpaired_waits = atomic64_read(&sampler->unpaired_waits),
		.table_bytes = READ_ONCE(sampler->files.table_bytes),
		.escaped_programs =
			sampler->events.count ? atomic64_read(&sampler->targets.without_events) : 0,
		.uncovered_cpus = READ_ONCE(sampler->events.uncovered_cpus),
		.enabled_ns = READ_ONCE(sampler->events.enabled_ns),
		.running_ns = READ_ONCE(sampler->events.running_ns),
	};
	for (int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct sampler_cpu *own = sampler->cpus[cpu];

		if (!own)
			continue;
		stats->delivered += local64_read(&own->delivered);
		for (int cause = 0; cause < STACKWELL_LOST_COUNT; cause++)
			stats->lost[cause] += local64_read(&own->lost[cause]);
		stats->taken += local64_read(&own->taken);
		stats->slipped += local64_read(&own->slipped);
		stats->busy_ns += local64_read(&own->busy_ns);
		stats->longest_ns = max(stats->longest_ns, READ_ONCE(own->longest_ns));
	}
}
