/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's unwind tables hold only where a function makes calls: not in a prologue or an
 * epilogue, and often not in assembly. So an interrupted function is first followed to its next
 * call or to its return, with what its instructions do to the stack.
 */
#ifndef STACKWELL_ARM_PATH_H
#define STACKWELL_ARM_PATH_H

#include <linux/module.h>
#include <linux/uaccess.h>

#include "arch/frame_chain.h"

#define FP 11
#define SP 13
#define LR 14
#define PC 15

#define ALWAYS 0xe
#define PUSH_LINK 0xe52de004

/* Of the link register or the frame pointer. */
struct path_register {
	u32 value; /* or 0 if the path has lost it */
	u32 pushed_at; /* by the path, which writes nothing; or 0 */
	u32 pushed;
	bool may_be_a_spill; /* it was stored without a push */
};

struct arm_path {
	u32 pc;
	u32 sp;
	struct path_register link;
	struct path_register fp;
};

enum path_event {
	PATH_GOES_ON,
	PATH_CALLS, /* at pc */
	PATH_RETURNS, /* to pc */
	PATH_IS_LOST,
};

/* Needs interrupts off. */
static inline const struct module *module_at(unsigned long address)
{
	const struct module *module;

	if (within_module(address, THIS_MODULE))
		return THIS_MODULE;
	/* The list's head is in the kernel's image, and is no module. */
	list_for_each_entry_rcu(module, &THIS_MODULE->list, list, irqs_disabled())
	{
		if (!virt_addr_valid(module) && READ_ONCE(module->state) != MODULE_STATE_UNFORMED &&
		    within_module(address, module))
			return module;
	}
	return NULL;
}

/* Of the kernel's or a module's memory; else 0. Any other address could be a device's. */
static inline u32 kernel_word(u32 address)
{
	u32 code;

	/* Modules have an area of their own, until that is full. */
	if (address % 4 ||
	    !(virt_addr_valid((void *)address) ||
	      address - MODULES_VADDR < MODULES_END - MODULES_VADDR || module_at(address)))
		return 0;
	return get_kernel_nofault(code, (u32 *)address) ? 0 : code;
}

/* bl or blx, under any condition. */
static inline bool is_call(u32 code)
{
	return code >> 28 != 0xf &&
	       (code_field(code, 24, 4) == 0xb || code_field(code, 4, 24) == 0x12fff3);
}

static inline struct path_register *path_register(struct arm_path *path, u32 number)
{
	return number == LR ? &path->link : number == FP ? &path->fp : NULL;
}

static inline enum path_event path_move_stack(struct arm_path *path, u32 sp)
{
	path->sp = sp;
	if (path->link.pushed_at < sp)
		path->link.pushed_at = 0;
	if (path->fp.pushed_at < sp)
		path->fp.pushed_at = 0;
	return PATH_GOES_ON;
}

static inline enum path_event path_overwrite(struct arm_path *path, u32 number, u32 value)
{
	if (path_register(path, number))
		path_register(path, number)->value = value;
	if (number == SP && value)
		return path_move_stack(path, value);
	return number == SP || number == PC ? PATH_IS_LOST : PATH_GOES_ON;
}

static inline void path_push(struct arm_path *path, u32 number, u32 address, bool moves)
{
	struct path_register *saved = path_register(path, number);

	if (saved && !saved->pushed_at)
		*saved = (struct path_register){ saved->value, address, saved->value, !moves };
}

static inline enum path_event path_load(const struct kernel_walk *walk, struct arm_path *path,
					u32 number, u32 address)
{
	struct path_register *saved = path_register(path, number == PC ? LR : number);
	unsigned long value = 0;

	if (!saved)
		return path_overwrite(path, number, 0);
	if (address == saved->pushed_at)
		value = saved->pushed;
	else
		sw_kernel_walk_read(walk, (void *)address, &value);
	saved->value = value;
	return number == PC ? PATH_RETURNS : PATH_GOES_ON;
}

/* ldm or stm. */
static inline enum path_event path_transfer_many(const struct kernel_walk *walk,
						 struct arm_path *path, u32 code)
{
	u32 form = code_field(code, 16, 12), bytes = 4 * hweight16(code), address = path->sp;
	enum path_event event = PATH_GOES_ON;
	bool pushes = form == 0x92d, pops = form == 0x8bd;

	if (!pushes && !pops && (form & 0x2f) == 0x2d)
		return PATH_IS_LOST;
	address -= pushes ? bytes : 0;
	for (u32 number = 0; number <= PC && event == PATH_GOES_ON; number++) {
		if (!(code & BIT(number)))
			continue;
		if (pushes)
			path_push(path, number, address, true);
		else if (pops)
			event = path_load(walk, path, number, address);
		else if (code & BIT(20))
			event = path_overwrite(path, number, 0);
		address += 4;
	}
	if (pushes || pops)
		path_move_stack(path, pops ? address : path->sp - bytes);
	return event;
}

/* A load or a store of @count registers, at a constant distance from the stack pointer. */
static inline enum path_event path_transfer(const struct kernel_walk *walk, struct arm_path *path,
					    u32 code, u32 distance, u32 count, bool loads)
{
	u32 moved = code & BIT(23) ? path->sp + distance : path->sp - distance;
	u32 address = code & BIT(24) ? moved : path->sp, first = code_field(code, 12, 4);
	bool moves = !(code & BIT(24)) || code & BIT(21);
	enum path_event event = PATH_GOES_ON;

	for (u32 i = 0; i < count && event == PATH_GOES_ON; i++) {
		if (loads)
			event = path_load(walk, path, first + i, address + 4 * i);
		else
			path_push(path, first + i, address + 4 * i, moves);
	}
	if (moves)
		path_move_stack(path, moved);
	return event;
}

/* The data-processing instructions. Only sums with the two pointers are worked out. */
static inline enum path_event path_compute(struct arm_path *path, u32 code)
{
	bool is_move = (code & 0x0fff0ff0) == 0x01a00000;
	u32 operation = code_field(code, 20, 8), to = code_field(code, 12, 4);
	u32 from = is_move ? code % 16 : code_field(code, 16, 4);
	u32 constant = ror32(code % 256, 2 * code_field(code, 8, 4));
	u32 base = from == SP ? path->sp : from == FP ? path->fp.value : 0;

	if (is_move && to == PC && from == LR)
		return PATH_RETURNS;
	/* Comparisons, hints and moves to the status register write none of these. */
	if ((operation & 0xd9) == 0x11 || (operation & 0xdb) == 0x12)
		return PATH_GOES_ON;
	if (base && (is_move || operation == 0x28 || operation == 0x24))
		return path_overwrite(path, to,
				      is_move		? base :
				      operation == 0x28 ? base + constant :
							  base - constant);
	/* Multiplications have other fields, and 15 in this one where they add nothing. */
	return path_overwrite(path, to == PC && (code & 0x0f900090) == 0x01000080 ? 0 : to, 0);
}

/* Any unconditional instruction but a branch. */
static inline enum path_event path_execute(const struct kernel_walk *walk, struct arm_path *path,
					   u32 code)
{
	bool is_at_stack = code_field(code, 16, 4) == SP, loads = code & BIT(20);

	if (code_field(code, 4, 24) == 0x12fff1) /* bx */
		return code % 16 == LR ? PATH_RETURNS : PATH_IS_LOST;
	if ((code & 0x0ff000f0) == 0x07f000f0) /* udf */
		return PATH_IS_LOST;
	if (is_at_stack && (code & 0x0e5000d0) == 0x004000d0) /* ldrd, strd */
		return path_transfer(walk, path, code, (code >> 4 & 0xf0) | code % 16, 2,
				     !(code & BIT(5)));
	switch (code_field(code, 25, 3)) {
	case 0:
	case 1:
		return path_compute(path, code);
	case 2:
		if (is_at_stack && !(code & BIT(22)))
			return path_transfer(walk, path, code, code % 4096, 1, loads);
		fallthrough;
	case 3:
		/* With bit 4 it is one of the media instructions, which need not have the field. */
		if (loads && (code & (BIT(25) | BIT(4))) != (BIT(25) | BIT(4)))
			return path_overwrite(path, code_field(code, 12, 4), 0);
		return PATH_GOES_ON;
	case 4:
		return path_transfer_many(walk, path, code);
	case 6:
		return is_at_stack && code & BIT(21) ? PATH_IS_LOST : PATH_GOES_ON; /* vpush */
	default:
		return PATH_GOES_ON;
	}
}

#define MAX_PATH_LENGTH 1024 /* instructions */
#define MAX_UNTRIED_PATHS 4

/* Other conditional instructions than branches and calls are taken not to run. */
static inline enum path_event path_follow(const struct kernel_walk *walk, struct arm_path *path)
{
	u32 targets[MAX_JUMPS], nr_targets = 0, nr_untried = 0;
	struct arm_path untried[MAX_UNTRIED_PATHS];

	for (int i = 0; i < MAX_PATH_LENGTH; i++) {
		u32 code = kernel_word(path->pc), condition = code >> 28;
		u32 target = path->pc + 8 + 4 * code_signed(code, 24), next = path->pc + 4;
		enum path_event event = code ? PATH_GOES_ON : PATH_IS_LOST;

		if (is_call(code)) {
			/* Only the tracer's call comes after that, and it pops the word. */
			if (kernel_word(path->pc - 4) != PUSH_LINK)
				return PATH_CALLS;
			path_load(walk, path, LR, path->sp);
			path_move_stack(path, path->sp + 4);
		} else if (code_field(code, 24, 4) == 0xa && condition < ALWAYS) {
			untried[nr_untried % MAX_UNTRIED_PATHS] = *path;
			untried[nr_untried++ % MAX_UNTRIED_PATHS].pc = target;
		} else if (code_field(code, 24, 4) == 0xa && condition == ALWAYS) {
			next = target;
			if (!is_first_jump(targets, &nr_targets, target))
				event = PATH_IS_LOST;
		} else if (condition == ALWAYS) {
			event = path_execute(walk, path, code);
		}
		path->pc = event == PATH_RETURNS ? path->link.value : next;
		if (event == PATH_RETURNS)
			return event;
		while (event == PATH_IS_LOST) {
			if (!nr_untried)
				return event;
			*path = untried[--nr_untried % MAX_UNTRIED_PATHS];
			if (is_first_jump(targets, &nr_targets, path->pc))
				event = PATH_GOES_ON;
		}
	}
	return PATH_IS_LOST;
}

#endif
