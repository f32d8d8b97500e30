// SPDX-License-Identifier: GPL-2.0
#include <stackwell/lookahead.h>

#include "unwind/link_code.h"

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

	link_code_paint_records(isa, gap, canvas);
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

/* The header of the stubs pushes x16 and the link register. */
static void paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			struct canvas *canvas)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	canvas_paint(canvas, stubs->start, stubs->end, &rule);
	for (u64 address = stubs->start; header && address < stubs->end; address += 4) {
		u16 effects = link_code_instruction(isa, stubs, address).effects;

		canvas_paint(canvas, address, address + 4, &rule);
		header = !(effects & RETURNS);
		if (effects & SAVES_LINK) {
			rule.cfa_offset = 16;
			rule.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA;
			rule.where[STACKWELL_TRACKED_RA] = -8;
		}
	}
}

static u64 arm64_slot(struct stub_code *code)
{
	u64 landing, page, load, here, pages;

	stub_accept(code, 4, 0xffffffff, 0xd503245f, &landing); /* bti c */
	here = stub_next_address(code);
	if (!stub_accept(code, 4, 0x9f00001f, 0x90000010, &page) || /* adrp x16, page */
	    !stub_accept(code, 4, 0xffc003ff, 0xf9400211, &load)) /* ldr x17, [x16, offset] */
		return 0;
	pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
	return (here & ~0xfffULL) + (pages << 12) + (load >> 10 & 0xfff) * 8;
}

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
	.elf_machine = EM_AARCH64,
	.elf_class = ELFCLASS64,
	.triplet = "aarch64-linux-gnu",
	.stubs = { 4, 24, arm64_slot },
	.arguments = { "%x0", "%x1", "%x2", "%x3", "%x4", "%x5" },
	.start_up = "1d 00 80 d2", /* mov x29, #0 */
	.idioms = arm64_idioms,
	.paint_gap = paint_arm64,
	.paint_stubs = paint_stubs,
	.entry_size = link_code_entry_size,
};
