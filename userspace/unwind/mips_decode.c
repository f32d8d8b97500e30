// SPDX-License-Identifier: GPL-2.0
#include "unwind/mips_decode.h"

#define SAVED_REGISTERS 0x00ff0000U /* s0 to s7 */
#define MAX_NEAR 10 /* instructions */

static struct mips_decoded decoded_at(const struct code_bytes *code, u64 address)
{
	return mips_decode(code_bytes_at(code, address), address);
}

static void describe_action(const struct mips_decoded *decoded, struct link_instruction *found)
{
	u8 to = decoded->to, from = decoded->from;

	if (decoded->action == MIPS_STORES)
		link_operate(found, LINK_STORE, 1U << to, from, decoded->value);
	else if (!to)
		return;
	else if (decoded->action == MIPS_LOADS)
		link_operate(found, LINK_LOAD, 1U << to, from, decoded->value);
	else if (decoded->action == MIPS_ADDS)
		link_operate(found, from ? LINK_ADD : LINK_SET, to, from, decoded->value);
	else if (decoded->action == MIPS_ORS)
		link_operate(found, from ? LINK_OR : LINK_SET, to, from, decoded->value);
	else if (decoded->action == MIPS_SUMS)
		link_operate(found, LINK_SUM, to, from, decoded->value);
	else if (decoded->action == MIPS_SUBTRACTS)
		link_operate(found, LINK_DIFFERENCE, to, from, decoded->value);
	else
		found->written = 1U << to;
}

/* Tail calls go through t9, but a switch may too. Its table has offsets, which it adds to gp. */
static u8 flow_through(const struct code_bytes *code, u64 address, u8 number)
{
	if (number != MIPS_T9)
		return number == MIPS_RA ? LINK_RETURNS : LINK_JUMPS_ANYWHERE;
	for (int i = 1; i <= MAX_NEAR; i++) {
		struct mips_decoded before = decoded_at(code, address - 4ULL * i);

		if (before.to == number && before.action != MIPS_STORES)
			return before.action == MIPS_SUMS ? LINK_JUMPS_ANYWHERE : LINK_LEAVES;
	}
	return LINK_LEAVES;
}

/* Whether the code after the branch at @address goes straight to a switch. */
static bool guards_table(const struct code_bytes *code, u64 address)
{
	for (u64 at = address + 8; at < address + 4ULL * MAX_NEAR; at += 4) {
		struct mips_decoded next = decoded_at(code, at);

		if (next.flow != MIPS_GOES_ON)
			return next.flow == MIPS_JUMPS_TO_REGISTER &&
			       flow_through(code, at, next.from) == LINK_JUMPS_ANYWHERE;
	}
	return false;
}

static void decode(const struct code_bytes *code, struct link_place place,
		   struct link_instruction *found)
{
	static const u8 flows[] = {
		[MIPS_CALLS] = LINK_CALLS,
		[MIPS_BRANCHES] = LINK_JUMPS,
		[MIPS_JUMPS] = LINK_JUMPS,
		[MIPS_TRAPS] = LINK_TRAPS,
		[MIPS_ENDS_EXCEPTION] = LINK_INVALID,
		[MIPS_INVALID] = LINK_INVALID,
	};
	struct mips_decoded decoded = decoded_at(code, place.address);

	found->length = 4;
	found->flow = decoded.flow == MIPS_JUMPS_TO_REGISTER ?
			      flow_through(code, place.address, decoded.from) :
			      flows[decoded.flow];
	if (place.address < code->start || place.address + found->length > code->end)
		found->flow = LINK_INVALID;
	found->is_padding = !(u32)code_bytes_at(code, place.address);
	found->guards_table = decoded.flow == MIPS_BRANCHES && guards_table(code, place.address);
	found->condition = decoded.is_conditional ? LINK_SOMETIMES : 0;
	found->has_delay_slot = mips_has_delay_slot(&decoded);
	found->is_likely = decoded.is_likely;
	found->jump_register = decoded.from;
	/* Most calls go through a register. Each counts as of a function of its own, far away. */
	found->target =
		decoded.flow == MIPS_CALLS && !decoded.target ? ~place.address : decoded.target;
	describe_action(&decoded, found);
}

const struct link_decoder mips64_decoder = {
	.isa = &isa_mips64,
	.preserved = SAVED_REGISTERS | 1U << MIPS_GP | 1U << MIPS_SP | 1U << MIPS_FP,
	.nr_encodings = 1,
	.encodings = { { 4, MIPS_FP } },
	.decode = decode,
};
