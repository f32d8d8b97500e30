/* SPDX-License-Identifier: GPL-2.0 */
/* A toy runtime, whose frames are a linked list, and recipes to read it or to do harm. */
#ifndef SELFTESTS_RECIPES_H
#define SELFTESTS_RECIPES_H

#include "lib/sampler.h"

#define TOY_NUMBER 777
#define TOY_FUNCTIONS 3
#define TOY_MAX_DEPTH 2000

/* Its pointers are numbers, so that they can be wild. */
struct toy {
	u64 top;
	struct toy_function {
		u64 stamp;
		u64 name;
		u64 name_size;
	} functions[TOY_FUNCTIONS];
	struct toy_frame {
		u64 caller;
		u64 function;
		u64 position;
	} frames[TOY_MAX_DEPTH]; /* from the root */
};

extern struct toy toy;

/* Where things are in the toy's recipe. */
enum toy_op {
	TOY_HEAD,
	TOY_NEXT = TOY_HEAD + 2,
	TOY_EMIT = TOY_NEXT + 3,
	TOY_ROOT = TOY_EMIT + 3,
	TOY_IDENTIFY,
	TOY_DESCRIBE = TOY_IDENTIFY + 3,
	TOY_COPY = TOY_DESCRIBE + 4,
	TOY_ENDLESS_LOOP = TOY_COPY + 2,
	TOY_CODE,
	TOY_OPS
};

enum toy_tag {
	TOY_STAMP,
	TOY_NAME
};

struct simple_recipe {
	struct stackwell_recipe head;
	struct stackwell_op ops[TOY_OPS];
};

#define OP(name, ...) ((struct stackwell_op){ .code = STACKWELL_OP_##name, __VA_ARGS__ })

/* The functions take turns from the root, and each frame's position is its depth. */
void toy_build(u32 depth);
/* Requires the sample's runtime frames to be the toy's, as far as they go. Returns their count. */
u32 toy_check(const struct sample *sample);

/* With a @base of 0 the toy's address is a constant, so that the recipe suits any file. */
void toy_recipe_init(struct simple_recipe *recipe, u32 file, u64 base);
/* A valid one, in a recipe of up to 256. It favours the registers that hold addresses. */
struct stackwell_op random_op(u64 *seed, u32 nr_ops);
/* A valid one: the toy's, or under another number that with a loop or with random operations. */
void random_recipe_init(struct simple_recipe *recipe, u32 file, u64 *seed);
int recipe_load(const struct sampler *sampler, const struct stackwell_recipe *recipe);

#endif
