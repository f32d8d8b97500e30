/* SPDX-License-Identifier: GPL-2.0 */
/* Little-endian MIPS64 up to release 5, with the n64 ABI. */
#ifndef STACKWELL_ISA_MIPS64_H
#define STACKWELL_ISA_MIPS64_H

#include <stackwell/isa/description.h>

#define MIPS_T9 25 /* has the address of a function that is called through a register */
#define MIPS_GP 28
#define MIPS_SP 29
#define MIPS_FP 30
#define MIPS_RA 31

/* Up to MIPS_JUMPS_TO_REGISTER, all but the first have a delay slot. */
enum mips_flow {
	MIPS_GOES_ON,
	MIPS_CALLS,
	MIPS_BRANCHES,
	MIPS_JUMPS,
	MIPS_JUMPS_TO_REGISTER, /* @from */
	MIPS_TRAPS,
	MIPS_ENDS_EXCEPTION,
	MIPS_INVALID,
};

enum mips_action {
	MIPS_WRITES, /* to = anything */
	MIPS_ADDS, /* to = from + value */
	MIPS_ORS, /* to = from | value */
	MIPS_SUMS, /* to = from + the register @value */
	MIPS_SUBTRACTS, /* to = from - the register @value */
	MIPS_LOADS, /* to = the word at from + value */
	MIPS_STORES, /* the word at from + value = to */
};

/* Register 0 is always zero, so writing to it is doing nothing. */
struct mips_decoded {
	u8 flow;
	u8 action;
	u8 to;
	u8 from;
	s32 value;
	bool is_conditional;
	bool is_likely; /* its delay slot runs only if it is taken */
	u64 target; /* or 0 */
};

static inline struct mips_decoded mips_action(enum mips_action action, u8 to, u8 from, s32 value)
{
	return (struct mips_decoded){ MIPS_GOES_ON, action, to, from, value, false, false, 0 };
}

static inline struct mips_decoded mips_flow(enum mips_flow flow, u8 from, u64 target)
{
	return (struct mips_decoded){
		.flow = flow, .to = flow == MIPS_CALLS ? MIPS_RA : 0, .from = from, .target = target
	};
}

static inline bool mips_has_delay_slot(const struct mips_decoded *instruction)
{
	return instruction->flow != MIPS_GOES_ON && instruction->flow <= MIPS_JUMPS_TO_REGISTER;
}

static inline struct mips_decoded mips_branch(u32 code, u64 address, bool links, bool is_sure,
					      bool is_likely)
{
	u64 target = address + 4 + 4 * (s64)(s16)code;
	struct mips_decoded found = mips_flow(links   ? MIPS_CALLS :
					      is_sure ? MIPS_JUMPS :
							MIPS_BRANCHES,
					      0, target);

	/* This is how code learns its own address. */
	if (links && (s16)code <= 1 && (s16)code >= 0)
		return mips_action(MIPS_WRITES, MIPS_RA, 0, 0);
	found.is_conditional = !is_sure;
	found.is_likely = is_likely && !is_sure;
	return found;
}

static inline struct mips_decoded mips_special(u32 code, u8 rs, u8 rt, u8 rd)
{
	switch (code % 64) {
	case 0x08: /* jr */
		return mips_flow(MIPS_JUMPS_TO_REGISTER, rs, 0);
	case 0x09: /* jalr */
		return mips_flow(rd == MIPS_RA ? MIPS_CALLS : MIPS_JUMPS_TO_REGISTER, rs, 0);
	case 0x0c: /* syscall */
		return mips_action(MIPS_WRITES, 2, 0, 0);
	case 0x0d: /* break */
		return mips_flow(MIPS_TRAPS, 0, 0);
	case 0x25: /* or */
	case 0x2d: /* daddu */
		if (!rs || !rt)
			return mips_action(MIPS_ADDS, rd, rs | rt, 0);
		return mips_action(code & 8 ? MIPS_SUMS : MIPS_WRITES, rd, rs, rt);
	case 0x2f: /* dsubu */
		return mips_action(MIPS_SUBTRACTS, rd, rs, rt);
	case 0x34: /* teq */
		return mips_flow(rs == rt ? MIPS_TRAPS : MIPS_GOES_ON, 0, 0);
	case 0x30 ... 0x33: /* Other traps have a code where the rest have their result. */
	case 0x36:
		return mips_flow(MIPS_GOES_ON, 0, 0);
	default:
		return mips_action(MIPS_WRITES, rd, 0, 0);
	}
}

static inline struct mips_decoded mips_coprocessor(u32 code, u64 address, u8 rs, u8 rt)
{
	bool is_system = code >> 26 == 0x10;

	if (code == 0x42000018)
		return mips_flow(MIPS_ENDS_EXCEPTION, 0, 0);
	if (!is_system && (rs == 8 || (code >> 26 == 0x11 && (rs == 11 || rs == 15 || rs >= 24))))
		return mips_branch(code, address, false, false, rs == 8 && rt & 2);
	return mips_action(MIPS_WRITES, rs <= 3 || rs == 11 ? rt : 0, 0, 0);
}

/* Vector and DSP instructions that write a general register are not told from the others. */
static inline struct mips_decoded mips_decode(u32 code, u64 address)
{
	u8 rs = code_field(code, 21, 5), rt = code_field(code, 16, 5), rd = code_field(code, 11, 5);
	u32 opcode = code >> 26;

	switch (opcode) {
	case 0x00:
		return mips_special(code, rs, rt, rd);
	case 0x01: /* bltz and bgez, which may be likely and may link; traps */
		return rt & 0x0c ? mips_flow(MIPS_GOES_ON, 0, 0) :
				   mips_branch(code, address, rt & 0x10, !rs && rt & 1, rt & 2);
	case 0x02: /* j */
	case 0x03: /* jal */
		return mips_flow(opcode & 1 ? MIPS_CALLS : MIPS_JUMPS, 0,
				 ((address + 4) & ~0xfffffffULL) | 4ULL * code_field(code, 0, 26));
	case 0x04 ... 0x07: /* beq, bne, blez, bgtz */
	case 0x14 ... 0x17:
		return mips_branch(code, address, false, opcode % 16 == 4 && rs == rt, opcode & 16);
	case 0x09: /* addiu: only from zero is it a sum of whole words */
		return mips_action(rs ? MIPS_WRITES : MIPS_ADDS, rt, 0, (s16)code);
	case 0x0d: /* ori */
		return mips_action(MIPS_ORS, rt, rs, (u16)code);
	case 0x0f: /* lui */
		return mips_action(MIPS_ADDS, rt, 0, (s32)(code << 16));
	case 0x10 ... 0x12:
		return mips_coprocessor(code, address, rs, rt);
	case 0x19: /* daddiu */
		return mips_action(MIPS_ADDS, rt, rs, (s16)code);
	case 0x1c: /* mul, clz and the like */
		return mips_action(MIPS_WRITES, code % 64 == 0x3f ? 0 : rd, 0, 0);
	case 0x1d: /* jalx, which leads to compressed code */
	case 0x3b:
		return mips_flow(MIPS_INVALID, 0, 0);
	case 0x1f: /* bit fields and rdhwr; swaps and sign extensions */
		return mips_action(MIPS_WRITES, code % 64 < 8 || code % 64 == 0x3b ? rt : rd, 0, 0);
	case 0x37:
		return mips_action(MIPS_LOADS, rt, rs, (s16)code);
	case 0x3f:
		return mips_action(MIPS_STORES, rt, rs, (s16)code);
	case 0x08: /* other arithmetic with a constant, other loads, and conditional stores */
	case 0x0a ... 0x0c:
	case 0x0e:
	case 0x18:
	case 0x1a ... 0x1b:
	case 0x20 ... 0x27:
	case 0x30:
	case 0x34:
	case 0x38:
	case 0x3c:
		return mips_action(MIPS_WRITES, rt, 0, 0);
	default:
		return mips_flow(MIPS_GOES_ON, 0, 0);
	}
}

/* An instruction and its delay slot count as one. A jump within 256 MiB gives no distance. */
static inline struct instruction mips64_instruction(u64 bytes)
{
	const u64 address = 1ULL << 32;
	struct mips_decoded decoded = mips_decode(bytes, address);
	struct instruction found = { .length = mips_has_delay_slot(&decoded) ? 8 : 4 };

	if (decoded.target && (u32)bytes >> 27 != 1)
		found.distance = (s32)(decoded.target - address);
	if (decoded.flow == MIPS_CALLS)
		found.effects = CALLS;
	else if (decoded.flow == MIPS_BRANCHES)
		found.effects = BRANCHES;
	else if (decoded.flow == MIPS_JUMPS && (u32)bytes >> 27 != 1)
		found.effects = JUMPS;
	else if (decoded.flow == MIPS_JUMPS_TO_REGISTER && decoded.from == MIPS_RA)
		found.effects = RETURNS;
	else if (decoded.flow != MIPS_GOES_ON || !bytes)
		found.effects = LEADS_ANYWHERE;
	else if (decoded.action == MIPS_STORES && decoded.to == MIPS_RA)
		found.effects = SAVES_LINK;
	return found;
}

static const struct isa isa_mips64 = {
	.id = STACKWELL_ISA_MIPS64,
	.word = 8,
	.sp = MIPS_SP,
	.fp = MIPS_FP,
	.aux = NO_REGISTER,
	.link = MIPS_RA,
	.has_no_records = true,
	.signal_pc = 73,
	.signal_link = 32,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
	.decode = mips64_instruction,
	.shortest = 4,
	.call_length = 8,
};

#endif
