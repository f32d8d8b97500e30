// SPDX-License-Identifier: GPL-2.0
/* The format is that of Arm's Exception Handling ABI, EHABI32. */
#include "elf/arm_index.h"

#define ENTRY_BYTES 8
#define CANNOT_UNWIND 1
#define IS_COMPACT (1U << 31)
#define MAX_OPCODE_WORDS 8 /* beyond the first; compilers need two */
#define MAX_FRAME_BYTES (1 << 30)

#define SP 13
#define LR 14
#define FINISH 0xb0

/* The opcodes undo a prologue, on a stack pointer that is counted from the frame's base. */
struct undoing {
	struct cursor opcodes;
	s64 sp;
	u16 popped;
	s64 popped_at[ARM_CORE_REGISTERS];
	u8 base;
};

struct arm_index arm_index_open(Elf *elf, struct cursor bytes)
{
	GElf_Phdr table, load;

	if (!elf_file_program_header(elf, PT_ARM_EXIDX, &table))
		return (struct arm_index){ 0 };
	for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
		if (load.p_type == PT_LOAD && table.p_vaddr - load.p_vaddr < load.p_filesz)
			return (struct arm_index){
				.segment = cursor_part(&bytes, load.p_offset, load.p_filesz),
				.segment_address = load.p_vaddr - load.p_offset,
				.address = table.p_vaddr,
				.count = MIN(table.p_filesz, bytes.size) / ENTRY_BYTES,
			};
	}
	return (struct arm_index){ 0 };
}

static struct cursor cursor_at(const struct arm_index *index, u64 address)
{
	struct cursor cursor = index->segment;

	cursor_seek(&cursor, address - index->segment_address);
	return cursor;
}

/* Where the 31 bits of the word at @address point, which are counted from that word. */
static u64 pointer_at(const struct arm_index *index, u64 address)
{
	struct cursor cursor = cursor_at(index, address);

	return (u32)(address + sign_extend(cursor_integer(&cursor, 4) & ~IS_COMPACT, 31));
}

/* Puts the opcodes of the entry at @entry in their order. Returns how many, or 0. */
static size_t gather_opcodes(const struct arm_index *index, u64 entry, u8 *opcodes)
{
	struct cursor words = cursor_at(index, entry + 4);
	u32 word = cursor_integer(&words, 4), more = 0;
	size_t count = 0, in_word = 3;

	if (words.failed || word == CANNOT_UNWIND)
		return 0;
	if (!(word & IS_COMPACT)) {
		words = cursor_at(index, pointer_at(index, entry + 4));
		word = cursor_integer(&words, 4);
	}
	if (!(word & IS_COMPACT)) {
		/* That was a personality routine. GCC's and LLVM's all go on in this way. */
		word = cursor_integer(&words, 4);
		more = word >> 24;
	} else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
		more = (u8)(word >> 16);
		in_word = 2;
	} else if (word >> 24 != 0x80) {
		return 0;
	}
	if (more > MAX_OPCODE_WORDS)
		return 0;
	for (;; in_word = 4, more--, word = cursor_integer(&words, 4)) {
		while (in_word--)
			opcodes[count++] = word >> 8 * in_word;
		if (!more)
			return words.failed ? 0 : count;
	}
}

/* To pop the stack pointer is to leave for another context, as a signal's frame does. */
static bool pop(struct undoing *undoing, u32 registers)
{
	for (u32 left = registers; left; left &= left - 1) {
		undoing->popped_at[__builtin_ctz(left)] = undoing->sp;
		undoing->sp += 4;
	}
	undoing->popped |= registers;
	return registers && !(registers & 1 << SP);
}

static u8 operand(struct undoing *undoing)
{
	return cursor_integer(&undoing->opcodes, 1);
}

static bool undo(struct undoing *undoing, u8 opcode)
{
	u64 number;

	switch (opcode) {
	case 0x00 ... 0x7f:
		undoing->sp += (opcode & 0x40 ? -4LL : 4LL) * (opcode % 0x40 + 1);
		return true;
	case 0x80 ... 0x8f:
		return pop(undoing, opcode % 16 << 12 | operand(undoing) << 4);
	case 0x90 ... 0x9c:
		undoing->base = opcode % 16;
		undoing->sp = 0;
		return !undoing->popped;
	case 0xa0 ... 0xaf:
		return pop(undoing, ((2 << opcode % 8) - 1) << 4 | (opcode & 8 ? 1 << LR : 0));
	case 0xb1:
		number = operand(undoing);
		return number < 16 && pop(undoing, number);
	case 0xb2:
		number = cursor_leb128(&undoing->opcodes, false);
		undoing->sp += 0x204 + 4 * (s64)MIN(number, MAX_FRAME_BYTES);
		return true;
	case 0xb3: /* floating-point registers; fstmx adds a word to them */
	case 0xc8 ... 0xc9:
		undoing->sp += 8LL * (operand(undoing) % 16 + 1) + (opcode == 0xb3 ? 4 : 0);
		return true;
	case 0xb8 ... 0xbf:
	case 0xd0 ... 0xd7:
		undoing->sp += 8LL * (opcode % 8 + 1) + (opcode < 0xd0 ? 4 : 0);
		return true;
	default:
		return false;
	}
}

bool arm_index_find(const struct arm_index *index, u64 address, struct arm_frame *frame)
{
	u8 opcodes[4 * (MAX_OPCODE_WORDS + 1)];
	struct undoing undoing = { .base = SP };
	u64 entry = index->address;

	for (u64 count = index->count; count > 1; count -= count / 2) {
		if (pointer_at(index, entry + count / 2 * ENTRY_BYTES) <= address)
			entry += count / 2 * ENTRY_BYTES;
	}
	if (!index->count || pointer_at(index, entry) > address)
		return false;
	undoing.opcodes = cursor_over(opcodes, gather_opcodes(index, entry, opcodes));
	while (cursor_left(&undoing.opcodes) && *cursor_here(&undoing.opcodes) != FINISH) {
		if (!undo(&undoing, operand(&undoing)) || llabs(undoing.sp) >= MAX_FRAME_BYTES)
			return false;
	}
	*frame = (struct arm_frame){ undoing.base, (s32)undoing.sp, { 0 } };
	for (int i = 0; i < ARM_CORE_REGISTERS; i++) {
		if (undoing.popped >> i & 1)
			frame->saved[i] = (s32)(undoing.popped_at[i] - undoing.sp);
	}
	return undoing.opcodes.size && !undoing.opcodes.failed;
}
