// SPDX-License-Identifier: GPL-2.0
#include "lib/recipes.h"

#define LOAD(to, from, type, field) \
	OP(LOAD, .a = (to), .b = (from), .c = sizeof(u64), .value = offsetof(struct type, field))

struct toy toy;

void toy_build(u32 depth)
{
	static char names[] = "one_two_three";

	require(depth <= TOY_MAX_DEPTH);
	for (size_t i = 0; i < TOY_FUNCTIONS; i++)
		toy.functions[i] = (struct toy_function){ 1, (uintptr_t)names + 3 * i, 5 + i };
	/* A page that has not been touched cannot be read. */
	*(volatile char *)names = names[0];
	*(volatile char *)&names[sizeof(names) - 1] = '\0';
	toy.top = 0;
	for (u32 i = 0; i < depth; i++) {
		toy.frames[i] =
			(struct toy_frame){ toy.top, (uintptr_t)&toy.functions[i % TOY_FUNCTIONS],
					    i };
		toy.top = (uintptr_t)&toy.frames[i];
	}
}

u32 toy_check(const struct sample *sample)
{
	u64 keys[TOY_FUNCTIONS] = { 0 }, next = toy.top;

	require(sample->runtime && sample->runtime->number == TOY_NUMBER);
	for (u32 i = sample->runtime_depth; i--;) {
		const struct toy_frame *frame = (const void *)(uintptr_t)next;
		const struct runtime_frame *sent = &sample->runtime_from_root[i];
		size_t function;

		require(frame && sent->position == frame->position);
		function = (frame->function - (uintptr_t)toy.functions) / sizeof(*toy.functions);
		keys[function] = keys[function] ?: sent->key;
		for (size_t other = 0; other < TOY_FUNCTIONS; other++)
			require((keys[other] == sent->key) == (other == function));
		next = frame->caller;
	}
	require(sample->runtime->end != STACKWELL_END_WHOLE || !next);
	return sample->runtime_depth;
}

void toy_recipe_init(struct simple_recipe *recipe, u32 file, u64 base)
{
	*recipe = (struct simple_recipe){
		.head = { .size = sizeof(recipe->head), .file = file, .number = TOY_NUMBER,
			  .nr_ops = TOY_OPS, .ops = (uintptr_t)recipe->ops,
			  .entries = { TOY_HEAD, TOY_NEXT, TOY_IDENTIFY, TOY_DESCRIBE, TOY_CODE } },
		.ops = {
			[TOY_HEAD] = OP(LOAD, .a = 1, .b = base ? STACKWELL_RECIPE_BASE : 0,
					.c = sizeof(u64), .value = (uintptr_t)&toy.top - base),
			OP(GO_ON),
			[TOY_NEXT] = OP(JUMP_IF_EQUAL, .a = 1, .target = TOY_ROOT),
			LOAD(7, 1, toy_frame, function),
			LOAD(8, 1, toy_frame, position),
			[TOY_EMIT] = OP(EMIT, .a = 7, .c = 8),
			LOAD(1, 1, toy_frame, caller),
			OP(GO_ON),
			[TOY_ROOT] = OP(END, .value = STACKWELL_END_WHOLE),
			[TOY_IDENTIFY] = LOAD(7, 1, toy_function, stamp),
			OP(MIX, .a = 3, .b = 7),
			OP(GO_ON),
			[TOY_DESCRIBE] = LOAD(7, 1, toy_function, stamp),
			OP(PUT, .b = 7, .target = TOY_STAMP),
			LOAD(7, 1, toy_function, name),
			LOAD(8, 1, toy_function, name_size),
			[TOY_COPY] = OP(COPY, .b = 7, .c = 8, .target = TOY_NAME),
			OP(GO_ON),
			[TOY_ENDLESS_LOOP] = OP(JUMP_IF_EQUAL, .target = TOY_ENDLESS_LOOP),
			[TOY_CODE] = OP(END, .value = STACKWELL_END_ABSENT),
		},
	};
}

struct stackwell_op random_op(u64 *seed, u32 nr_ops)
{
	struct stackwell_op op = { .code = random_below(seed, STACKWELL_OP_COUNT) };

	op.a = 1 + random_below(seed, STACKWELL_RECIPE_REGISTERS - 1);
	op.b = random_below(seed, 9);
	op.c = 1 << random_below(seed, 4);
	op.target = random_below(seed, nr_ops);
	op.value = 8LL * random_below(seed, 8);
	if (op.code == STACKWELL_OP_END)
		op.value = random_below(seed, STACKWELL_END_COUNT);
	else if (!random_below(seed, 4))
		op.value = (__s64)random_next(seed) >> random_below(seed, 64);
	return op;
}

void random_recipe_init(struct simple_recipe *recipe, u32 file, u64 *seed)
{
	toy_recipe_init(recipe, file, 0);
	recipe->head.flags = random_below(seed, 2 * STACKWELL_RECIPE_NAMES_CODE);
	if (!random_below(seed, 3))
		return;
	recipe->head.number = random_below(seed, TOY_NUMBER);
	recipe->head.entries[STACKWELL_ENTRY_CODE] = random_below(seed, TOY_OPS);
	/* So that every frame in the test's own file is the recipe's to step from. */
	recipe->head.code_size = random_below(seed, 2) ? 0 : random_next(seed);
	if (!random_below(seed, 4))
		recipe->head.entries[random_below(seed, STACKWELL_ENTRY_COUNT)] = TOY_ENDLESS_LOOP;
	for (u32 changes = random_below(seed, 2) ? 2 : 2 * TOY_OPS; changes; changes--) {
		u32 place = random_below(seed, TOY_OPS - 1);

		recipe->ops[place] = random_op(seed, TOY_OPS);
	}
}

int recipe_load(const struct sampler *sampler, const struct stackwell_recipe *recipe)
{
	return ioctl(sampler->fd, STACKWELL_IOC_LOAD_RECIPE, recipe);
}
