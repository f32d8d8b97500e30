/* SPDX-License-Identifier: GPL-2.0 */
/* s390x. */
#ifndef STACKWELL_ISA_S390X_H
#define STACKWELL_ISA_S390X_H

#include <stackwell/isa/description.h>

static inline u16 s390_effects(u32 head, u16 tail)
{
	u8 last = tail;

	if ((head & 0xff0f0000) == 0xeb0f0000 && last == 0x04) /* lmg ..., %r15 */
		return DROPS_FRAME | RELOADS_LINK;
	if ((head & 0xff0f0000) == 0xeb0f0000 && last == 0x24) /* stmg ..., %r15 */
		return SAVES_LINK;
	if ((head & 0xffffff0f) == 0xb3c1000f) /* ldgr ..., %r15 */
		return SAVES_FP;
	if (head >> 16 == 0xa7fb) /* aghi %r15 */
		return head & 0x8000 ? MAKES_FRAME : DROPS_FRAME;
	if (head >> 16 == 0xe3f0 && last == 0x71) /* lay %r15 */
		return tail & 0x8000 ? MAKES_FRAME : DROPS_FRAME;
	if (head >> 4 == 0xb3cd00f || head >> 16 == 0x41f0) /* lgdr, la %r15 */
		return DROPS_FRAME;
	if ((head >> 16 == 0xe3e0 || head >> 20 == 0xebe) && last == 0x04) /* lg, lmg %r14 */
		return RELOADS_LINK;
	/* stg at the chain's place, which is 152 in the kernel's packed frames */
	if (((head & 0xff0fffff) == 0xe300f000 || head == 0xe3e0f098) && tail == 0x24)
		return STORES_CHAIN;
	if (head >> 16 == 0xc0e5 || head >> 16 == 0xa7e5 || head >> 20 == 0x0de)
		return CALLS;
	if (head >> 16 == 0x07fe)
		return RETURNS;
	return head >> 20 == 0x07f || !(head >> 16) ? LEADS_ANYWHERE : 0;
}

static inline u16 s390_halfword(u64 bytes, unsigned int number)
{
	u16 swapped = bytes >> 16 * number;

	return swapped << 8 | swapped >> 8;
}

static inline struct instruction s390_instruction(u64 bytes)
{
	u32 head = (u32)s390_halfword(bytes, 0) << 16 | s390_halfword(bytes, 1);
	u32 form = head >> 16 & 0xff0f;
	u16 tail = s390_halfword(bytes, 2);
	struct instruction found = { s390_effects(head, tail), ((head >> 30) + 3) & ~1U, 0 };
	u32 condition = code_field(head, 20, 4);

	if ((form == 0xa704 || form == 0xc004) && condition) {
		found.effects = condition == 15 ? JUMPS : BRANCHES;
		found.distance = (s32)(2 * (form == 0xa704 ? (u32)(s16)head : head << 16 | tail));
	} else if (head >> 16 == 0xc0e5) {
		found.distance = (s32)(2 * (head << 16 | tail));
	}
	return found;
}

static const struct isa isa_s390x = {
	.id = STACKWELL_ISA_S390X,
	.word = 8,
	.sp = 15,
	.fp = 11,
	.aux = NO_REGISTER,
	.link = 14,
	.record_ra = 112,
	.back_chain = true,
	.signal_pc = 2,
	.signal_link = 17,
	.signal_register = { SIXTEEN_FROM(3) },
	.decode = s390_instruction,
	.shortest = 2,
	.call_length = 6,
	.prologue_effects = SAVES_LINK | SAVES_FP,
};

#endif
