/* SPDX-License-Identifier: GPL-2.0 */
/* A toy JIT, whose code keeps no frame pointer, and the recipe that steps from it and names it. */
#ifndef SELFTESTS_TOY_JIT_H
#define SELFTESTS_TOY_JIT_H

#include "lib/mappings.h"
#include "lib/recipes.h"

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_TOY_JIT 1
#endif

#define JIT_NUMBER 778
#define JIT_FRAME_BYTES 32
#define JIT_METHODS 200
#define JIT_OPS_PER_ENTRY 24
#define JIT_OPS (STACKWELL_ENTRY_COUNT * JIT_OPS_PER_ENTRY)

/* The object "address, 0". Its parts are so many methods in a row, each at its index among them. */
struct jit_method {
	u64 stamp;
	u64 first_part;
	u64 nr_parts;
	u64 unreadable_part; /* if not 0, an address that is loaded from after those */
};

struct jit {
	struct jit_method code; /* what every address in generated code is */
	u64 frame_bytes; /* that identifying those leaves */
	u64 note; /* likewise */
	u64 emitted; /* a method that takes the place of frames, at their height plus the note */
	u64 lowest_emitted; /* the least height of those; the leaf's is 0 */
	u64 thread; /* the only object of the second chain, or 0 */
	struct jit_method methods[JIT_METHODS];
};

extern struct jit jit;

enum jit_tag {
	JIT_ADDRESS,
	JIT_SITE,
	JIT_NOTE,
	JIT_STAMP
};

struct jit_recipe {
	struct stackwell_recipe head;
	struct stackwell_op ops[JIT_OPS];
};

/* It calls itself @height times, and then makes the system call @number with two arguments. */
typedef void jit_function(u64 height, u64 second, u64 first, u64 number);
/* In this program's file. The other two are where it is interrupted, and where it returns to. */
extern jit_function jit_code;
extern const u8 jit_leaf[], jit_return[];
/* The second argument of jit_tick()'s system call. */
extern char jit_name[];

void jit_reset(void);
/* Returns a copy of jit_code() in anonymous memory. */
jit_function *jit_generate(void);
/* As tick(1), under @height frames of @code more than the one. */
void jit_tick(jit_function *code, u64 height);
/* A subject's body: runs jit_code() at many heights, in many ways. */
void jit_run_for_ever(void *unused);

/* @code is this program's mapping. */
void jit_recipe_init(struct jit_recipe *recipe, const struct stackwell_mapping *code);
/* Replaces a few operations at random. It stays valid. */
void jit_recipe_spoil(struct jit_recipe *recipe, u64 *seed);

static inline struct stackwell_op *jit_entry(struct jit_recipe *recipe, enum stackwell_entry entry)
{
	return &recipe->ops[entry * JIT_OPS_PER_ENTRY];
}

static inline bool word_is_described(u64 word)
{
	return word / STACKWELL_FRAME_DESCRIBED == 1;
}

#endif
