// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"

static u64 arm_slot(struct stub_code *code)
{
	u64 slot = stub_next_address(code) + 8, word;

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

static const struct idiom arm_idioms[] = {
	{ "77 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(32) },
	{ "ad 70 a0 e3 00 00 00 ef", -1, 8, SIGNAL_RULE(160) },
	{ 0 },
};

const struct machine machine_arm = {
	.isa = &isa_arm,
	.elf_machine = EM_ARM,
	.elf_class = ELFCLASS32,
	.triplet = "arm-linux-gnueabihf",
	.stubs = { 4, 16, arm_slot },
	.start_up = "00 b0 a0 e3", /* mov fp, #0 */
	.idioms = arm_idioms,
	.paint_gap = link_code_paint_records,
	.entry_size = link_code_entry_size,
};
