/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch of x86 code whose functions are not known, and what its calls say of it. */
#ifndef UNWIND_X86_CODE_H
#define UNWIND_X86_CODE_H

#include "unwind/machine.h"
#include "unwind/x86_decode.h"

#define X86_DIRECT_CALL 0xe8
#define X86_FUNCTION_ALIGNMENT 16
#define X86_BLOCK_BYTES 256

/* What other instructions do with an address. */
#define X86_CALLED 1
#define X86_LOADED 2

/* Offsets count from @address. Those of callees may lie outside. */
struct x86_code {
	const struct isa *isa;
	const u8 *bytes;
	u32 size;
	u64 address;
	u8 *mentions; /* by offset */
	bool *is_data; /* by block: no function is looked for in it */
	struct map ends_functions; /* the offsets of callees whose call is some function's last */

	VECTOR(struct x86_instruction) decoded;
	u32 *decoded_at; /* by offset: 1 + an index, or 0 */
};

void x86_code_init(struct x86_code *code, const struct isa *isa, const struct code_bytes *bytes);
void x86_code_deinit(struct x86_code *code);
/* Returns the first offset from @offset on that is no padding, or the size. */
u32 x86_code_skip_padding(const struct x86_code *code, u32 offset);
/* push %rbp; mov %rsp,%rbp */
bool x86_code_has_prologue_at(const struct x86_code *code, u32 offset);

static inline struct x86_instruction x86_code_at(const struct x86_code *code, u32 offset)
{
	if (code->decoded_at[offset])
		return code->decoded.items[code->decoded_at[offset] - 1];
	return x86_decode(code->bytes + offset, code->size - offset, code->isa->word);
}

/* @offset is at most the size, and so is the result. */
static inline u32 x86_code_skip_data(const struct x86_code *code, u32 offset)
{
	while (code->is_data[offset / X86_BLOCK_BYTES])
		offset += X86_BLOCK_BYTES - offset % X86_BLOCK_BYTES;
	return offset;
}

static inline bool x86_code_is_aligned(const struct x86_code *code, u32 offset)
{
	return (code->address + offset) % X86_FUNCTION_ALIGNMENT == 0;
}

static inline u8 x86_dwarf_number(const struct isa *isa, u8 reg)
{
	static const u8 numbers[8] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return isa->word == 8 && reg < ARRAY_SIZE(numbers) ? numbers[reg] : reg;
}

/* An @address outside @code has an invalid instruction. */
static inline struct x86_instruction x86_decode_in(const struct isa *isa,
						   const struct code_bytes *code, u64 address)
{
	if (address < code->start || address >= code->end)
		return (struct x86_instruction){ .length = 1, .action = X86_INVALID };
	return x86_decode(code->bytes + (address - code->start), code->end - address, isa->word);
}

#endif
