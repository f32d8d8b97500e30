// SPDX-License-Identifier: GPL-2.0
#include "sampler.h"
#include "tasks.h"
#include "walk/probe_page.h"
#include "walk/runtimes.h"
#include "walk/user_walk.h"

/* Well below the lockup detector's ten seconds. Only an emulated CPU comes near it. */
#define WALK_DEADLINE_NS (2 * NSEC_PER_SEC)

static noinline void walk_native(struct walk *walk)
{
	walk_run(&ARCH_ISA, walk);
}

static noinline void walk_narrow(struct walk *walk)
{
	walk_run(&ARCH_NARROW_ISA, walk);
}

/* From some point in exec on there is a new address space, and no stack in it yet. */
static bool has_user_stack(struct walk_env *env)
{
	u8 code;

	return current->mm->start_code && (likely(!current->in_execve) ||
					   sw_pages_read(&env->pages, env->registers.pc, &code, 1));
}

static void prepare_env(struct cpu_buffers *buffers, struct sample *sample, bool brief)
{
	struct pt_regs *user = ARCH_SAVED_USER_REGS(current->stack);
	struct walk_env *env = &buffers->env;
	struct lookup *lookup = &env->mappings.lookup;

	lookup->files = &sample->sampler->files;
	lookup->isa = sw_arch_user_isa(user);
	lookup->now = sample->began_at;
	lookup->nr_former = 0;
	lookup->unlock_later = brief ? &buffers->finish_deferred : NULL;
	sw_mappings_begin(&env->mappings, LOOKUP_FRAME, 0);
	sw_pages_begin(&env->pages,
		       sample->began_at + (brief ? BRIEF_DEADLINE_NS : WALK_DEADLINE_NS));
	sw_arch_user_registers(&env->registers, user);
	memory_init(&env->walk.unwinder.memory, env, buffers->log, buffers->log_capacity);
	env->isa = isa_by_id(lookup->isa);
	env->image = sw_task_image(current);
	env->size = 0;
	env->cache = sample->cpu->codes;
	env->frame_pointers = sample->sampler->config.flags & STACKWELL_FRAME_POINTERS;
	env->slot = NULL;
	if (ARCH_ISA.has_no_records)
		env->followed = 0;
	env->runtime.evaluator.recipe = NULL;
	/* Pairs with add_recipe(). */
	env->nr_recipes = smp_load_acquire(&lookup->files->nr_recipes);
	env->walk.nr_words = 0;
	sw_probe_page_leave(env);
}

/* Returns the end if there is to be no walk. What the kernel part has used is not left for it. */
static int set_limits(struct walk *walk, const struct sample *sample)
{
	const struct kernel_chain *kernel = &sample->kernel;
	const struct sampler *sampler = sample->sampler;
	u32 contexts = kernel->markers + !!kernel->count + 1;

	if (sampler->config.flags & STACKWELL_NO_USER_FRAMES)
		return STACKWELL_END_ABSENT;
	walk->max_frames = sampler->config.max_stack - (kernel->count - kernel->markers);
	if (!walk->max_frames)
		return STACKWELL_END_MAX_STACK;
	if (contexts > sampler->max_contexts)
		return STACKWELL_END_MAX_CONTEXTS;
	if (sample->account != BRAKE_WALKS)
		return STACKWELL_END_BUDGET;
	walk->max_markers = sampler->max_contexts - contexts;
	return WALK_GOES_ON;
}

/* The walk would fetch its first page alone, and then the rest to check the memo. */
static void fetch_pages_up_to_root(struct walk_env *env, const struct memo *memo)
{
	u64 leaf = BLOCK_OF(env->registers.r[env->isa->sp]);
	u64 blocks_above = (memo->cells[0].address - leaf) / BLOCK_BYTES;

	if (blocks_above <= memo->nr_runs)
		sw_pages_fetch(&env->pages, leaf, blocks_above + 1);
}

/* Returns WALK_GOES_ON if the walk has to be done again, with a runtime that it has come upon. */
static int walk_chain(struct walk_env *env, struct sample *sample, bool brief, u32 steps)
{
	struct walk *walk = &env->walk;

	env->slot = sw_memos_get(&sample->cpu->memos, env->image, env->mappings.lookup.now);
	env->memo_mappings = &env->slot->mappings;
	sw_mappings_recall(&env->mappings, env->memo_mappings);
	walk->memo = env->slot->memo;
	walk->max_steps = brief ? BRIEF_STEPS : steps;
	walk->max_checked_cells = brief ? BRIEF_CELLS : U32_MAX;
	walk->unwinder.registers = &env->registers;
	walk->unwinder.stack_start = current->mm->start_stack;
	walk->unwinder.thread_pointer = ARCH_THREAD_POINTER(current);
	walk->runtime = &env->runtime;
	if (unlikely(env->slot->nr_recipes != env->nr_recipes)) {
		env->slot->nr_recipes = env->nr_recipes;
		memo_forget_walk(env->slot->memo);
	}
	if (unlikely(env->slot->runtime_at)) {
		sw_runtimes_allow_fetches(env, brief);
		sw_runtimes_recall(env, sample);
	}
	if (walk->memo->nr_runs > 1 && !brief)
		fetch_pages_up_to_root(env, walk->memo);
	if (likely(env->isa->id == ARCH_ISA.id))
		walk_native(walk);
	else
		walk_narrow(walk);
	sw_rule_cache_leave_mapping(env);
	/* By the time that a held sample is sent, the reader has another chain in the slot. */
	env->foreseen = unlikely(walk->end == STACKWELL_END_TABLE_NOT_READY) &&
					sample->sampler->config.flags & STACKWELL_READER_JOINS &&
					env->slot->reader_has_it && !sample->held ?
				walk_foresee_join(walk) :
				NULL;
	sw_pages_end(&env->pages);
	if (unlikely(env->nr_recipes)) {
		sw_pages_end_scattered(&env->pages);
		if (sw_runtimes_want_another_walk(env, sample, brief))
			return WALK_GOES_ON;
	}
	if (unlikely(env->pages.late && !walk->joined) || walk->end == STACKWELL_END_UNDER_LOCK)
		return brief ? STACKWELL_END_UNDER_LOCK : STACKWELL_END_TIME_LIMIT;
	return walk->end == STACKWELL_END_MAPPINGS_BUSY ? env->mappings.lack : walk->end;
}

bool sw_user_walk(struct cpu_buffers *buffers, struct sample *sample, bool brief, u32 steps)
{
	struct stackwell_sample *record = &sample->record;
	struct walk_env *env = &buffers->env;
	int end;

	env->mappings.lookup.wake_reader = false;
	prepare_env(buffers, sample, brief);
	record->isa = env->mappings.lookup.isa;
	if (!has_user_stack(env)) {
		record->user_end = STACKWELL_END_ABSENT;
		return false;
	}
	record->image = env->image;
	end = set_limits(&env->walk, sample);
	if (likely(end == WALK_GOES_ON))
		end = walk_chain(env, sample, brief, steps);
	if (unlikely(end == WALK_GOES_ON)) {
		memo_forget_walk(env->slot->memo);
		prepare_env(buffers, sample, brief);
		end = walk_chain(env, sample, brief, steps);
	}
	/* The runtime's mapping was gone, and then there again. */
	record->user_end = unlikely(end == WALK_GOES_ON) ? STACKWELL_END_MAPPINGS_BUSY : end;
	if (record->flags & STACKWELL_SAMPLE_USER)
		record->ip =
			env->slot ? env->walk.words[0] : env_code(env, env->registers.pc)->word;
	return true;
}
