/* SPDX-License-Identifier: GPL-2.0 */
/* The rules whose caller may be on another stack, and so at any address. May run in NMI. */
#ifndef STACKWELL_OTHER_STACK_H
#define STACKWELL_OTHER_STACK_H

#include <stackwell/frame.h>

#define MAX_LOADS_OF_RULE 2

/* Words of Go's struct g, which have stayed in place since Go 1.4. */
#define GO_STACK_TOP 1
#define GO_THREAD 6
#define GO_SAVED_SP 7

HOT_INLINE bool rule_may_change_stacks(const struct stackwell_rule *rule)
{
	return rule->kind == STACKWELL_RULE_OTHER_STACK || rule->kind == STACKWELL_RULE_RESUME ||
	       rule->kind == STACKWELL_RULE_GO_SYSTEM_STACK ||
	       rule->kind == STACKWELL_RULE_GO_C_CALL;
}

/* Replaces *@pointer with the word that lies @offset bytes beyond it. */
static inline bool follow_pointer(const struct isa *isa, struct memory *memory, u64 *pointer,
				  s64 offset)
{
	return memory_read(memory, *pointer + offset, isa->word, pointer);
}

/* *@cfa comes as the rule's register plus its offset. Returns false if memory is unreadable. */
OUT_OF_LINE bool other_stack_cfa(const struct isa *isa, struct unwinder *unwinder,
				 const struct stackwell_rule *rule, u64 *cfa)
{
	struct memory *memory = &unwinder->memory;
	s64 word = isa->word, added = rule->addend;
	bool is_read = true;
	u64 depth = 0;

	switch (rule->kind) {
	case STACKWELL_RULE_OTHER_STACK:
		for (int i = 0; is_read && i < rule->other_register && i < MAX_LOADS_OF_RULE; i++)
			is_read = follow_pointer(isa, memory, cfa, 0);
		break;
	case STACKWELL_RULE_RESUME:
		return !rule->addend || follow_pointer(isa, memory, cfa, 0);
	case STACKWELL_RULE_GO_SYSTEM_STACK:
		*cfa = unwinder->thread_pointer;
		is_read = follow_pointer(isa, memory, cfa, rule->cfa_offset) &&
			  follow_pointer(isa, memory, cfa, GO_THREAD * word) &&
			  follow_pointer(isa, memory, cfa, rule->addend) &&
			  follow_pointer(isa, memory, cfa, GO_SAVED_SP * word);
		added = word;
		break;
	case STACKWELL_RULE_GO_C_CALL:
		is_read = memory_read(memory, *cfa, isa->word, &depth) &&
			  follow_pointer(isa, memory, cfa, word) &&
			  follow_pointer(isa, memory, cfa, GO_STACK_TOP * word);
		break;
	default:
		break;
	}
	*cfa += added - depth;
	return is_read;
}

#endif
