// SPDX-License-Identifier: GPL-2.0
/* From an address to its rule, through the mapping that is proved to be there. May run in NMI. */
#include <stackwell/trampoline.h>

#include "walk/code_rules.h"
#include "walk/env.h"

static bool wants_sp(const struct walk_env *env)
{
	return env->recipe && env->recipe->flags & STACKWELL_RECIPE_WANTS_SP;
}

static const struct code *without_rule(struct walk_env *env, u64 word, enum code_state state)
{
	env->uncached.word = word;
	env->uncached.state = state;
	env->uncached.wants_sp = state == CODE_LACKS_TABLE && wants_sp(env);
	return &env->uncached;
}

void sw_rule_cache_leave_mapping(struct walk_env *env)
{
	if (env->size)
		env->mapping->cells_until_left = memory_nr_logged(&env->walk.unwinder.memory);
}

static bool wants_copies(const struct walk_env *env)
{
	return sw_files_want_copies(env->mappings.lookup.files, env->image);
}

/*
 * The same address has other code in another run of a program, so the key depends on the run. A
 * program cannot foresee it, and it is no file's.
 */
static u64 key_of_generated_code(const struct walk_env *env)
{
	const u64 *secrets = env->mappings.lookup.files->hash_factors;

	return recipe_mix(recipe_mix(secrets[0], env->image),
			  secrets[1] + runtime_steps_code(&env->runtime) +
				  runtime_names_code(&env->runtime) + 4 * wants_copies(env)) >>
	       2;
}

static enum code_state enter_mapping(struct walk_env *env, u64 address)
{
	struct mapping *mapping;
	enum proof proof;

	sw_rule_cache_leave_mapping(env);
	env->size = 0;
	proof = sw_mappings_prove(&env->mappings, address, &mapping);
	if (unlikely(proof != PROOF_OF_CODE)) {
		/* A probed function returns to the trampoline's first byte. */
		if (!PAGE_ALIGNED(address + 1) ||
		    sw_mappings_prove(&env->mappings, address + 1, &mapping) != PROOF_OF_CODE ||
		    mapping->range.type != STACKWELL_MAPPING_RETURN_PROBE)
			return proof == PROOF_OF_NO_CODE ? CODE_UNMAPPED : CODE_UNPROVED;
	}
	if (unlikely(mapping->range.type == STACKWELL_MAPPING_RETURN_PROBE))
		return CODE_RETURN_PROBE;
	env->mapping = mapping;
	env->file = mapping->file;
	env->start = mapping->range.start;
	env->size = mapping->range.end - mapping->range.start;
	env->recipe = env_recipe_of(env, mapping);
	if (!mapping->file)
		env->key_of_start = env->start + key_of_generated_code(env);
	else
		env->key_of_start = frame_word_in_file(mapping->range.file, mapping->range.offset) |
				    (env->recipe ? STACKWELL_FRAME_IN_RUNTIME : 0);
	return CODE_HAS_RULE;
}

/* Returns whether the code at @address could be read. */
static bool look_for_trampoline(struct walk_env *env, u64 address, struct stackwell_rule *rule)
{
	u8 around[2 * TRAMPOLINE_REACH] = {};
	bool was_read = false;

	for (u32 done = 0, size; done < sizeof(around); done += size) {
		u64 from = address - TRAMPOLINE_REACH + done;

		size = min_t(u32, sizeof(around) - done, PAGE_SIZE - offset_in_page(from));
		if (sw_pages_read(&env->pages, from, around + done, size))
			was_read |= address - from < size;
	}
	trampoline_find_rule(around, rule);
	return was_read;
}

/* A runtime that names its code keeps what it has found of that itself. */
static const struct code *left_to_recipe(struct walk_env *env, u64 word)
{
	bool is_its_own = !env->file || env->recipe == env->runtime.evaluator.recipe;

	env->uncached = (struct code){ word, .state = CODE_HAS_RULE,
				       .rule.kind = is_its_own ? RULE_BY_RECIPE :
								 STACKWELL_RULE_FRAME_POINTER };
	return &env->uncached;
}

static noinline const struct code *compute(struct walk_env *env, u64 address)
{
	static const struct stackwell_rule frame_pointer = { .kind = STACKWELL_RULE_FRAME_POINTER };
	static const struct stackwell_rule none = { .kind = STACKWELL_RULE_NONE };
	const struct mapped_file *file = env->file;
	const struct stackwell_rule *rule = &frame_pointer;
	u64 key = env->key_of_start + address - env->start;
	struct cached_code *entry = env_cache_entry(env, key);
	u64 word = file ? key : frame_word_of_address(address);

	if (env->recipe)
		word = frame_word_in_runtime(env->recipe->number, STACKWELL_FRAME_OFFSET(key));
	if (env->recipe && recipe_has_code_at(env->recipe, STACKWELL_FRAME_OFFSET(key)))
		return left_to_recipe(env, word);
	if (file && !env->frame_pointers) {
		u32 index = STACKWELL_FRAME_OFFSET(key) >> STACKWELL_TABLE_SHIFT;
		const struct table *table;

		rule = &none;
		if (index < file->nr_tables) {
			table = sw_mapped_file_table(file, index);
			if (!table)
				return without_rule(env, word, CODE_LACKS_TABLE);
			rule = table_lookup(table, key);
		}
	}
	entry->key = key;
	entry->code.word = word;
	entry->code.rule = *rule;
	if (!file && runtime_steps_code(&env->runtime))
		entry->code.rule.kind = RULE_BY_RECIPE;
	else if (!file && env->isa->id == STACKWELL_ISA_X86_64 &&
		 !look_for_trampoline(env, address, &entry->code.rule))
		entry->key = 0;
	if (!file && entry->code.rule.kind == STACKWELL_RULE_FRAME_POINTER && wants_copies(env)) {
		entry->key = 0;
		return without_rule(env, word, CODE_LACKS_TABLE);
	}
	if (ARCH_ISA.has_no_records && env->isa->id == ARCH_ISA.id &&
	    entry->code.rule.kind == STACKWELL_RULE_FRAME_POINTER &&
	    !sw_code_rules_find(env, address, &entry->code.rule))
		entry->key = 0;
	entry->code.wants_sp = wants_sp(env);
	entry->code.shortcut = shortcut_for(&entry->code);
	entry->code.state = CODE_HAS_RULE;
	entry->code.null_is_root = file && null_frame_is_root(env->isa, env->frame_pointers);
	return &entry->code;
}

const struct code *sw_rule_cache_find(struct walk_env *env, u64 address)
{
	const struct code *code;

	if (address - env->start >= env->size) {
		enum code_state state = enter_mapping(env, address);

		if (state != CODE_HAS_RULE)
			return without_rule(env, frame_word_of_address(address), state);
		if (env_knows_code(env, address, &code))
			return code;
	}
	if (!env->file && runtime_names_code(&env->runtime))
		return left_to_recipe(env, frame_word_of_address(address));
	return compute(env, address);
}
