// SPDX-License-Identifier: GPL-2.0
#include "unwind/riscv_edges.h"

#include <stackwell/instruction.h>

#include "unwind/machine.h"

#define MAX_EDGE_BYTES 96
#define LEAVES_THE_LINE (CALLS | RETURNS | JUMPS | BRANCHES | LEADS_ANYWHERE)

struct edge_step {
	u64 end;
	u16 effects;
	s32 added; /* to the stack pointer; with MAKES_FRAME, to get the frame pointer */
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

static struct edge_step step_at(const struct code_bytes *code, u64 address)
{
	u32 bytes = code_bytes_at(code, address);
	struct instruction instruction = riscv_instruction(bytes);

	return (struct edge_step){ address + instruction.length, instruction.effects,
				   constant_added_to_sp(bytes) };
}

static void paint(struct canvas *canvas, u64 start, u64 end, s32 frame_bytes)
{
	struct stackwell_rule rule = rule_at_entry(&isa_riscv64);

	rule.cfa_offset = frame_bytes;
	canvas_paint(canvas, start, end, &rule);
}

/* From the instruction that takes the frame's room, to the one that sets the frame pointer. */
static void paint_prologue(const struct code_bytes *code, u64 start, struct canvas *canvas)
{
	struct edge_step first = step_at(code, start), next = first;

	do
		next = step_at(code, next.end);
	while (!next.added && !(next.effects & LEAVES_THE_LINE) &&
	       next.end - start < MAX_EDGE_BYTES);
	if (!(next.effects & MAKES_FRAME) || next.added != -first.added)
		return;
	paint(canvas, start, first.end, 0);
	paint(canvas, first.end, next.end, next.added);
}

/* From @start, where the frame pointer has been reloaded, to the return. */
static void paint_epilogue(const struct code_bytes *code, u64 start, struct canvas *canvas)
{
	struct edge_step next = { .end = start }, release = { 0 };
	u64 has_link = start;

	do {
		next = step_at(code, next.end);
		if (next.effects & RELOADS_LINK)
			has_link = next.end;
		if (next.added && release.added)
			return;
		if (next.added)
			release = next;
	} while (!(next.effects & LEAVES_THE_LINE) && next.end - start < MAX_EDGE_BYTES);
	if (!(next.effects & RETURNS) || release.added <= 0 || release.effects)
		return;
	canvas_paint_kind(canvas, start, has_link, STACKWELL_RULE_NONE);
	paint(canvas, has_link, release.end, release.added);
	paint(canvas, release.end, next.end, 0);
}

void riscv_paint_edges(const struct code_bytes *code, struct canvas *canvas)
{
	struct edge_step step;

	for (u64 address = code->start; address < code->end; address = step.end) {
		step = step_at(code, address);
		if (step.added < 0 && !step.effects)
			paint_prologue(code, address, canvas);
		else if (step.effects & DROPS_FRAME)
			paint_epilogue(code, step.end, canvas);
	}
}
