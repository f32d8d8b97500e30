// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's own unwinder takes the first prologue of a function to hold at every later address,
 * which is wrong in an epilogue and on a path that needs no frame. So its code is followed here.
 */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>
#include <stackwell/mips_frames.h>

#include "arch/mips_rules.h"

#define KNOWN_FRAME_BITS 12

/* One word, so that all CPUs can share it without a lock. */
union known_frame {
	struct {
		u32 key;
		struct mips_frame frame;
	};
	u64 word;
};

static u64 known_frames[1 << KNOWN_FRAME_BITS];

static bool is_in_low_memory(unsigned long address)
{
	return address >= CKSEG0 && address < CKSEG1 && pfn_valid(PFN_DOWN(CPHYSADDR(address)));
}

/* Its text comes before its data. Above that, reserved pages may be a hole that devices lie in. */
static bool is_in_image(unsigned long address)
{
	return is_in_low_memory(address) && address < (unsigned long)&init_task &&
	       PageReserved(pfn_to_page(PFN_DOWN(CPHYSADDR(address))));
}

static bool is_among_modules(unsigned long address)
{
#if defined(MODULES_VADDR)
	return address >= MODULES_VADDR && address < MODULES_END;
#elif defined(MODULE_START)
	return address >= MODULE_START && address < MODULE_END;
#else
	return is_vmalloc_addr((void *)address);
#endif
}

struct code_reader {
	unsigned long good_page; /* the last that was found to be in the image */
	unsigned long start, size; /* of all that may be read */
};

#define ANY_CODE ((struct code_reader){ .good_page = 1, .size = ULONG_MAX })

/* Other segments lead to devices without a fault. */
static bool read_code(void *context, u64 address, u32 *code)
{
	struct code_reader *reader = context;

	if (address - reader->start >= reader->size)
		return false;
	if (is_among_modules(address))
		return !get_kernel_nofault(*code, (u32 *)address);
	if (reader->good_page != (address & PAGE_MASK) && !is_in_image(address))
		return false;
	reader->good_page = address & PAGE_MASK;
	*code = READ_ONCE(*(u32 *)address);
	return true;
}

static struct mips_decoded instruction_at(unsigned long address)
{
	struct code_reader reader = ANY_CODE;
	u32 code;

	if (address % 4 || !read_code(&reader, address, &code))
		return mips_flow(MIPS_INVALID, 0, 0);
	return mips_decode(code, address);
}

bool sw_mips_follows_indirect_call(unsigned long return_address)
{
	struct mips_decoded call = instruction_at(return_address - 8);

	return call.flow == MIPS_CALLS && !call.target;
}

/* No function that gives a symbol's bounds is exported, but one that prints them is. */
static noinline bool confine_to_function(struct code_reader *reader, unsigned long address)
{
	char text[KSYM_SYMBOL_LEN], *plus;
	unsigned long offset;

	sprint_symbol(text, address);
	plus = strchr(text, '+');
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, &reader->size) != 2)
		return false;
	reader->start = address - offset;
	return true;
}

/* For a function that never returns, or whose return is out of reach. */
static bool find_rule_by_entry(struct mips_search *search, unsigned long pc, bool is_return,
			       struct stackwell_rule *rule)
{
	bool has_frame = is_return || search->met_call_in_frame;
	struct code_reader *reader = search->context;

	/* A tracer's trampoline is returned to, and has made no call. */
	if (is_return && instruction_at(pc - 8).flow != MIPS_CALLS)
		return false;
	/* A path that took a tail call would find the frame of another function. */
	return confine_to_function(reader, pc - is_return) &&
	       ((!is_return && mips_rule_by_entry(search, reader->start, pc, rule)) ||
		(has_frame && mips_rule_by_entry(search, reader->start, 0, rule)));
}

static u8 words_below(const struct stackwell_rule *rule, enum stackwell_tracked which)
{
	s32 bytes = -rule->where[which];

	if (rule->saved[which] == STACKWELL_SAVED_UNCHANGED)
		return 0;
	if (rule->saved[which] != STACKWELL_SAVED_AT_CFA || bytes % 8 || bytes > rule->cfa_offset)
		return MIPS_FRAME_LOST;
	return min(bytes / 8, MIPS_FRAME_LOST);
}

static noinline struct mips_frame find_frame(unsigned long pc, bool is_return)
{
	struct code_reader reader = ANY_CODE;
	struct stackwell_rule rule;
	struct mips_search search;

	if (is_in_low_memory(pc) && !is_in_image(pc))
		return (struct mips_frame){ MIPS_FRAME_OF_FREED_CODE };
	search.read = read_code;
	search.context = &reader;
	/* The kernel has no alloca(), so its stack pointer serves even beside a frame pointer. */
	if (!mips_rule_by_return(&search, pc, is_return, &rule) || rule.cfa_register != MIPS_SP) {
		if (search.met_exception_return)
			return (struct mips_frame){ MIPS_FRAME_OF_EXCEPTION };
		if (!find_rule_by_entry(&search, pc, is_return, &rule))
			return (struct mips_frame){ MIPS_FRAME_UNKNOWN };
	}
	if (rule.cfa_offset % 8 || rule.cfa_offset >= THREAD_SIZE)
		return (struct mips_frame){ MIPS_FRAME_UNKNOWN };
	return (struct mips_frame){ MIPS_FRAME_OF_FUNCTION, rule.cfa_offset / 8,
				    words_below(&rule, STACKWELL_TRACKED_RA),
				    words_below(&rule, STACKWELL_TRACKED_FP) };
}

/* Another module's code may be replaced, and a probe that is in the way of a search may go. */
struct mips_frame sw_mips_frame_at(unsigned long pc, bool is_return)
{
	u32 key = pc | is_return;
	u64 *place = &known_frames[hash_32(key, KNOWN_FRAME_BITS)];
	union known_frame known = { .word = READ_ONCE(*place) };
	bool fits_key = pc == (s32)pc && !(pc % 4);

	if (likely(fits_key && known.key == key))
		return known.frame;
	known = (union known_frame){ .key = key, .frame = find_frame(pc, is_return) };
	if (fits_key && known.frame.kind != MIPS_FRAME_UNKNOWN &&
	    (is_in_low_memory(pc) || within_module_core(pc, THIS_MODULE)))
		WRITE_ONCE(*place, known.word);
	return known.frame;
}
