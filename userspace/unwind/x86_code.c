// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_code.h"

u32 x86_code_skip_padding(const struct x86_code *code, u32 offset)
{
	while (offset < code->size) {
		struct x86_instruction instruction;

		if (!code->bytes[offset] || code->bytes[offset] == 0xcc) {
			offset++;
			continue;
		}
		instruction = x86_code_at(code, offset);
		if (instruction.action != X86_NOP)
			break;
		offset += instruction.length;
	}
	return offset;
}

bool x86_code_has_prologue_at(const struct x86_code *code, u32 offset)
{
	struct x86_instruction second;

	if (offset + 1 >= code->size || code->bytes[offset] != 0x55)
		return false;
	second = x86_code_at(code, offset + 1);
	return second.action == X86_SP_TO_BP && !second.value;
}

/* Whether it is "lea reg, [rip + value]". */
static bool loads_address(const u8 *bytes, const struct x86_instruction *instruction)
{
	return instruction->length == 7 && (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d &&
	       (bytes[2] & 0xc7) == 5;
}

/*
 * Random bytes, such as a table of precomputed points, have a sixteenth of the sixteen values that
 * make up a quarter of most code. Code that lacks those, as a switch that returns constants may,
 * has far fewer than the 162 distinct values of a random block.
 */
static bool is_random(const u8 *block)
{
	static const u8 is_common[256] = {
		[0x00] = 1, [0x0f] = 1, [0x24] = 1, [0x41] = 1, [0x44] = 1, [0x48] = 1,
		[0x49] = 1, [0x4c] = 1, [0x62] = 1, [0x66] = 1, [0x89] = 1, [0x8b] = 1,
		[0xc4] = 1, [0xc5] = 1, [0xe8] = 1, [0xff] = 1
	};
	unsigned int common = 0, distinct = 0;
	u8 is_present[256] = { 0 };

	for (unsigned int i = 0; i < X86_BLOCK_BYTES; i += 4) {
		common += is_common[block[i]] + is_common[block[i + 1]] + is_common[block[i + 2]] +
			  is_common[block[i + 3]];
		if (common >= X86_BLOCK_BYTES / 8)
			return false;
	}
	for (unsigned int i = 0; i < X86_BLOCK_BYTES; i++)
		is_present[block[i]] = 1;
	for (unsigned int i = 0; i < sizeof(is_present); i++)
		distinct += is_present[i];
	return distinct >= 140;
}

/* A block counts only between two others, since code may begin or end in a run's first or last. */
static bool *find_data(const u8 *bytes, u32 size)
{
	bool *is_data = xcalloc(size / X86_BLOCK_BYTES + 1, sizeof(*is_data));

	for (size_t block = 0, run = 0; block < size / X86_BLOCK_BYTES; block++) {
		run = is_random(bytes + block * X86_BLOCK_BYTES) ? run + 1 : 0;
		if (run >= 3)
			is_data[block - 1] = true;
	}
	return is_data;
}

void x86_code_init(struct x86_code *code, const struct isa *isa, const struct code_bytes *bytes)
{
	AUTO_FREE VECTOR(struct {
		u32 next;
		s64 callee;
	}) calls = { 0 };
	u32 size = bytes->end - bytes->start;

	*code = (struct x86_code){
		.isa = isa,
		.bytes = bytes->bytes,
		.size = size,
		.address = bytes->start,
		.mentions = xcalloc(size, sizeof(*code->mentions)),
		.decoded_at = xcalloc(size, sizeof(*code->decoded_at)),
		.is_data = find_data(bytes->bytes, size),
	};
	for (u32 offset = 0; offset < size; offset = x86_code_skip_data(code, offset)) {
		struct x86_instruction instruction = x86_code_at(code, offset);
		bool is_direct =
			code->bytes[offset] == X86_DIRECT_CALL && instruction.action == X86_CALL;
		bool is_loaded = loads_address(code->bytes + offset, &instruction);

		*vector_push(&code->decoded) = instruction;
		code->decoded_at[offset] = code->decoded.count;
		offset += instruction.length;
		if (is_direct)
			*vector_push(&calls) =
				(typeof(*calls.items)){ offset, offset + instruction.value };
		if ((is_direct || is_loaded) && (u64)(offset + instruction.value) < size)
			code->mentions[offset + instruction.value] |=
				is_direct ? X86_CALLED : X86_LOADED;
	}
	for (size_t i = 0; i < calls.count; i++) {
		u32 after = x86_code_skip_padding(code, calls.items[i].next);

		if (after < size && code->mentions[after] & X86_CALLED)
			*map_slot(&code->ends_functions, calls.items[i].callee, 0) = 1;
	}
}

void x86_code_deinit(struct x86_code *code)
{
	free(code->mentions);
	free(code->decoded_at);
	free(code->is_data);
	map_free(&code->ends_functions);
	vector_free(&code->decoded);
}
