// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"
#include "unwind/mips_decode.h"

#define MAX_START_UP_BYTES 512
#define STUBS_LINK 15 /* t3, where a stub keeps the return address while it calls the resolver */
#define LEARN_OWN_ADDRESS 0x04110001 /* bal to what follows its delay slot */

#define BEHIND_STUB(size)                                                                     \
	{                                                                                     \
		.kind = STACKWELL_RULE_OFFSET, .cfa_register = MIPS_SP, .cfa_offset = (size), \
		.saved = { STACKWELL_SAVED_IN_REGISTER }, .where = {                          \
			STUBS_LINK                                                            \
		}                                                                             \
	}

static u32 word_at(const struct code_bytes *code, u64 address)
{
	return code_bytes_at(code, address);
}

static void paint_mips64(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	(void)isa;
	link_trace_paint(&mips64_decoder, gap, canvas);
}

/* glibc's assembly takes stack to set up gp, and does not say so. */
static void correct_entry(const struct isa *isa, const struct code_bytes *function,
			  unsigned int suspicions, struct canvas *canvas)
{
	if (suspicions & SUSPECT_ROWS)
		paint_mips64(isa, function, canvas);
}

/* A stub that is interrupted in the delay slot of its call has overwritten the link register. */
static void paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			struct canvas *canvas)
{
	static const struct stackwell_rule behind_stub = BEHIND_STUB(0);
	struct code_bytes near = code_bytes_between(stubs, canvas->start & ~3ULL, canvas->end);

	link_code_paint_stubs(isa, stubs, header, canvas);
	for (u64 address = near.start; address < near.end; address += 4) {
		if (mips_decode(word_at(stubs, address), address).flow == MIPS_CALLS)
			canvas_paint(canvas, address, address + 8, &behind_stub);
	}
}

/* A function would find its own address in t9. Start-up code has to ask for it. */
static u64 entry_size(const struct machine *machine, const struct code_bytes *entry)
{
	u64 end = MIN(entry->end, entry->start + MAX_START_UP_BYTES);

	(void)machine;
	if (word_at(entry, entry->start) != LEARN_OWN_ADDRESS &&
	    word_at(entry, entry->start + 4) != LEARN_OWN_ADDRESS)
		return 0;
	for (u64 address = entry->start; address + 8 <= end; address += 4) {
		u8 flow = mips_decode(word_at(entry, address), address).flow;

		if (flow == MIPS_JUMPS || flow == MIPS_JUMPS_TO_REGISTER)
			return address + 8 - entry->start;
	}
	return 0;
}

/* The dynamic linker's lazy binding, up to where it has stored t3. */
#define RESOLVER                                                                                  \
	"25 18 80 03 b0 ff bd 67 00 00 bc ff ?? ?? 1c 3c ?? ?? 9c 27 2d e0 99 03 25 10 e0 03 48 " \
	"00 af ff 08 00 a4 ff 10 00 a5 ff"

static const struct idiom mips64_idioms[] = {
	{ "5b 14 02 24 0c 00 00 00", -1, 8, SIGNAL_RULE(192) },
	{ "bf 13 02 24 0c 00 00 00 ?? 00 e0 14 00 00 00 00 ?? 00 40 10",
	  4,
	  24,
	  { .kind = STACKWELL_RULE_CLONE,
	    .cfa_register = MIPS_SP,
	    .other_register = 2,
	    .cfa_offset = 32 } },
	{ "25 e0 20 02 06 00 00 12 25 20 00 00 25 20 00 02", -1, 48, COROUTINE_RULE },
	{ RESOLVER, 0, 8, BEHIND_STUB(0) },
	{ RESOLVER, 8, 32, BEHIND_STUB(80) },
	{ RESOLVER,
	  32,
	  136,
	  { .kind = STACKWELL_RULE_OFFSET,
	    .cfa_register = MIPS_SP,
	    .cfa_offset = 80,
	    .saved = { STACKWELL_SAVED_AT_CFA },
	    .where = { -8 } } },
	{ RESOLVER, 136, 148, { .kind = STACKWELL_RULE_OFFSET, .cfa_register = MIPS_SP } },
	{ 0 },
};

const struct machine machine_mips64 = {
	.isa = &isa_mips64,
	.elf_machine = EM_MIPS,
	.elf_class = ELFCLASS64,
	.triplet = "mips64el-linux-gnuabi64",
	.arguments = { "%r4", "%r5", "%r6", "%r7", "%r8", "%r9" },
	.idioms = mips64_idioms,
	.paint_gap = paint_mips64,
	.correct_entry = correct_entry,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};
