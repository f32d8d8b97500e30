// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"

static u64 s390x_slot(struct stub_code *code)
{
	u64 here = stub_next_address(code), load;

	if (!stub_accept(code, 6, 0xffff00000000, 0xc01000000000, &load)) /* larl %r1, slot */
		return 0;
	return here + 2 * sign_extend((u32)load, 32);
}

static const struct idiom s390x_idioms[] = {
	{ "0a 77 00 00", -1, 3, SIGNAL_RULE(176) },
	{ "0a ad 00 00", -1, 3, SIGNAL_RULE(336) },
	{ "0a 78 b9 02 00 22", 2, 12, CLONE_RULE(15, 2) },
	{ "0d e7 b9 02 00 88 a7 84", 0, 30, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ 0 },
};

const struct machine machine_s390x = {
	.isa = &isa_s390x,
	.elf_machine = EM_S390,
	.elf_class = ELFCLASS64,
	.is_big_endian = true,
	.triplet = "s390x-linux-gnu",
	.stubs = { 16, 32, s390x_slot },
	.arguments = { "%r2", "%r3", "%r4", "%r5", "%r6", "+160(%r15)" },
	.cfa_bias = 160,
	.start_up = "b9 04 00 2f", /* lgr %r2,%r15 */
	.idioms = s390x_idioms,
	.paint_stubs = link_code_paint_stubs,
	.entry_size = link_code_entry_size,
};
