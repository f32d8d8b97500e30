/* SPDX-License-Identifier: GPL-2.0 */
/* The module as the host of the shared walk: its memory and its code. May run in NMI. */
#ifndef STACKWELL_WALK_ENV_H
#define STACKWELL_WALK_ENV_H

#include <stackwell/delta.h>

#include "walk/in_place.h"
#include "walk/pages.h"
#include "maps/spaces.h"

#define CODE_CACHE_BITS 11
#define MAX_CROSSINGS 32
#define NO_TAG (~0ULL)

struct cached_code {
	u64 address;
	u64 tag; /* the space's id, and the index of the mapping in it */
	struct code code;
} __aligned(64);

/* A mapping that a walk has had frames in. */
struct crossing {
	u64 address; /* of one of those */
	u32 mapping;
	u32 cells; /* how many were logged on leaving it last; in a memo, how many came after */
};

struct crossings {
	u32 count;
	struct crossing list[MAX_CROSSINGS];
};

struct walk_env {
	u64 tag; /* of the mapping that the walk is in, which has been checked */
	struct cached_code *cache;
	struct walk walk;
	const struct isa *isa;
	const struct space *space; /* or NULL */
	bool space_is_exact;
	bool frame_pointers;
	bool checks_in_place;
	bool found_generated_code; /* at an address that was not cached */
	u64 layout; /* of the mappings, when the walk began */
	u64 now;
	struct crossing *crossing; /* the latest, or NULL */
	bool too_many_crossings;
	const struct crossings *memo_crossings;
	struct code uncached;
	struct stackwell_registers registers;
	struct crossings crossings;
	struct user_pages pages;
};

const struct code *sw_rule_cache_find(struct walk_env *env, u64 address);
bool sw_rule_cache_check_memo(struct walk_env *env);
/* After a walk that ended as not ready: whether its space is good enough for the reader. */
bool sw_rule_cache_lack_only_a_table(const struct walk_env *env);
u64 sw_rule_cache_displaced_return(struct walk_env *env, u64 cfa);

static inline struct cached_code *env_cache_entry(struct walk_env *env, u64 address)
{
	return &env->cache[hash_32(address, CODE_CACHE_BITS)];
}

static inline bool env_knows_code(struct walk_env *env, u64 address, const struct code **code)
{
	struct cached_code *entry = env_cache_entry(env, address);

	*code = &entry->code;
	return likely(entry->address == address) && likely(entry->tag == env->tag);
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

static inline u64 env_displaced_return(struct walk_env *env, u64 cfa)
{
	return sw_rule_cache_displaced_return(env, cfa);
}

static inline u32 env_memo_check(const struct memo *memo, struct memory *memory, u32 count)
{
	return memory->env->checks_in_place ? sw_memo_check_in_place(memo, count) :
					      memo_check(memo, memory, count);
}

static inline bool env_memo_code_holds(struct walk_env *env)
{
	return env->space_is_exact || sw_rule_cache_check_memo(env);
}

#endif
