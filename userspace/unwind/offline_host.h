/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's answers to what a walk asks of its host. They have to be the module's answers. */
#ifndef UNWIND_OFFLINE_HOST_H
#define UNWIND_OFFLINE_HOST_H

#include <stackwell/trampoline.h>
#include <stackwell/walk.h>

#include "unwind/offline.h"

#define CACHED_CODES 32

/* For one walk. All but the first two members begin as 0. */
struct walk_host {
	const struct offline_stack *stack;
	bool memo_code_holds;
	const struct stackwell_mapping *mapping; /* the latest found, or NULL */
	const struct table *table; /* likewise, with the frame word of its first byte */
	u64 table_word;
	u32 cached; /* a bit for each of these */
	u64 addresses[CACHED_CODES];
	struct code codes[CACHED_CODES];
};

static const void *host_block(struct walk_host *host, u64 block, u32 wanted)
{
	(void)wanted;
	return host->stack->block(host->stack->context, block);
}

static u64 host_displaced_return(struct walk_host *host, u64 cfa)
{
	const struct offline_stack *stack = host->stack;

	return stack->displaced_return ? stack->displaced_return(stack->context, cfa) : 0;
}

static bool host_memo_code_holds(struct walk_host *host)
{
	return host->memo_code_holds;
}

static u32 host_memo_check(const struct memo *memo, struct memory *memory, u32 count)
{
	return memo_check(memo, memory, count);
}

static inline const struct stackwell_mapping *host_mapping(struct walk_host *host, u64 address)
{
	const struct stackwell_mapping *mapping = host->mapping;
	u32 low = 0, high = host->stack->nr_mappings;

	if (mapping && address >= mapping->start && address < mapping->end)
		return mapping;
	while (low < high) {
		u32 middle = low + (high - low) / 2;

		mapping = &host->stack->mappings[middle];
		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return host->mapping = mapping;
	}
	return NULL;
}

static inline void host_code_in_file(struct walk_host *host, u32 file, u64 offset,
				     struct code *code)
{
	const struct offline_stack *stack = host->stack;

	code->word = frame_word_in_file(file, offset);
	code->in_file = true;
	if (stack->frame_pointers)
		return;
	if (!host->table || code->word - host->table_word >= TABLE_SPAN) {
		host->table = stack->table(stack->context, file, offset >> STACKWELL_TABLE_SHIFT);
		host->table_word = code->word - offset % TABLE_SPAN;
	}
	if (host->table)
		code->rule = *table_lookup(host->table, offset);
	else
		code->rule.kind = CODE_NO_TABLE;
}

static inline void host_generated_code(struct walk_host *host, u64 address, struct code *code)
{
	const struct offline_stack *stack = host->stack;
	u8 around[2 * TRAMPOLINE_REACH];

	if (!stack->generated_code || stack->isa != STACKWELL_ISA_X86_64)
		return;
	stack->generated_code(stack->context, address - TRAMPOLINE_REACH, around, sizeof(around));
	trampoline_find_rule(around, &code->rule);
}

OUT_OF_LINE void host_find_code(struct walk_host *host, u64 address, struct code *code)
{
	const struct stackwell_mapping *mapping = host_mapping(host, address);

	code->word = frame_word_of_address(address);
	code->in_file = false;
	code->rule.kind = STACKWELL_RULE_FRAME_POINTER;
	if (mapping && mapping->type == STACKWELL_MAPPING_FILE) {
		u64 offset = address - mapping->start + mapping->offset;

		if (offset == STACKWELL_FRAME_OFFSET(offset))
			host_code_in_file(host, mapping->file, offset, code);
		else
			code->rule.kind = STACKWELL_RULE_NONE;
	} else if (mapping && mapping->type == STACKWELL_MAPPING_ANONYMOUS) {
		host_generated_code(host, address, code);
	} else {
		/* A probed function returns to the trampoline's first byte. */
		if (!mapping)
			mapping = host_mapping(host, address + 1);
		code->rule.kind = mapping && mapping->type == STACKWELL_MAPPING_RETURN_PROBE ?
					  CODE_RETURN_PROBE :
					  CODE_UNMAPPED;
	}
}

static inline u32 host_cache_index(u64 address)
{
	return ((u32)address * 0x9e3779b1U) / (~0U / CACHED_CODES + 1);
}

static inline bool host_knows_code(struct walk_host *host, u64 address, const struct code **code)
{
	u32 i = host_cache_index(address);

	*code = &host->codes[i];
	return host->addresses[i] == address;
}

static inline const struct code *host_code(struct walk_host *host, u64 address)
{
	u32 i = host_cache_index(address);

	if (unlikely(host->addresses[i] != address || !(host->cached >> i & 1))) {
		host_find_code(host, address, &host->codes[i]);
		if (!host->stack->steps_only)
			host->codes[i].shortcut = shortcut_for(&host->codes[i].rule);
		host->addresses[i] = address;
		host->cached |= 1U << i;
	}
	return &host->codes[i];
}

#endif
