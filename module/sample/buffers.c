// SPDX-License-Identifier: GPL-2.0
#include <linux/printk.h>

#include "alloc.h"
#include "sample/buffers.h"

/* A walk that reads more than this is not remembered; it is as exact, but is redone each time. */
#define MAX_LOGGED_CELLS (5 * 131072U)

DEFINE_PER_CPU(struct cpu_buffers *, sw_cpu_buffers);

static DEFINE_MUTEX(buffers_lock);
static unsigned int holders;
static u64 total_bytes, claim;

/* Hands out consecutive pieces of @base, and with no base only adds up their sizes. */
struct carver {
	void *base;
	size_t used;
};

static void *carve(struct carver *carver, size_t count, size_t size)
{
	size_t offset = carver->used;

	carver->used += ALIGN(count * size, SMP_CACHE_BYTES);
	return carver->base ? carver->base + offset : NULL;
}

/* Returns one CPU's size. */
static size_t lay_out(struct cpu_buffers *buffers, const struct chain_limits *limits)
{
	u32 kernel_words = min(limits->max_stack, MAX_KERNEL_FRAMES) + limits->max_contexts;
	u32 brief_words = min(limits->max_stack, BRIEF_STEPS) + limits->max_contexts;
	u32 cells = min(5 * limits->max_stack, MAX_LOGGED_CELLS) + 64;
	u32 user_words = RUNTIME_FRAME_WORDS * limits->max_stack + limits->max_contexts;
	u32 checkpoints = checkpoints_for_frames(user_words);
	struct carver carver = { buffers, sizeof(*buffers) };
	void *words = carve(&carver, user_words, sizeof(u64));
	void *checkpoint_log = carve(&carver, checkpoints, sizeof(struct passed_frame));
	void *cell_log = carve(&carver, cells, sizeof(struct cell));
	u64 *levels = carve(&carver, NESTING_LEVELS * kernel_words, sizeof(u64));
	u64 *deferred = carve(&carver, MAX_DEFERRED * (kernel_words + brief_words), sizeof(u64));
	void *trailers = carve(&carver, MAX_DEFERRED, STACKWELL_MAX_EVENT_DATA);

	if (!buffers)
		return carver.used;
	memset(buffers, 0, sizeof(*buffers));
	buffers->env.walk.words = words;
	buffers->env.walk.checkpoints = checkpoint_log;
	buffers->env.walk.max_checkpoints = checkpoints;
	buffers->log = cell_log;
	buffers->log_capacity = cells;
	buffers->max_deferred_steps = max(limits->max_stack, DEFAULT_MAX_STACK);
	for (int i = 0; i < NESTING_LEVELS; i++)
		buffers->levels[i].kernel.words = levels + i * kernel_words;
	for (int i = 0; i < MAX_DEFERRED; i++) {
		buffers->deferred[i].kernel.words = deferred + i * (kernel_words + brief_words);
		buffers->deferred[i].brief_words = buffers->deferred[i].kernel.words + kernel_words;
		buffers->deferred[i].kept_trailer_bytes = trailers + i * STACKWELL_MAX_EVENT_DATA;
	}
	return carver.used;
}

static void free_all(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_buffers *buffers = per_cpu(sw_cpu_buffers, cpu);

		if (!buffers)
			continue;
		sw_lookup_deinit(&buffers->env.mappings.lookup);
		sw_pages_deinit(&buffers->env.pages);
		kvfree(buffers);
		per_cpu(sw_cpu_buffers, cpu) = NULL;
	}
	WRITE_ONCE(total_bytes, 0);
	sw_memory_unclaim(&claim);
}

static int allocate_all(const struct chain_limits *limits)
{
	size_t size = lay_out(NULL, limits);
	u64 wanted = (u64)size * num_present_cpus();
	int cpu;

	if (!sw_memory_claim(&claim, wanted, 0))
		goto fail;
	for_each_present_cpu(cpu) {
		struct cpu_buffers *buffers = kvmalloc_node(size, GFP_SAMPLER, cpu_to_node(cpu));

		if (!buffers)
			goto fail;
		lay_out(buffers, limits);
		sw_pages_init(&buffers->env.pages);
		sw_lookup_init(&buffers->env.mappings.lookup, &buffers->env.pages);
		buffers->finish_deferred = IRQ_WORK_INIT_HARD(sw_sample_finish_deferred);
		per_cpu(sw_cpu_buffers, cpu) = buffers;
	}
	WRITE_ONCE(total_bytes, wanted);
	return 0;

fail:
	free_all();
	pr_info("stackwell: no memory for %llu bytes of callchain buffers (max_stack=%u)\n", wanted,
		limits->max_stack);
	return -ENOMEM;
}

int sw_buffers_hold(const struct chain_limits *limits)
{
	int error;

	mutex_lock(&buffers_lock);
	error = holders ? 0 : allocate_all(limits);
	holders += !error;
	mutex_unlock(&buffers_lock);
	return error;
}

void sw_buffers_release(void)
{
	mutex_lock(&buffers_lock);
	if (!--holders)
		free_all();
	mutex_unlock(&buffers_lock);
}

u64 sw_buffers_bytes(void)
{
	return READ_ONCE(total_bytes);
}

void sw_buffers_finish_deferred(void)
{
	int cpu;

	/* Where irq_work has no interrupt, only one task at a time can wait for it. */
	mutex_lock(&buffers_lock);
	for_each_possible_cpu(cpu) {
		if (per_cpu(sw_cpu_buffers, cpu))
			irq_work_sync(&per_cpu(sw_cpu_buffers, cpu)->finish_deferred);
	}
	mutex_unlock(&buffers_lock);
}
