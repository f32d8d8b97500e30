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
	};
	for (u32 offset = 0; offset < size;) {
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
	map_free(&code->ends_functions);
	vector_free(&code->decoded);
}
