// SPDX-License-Identifier: GPL-2.0
/* The machines whose calls leave the return address in a register. */
#include <stackwell/lookahead.h>

#include "unwind/idioms.h"
#include "unwind/riscv_trace.h"

#define MAX_START_UP_BYTES 256

#define CLONE_RULE(sp, result)                                                                 \
	{                                                                                      \
		.kind = STACKWELL_RULE_CLONE, .cfa_register = (sp), .other_register = (result) \
	}
#define COROUTINE_RULE                           \
	{                                        \
		.kind = STACKWELL_RULE_COROUTINE \
	}

static struct instruction instruction_at(const struct isa *isa, const struct code_bytes *code,
					 u64 address)
{
	return instruction_from(isa, code_bytes_at(code, address));
}

static bool makes_frame_record(const struct isa *isa, const struct code_bytes *code, u64 address)
{
	u64 end = MIN(code->end, address + MAX_PROLOGUE_BYTES);
	u16 effects = 0;

	while (address < end && !(effects & (MAKES_FRAME | CALLS | RETURNS))) {
		struct instruction instruction = instruction_at(isa, code, address);

		effects |= instruction.effects;
		address += instruction.length;
	}
	return effects & MAKES_FRAME;
}

/*
 * The step copes with functions that never save the link register. So frame records can be
 * followed everywhere but from a function that saves it without making one, to the next that does.
 */
static void paint_frame_records(const struct isa *isa, const struct code_bytes *gap,
				struct canvas *canvas)
{
	u8 kind = STACKWELL_RULE_FRAME_POINTER;
	u64 from = gap->start, address = gap->start;

	while (address < gap->end) {
		struct instruction instruction = instruction_at(isa, gap, address);

		if (instruction.effects & SAVES_LINK) {
			canvas_paint_kind(canvas, from, address, kind);
			from = address;
			kind = makes_frame_record(isa, gap, address) ?
				       STACKWELL_RULE_FRAME_POINTER :
				       STACKWELL_RULE_NONE;
		}
		address += instruction.length;
	}
	canvas_paint_kind(canvas, from, gap->end, kind);
}

/* Reads as nothing whatever may use the stack, but for the push that begins a frame. */
static u64 read_stackless_arm64(void *code, u64 address)
{
	u32 bytes = code_bytes_at(code, address);
	bool computes_sp = (bytes & 0x3f80001f) == 0x1100001f || (bytes & 0x3fe0001f) == 0x0b20001f;
	bool accesses_stack = (bytes & 0x0a0003e0) == 0x080003e0 ||
			      arm64_instruction(bytes).effects & MAKES_FRAME;

	return (computes_sp || accesses_stack) && (bytes & 0xffc07fff) != 0xa9807bfd ? 0 : bytes;
}

/* The vDSO has no call frame information, and the module cannot read ahead in its pages. */
static void paint_arm64(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	struct stackwell_rule stackless = rule_at_entry(isa);
	struct code_bytes code = *gap;
	bool has_frame = true;

	paint_frame_records(isa, gap, canvas);
	for (u64 left = (gap->end - gap->start) / 4; left--;) {
		u64 address = gap->start + 4 * left;
		u16 effects = arm64_instruction(read_stackless_arm64(&code, address)).effects;

		/* An instruction that only leads on to the next has the same rule. */
		if (has_frame || effects & ~BRANCHES)
			has_frame = look_ahead(&isa_arm64, address, 0, read_stackless_arm64, &code)
					    .has_frame;
		if (!has_frame)
			canvas_paint(canvas, address, address + 4, &stackless);
	}
}

static void paint_riscv64(const struct isa *isa, const struct code_bytes *gap,
			  struct canvas *canvas)
{
	paint_frame_records(isa, gap, canvas);
	riscv_paint_traced(gap, canvas);
}

/* The ABI demands one of every function. */
static void paint_back_chain(const struct isa *isa, const struct code_bytes *gap,
			     struct canvas *canvas)
{
	(void)isa;
	canvas_paint_kind(canvas, gap->start, gap->end, STACKWELL_RULE_FRAME_POINTER);
}

/* Stubs take no stack, but for the header on arm64, which pushes x16 and the link register. */
static void paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			struct canvas *canvas)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	canvas_paint(canvas, stubs->start, stubs->end, &rule);
	for (u64 address = stubs->start; header && isa == &isa_arm64 && address < stubs->end;
	     address += 4) {
		u16 effects = instruction_at(isa, stubs, address).effects;

		canvas_paint(canvas, address, address + 4, &rule);
		header = !(effects & RETURNS);
		if (effects & SAVES_LINK) {
			rule.cfa_offset = 16;
			rule.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA;
			rule.where[STACKWELL_TRACKED_RA] = -8;
		}
	}
}

static u64 entry_size(const struct machine *machine, const struct code_bytes *entry)
{
	u64 end = MIN(entry->end, entry->start + MAX_START_UP_BYTES), address = entry->start;

	if (!code_begins_with(entry, machine->start_up))
		return 0;
	while (address < end) {
		struct instruction instruction = instruction_at(machine->isa, entry, address);

		if (instruction.effects & SAVES_LINK)
			break;
		address += instruction.length;
		if (instruction.effects & (RETURNS | LEADS_ANYWHERE))
			break;
	}
	return MIN(address, end) - entry->start;
}

/*
 * Each machine's idioms are the kernel's or the C library's return from a signal handler; glibc's
 * clone, where parent and child run the same instructions; and the root of makecontext()'s stack.
 */

static const struct idiom arm64_idioms[] = {
	{ "68 11 80 d2 01 00 00 d4", -1, 9, SIGNAL_RULE(312) },
	{ "88 1b 80 d2 01 00 00 d4 1f 00 00 f1", 8, 16, CLONE_RULE(31, 0) },
	{ "68 36 80 d2 01 00 00 d4 1f 00 00 f1", 8, 16, CLONE_RULE(31, 0) },
	{ "e0 03 13 aa ?? ?? ff b5 ?? ?? ?? 17", -5, 12, COROUTINE_RULE },
	/* The first instruction of lazy binding, after the PLT's push. */
	{ "e8 27 b3 a9 e6 1f 01 a9",
	  -4,
	  0,
	  { .kind = STACKWELL_RULE_OFFSET, .cfa_register = 31, .cfa_offset = 16 } },
	{ 0 },
};

const struct machine machine_arm64 = {
	.isa = &isa_arm64,
	.start_up = "1d 00 80 d2", /* mov x29, #0 */
	.idioms = arm64_idioms,
	.paint_gap = paint_arm64,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};

static const struct idiom arm_idioms[] = {
	{ "77 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(32) },
	{ "ad 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(160) },
	{ 0 },
};

const struct machine machine_arm = {
	.isa = &isa_arm,
	.start_up = "00 b0 a0 e3", /* mov fp, #0 */
	.idioms = arm_idioms,
	.paint_gap = paint_frame_records,
	.entry_size = entry_size,
};

static const struct idiom riscv64_idioms[] = {
	{ "93 08 b0 08 73 00 00 00", -1, 8, SIGNAL_RULE(304) },
	{ "93 08 c0 0d 73 00 00 00 63 ?? 05 00 ?? c5 82 80", 8, 14, CLONE_RULE(2, 10) },
	{ "93 08 30 1b 73 00 00 00 63 ?? 05 00 ?? c5 82 80", 8, 14, CLONE_RULE(2, 10) },
	{ "82 94 4a 85 63 04 09 00", 0, 16, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ 0 },
};

const struct machine machine_riscv64 = {
	.isa = &isa_riscv64,
	.start_up = "0a 85", /* mv a0, sp */
	.idioms = riscv64_idioms,
	.paint_gap = paint_riscv64,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};

#define PPC64_SIGRETURN "21 04 80 4e 80 00 21 38 ac 00 00 38 02 00 00 44"
#define PPC64_CLONE "a6 02 28 7d 10 00 21 f9 01 00 00 44 10 00 21 e9 a6 03 28 7d 00 00 a3 2c"

static const struct idiom ppc64_idioms[] = {
	{ PPC64_SIGRETURN, 0, 8, SIGNAL_RULE(360) },
	{ PPC64_SIGRETURN, 8, 16, SIGNAL_RULE(232) },
	{ PPC64_CLONE, -16, 44, CLONE_RULE(1, 3) },
	/* scv overwrites the link register. */
	{ PPC64_CLONE,
	  8,
	  20,
	  { .kind = STACKWELL_RULE_CLONE,
	    .cfa_register = 1,
	    .other_register = 3,
	    .saved = { STACKWELL_SAVED_AT_CFA },
	    .where = { 16 } } },
	{ "00 00 21 e8 20 00 61 e8 18 00 41 e8", -1, 44, COROUTINE_RULE },
	{ 0 },
};

const struct machine machine_ppc64 = {
	.isa = &isa_ppc64,
	.idioms = ppc64_idioms,
	.paint_gap = paint_back_chain,
};

static const struct idiom s390x_idioms[] = {
	{ "0a 77 00 00", -1, 3, SIGNAL_RULE(176) },
	{ "0a ad 00 00", -1, 3, SIGNAL_RULE(336) },
	{ "0a 78 b9 02 00 22", 2, 12, CLONE_RULE(15, 2) },
	{ "0d e7 b9 02 00 88 a7 84", 0, 30, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ 0 },
};

const struct machine machine_s390x = {
	.isa = &isa_s390x,
	.cfa_bias = 160,
	.start_up = "b9 04 00 2f", /* lgr %r2,%r15 */
	.idioms = s390x_idioms,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};
