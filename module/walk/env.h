/* SPDX-License-Identifier: GPL-2.0 */
/* The module's answers to what a walk asks of its environment. May run in NMI. */
#ifndef STACKWELL_WALK_ENV_H
#define STACKWELL_WALK_ENV_H

#include <linux/hash.h>
#include <stackwell/delta.h>
#include <stackwell/runtime_walk.h>

#include "maps/mappings.h"
#include "walk/return_probes.h"

#define CODE_CACHE_BITS 11

/* A file's code is known by its frame word, so all processes share it wherever they map it. */
struct cached_code {
	u64 key;
	struct code code;
} __aligned(64);

struct walk_env {
	/* Of the mapping that the walk is in. */
	u64 start;
	u64 size; /* 0 before the first */
	u64 key_of_start;
	const struct mapped_file *file;
	const struct recipe *recipe; /* the file's, or NULL */
	struct mapping *mapping; /* the list may give its last place to another */

	struct cached_code *cache;
	struct walk walk;
	const struct isa *isa;
	u64 image;
	bool frame_pointers;
	struct thread_memo *slot; /* that has the walk's memo, or NULL */
	const struct memo_mappings *memo_mappings;
	const struct checkpoint *foreseen; /* where a copy of the stack may end, or NULL */
	u32 nr_recipes; /* that had been loaded when the sample began. It uses no others. */
	u32 followed; /* by sw_code_rules_find(), in this sample */
	struct thread_runtime runtime;
	struct code uncached;
	struct stackwell_registers registers;
	struct user_pages pages;
	struct mappings mappings;
	struct runtime_walk runtime_walk;
};

/* These two are in rule_cache.c. */
const struct code *sw_rule_cache_find(struct walk_env *env, u64 address);
void sw_rule_cache_leave_mapping(struct walk_env *env);

static inline struct cached_code *env_cache_entry(struct walk_env *env, u64 key)
{
	return &env->cache[hash_64(key, CODE_CACHE_BITS)];
}

static inline bool env_knows_code(struct walk_env *env, u64 address, const struct code **code)
{
	u64 offset = address - env->start, key = env->key_of_start + offset;
	struct cached_code *entry = env_cache_entry(env, key);

	*code = &entry->code;
	return likely(offset < env->size) && likely(entry->key == key);
}

static inline const struct code *env_code(struct walk_env *env, u64 address)
{
	const struct code *code;

	return env_knows_code(env, address, &code) ? code : sw_rule_cache_find(env, address);
}

static inline const void *env_block(struct walk_env *env, u64 block, u32 wanted)
{
	return sw_pages_block(&env->pages, block, wanted);
}

static inline const void *env_scattered_block(struct walk_env *env, u64 block)
{
	return sw_pages_scattered_block(&env->pages, block);
}

static inline const struct recipe *env_recipe_of(const struct walk_env *env,
						 const struct mapping *mapping)
{
	/* Pairs with add_recipe(). */
	const struct recipe *recipe =
		mapping->file ? smp_load_acquire(&mapping->file->recipe) : NULL;
	u64 end = mapping->range.offset + mapping->range.end - mapping->range.start;

	return recipe && recipe->ordinal < env->nr_recipes && end < RUNTIME_OFFSETS ? recipe : NULL;
}

static inline u64 env_displaced_return(struct walk_env *env, u64 cfa)
{
	const void *cursor = sw_return_probe_first();
	struct return_probe probe;

	for (int i = 0; i < MAX_RETURN_PROBES && sw_return_probe_next(env->isa, &cursor, &probe);
	     i++) {
		if (probe.cfa == cfa)
			return probe.return_address;
	}
	return 0;
}

static inline bool env_memo_code_holds(struct walk_env *env, u32 *cells)
{
	return sw_mappings_check_memo(&env->mappings, env->memo_mappings, cells);
}

#endif
