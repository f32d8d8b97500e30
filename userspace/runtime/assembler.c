// SPDX-License-Identifier: GPL-2.0
#include "runtime/assembler.h"

#include <string.h>

static struct assembly {
	VECTOR(struct stackwell_op) ops;
	VECTOR(u32) places; /* of the labels after those of the ends */
	u32 entries[STACKWELL_ENTRY_COUNT];
} assembly;

void assemble_entry(enum stackwell_entry entry)
{
	assembly.entries[entry] = assembly.ops.count;
}

void assemble(enum stackwell_opcode code, u8 a, u8 b, u8 c, u32 target, s64 value)
{
	*vector_push(&assembly.ops) = (struct stackwell_op){ code, a, b, c, target, value };
}

struct label label_new(void)
{
	*vector_push(&assembly.places) = 0;
	return (struct label){ STACKWELL_END_COUNT + assembly.places.count - 1 };
}

void label_place(struct label label)
{
	assembly.places.items[label.number - STACKWELL_END_COUNT] = assembly.ops.count;
}

struct label label_of_end(enum stackwell_end end)
{
	return (struct label){ end };
}

struct recipe *assembler_finish(u32 flags)
{
	u32 first_end = assembly.ops.count;
	struct recipe *recipe;

	for (u32 end = 0; end < STACKWELL_END_COUNT; end++)
		assemble(STACKWELL_OP_END, 0, 0, 0, 0, end);
	recipe = xmalloc(recipe_size(assembly.ops.count));
	*recipe = (struct recipe){ .nr_ops = assembly.ops.count, .flags = flags };
	memcpy(recipe->entries, assembly.entries, sizeof(recipe->entries));
	for (u32 i = 0; i < recipe->nr_ops; i++) {
		struct stackwell_op op = assembly.ops.items[i];

		if (op.code >= STACKWELL_OP_JUMP_IF_EQUAL && op.code <= STACKWELL_OP_JUMP_IF_BELOW)
			op.target = op.target < STACKWELL_END_COUNT ?
					    first_end + op.target :
					    assembly.places.items[op.target - STACKWELL_END_COUNT];
		recipe->ops[i] = op;
	}
	vector_free(&assembly.ops);
	vector_free(&assembly.places);
	assembly = (struct assembly){ 0 };
	return recipe;
}
