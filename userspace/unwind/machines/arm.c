// SPDX-License-Identifier: GPL-2.0
#include "elf/arm_index.h"
#include "unwind/arm_decode.h"
#include "unwind/idioms.h"
#include "unwind/link_code.h"

#define SP 13
#define MAX_START_UP_BYTES 128

static u64 arm_slot(struct stub_code *code)
{
	u64 slot, word;

	stub_accept(code, 4, 0xffff, 0x4778, &word); /* bx pc, for jumps from Thumb code */
	slot = stub_next_address(code) + 8;
	if (!stub_accept(code, 4, 0xfffff000, 0xe28fc000, &word)) /* add ip, pc, constant */
		return 0;
	do {
		u64 doubled = (word & 0xff) << 32 | (word & 0xff);

		slot += (u32)(doubled >> (word >> 8 & 0xf) * 2);
	} while (stub_accept(code, 4, 0xfffff000, 0xe28cc000, &word)); /* add ip, ip, constant */
	if (!stub_accept(code, 4, 0xfffff000, 0xe5bcf000, &word)) /* ldr pc, [ip, offset]! */
		return 0;
	return (u32)(slot + (word & 0xfff));
}

#define SAVED(offset) ((offset) ? STACKWELL_SAVED_AT_CFA : STACKWELL_SAVED_UNCHANGED)
/* With the size of the frame, and where the link register and r7 are in it, or 0. */
#define FRAME_RULE(its_kind, size, lr, r7)                                               \
	{                                                                                \
		.kind = (its_kind), .cfa_register = SP, .cfa_offset = (size),            \
		.saved = { SAVED(lr), STACKWELL_SAVED_UNCHANGED, SAVED(r7) }, .where = { \
			(lr),                                                            \
			0,                                                               \
			(r7)                                                             \
		}                                                                        \
	}

static bool rule_at_calls(const void *index, u64 address, struct stackwell_rule *rule)
{
	const u8 tracked[STACKWELL_TRACKED_COUNT] = { isa_arm.link, isa_arm.fp, isa_arm.aux };
	struct arm_frame frame;

	if (!arm_index_find(index, address, &frame) || !frame.saved[isa_arm.link])
		return false;
	*rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_OFFSET,
					 .cfa_register = frame.base,
					 .cfa_offset = frame.size };
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		rule->where[i] = frame.saved[tracked[i]];
		rule->saved[i] = SAVED(rule->where[i]);
	}
	return true;
}

/* Frame records are no fallback here: Thumb code has none, and looks like any other. */
static void paint_arm(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	const struct arm_index index = arm_index_open(canvas->elf, canvas->file);

	(void)isa;
	link_trace_paint_with_hints(&arm_decoder, gap,
				    &(struct link_hints){ &index, rule_at_calls }, canvas);
}

/* Clang describes no epilogue, and GCC misses a step where a large frame takes two to give up. */
static unsigned int suspect_code(const struct code_bytes *function, const struct canvas *canvas)
{
	(void)function;
	(void)canvas;
	return SUSPECT_EPILOGUES;
}

static bool may_call(const struct code_bytes *function)
{
	for (u64 address = function->start; address + 4 <= function->end; address += 2) {
		u32 bytes = code_bytes_at(function, address);

		if (thumb_call_ends_with(bytes) || (!(address % 4) && bytes >> 24 == 0xeb))
			return true;
	}
	return false;
}

static void correct_entry(const struct isa *isa, const struct code_bytes *function,
			  unsigned int suspicions, struct canvas *canvas)
{
	/* An empty entry, as getcontext() has, is false from the first call on. */
	if (suspicions & SUSPECT_ROWS && may_call(function))
		canvas_paint_kind(canvas, function->start, function->end, STACKWELL_RULE_NONE);
	paint_arm(isa, function, canvas);
}

/* The header pushes the link register, for lazy binding. */
static void paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			struct canvas *canvas)
{
	const struct stackwell_rule pushed = FRAME_RULE(STACKWELL_RULE_OFFSET, 4, -4, 0);

	link_code_paint_stubs(isa, stubs, header, canvas);
	if (header && code_begins_with(stubs, "04 e0 2d e5"))
		canvas_paint(canvas, stubs->start + 4, MIN(stubs->start + 16, stubs->end), &pushed);
}

/* Start-up code clears the frame pointer first, and ends with its calls. */
static u64 entry_size(const struct machine *machine, const struct code_bytes *entry)
{
	struct link_place place = { entry->start, code_begins_with(entry, "4f f0 00 0b"), 0 };
	bool has_called = false;

	if (place.encoding != ENCODING_THUMB && !code_begins_with(entry, machine->start_up))
		return 0;
	while (place.address < MIN(entry->end, entry->start + MAX_START_UP_BYTES)) {
		struct link_instruction next = { 0 };

		arm_decoder.decode(entry, place, &next);
		if (has_called && next.flow != LINK_CALLS)
			break;
		has_called = next.flow == LINK_CALLS;
		place.address += next.length;
	}
	return has_called ? MIN(place.address, entry->end) - entry->start : 0;
}

#define THUMB_CLONE "4f f0 78 07 00 df 00 28 03 d0 90 bc"
#define THUMB_CLONE3 "40 f2 b3 17 00 df 00 28 03 d0 80 bc"
#define MUSL_CLONE "06 9c 00 df 00 42 01 d0 f0 bc"
#define LAZY_BINDING "1f 00 2d e9 04 00 1e e5"

static const struct idiom arm_idioms[] = {
	{ "77 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(32) },
	{ "ad 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(160) },
	{ "4f f0 77 07 00 df", -1, 6, SIGNAL_RULE(32) },
	{ "4f f0 ad 07 00 df", -1, 6, SIGNAL_RULE(160) },
	{ "77 27 00 df", -1, 4, SIGNAL_RULE(32) },
	{ "ad 27 00 df", -1, 4, SIGNAL_RULE(160) },
	/* In musl one follows the other, so a thread that is here may be in either. */
	{ "00 df 4f f0 ad 07 00 df", 2, 4, { .kind = STACKWELL_RULE_UNSUPPORTED } },
	{ MUSL_CLONE, 4, 8, FRAME_RULE(STACKWELL_RULE_CLONE, 16, 0, -4) },
	{ MUSL_CLONE, 12, 28, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ THUMB_CLONE, 6, 10, FRAME_RULE(STACKWELL_RULE_CLONE, 8, 0, -4) },
	{ THUMB_CLONE, 18, 32, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ THUMB_CLONE3, 6, 10, FRAME_RULE(STACKWELL_RULE_CLONE, 4, 0, -4) },
	{ THUMB_CLONE3, 18, 30, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ "04 00 b0 e1 ?? ?? ff 1a ?? ?? ?? ea", -1, 12, COROUTINE_RULE },
	/* It begins after the PLT's push. */
	{ LAZY_BINDING, 0, 4, FRAME_RULE(STACKWELL_RULE_OFFSET, 4, -4, 0) },
	{ LAZY_BINDING, 4, 32, FRAME_RULE(STACKWELL_RULE_OFFSET, 24, -4, 0) },
	{ LAZY_BINDING, 32, 36, FRAME_RULE(STACKWELL_RULE_OFFSET, 0, 0, 0) },
	{ 0 },
};

const struct machine machine_arm = {
	.isa = &isa_arm,
	.elf_machine = EM_ARM,
	.elf_class = ELFCLASS32,
	.triplet = "arm-linux-gnueabihf",
	.stubs = { 4, 20, arm_slot },
	.start_up = "00 b0 a0 e3", /* mov fp, #0 */
	.idioms = arm_idioms,
	.paint_gap = paint_arm,
	.correct_entry = correct_entry,
	.suspect_code = suspect_code,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};
