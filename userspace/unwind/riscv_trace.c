// SPDX-License-Identifier: GPL-2.0
#include "unwind/riscv_trace.h"

#include <stackwell/isa.h>

#include "unwind/machine.h"

#define MAX_PROLOGUE_BYTES 96
#define MAX_STEPS 128
#define LEAVES_THE_LINE (CALLS | RETURNS | JUMPS | BRANCHES | LEADS_ANYWHERE)

#define RA 1
#define SP 2
#define FP 8

/* Register 0 stands for none. */
struct code_step {
	u64 end;
	u64 target;
	u16 effects;
	bool is_ret;
	s32 added; /* to the stack pointer; with MAKES_FRAME, to get the frame pointer */
	u8 written;
	u8 loaded;
	u8 stored;
	s32 slot; /* that is loaded or stored, from the stack pointer */
};

/* Where the way has put a register, and last took it from, counted from its first stack pointer. */
struct travels {
	bool is_stored;
	bool is_loaded;
	bool is_overwritten;
	s32 stored_at;
	s32 loaded_from;
};

static s32 constant_added_to_sp(u32 code)
{
	if ((code & 0xfffff) == 0x10113 || (code & 0xfffff) == 0x10413) /* addi sp or s0, sp, n */
		return code_signed(code >> 20, 12);
	if ((code & 0xef83) == 0x0101) /* c.addi sp */
		return code_signed((code >> 7 & 0x20) | (code >> 2 & 0x1f), 6);
	if ((code & 0xef83) == 0x6101) /* c.addi16sp */
		return code_signed((code >> 3 & 0x200) | (code >> 2 & 0x10) | (code << 1 & 0x40) |
					   (code << 4 & 0x180) | (code << 3 & 0x20),
				   10);
	if (!(code & 0xe01f)) /* c.addi4spn s0 */
		return (s32)((code >> 7 & 0x30) | (code >> 1 & 0x3c0) | (code >> 4 & 4) |
			     (code >> 2 & 8));
	return 0;
}

/* Exact for ra and sp only, which the short forms with three-bit registers cannot name. */
static u8 register_written(u32 code)
{
	u32 opcode = code % 128, form = code & 0xe003;
	bool writes;

	if (code % 4 == 3) /* arithmetic, loads, atomics and jumps */
		writes = (opcode & 0x57) == 0x13 || (opcode & 0x5f) == 0x17 || opcode == 0x03 ||
			 opcode == 0x2f || (opcode | 8) == 0x6f;
	else if (form == 0x8002) /* c.mv and c.add, but not c.jr and c.jalr */
		writes = code_field(code, 2, 5);
	else
		writes = code % 4 && form < 0x8000 && form != 0x2002;
	return writes ? code_field(code, 7, 5) : 0;
}

static void note_stack_access(u32 code, struct code_step *step)
{
	if ((code & 0xff07f) == 0x13003) { /* ld */
		step->loaded = code_field(code, 7, 5);
		step->slot = code_signed(code >> 20, 12);
	} else if ((code & 0xff07f) == 0x13023) { /* sd */
		step->stored = code_field(code, 20, 5);
		step->slot = code_signed((code >> 20 & 0xfe0) | code_field(code, 7, 5), 12);
	} else if ((code & 0xe003) == 0x6002) { /* c.ldsp */
		step->loaded = code_field(code, 7, 5);
		step->slot = (s32)((code >> 7 & 0x20) | (code >> 2 & 0x18) | (code << 4 & 0x1c0));
	} else if ((code & 0xe003) == 0xe002) { /* c.sdsp */
		step->stored = code_field(code, 2, 5);
		step->slot = (s32)((code >> 7 & 0x38) | (code >> 1 & 0x1c0));
	}
}

static struct code_step step_at(const struct code_bytes *code, u64 address)
{
	u32 bytes = code_bytes_at(code, address);
	struct instruction instruction = riscv_instruction(bytes);
	struct code_step step = {
		.end = address + instruction.length,
		.target = address + instruction.distance,
		.effects = instruction.effects,
		.is_ret = bytes == 0x8067 || (u16)bytes == 0x8082,
		.added = constant_added_to_sp(bytes),
		.written = instruction.effects & CALLS ? RA : register_written(bytes),
	};

	note_stack_access(bytes, &step);
	return step;
}

static void note_travel(struct travels *travels, u8 number, const struct code_step *step, s32 sp)
{
	if (step->loaded == number) {
		travels->is_loaded = true;
		travels->loaded_from = sp + step->slot;
	} else if (step->stored == number && !travels->is_stored) {
		travels->is_stored = true;
		travels->stored_at = sp + step->slot;
	}
	if (step->written == number)
		travels->is_overwritten = step->loaded != number;
}

static void set_saved(struct stackwell_rule *rule, enum stackwell_tracked which,
		      const struct travels *travels)
{
	if (!travels->is_loaded ||
	    (travels->is_stored && travels->stored_at == travels->loaded_from))
		return;
	rule->saved[which] = STACKWELL_SAVED_AT_CFA;
	rule->where[which] = travels->loaded_from - rule->cfa_offset;
}

/* A way that runs on past a call that never returns shows itself by losing its return address. */
static bool follow_to_return(const struct code_bytes *code, u64 address, bool takes_branches,
			     struct stackwell_rule *rule)
{
	struct travels ra = { 0 }, fp = { 0 };
	struct code_step step;
	s32 sp = 0;

	for (int i = 0; !(step = step_at(code, address)).is_ret; i++) {
		if (i == MAX_STEPS || step.effects & (RETURNS | LEADS_ANYWHERE) ||
		    (step.written == SP && !step.added) ||
		    (step.stored == RA && (ra.is_stored || ra.is_loaded || ra.is_overwritten)))
			return false;
		note_travel(&ra, RA, &step, sp);
		note_travel(&fp, FP, &step, sp);
		sp += step.written == SP ? step.added : 0;
		if (step.effects & JUMPS ||
		    (step.effects & BRANCHES && takes_branches && step.target > address))
			address = step.target;
		else
			address = step.end;
	}
	if (sp < 0 || ra.is_overwritten ||
	    (ra.is_stored && ra.is_loaded && ra.stored_at != ra.loaded_from))
		return false;
	*rule = rule_at_entry(&isa_riscv64);
	rule->cfa_offset = sp;
	set_saved(rule, STACKWELL_TRACKED_RA, &ra);
	set_saved(rule, STACKWELL_TRACKED_FP, &fp);
	return true;
}

/* For a function whose return is out of reach: until it has set the frame pointer. */
static void paint_prologue(const struct code_bytes *code, u64 start, struct canvas *canvas)
{
	struct stackwell_rule rule = rule_at_entry(&isa_riscv64);
	struct code_step first = step_at(code, start), next = first;

	do
		next = step_at(code, next.end);
	while (!next.added && !(next.effects & LEAVES_THE_LINE) &&
	       next.end - start < MAX_PROLOGUE_BYTES);
	if (!(next.effects & MAKES_FRAME) || next.added != -first.added)
		return;
	canvas_paint(canvas, start, first.end, &rule);
	rule.cfa_offset = next.added;
	canvas_paint(canvas, first.end, next.end, &rule);
}

static bool changes_rule(const struct code_step *step)
{
	return step->effects || step->written == RA || step->written == SP || step->stored == FP;
}

void riscv_paint_traced(const struct code_bytes *code, struct canvas *canvas)
{
	bool is_known = false, is_stale = true;
	struct stackwell_rule rule;
	struct code_step step;

	for (u64 address = code->start; address < MIN(code->end, canvas->end); address = step.end) {
		step = step_at(code, address);
		if (step.added < 0 && !step.effects)
			paint_prologue(code, address, canvas);
		if (step.end <= canvas->start)
			continue;
		if (is_stale)
			is_known = follow_to_return(code, address, false, &rule) ||
				   follow_to_return(code, address, true, &rule);
		is_stale = changes_rule(&step);
		if (is_known)
			canvas_paint(canvas, address, step.end, &rule);
	}
}
