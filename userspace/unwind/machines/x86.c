// SPDX-License-Identifier: GPL-2.0
#include "unwind/idioms.h"
#include "unwind/x86_gaps.h"
#include "unwind/x86_suspects.h"

#define STUB_ALIGNMENT 8
#define DWARF_AX 0
#define DWARF_I386_SP 4
#define DWARF_X86_64_SP 7

/* There are @pushed words on top of the return address. Only a clone's rule looks at ax. */
#define PUSHED_RULE(name, sp, word, pushed, bx_saved, bx_where)                                  \
	{                                                                                        \
		.kind = STACKWELL_RULE_##name, .cfa_register = (sp), .other_register = DWARF_AX, \
		.cfa_offset = ((pushed) + 1) * (word),                                           \
		.saved = { STACKWELL_SAVED_AT_CFA, STACKWELL_SAVED_UNCHANGED, bx_saved },        \
		.where = { -(word), 0, bx_where },                                               \
	}
#define CLONE_64 PUSHED_RULE(CLONE, DWARF_X86_64_SP, 8, 0, STACKWELL_SAVED_UNCHANGED, 0)
#define PUSHED_64(pushed) \
	PUSHED_RULE(OFFSET, DWARF_X86_64_SP, 8, pushed, STACKWELL_SAVED_UNCHANGED, 0)
/* The first word pushed is ebx. */
#define PUSHED_32(name, pushed) \
	PUSHED_RULE(name, DWARF_I386_SP, 4, pushed, STACKWELL_SAVED_AT_CFA, -8)
#define POPPED_32(name) PUSHED_RULE(name, DWARF_I386_SP, 4, 0, STACKWELL_SAVED_UNCHANGED, 0)

#define MUSL_CLONE "0f 05 85 c0 75 ?? 31 ed 5f 41 ff d1"
#define GO_CLONE "0f 05 48 83 f8 00 74 05 89 44 24 ?? c3 48 89 f4"
/* A call over "pause; lfence" */
#define RETPOLINE(distance) "e8 " distance " 00 00 00 f3 90 0f ae e8"
#define I386_CLONE "cd 80 5f 5e 5b 85 c0 0f 8c ?? ?? ?? ?? 74 01 c3"
#define I386_CLONE3 "cd 80 85 c0 74 09 5e 5b 0f 8c ?? ?? ?? ?? c3"

/* The first X86_64_GLIBC_IDIOMS are all that is looked for in glibc's described code. */
#define X86_64_GLIBC_IDIOMS 3
static const struct idiom x86_64_idioms[] = {
	/* glibc's __start_context, which makecontext() has a function return to */
	{ "48 89 dc 48 8b 3c 24 48 85 ff", -1, 26, { .kind = STACKWELL_RULE_COROUTINE } },
	/* The end of setcontext(), which is described as another function */
	{ "48 8b 92 88 00 00 00 31 c0 c3", 7, 10,
	  PUSHED_RULE(RESUME, DWARF_X86_64_SP, 8, 0, STACKWELL_SAVED_UNCHANGED, 0) },
	/* rt_sigreturn, which Go follows with a trap */
	{ "48 c7 c0 0f 00 00 00 0f 05", -1, 9, SIGNAL_RULE(40) },
	{ "48 c7 c0 0f 00 00 00 0f 05 cd 03", 9, 11, SIGNAL_RULE(40) },
	/* glibc's clone and clone3, where parent and child run instructions that have no entry */
	{ "0f 05 48 85 c0 7c ?? 74 01 c3", 0, 10, CLONE_64 },
	{ "0f 05 48 85 c0 0f 8c ?? ?? ?? ?? 74 01 c3", 0, 14, CLONE_64 },
	/* musl's clone, whose child calls its function at once */
	{ MUSL_CLONE, -35, 22, PUSHED_64(0) },
	{ MUSL_CLONE, 0, 6, CLONE_64 },
	{ MUSL_CLONE, 6, 21, { .kind = STACKWELL_RULE_OUTERMOST } },
	/*
	 * Boost.Context's "push rbp; jmp rbx" makes a fiber's function return to a call of _exit().
	 */
	{ "55 ff e3 48 31 ff e8", 0, 11, { .kind = STACKWELL_RULE_COROUTINE } },
	{ "55 ff e3 f3 0f 1e fa 48 31 ff e8", 0, 15, { .kind = STACKWELL_RULE_COROUTINE } },
	/*
	 * Retpolines change or drop the return address that they have pushed. Clang's are aligned.
	 */
	{ RETPOLINE("07"), 0, 5, PUSHED_64(0) },
	{ RETPOLINE("07"), 5, 17, PUSHED_64(1) },
	{ RETPOLINE("07") " eb f9 48 8d 64 24 08 c3", 17, 18, PUSHED_64(0) },
	{ RETPOLINE("0b"), 0, 5, PUSHED_64(0) },
	{ RETPOLINE("0b"), 5, 21, PUSHED_64(1) },
	/* Go's clone, whose child has no caller */
	{ GO_CLONE, 2, 8, CLONE_64 },
	{ GO_CLONE, 13, 16, { .kind = STACKWELL_RULE_OUTERMOST } },
	{ 0 },
};

static const struct idiom i386_idioms[] = {
	{ I386_CLONE, 0, 3, PUSHED_32(CLONE, 3) },
	{ I386_CLONE, 3, 4, PUSHED_32(CLONE, 2) },
	{ I386_CLONE, 4, 5, PUSHED_32(CLONE, 1) },
	{ I386_CLONE, 5, 16, POPPED_32(CLONE) },
	{ I386_CLONE3, 0, 7, PUSHED_32(CLONE, 2) },
	{ I386_CLONE3, 7, 8, PUSHED_32(CLONE, 1) },
	{ I386_CLONE3, 8, 15, POPPED_32(CLONE) },
	{ "8d 24 9c 83 3c 24 00 74", -1, 31, { .kind = STACKWELL_RULE_COROUTINE } },
	{ "8b 48 3c 8b 40 40 c3", 6, 7, POPPED_32(RESUME) },
	/* The function inside _start that tells it its own address */
	{ "f4 8b 1c 24 c3", 1, 5, POPPED_32(OFFSET) },
	/* rt_sigreturn and sigreturn, in a static program */
	{ "b8 ad 00 00 00 cd 80", -1, 7, SIGNAL_RULE(160) },
	{ "58 b8 77 00 00 00 cd 80", -1, 1, SIGNAL_RULE(4) },
	{ "58 b8 77 00 00 00 cd 80", 1, 8, SIGNAL_RULE(0) },
	{ 0 },
};

/* Most gaps have only the bytes that nops are made of, and no function is made of those. */
static bool is_padding(const struct code_bytes *gap)
{
	static const bool in_nops[256] = {
		[0x00] = 1, [0x0f] = 1, [0x1f] = 1, [0x2e] = 1, [0x40] = 1, [0x44] = 1,
		[0x66] = 1, [0x80] = 1, [0x84] = 1, [0x90] = 1, [0xcc] = 1
	};
	u64 size = gap->end - gap->start, offset = 0;

	while (offset < size && in_nops[gap->bytes[offset]])
		offset++;
	return offset == size;
}

static bool is_code(const struct isa *isa, const struct code_bytes *bytes)
{
	const u64 to_fall_in_step = 32;

	for (u64 address = bytes->start; address + to_fall_in_step < bytes->end;) {
		struct x86_instruction instruction = x86_decode_in(isa, bytes, address);

		if (instruction.action == X86_INVALID && address > bytes->start + to_fall_in_step)
			return false;
		address += instruction.length;
	}
	return true;
}

/* Stubs only push and jump. Each pushes its number, if at all, before it goes to the header. */
static void paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			struct canvas *canvas)
{
	struct stackwell_rule rule = rule_at_entry(isa);
	u64 address = (stubs->start + STUB_ALIGNMENT - 1) / STUB_ALIGNMENT * STUB_ALIGNMENT;

	if (header && stubs->end - stubs->start > 1 && stubs->bytes[0] == 0xff &&
	    x86_decode_in(isa, stubs, stubs->start).action == X86_PUSH)
		rule.cfa_offset += isa->word;
	while (address < stubs->end) {
		struct x86_instruction instruction = x86_decode_in(isa, stubs, address);

		canvas_paint(canvas, address, address + instruction.length, &rule);
		address += instruction.length;
		if (instruction.action == X86_PUSH)
			rule.cfa_offset += isa->word;
		else if (instruction.action == X86_JUMP || instruction.action == X86_JUMP_INDIRECT)
			rule.cfa_offset = isa->word;
	}
}

/* Start-up code first clears the frame pointer, or copies the stack pointer for a call. */
static bool begins_like_start_up(const struct code_bytes *entry)
{
	static const char *const openings[] = { "31 ed", "48 31 ed", "48 89 e7", "89 e0" };
	u64 endbr = code_begins_with(entry, "f3 0f 1e") ? 4 : 0;
	struct code_bytes code = code_bytes_between(entry, entry->start + endbr, entry->end);

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (code_begins_with(&code, openings[i]))
			return true;
	}
	return false;
}

static u64 entry_size(const struct machine *machine, const struct code_bytes *entry)
{
	u64 address = entry->start, after_call = entry->start;

	if (!begins_like_start_up(entry))
		return 0;
	while (address < entry->end) {
		struct x86_instruction instruction = x86_decode_in(machine->isa, entry, address);

		address += instruction.length;
		if (instruction.action == X86_CALL)
			after_call = address;
		else if (instruction.action == X86_JUMP_INDIRECT || instruction.action == X86_TRAP)
			return address - entry->start;
		else if (instruction.action == X86_RETURN || instruction.action == X86_JUMP ||
			 instruction.action == X86_INVALID)
			break;
	}
	return after_call - entry->start;
}

static void skip_x86_preamble(struct stub_code *code)
{
	u64 bytes;

	stub_accept(code, 4, 0xfeffffff, 0xfa1e0ff3, &bytes); /* endbr64, endbr32 */
	stub_accept(code, 6, 0xffff, 0xbb41, &bytes); /* mov $index, %r11d */
	stub_accept(code, 5, 0xff, 0xb9, &bytes); /* mov $index, %ecx */
	stub_accept(code, 1, 0xff, 0xf2, &bytes); /* bnd */
}

static u64 x86_64_slot(struct stub_code *code)
{
	u64 jump;

	skip_x86_preamble(code);
	if (!stub_accept(code, 6, 0xffff, 0x25ff, &jump)) /* jmp *offset(%rip) */
		return 0;
	return stub_next_address(code) + sign_extend(jump >> 16, 32);
}

static u64 i386_slot(struct stub_code *code)
{
	u64 jump;

	skip_x86_preamble(code);
	if (stub_accept(code, 6, 0xffff, 0x25ff, &jump)) /* jmp *address */
		return jump >> 16;
	if (stub_accept(code, 6, 0xffff, 0xa3ff, &jump)) /* jmp *offset(%ebx) */
		return (u32)(code->got + (jump >> 16));
	return 0;
}

const struct machine machine_x86_64 = {
	.isa = &isa_x86_64,
	.elf_machine = EM_X86_64,
	.triplet = "x86_64-linux-gnu",
	.stubs = { 8, 16, x86_64_slot },
	.arguments = { "%di", "%si", "%dx", "%cx", "%r8", "%r9" },
	.idioms = x86_64_idioms,
	.nr_glibc_idioms = X86_64_GLIBC_IDIOMS,
	.paint_gap = x86_gap_paint,
	.correct_entry = x86_suspect_correct,
	.is_padding = is_padding,
	.is_code = is_code,
	.suspect_code = x86_suspect_code,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};

const struct machine machine_i386 = {
	.isa = &isa_i386,
	.elf_machine = EM_386,
	.triplet = "x86_64-linux-gnu",
	.stubs = { 8, 16, i386_slot },
	.arguments = { "+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)" },
	.idioms = i386_idioms,
	.paint_gap = x86_gap_paint,
	.correct_entry = x86_suspect_correct,
	.is_padding = is_padding,
	.is_code = is_code,
	.paint_stubs = paint_stubs,
	.entry_size = entry_size,
};
