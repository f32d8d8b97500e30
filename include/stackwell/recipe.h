/* SPDX-License-Identifier: GPL-2.0 */
/* A recipe is a small program that reads a runtime's own frames. */
#ifndef STACKWELL_RECIPE_H
#define STACKWELL_RECIPE_H

#include <stackwell/portable.h>

struct recipe {
	u32 nr_ops;
	u32 number;
	u32 flags;
	u32 ordinal; /* how many its sampler had been given before it */
	u32 entries[STACKWELL_ENTRY_COUNT];
	u32 code_offset;
	u32 code_size;
	struct stackwell_op ops[];
};

static inline size_t recipe_size(u32 nr_ops)
{
	return sizeof(struct recipe) + nr_ops * sizeof(struct stackwell_op);
}

static inline bool op_is_valid(const struct stackwell_op *op, u32 nr_ops)
{
	if ((op->a | op->b | op->c) >= STACKWELL_RECIPE_REGISTERS)
		return false;
	switch (op->code) {
	case STACKWELL_OP_LOAD:
	case STACKWELL_OP_TRY_LOAD:
		return op->a && op->c && !(op->c & (op->c - 1));
	case STACKWELL_OP_JUMP_IF_EQUAL:
	case STACKWELL_OP_JUMP_IF_UNEQUAL:
	case STACKWELL_OP_JUMP_IF_BELOW:
		return op->target < nr_ops;
	case STACKWELL_OP_END:
		return (u64)op->value < STACKWELL_END_COUNT;
	case STACKWELL_OP_COPY:
	case STACKWELL_OP_PUT:
		return op->target <= 0xff;
	case STACKWELL_OP_GO_ON:
	case STACKWELL_OP_EMIT:
	case STACKWELL_OP_FORGET:
		return true;
	default:
		return op->a && op->code < STACKWELL_OP_COUNT;
	}
}

/* After this, no run can index out of bounds or leave the recipe. */
static inline bool recipe_is_valid(const struct recipe *recipe)
{
	for (u32 i = 0; i < recipe->nr_ops; i++) {
		if (!op_is_valid(&recipe->ops[i], recipe->nr_ops))
			return false;
	}
	for (u32 i = 0; i < STACKWELL_ENTRY_COUNT; i++) {
		if (recipe->entries[i] >= recipe->nr_ops)
			return false;
	}
	return recipe->ops[recipe->nr_ops - 1].code <= STACKWELL_OP_END &&
	       recipe->number < STACKWELL_RECIPE_NUMBERS &&
	       recipe->flags < 2 * STACKWELL_RECIPE_NAMES_CODE;
}

/* Whether the code at @offset of the recipe's file counts as generated. */
static inline bool recipe_has_code_at(const struct recipe *recipe, u64 offset)
{
	return offset - recipe->code_offset < recipe->code_size;
}

#endif
