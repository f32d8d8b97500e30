// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "sampler.h"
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
	struct page *code;

	if (!current->mm->start_code)
		return false;
	if (likely(!current->in_execve))
		return true;
	code = sw_pages_get_one(&env->pages, env->registers.pc);
	if (code)
		sw_pages_put_one(&env->pages, code);
	return code;
}

static void prepare_env(struct walk_env *env, struct sample *sample)
{
	struct sampler *sampler = sample->sampler;
	struct pt_regs *user = sw_arch_saved_user_regs(current->stack);

	sample->record.isa = sw_arch_user_isa(user);
	sw_arch_user_registers(&env->registers, user);
	env->isa = isa_by_id(sample->record.isa);
	env->tag = NO_TAG;
	env->cache = sample->cpu->codes;
	env->space = sw_spaces_find(&sampler->spaces, current->mm);
	env->space_is_exact =
		env->space && sw_snapshot_is_exact(&env->space->snapshot, current->mm);
	env->frame_pointers = sampler->config.flags & STACKWELL_FRAME_POINTERS;
	env->now = sample->began_at;
	env->crossing = NULL;
	env->crossings.count = 0;
	env->too_many_crossings = false;
	env->found_generated_code = false;
}

/* Returns the end if there is to be no walk. What the kernel part has used is not left for it. */
static int set_limits(struct walk *walk, const struct sample *sample, bool brief)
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
	walk->max_steps = brief ? BRIEF_STEPS : U32_MAX;
	walk->max_checked_cells = brief ? BRIEF_CELLS : U32_MAX;
	return STACKWELL_END_COUNT;
}

/* Returns whether the sampled address needs a newer space. */
static bool locate_only(struct walk_env *env, struct stackwell_sample *record)
{
	const struct code *code;

	if (!(record->flags & STACKWELL_SAMPLE_USER))
		return false;
	code = env_code(env, env->registers.pc);
	record->ip = code->word;
	return code->rule.kind == CODE_UNKNOWN_MAPPING;
}

static struct user_walk walk_chain(struct walk_env *env, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct memos *memos = &sample->cpu->memos;
	struct walk *walk = &env->walk;
	struct user_walk result = {};

	walk->memo = NULL;
	if (env->space) {
		result.memo = sw_memos_get(memos, env->space, env->now);
		walk->memo = &result.memo->memo;
		env->memo_crossings = &result.memo->crossings;
		env->layout = sw_mm_layout(current->mm);
		env->checks_in_place =
			!brief && env->layout != NO_LAYOUT && env->layout == result.memo->layout;
	}
	walk->unwinder.registers = &env->registers;
	walk->unwinder.stack_start = current->mm->start_stack;
	if (likely(record->isa == ARCH_ISA.id))
		walk_native(walk);
	else
		walk_narrow(walk);

	record->user_end = env->pages.late && !walk->joined ? STACKWELL_END_BUDGET : walk->end;
	if (record->flags & STACKWELL_SAMPLE_USER)
		record->ip = walk->words[0];
	/* A stump of a chain would only spoil the memo for the next sample. */
	if (record->user_end == STACKWELL_END_BUDGET ||
	    record->user_end == STACKWELL_END_TABLE_NOT_READY) {
		record->nr_user = walk->nr_words;
		return (struct user_walk){};
	}
	result.delta = walk_delta(walk);
	if (result.memo && !sw_memo_is_worth_updating(result.memo, result.delta)) {
		walk_spell_out(walk);
		record->nr_user = walk->nr_words;
		return (struct user_walk){};
	}
	record->nr_user = result.delta.fresh;
	record->keep = result.delta.keep;
	record->slot = result.memo ? memos->latest : STACKWELL_NO_SLOT;
	return result;
}

struct user_walk sw_user_walk(struct cpu_buffers *buffers, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct walk_env *env = &buffers->env;
	struct user_walk result = {};
	bool needs_space;
	int end;

	sw_pages_begin(&env->pages,
		       sample->began_at + (brief ? BRIEF_DEADLINE_NS : WALK_DEADLINE_NS));
	memory_init(&env->walk.unwinder.memory, env, buffers->log, buffers->log_capacity);
	prepare_env(env, sample);
	if (!has_user_stack(env)) {
		record->user_end = STACKWELL_END_ABSENT;
		return result;
	}

	end = set_limits(&env->walk, sample, brief);
	if (end == STACKWELL_END_COUNT) {
		result = walk_chain(env, sample, brief);
		sw_pages_end(&env->pages);
		needs_space = record->user_end == STACKWELL_END_TABLE_NOT_READY &&
			      !sw_rule_cache_lack_only_a_table(env);
	} else {
		record->user_end = end;
		needs_space = locate_only(env, record);
	}
	if (unlikely(needs_space))
		record->space = sw_spaces_request(&sample->sampler->spaces, record->isa);
	else if (env->space)
		record->space = env->space->id;
	if (unlikely(env->found_generated_code))
		sw_spaces_refresh_once(&sample->sampler->spaces, record->isa);
	return result;
}
