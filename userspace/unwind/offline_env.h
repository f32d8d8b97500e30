/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's answers to what a walk asks of its environment. They must equal the module's. */
#ifndef UNWIND_OFFLINE_ENV_H
#define UNWIND_OFFLINE_ENV_H

#include <string.h>

#include <stackwell/runtime_walk.h>
#include <stackwell/trampoline.h>

#include "base/sort.h"
#include "unwind/offline.h"

#define CACHED_CODES 256

struct walk_env {
	const struct offline_stack *stack;
	bool memo_code_holds;
	const struct stackwell_mapping *mapping; /* the latest found, or NULL */
	const struct table *table; /* likewise, with the frame word of its first byte */
	u64 table_word;
	bool has_sought_runtime; /* among all the mappings */
	u64 addresses[CACHED_CODES]; /* an unused place has one that belongs in another */
	struct code codes[CACHED_CODES];
	struct thread_runtime runtime; /* its identities and described are the host's to set */
};

static inline void env_begin(struct walk_env *env, const struct offline_stack *stack,
			     bool memo_code_holds)
{
	memset(env, 0, offsetof(struct walk_env, codes));
	env->runtime.evaluator.recipe = NULL;
	env->stack = stack;
	env->memo_code_holds = memo_code_holds;
	env->addresses[0] = 1;
}

static const void *env_block(struct walk_env *env, u64 block, u32 wanted)
{
	(void)wanted;
	return env->stack->block(env->stack->context, block);
}

static inline const void *env_scattered_block(struct walk_env *env, u64 block)
{
	return env_block(env, block, 1);
}

static u64 env_displaced_return(struct walk_env *env, u64 cfa)
{
	const struct offline_stack *stack = env->stack;

	return stack->displaced_return ? stack->displaced_return(stack->context, cfa) : 0;
}

static bool env_memo_code_holds(struct walk_env *env, u32 *cells)
{
	(void)cells;
	return env->memo_code_holds;
}

static inline const struct stackwell_mapping *env_mapping(struct walk_env *env, u64 address)
{
	const struct stackwell_mapping *mapping = env->mapping;
	const struct offline_stack *stack = env->stack;
	size_t count;

	if (mapping && address >= mapping->start && address < mapping->end)
		return mapping;
	count = count_up_to_address(stack->mappings, stack->nr_mappings, sizeof(*mapping), address);
	env->mapping = count ? &stack->mappings[count - 1] : NULL;
	return count && address < env->mapping->end ? env->mapping : NULL;
}

/* Returns the mapping's recipe, or NULL. The first that has one is the thread's runtime. */
static inline const struct recipe *env_meet_recipe(struct walk_env *env,
						   const struct stackwell_mapping *mapping)
{
	const struct offline_stack *stack = env->stack;
	const struct recipe *recipe;

	if (!stack->recipe || mapping->type != STACKWELL_MAPPING_FILE ||
	    mapping->offset + mapping->end - mapping->start >= RUNTIME_OFFSETS)
		return NULL;
	recipe = stack->recipe(stack->context, mapping->file);
	if (!recipe || env->runtime.evaluator.recipe)
		return recipe;
	runtime_begin(&env->runtime, env, recipe, mapping->start - mapping->offset,
		      stack->max_frames);
	env->runtime.thread_pointer = stack->thread_pointer;
	env->runtime.image = stack->image;
	env->runtime.scope = env->runtime.described->salt += 2;
	identities_begin_walk(env->runtime.identities);
	/* A copy lacks what that entry reads, so steps go without its result. */
	env->runtime.has_run_head = !stack->thread_pointer;
	env->runtime.head_end = WALK_GOES_ON;
	return recipe;
}

static inline void env_code_in_file(struct walk_env *env, u32 file, u64 offset, struct code *code)
{
	const struct offline_stack *stack = env->stack;

	code->word = frame_word_in_file(file, offset);
	code->null_is_root = null_frame_is_root(isa_by_id(stack->isa), stack->frame_pointers);
	if (stack->frame_pointers)
		return;
	if (!env->table || code->word - env->table_word >= TABLE_SPAN) {
		env->table = stack->table(stack->context, file, offset >> STACKWELL_TABLE_SHIFT);
		env->table_word = code->word - offset % TABLE_SPAN;
	}
	if (env->table)
		code->rule = *table_lookup(env->table, offset);
	else
		code->state = CODE_LACKS_TABLE;
}

static inline void env_generated_code(struct walk_env *env, u64 address, struct code *code)
{
	const struct offline_stack *stack = env->stack;
	u8 around[2 * TRAMPOLINE_REACH];

	for (u32 i = 0; !env->has_sought_runtime && i < stack->nr_mappings; i++)
		env_meet_recipe(env, &stack->mappings[i]);
	env->has_sought_runtime = true;
	if (runtime_steps_code(&env->runtime)) {
		code->rule.kind = RULE_BY_RECIPE;
		return;
	}
	if (stack->generated_rule && !stack->frame_pointers &&
	    !stack->generated_rule(stack->context, address, &code->rule)) {
		code->state = CODE_LACKS_TABLE;
		return;
	}
	if (code->rule.kind != STACKWELL_RULE_FRAME_POINTER || !stack->generated_code ||
	    stack->isa != STACKWELL_ISA_X86_64)
		return;
	if (stack->generated_code(stack->context, address - TRAMPOLINE_REACH, around,
				  sizeof(around)))
		trampoline_find_rule(around, &code->rule);
	else
		code->state = CODE_UNPROVED;
}

OUT_OF_LINE void env_find_code(struct walk_env *env, u64 address, struct code *code)
{
	const struct stackwell_mapping *mapping = env_mapping(env, address);

	code->word = frame_word_of_address(address);
	code->null_is_root = code->wants_sp = false;
	code->state = CODE_HAS_RULE;
	code->rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_FRAME_POINTER };
	if (mapping && mapping->type == STACKWELL_MAPPING_FILE) {
		u64 offset = address - mapping->start + mapping->offset;
		const struct recipe *recipe = env_meet_recipe(env, mapping);

		if (recipe && recipe_has_code_at(recipe, offset))
			code->rule.kind = recipe == env->runtime.evaluator.recipe ?
						  RULE_BY_RECIPE :
						  STACKWELL_RULE_FRAME_POINTER;
		else if (offset == STACKWELL_FRAME_OFFSET(offset))
			env_code_in_file(env, mapping->file, offset, code);
		else
			code->rule.kind = STACKWELL_RULE_NONE;
		if (recipe) {
			code->word = frame_word_in_runtime(recipe->number, offset);
			code->wants_sp = recipe->flags & STACKWELL_RECIPE_WANTS_SP;
		}
	} else if (mapping && mapping->type == STACKWELL_MAPPING_ANONYMOUS) {
		env_generated_code(env, address, code);
	} else {
		/* A probed function returns to the trampoline's first byte. */
		if (!mapping)
			mapping = env_mapping(env, address + 1);
		code->state = mapping && mapping->type == STACKWELL_MAPPING_RETURN_PROBE ?
				      CODE_RETURN_PROBE :
				      CODE_UNMAPPED;
	}
}

static inline bool env_knows_code(struct walk_env *env, u64 address, const struct code **code)
{
	u32 i = cache_place(address, CACHED_CODES);

	*code = &env->codes[i];
	return env->addresses[i] == address;
}

static inline const struct code *env_code(struct walk_env *env, u64 address)
{
	u32 i = cache_place(address, CACHED_CODES);

	if (unlikely(env->addresses[i] != address)) {
		env_find_code(env, address, &env->codes[i]);
		if (env->codes[i].state != CODE_HAS_RULE || env->stack->steps_only)
			env->codes[i].shortcut.kind = SHORTCUT_NONE;
		else
			env->codes[i].shortcut = shortcut_for(&env->codes[i]);
		env->addresses[i] = address;
	}
	return &env->codes[i];
}

#endif
