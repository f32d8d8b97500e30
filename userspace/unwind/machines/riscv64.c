// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"
#include "unwind/riscv_decode.h"

static void paint_riscv64(const struct isa *isa, const struct code_bytes *gap,
			  struct canvas *canvas)
{
	link_code_paint_records(isa, gap, canvas);
	link_trace_paint(&riscv64_decoder, gap, canvas);
}

/* glibc's assembly has empty entries, even where it makes a frame, as lazy binding does. */
static void correct_entry(const struct isa *isa, const struct code_bytes *function,
			  unsigned int suspicions, struct canvas *canvas)
{
	(void)isa;
	if (suspicions & SUSPECT_ROWS)
		link_trace_paint(&riscv64_decoder, function, canvas);
}

static u64 riscv64_slot(struct stub_code *code)
{
	u64 here = stub_next_address(code), upper, load;

	if (!stub_accept(code, 4, 0xfff, 0xe17, &upper) || /* auipc t3, upper */
	    !stub_accept(code, 4, 0xfffff, 0xe3e03, &load)) /* ld t3, lower(t3) */
		return 0;
	return here + sign_extend(upper & 0xfffff000, 32) + sign_extend(load >> 20, 12);
}

static const struct idiom riscv64_idioms[] = {
	{ "93 08 b0 08 73 00 00 00", -1, 8, SIGNAL_RULE(304) },
	{ "93 08 c0 0d 73 00 00 00 63 ?? 05 00 ?? c5 82 80", 8, 14, CLONE_RULE(2, 10) },
	{ "93 08 30 1b 73 00 00 00 63 ?? 05 00 ?? c5 82 80", 8, 14, CLONE_RULE(2, 10) },
	{ "82 94 4a 85 63 04 09 00", 0, 16, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ 0 },
};

const struct machine machine_riscv64 = {
	.isa = &isa_riscv64,
	.elf_machine = EM_RISCV,
	.elf_class = ELFCLASS64,
	.triplet = "riscv64-linux-gnu",
	.stubs = { 16, 16, riscv64_slot },
	.arguments = { "%a0", "%a1", "%a2", "%a3", "%a4", "%a5" },
	.start_up = "0a 85", /* mv a0, sp */
	.idioms = riscv64_idioms,
	.paint_gap = paint_riscv64,
	.correct_entry = correct_entry,
	.paint_stubs = link_code_paint_stubs,
	.entry_size = link_code_entry_size,
};
