// SPDX-License-Identifier: GPL-2.0
/*
 * Tables with the unwind step. The input is a header, rules and stack words, all kept small so that
 * they often point at each other. A second walk, after a change, must equal the plain one.
 */
#include <stdint.h>

#include "reader/unwind/fast_walk.h"

#define NR_RULES 8
#define ROW_BYTES 16
#define STACK_BYTES (2 * BLOCK_BYTES)

struct input {
	u8 isa;
	u8 max_frames;
	u8 max_markers;
	u8 room; /* of the second walk's log, and in the arena */
	u8 changed_word;
	u8 changed_to;
	u8 second_pc;
	u8 stack_start;
	u8 pc;
	u8 link;
	u8 r[STACKWELL_NR_REGISTERS];
	struct stackwell_rule rules[NR_RULES];
	u16 words[STACK_BYTES / 8];
};

static _Alignas(8) u8 memory[STACK_BYTES];

static const void *block_at(void *context, u64 address)
{
	(void)context;
	return address < STACK_BYTES ? memory + address : NULL;
}

static const struct table *table_of(void *context, u32 file, u32 index)
{
	return file == 1 && !index ? context : NULL;
}

static u64 displaced_return(void *context, u64 cfa)
{
	(void)context;
	return cfa % 96;
}

static void store(const struct isa *isa, size_t index, u64 value)
{
	memcpy(memory + index * isa->word, &value, isa->word);
}

static void walk_both_ways(const struct isa *isa, const struct offline_stack *stack,
			   struct slot *slot, u32 room, u32 arena_size)
{
	static struct fast_walk fast;
	static struct offline_walker *walker;
	struct offline_stack by_steps = *stack;
	struct offline_chain plain;

	walker = walker ?: offline_walker_create();
	by_steps.steps_only = true;
	plain = offline_walk(walker, &by_steps);
	fast_walk_run(&fast, isa, stack, slot, room);
	slot_receive(slot, &fast);
	if (plain.end == STACKWELL_END_ABSENT || plain.end >= STACKWELL_END_COUNT ||
	    plain.nr_words > stack->max_frames + stack->max_markers || fast.walk.end != plain.end ||
	    !slot_has_chain(slot, &plain))
		abort();
	slot_update(slot, &fast, arena_size);
}

static void walk_twice(const struct isa *isa, const struct input *input, struct table *table)
{
	static const struct stackwell_mapping mappings[] = {
		{ 0, 128, 0, 1, STACKWELL_MAPPING_FILE },
		{ 128, 192, 0, 0, STACKWELL_MAPPING_ANONYMOUS },
		{ 200, 208, 0, 0, STACKWELL_MAPPING_RETURN_PROBE },
		{ 208, 216, 0, 2, STACKWELL_MAPPING_FILE },
	};
	u32 arena_size = 256 * (256 - input->room);
	static struct slot slot;
	struct offline_stack stack = {
		.isa = isa->id,
		.registers = { .pc = input->pc,
			       .link = input->link,
			       .address_mask = ~0ULL,
			       .known = ~0U },
		.stack_start = input->stack_start * 8ULL,
		.mappings = mappings,
		.nr_mappings = ARRAY_SIZE(mappings),
		.max_frames = 1 + input->max_frames,
		.max_markers = input->max_markers,
		.context = table,
		.block = block_at,
		.displaced_return = displaced_return,
		.table = table_of,
	};

	for (size_t i = 0; i < STACKWELL_NR_REGISTERS; i++)
		stack.registers.r[i] = input->r[i] * 4ULL;
	memset(memory, 0, sizeof(memory));
	for (size_t i = 0; i < ARRAY_SIZE(input->words); i++)
		store(isa, i, (s16)input->words[i]);
	walk_both_ways(isa, &stack, &slot, FAST_WALK_WORDS, arena_size);
	store(isa, input->changed_word, input->changed_to);
	stack.registers.pc ^= input->second_pc;
	walk_both_ways(isa, &stack, &slot, input->room ? 1 + input->room : FAST_WALK_WORDS,
		       arena_size);
	walk_both_ways(isa, &stack, &slot, FAST_WALK_WORDS, arena_size);
	slot_evict(&slot);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct table *table = xmalloc(table_size(NR_RULES, NR_RULES));
	struct input input = { 0 };
	const struct isa *isa;

	memcpy(&input, bytes, MIN(size, sizeof(input)));
	table->nr_rows = table->nr_rules = NR_RULES;
	memcpy(table->rules, input.rules, sizeof(input.rules));
	for (int i = 0; i < NR_RULES; i++)
		table_rows(table)[i] = (struct stackwell_row){ i * ROW_BYTES, i };
	isa = isa_by_id(input.isa);
	if (table_is_valid(table))
		walk_twice(isa, &input, table);
	free(table);
	return 0;
}
