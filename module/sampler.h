/* SPDX-License-Identifier: GPL-2.0 */
/* All that one open file owns, and the steps of its life. */
#ifndef STACKWELL_SAMPLER_H
#define STACKWELL_SAMPLER_H

#include <asm/local64.h>

#include "maps/spaces.h"
#include "sample/buffers.h"
#include "sample/cgroups.h"
#include "sample/held.h"
#include "sample/ring.h"
#include "sources/locks.h"
#include "sources/off_cpu.h"
#include "sources/perf_events.h"
#include "sources/throttling.h"
#include "sources/wakers.h"
#include "targets.h"
#include "walk/memos.h"

#define IMAGE_NOTES_BITS 8

enum sampler_state {
	SAMPLER_NEW,
	SAMPLER_CONFIGURED,
	SAMPLER_RUNNING,
	SAMPLER_STOPPING, /* waits that were going on are still to be sent */
	SAMPLER_STOPPED,
};

struct sampler_cpu {
	struct cached_code codes[1 << CODE_CACHE_BITS];
	struct ring ring;
	struct brake brake;
	local64_t taken;
	local64_t delivered;
	local64_t lost[STACKWELL_LOST_COUNT];
	local64_t slipped;
	local64_t busy_ns;
	u64 longest_ns;
	struct memos memos;
	struct recent_spaces spaces;
	struct identities identities;
	struct described described;
	u64 nr_described_apart;
	struct throttlings throttlings;
	struct told_cgroups cgroups;
};

/* Of the programs that have one hash. All of it is guesses, which CPUs may race for. */
struct image_notes {
	struct mapping_search for_reader;
	struct mapping_search for_recipe;
	u64 runtime_at; /* an address in its runtime, or 0 */
};

struct sampler {
	enum sampler_state state; /* only moves on; from CONFIGURED on, @cpus does not change */
	struct stackwell_config config;
	u32 max_contexts;
	u64 claim; /* see sw_memory_claim() */
	struct sampler_cpu **cpus; /* NULL for one that was not present */
	struct targets targets;

	struct mutex lock; /* for the steps that change the state, the targets or the events */
	struct pid_namespace *pid_ns;
	u64 stopped_at;
	atomic64_t lost_on_new_cpus;
	atomic64_t unpaired_waits;
	atomic64_t throttled;
	wait_queue_head_t readers;
	struct irq_work wake_reader;
	struct perf_events events;
	struct off_cpu off_cpu;
	struct locks locks;
	struct hook waker_hook;
	struct files files;
	struct spaces spaces;
	struct held_bodies held_bodies;
	struct image_notes image_notes[1 << IMAGE_NOTES_BITS];
};

extern atomic_t sw_running_samplers;

struct sampler *sw_sampler_create(void);
void sw_sampler_destroy(struct sampler *sampler);

int sw_sampler_configure(struct sampler *sampler, const struct stackwell_config *config);
int sw_sampler_add_target(struct sampler *sampler, const struct stackwell_target *target);
int sw_sampler_add_event(struct sampler *sampler, const struct stackwell_event *event);
int sw_sampler_start(struct sampler *sampler);
int sw_sampler_stop(struct sampler *sampler);
void sw_sampler_read_stats(struct sampler *sampler, struct stackwell_stats *stats);
/* For sources at STOP. Calls @send for each place that is taken, with interrupts off; or EAGAIN. */
int sw_sampler_empty_table(struct sampler *sampler, struct wait_table *table,
			   void (*send)(struct sampler *, int place));
/* Whether the reader has to empty this CPU's ring first. */
bool sw_sampler_must_pause(struct sampler *sampler);

static inline struct image_notes *sw_sampler_image_notes(struct sampler *sampler, u64 image)
{
	return &sampler->image_notes[hash_64(image, IMAGE_NOTES_BITS)];
}

/* These two pair with set_state(). */
static inline bool sw_sampler_is_configured(const struct sampler *sampler)
{
	return smp_load_acquire(&sampler->state) != SAMPLER_NEW;
}

/* With interrupts off. If so, stopping waits until they are on again. */
static inline bool sw_sampler_is_running(const struct sampler *sampler)
{
	lockdep_assert_irqs_disabled();
	return smp_load_acquire(&sampler->state) == SAMPLER_RUNNING;
}

/* NULL on one that can take no sample. One that is being taken down runs no more irq_work. */
static inline struct sampler_cpu *sw_sampler_this_cpu(const struct sampler *sampler)
{
	int cpu = smp_processor_id();

	return __this_cpu_read(sw_cpu_buffers) && cpu_online(cpu) ? sampler->cpus[cpu] : NULL;
}

/* Delivers the @size bytes at the ring's head. Needs the CPU's buffers, and may run in NMI. */
static inline void sw_sampler_commit(struct sampler *sampler, struct sampler_cpu *cpu, u32 size,
				     bool urgent)
{
	local64_inc(&cpu->delivered);
	if (sw_ring_commit(&cpu->ring, size, urgent))
		irq_work_queue(&sampler->wake_reader);
}

/* Before a record with the cgroup @id, which @task was in. Needs what sw_sampler_commit() does. */
static inline void sw_sampler_tell_cgroup(struct sampler *sampler, struct sampler_cpu *cpu, u64 id,
					  struct task_struct *task)
{
	if (unlikely(cpu->cgroups.ids[STACKWELL_CGROUP_PLACE(id)] != id) && id &&
	    sw_cgroup_id(task) == id && sw_cgroup_send_path(&cpu->cgroups, &cpu->ring, task))
		irq_work_queue(&sampler->wake_reader);
}

/* May run in NMI. */
static inline void sw_sampler_charge(struct sampler_cpu *cpu, enum brake_account account, u64 start,
				     u64 end)
{
	u64 spent = end > start ? end - start : 0;

	sw_brake_charge(&cpu->brake, account, start, spent, atomic_read(&sw_running_samplers));
	local64_add(spent, &cpu->busy_ns);
	if (spent > cpu->longest_ns)
		WRITE_ONCE(cpu->longest_ns, spent);
}

#endif
