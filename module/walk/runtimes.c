// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "sampler.h"
#include "walk/runtimes.h"

/* How far above the stack pointer generated code is expected to have its return address. */
#define SEARCHED_WORDS 8
/* Of pages. A program chooses how widely its frames are scattered. */
#define SPARE_FETCHES 4096

void sw_runtimes_allow_fetches(struct walk_env *env, bool brief)
{
	env->pages.scattered.fetches_left =
		brief ? BRIEF_STEPS :
			min(env->walk.max_frames, env->walk.max_steps) / 2 + SPARE_FETCHES;
}

/* What a memo or a description is good for. A reader may forget what is older. */
static u64 edition_of(const struct walk_env *env)
{
	u32 period = READ_ONCE(env->mappings.lookup.files->sweeps) / STACKWELL_DESCRIPTION_SWEEPS;

	return recipe_mix(period, env->runtime.scope);
}

static bool adopt(struct walk_env *env, struct sample *sample, const struct mapping *mapping)
{
	const struct recipe *recipe = env_recipe_of(env, mapping);
	struct thread_runtime *runtime = &env->runtime;
	struct sampler_cpu *cpu = sample->cpu;

	if (!recipe)
		return false;
	runtime_begin(runtime, env, recipe, mapping->range.start - mapping->range.offset,
		      min(env->walk.max_frames, env->walk.max_steps));
	runtime->thread_pointer = ARCH_THREAD_POINTER(current);
	runtime->image = env->image;
	runtime->scope = recipe_mix(runtime->base, recipe->ordinal);
	runtime->edition = edition_of(env);
	runtime->identities = &cpu->identities;
	runtime->described = &cpu->described;
	cpu->described.salt = sample->held ?
				      recipe_mix(runtime->edition, ++cpu->nr_described_apart) :
				      runtime->edition;
	env->slot->runtime_at = mapping->range.start;
	return true;
}

static bool adopt_at(struct walk_env *env, struct sample *sample, u64 address)
{
	struct mapping *mapping;

	return sw_mappings_prove(&env->mappings, address, &mapping) == PROOF_OF_CODE &&
	       adopt(env, sample, mapping);
}

void sw_runtimes_recall(struct walk_env *env, struct sample *sample)
{
	struct thread_memo *slot = env->slot;

	if (!adopt_at(env, sample, slot->runtime_at)) {
		slot->runtime_at = 0;
	} else if (runtime_names_code(&env->runtime)) {
		identities_begin_walk(env->runtime.identities);
		/* The reader may not know, or no longer know, the objects that it has. */
		if (slot->memo->is_scattered &&
		    (sample->held || slot->runtime_edition != env->runtime.edition))
			memo_forget_walk(slot->memo);
	}
}

bool sw_runtimes_find(struct walk_env *env, struct sample *sample)
{
	for (u32 i = 0; !env->runtime.evaluator.recipe && i < env->mappings.count; i++) {
		if (!adopt(env, sample, &env->mappings.list[i]))
			continue;
		WRITE_ONCE(sw_sampler_image_notes(sample->sampler, env->image)->runtime_at,
			   env->slot->runtime_at);
		return true;
	}
	return false;
}

/* For a thread in generated code, whose walk has not come to a file that has a recipe. */
static void seek(struct walk_env *env, struct sample *sample, bool brief)
{
	struct image_notes *notes = sw_sampler_image_notes(sample->sampler, env->image);
	u64 sp = env->registers.r[env->isa->sp] & ~7ULL, word = READ_ONCE(notes->runtime_at);

	if (word && adopt_at(env, sample, word))
		return;
	for (u32 i = 0; i < SEARCHED_WORDS; i++) {
		if (sw_pages_read(&env->pages, sp + i * sizeof(word), &word, sizeof(word)) &&
		    adopt_at(env, sample, word))
			return;
	}
	/* A new recipe makes it another search. */
	if (!brief &&
	    sw_mappings_search(&env->mappings, &notes->for_recipe, env->image + env->nr_recipes))
		sw_runtimes_find(env, sample);
}

bool sw_runtimes_want_another_walk(struct walk_env *env, struct sample *sample, bool brief)
{
	bool has_generated_code = sw_mappings_have_generated_code(&env->mappings);

	if (env->runtime.evaluator.recipe)
		return false;
	if (!sw_runtimes_find(env, sample) && has_generated_code &&
	    env->walk.end != STACKWELL_END_WHOLE)
		seek(env, sample, brief);
	return runtime_names_code(&env->runtime) ||
	       (has_generated_code && runtime_steps_code(&env->runtime));
}
