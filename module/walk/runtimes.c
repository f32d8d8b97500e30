// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "walk/runtimes.h"

/* How far above the stack pointer generated code is expected to have its return address. */
#define SEARCHED_WORDS 8

static bool adopt(struct walk_env *env, const struct mapping *mapping)
{
	const struct recipe *recipe = env_recipe_of(env, mapping);

	if (!recipe)
		return false;
	runtime_begin(&env->runtime, env, recipe, mapping->range.start - mapping->range.offset,
		      min(env->walk.max_frames, env->walk.max_steps));
	env->runtime.thread_pointer = sw_arch_thread_pointer(current);
	env->slot->runtime_at = mapping->range.start;
	return true;
}

void sw_runtimes_recall(struct walk_env *env)
{
	struct mapping *mapping;

	if (sw_mappings_prove(&env->mappings, env->slot->runtime_at, &mapping) != PROOF_OF_CODE ||
	    !adopt(env, mapping))
		env->slot->runtime_at = 0;
}

bool sw_runtimes_find(struct walk_env *env)
{
	for (u32 i = 0; !env->runtime.evaluator.recipe && i < env->mappings.count; i++) {
		if (adopt(env, &env->mappings.list[i]))
			return true;
	}
	return false;
}

bool sw_runtimes_want_another_walk(struct walk_env *env)
{
	bool has_generated_code = sw_mappings_have_generated_code(&env->mappings);
	u64 sp = env->registers.r[env->isa->sp] & ~7ULL, word;
	struct mapping *mapping;

	if (env->runtime.evaluator.recipe)
		return false;
	if (sw_runtimes_find(env) || !has_generated_code || env->walk.end == STACKWELL_END_WHOLE)
		return has_generated_code && runtime_steps_code(&env->runtime);
	for (u32 i = 0; i < SEARCHED_WORDS; i++) {
		if (sw_pages_read(&env->pages, sp + i * sizeof(word), &word, sizeof(word)) &&
		    sw_mappings_prove(&env->mappings, word, &mapping) == PROOF_OF_CODE &&
		    adopt(env, mapping))
			return runtime_steps_code(&env->runtime);
	}
	return false;
}
