// SPDX-License-Identifier: GPL-2.0
/* The instructions with which HotSpot builds and leaves frames on x86-64. */
#include "runtime/hotspot_code.h"

#define RAX 0
#define RBX 3
#define RDI 5
#define R11 11
#define R13 13

#define FRAMELESS (NOTE_GIVEN(FROM_SP, FROM_FRAME_END) + WORD_BYTES)
#define ONLY_RECORD (NOTE_WHOLE_FRAME + FRAME_RECORD_BYTES)

/* These bits of its first byte tell what an instruction could be. */
#define OPCODE_GROUP 0xf8
#define MAX_PROLOGUE_BYTES 160
#define MAX_DECODED_BYTES 512
#define MAX_ADAPTER_BYTES 320
#define MAX_LOCALS_BYTES 4096
#define UNWINDING_BYTES 96
/* What an adapter has saved, besides the vector registers, when it asks to mend its caller. */
#define SAVED_STATE_BYTES 160
#define FIXED_SLOTS_BYTES(vm) ((vm)->version == 8 ? 64 : 72)

/* @pattern is at most 8 bytes, as in "48 83 c4 ?? 5?". Without a register it is at PC. */
static void jump_if_bytes(u8 from, s64 offset, const char *pattern, struct label to)
{
	u64 value = 0, bits = 0;

	for (u32 digit = 0; *pattern; pattern++) {
		u32 shift = 4 * (digit ^ 1);

		digit += *pattern != ' ';
		if (*pattern == ' ' || *pattern == '?')
			continue;
		value |= strtoull((char[]){ *pattern, 0 }, NULL, 16) << shift;
		bits |= 0xfULL << shift;
	}
	jump_if_code(from, offset, value, bits, to);
}

static void jump_if_at_pc(const char *pattern, struct label to)
{
	jump_if_bytes(CODE_AT_PC, 0, pattern, to);
}

/* It is "push rbp; [mov rbp, rsp;] sub rsp, n", or "sub rsp, n; mov [rsp + n - 8], rbp". */
static void prologue(void)
{
	struct label found = label_new(), past = label_new(), pushes = label_new(), again;
	struct label lacks_record = label_new(), done = label_new();

	jump_if_equal(PC, CURSOR, 0, conclusion(FRAMELESS));
	set(LIMIT, CURSOR, MAX_PROLOGUE_BYTES);
	again = label_here();
	jump_if_code(CURSOR, 0, 0xec8148, 0xfffdff, found);
	set(CURSOR, CURSOR, 1);
	jump_if_below(CURSOR, LIMIT, 0, again);
	jump(NO_WAY);
	label_place(found);
	jump_if_below(CURSOR, PC, 0, past);
	set(CURSOR, CURSOR, -1);
	jump_if_bytes(CURSOR, 0, "55", pushes);
	set(CURSOR, CURSOR, -3);
	jump_if_bytes(CURSOR, 0, "55 48", pushes);
	jump(conclusion(FRAMELESS));
	label_place(pushes);
	jump_if_below(CURSOR, PC, 0, conclusion(ONLY_RECORD));
	jump(conclusion(FRAMELESS));
	label_place(past);
	jump_if_code(CODE_AT_PC, 0, 0x242c8948, 0xff3fffff, lacks_record);
	jump(done);
	label_place(lacks_record);
	jump(sized_conclusion(NOTE_GIVEN(FROM_SP, FROM_FRAME_END)));
	label_place(done);
}

/* Jumps if @pattern is at @offset from PC. It looks only if SCRATCH is @hint, which is cheaper. */
static void jump_if_hinted(s64 hint, s64 offset, const char *pattern, struct label to)
{
	struct label other = label_new();

	jump_if_unequal(SCRATCH, ZERO, hint, other);
	jump_if_bytes(offset ? PC : CODE_AT_PC, offset, pattern, to);
	label_place(other);
}

/* A thread that stops for a safepoint as it returns has such a return address too. */
static void epilogue(struct hotspot *vm)
{
	u32 saved_pc = hotspot_offset(vm, "JavaThread::_saved_exception_pc");
	/* "mov [r15 + saved_pc], r10; jmp" ends the way to that safepoint. */
	AUTO_FREE char *poll =
		xasprintf("4d 89 97 %02x %02x 00 00 e9", saved_pc % 256, saved_pc / 256 % 256);
	struct label done = label_new(), frameless = conclusion(FRAMELESS);

	load_part(SCRATCH, PC, -1, 1);
	jump_if_hinted(0x5d, -5, "48 83 c4 ?? 5d", frameless);
	jump_if_hinted(0x5d, -8, "48 81 c4 ?? ?? 00 00 5d", frameless);
	if (vm->version < 17)
		jump_if_at_pc("41 85 02 c3", frameless);
	jump_if_return(done);
	/* A native method's wrapper looks for a safepoint and an exception after its "leave". */
	jump_if_hinted(0xc9, 0, "49 8? 7f 08", frameless);
	jump_if_hinted(0xc9, 0, "41 f6 47", frameless);
	mask(SCRATCH, CODE_AT_PC, 0xff);
	jump_if_equal(SCRATCH, ZERO, 0x5d, conclusion(ONLY_RECORD));
	jump_if_equal(SCRATCH, ZERO, 0xc3, frameless);
	jump_if_hinted(0x0f, 0, "0f 8? ?? ?? ?? ?? c3", frameless);
	jump_if_hinted(0x75, 0, "75 ?? c3", frameless);
	jump_if_hinted(0x74, -6, "c9 41 f6 47", frameless);
	jump_if_hinted(0xe9, -7, poll, frameless);
	mask(SCRATCH, CODE_AT_PC, 0xffff);
	jump_if_hinted(0x8349, 5, "0f 85 01 00 00 00 c3 e9", frameless);
	jump_if_hinted(0x894d, 0, poll, frameless);
	jump_if_hinted(0x8d4c, 7, poll, frameless);
	jump_if_hinted(0xba49, 10, poll, frameless);
	label_place(done);
}

/* Jumps to @again past the instruction at CURSOR, whose ModRM byte is the lowest of SCRATCH. */
static void skip_operand(struct label again)
{
	struct label no_index = label_new(), far = label_new();

	set(CURSOR, CURSOR, 1);
	mask(BYTES, SCRATCH, 0xc0);
	jump_if_equal(BYTES, ZERO, 0xc0, again);
	mask(BYTES, SCRATCH, 7);
	jump_if_unequal(BYTES, ZERO, 4, no_index);
	set(CURSOR, CURSOR, 1);
	label_place(no_index);
	mask(BYTES, SCRATCH, 0xc7);
	jump_if_equal(BYTES, ZERO, 5, far);
	jump_if_below(BYTES, ZERO, 0x40, again);
	jump_unless_below(BYTES, ZERO, 0x80, far);
	set(CURSOR, CURSOR, 1);
	jump(again);
	label_place(far);
	set(CURSOR, CURSOR, sizeof(u32));
	jump(again);
}

/* Follows the moves and calls that lie ahead. */
static void saved_registers(void)
{
	static const struct {
		u64 value, bits;
		u8 length; /* or with @has_operand, up to the ModRM byte; 0 to stop */
		int freed;
		bool has_operand;
		u8 amount_bytes; /* of an immediate that @freed is the sign of */
	} known[] = {
		{ 0x8948, 0xfdf8, 2, .has_operand = true }, /* mov */
		{ 0x8d48, 0xfff8, 2, .has_operand = true }, /* lea */
		{ 0x5d00c48348, 0xff00ffffff, .length = 0 }, /* the epilogue */
		{ 0x5d00000000c48148, 0xff00000000ffffff, .length = 0 },
		{ 0x58, 0xf8, 1, .freed = 8 },
		{ 0x5841, 0xf8ff, 2, .freed = 8 },
		{ 0x50, 0xf8, 1, .freed = -8 },
		{ 0x5041, 0xf8ff, 2, .freed = -8 },
		{ 0x30ff, 0x38ff, 1, -8, .has_operand = true }, /* from memory to memory */
		{ 0x8f48, 0xffff, 2, 8, .has_operand = true },
		{ 0xe8, 0xff, .length = 5 }, /* call */
		{ 0xd2ff41, 0xffffff, .length = 3 },
		{ 0xba49, 0xffff, .length = 10 }, /* the address for that */
		{ 0x77f8c5, 0xffffff, .length = 3 }, /* vzeroupper */
		{ 0xc48348, 0xffffff, 4, 1, .amount_bytes = 1 },
		{ 0xc48148, 0xffffff, 7, 1, .amount_bytes = 4 },
		{ 0xec8348, 0xffffff, 4, -1, .amount_bytes = 1 },
		{ 0xec8148, 0xffffff, 7, -1, .amount_bytes = 4 },
		/* Vector registers, to or from the stack. */
		{ 0x24040000c5, 0xff070000ff, 3, .has_operand = true },
		{ 0x2404000000c4, 0xff07000000ff, 4, .has_operand = true },
		{ 0x24040000000062, 0xff0700000000ff, 5, .has_operand = true },
	};
	static const u8 groups[] = { 0x48, 0x40, 0xe8, 0x58, 0x50, 0xc0, 0xf8, 0x60 };
	struct label again, done = label_new(), operand = label_new(), cases[ARRAY_SIZE(known)];

	set(CURSOR, PC, 0);
	set(VALUE, ZERO, 0);
	again = label_here();
	jump_unless_below(CURSOR, PC, MAX_DECODED_BYTES, done);
	peek(CODE_AT_PC, CURSOR, 0);
	mask(SCRATCH, CODE_AT_PC, OPCODE_GROUP);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		cases[i] = known[i].length ? label_new() : done;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		struct label other = label_new();

		jump_if_unequal(SCRATCH, ZERO, groups[i], other);
		for (size_t k = 0; k < ARRAY_SIZE(known); k++) {
			if ((known[k].value & OPCODE_GROUP) == groups[i])
				jump_if_code(CODE_AT_PC, 0, known[k].value, known[k].bits,
					     cases[k]);
		}
		jump(done);
		label_place(other);
	}
	jump(done);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!known[i].length)
			continue;
		label_place(cases[i]);
		set(CURSOR, CURSOR, known[i].length);
		if (known[i].has_operand)
			shift_right(SCRATCH, CODE_AT_PC, 8 * known[i].length);
		if (known[i].amount_bytes) {
			shift_right(SCRATCH, CODE_AT_PC, 24);
			mask(SCRATCH, SCRATCH, (1LL << 8 * known[i].amount_bytes) - 1);
			multiply(SCRATCH, SCRATCH, known[i].freed);
			add(VALUE, VALUE, SCRATCH);
		} else if (known[i].freed) {
			set(VALUE, VALUE, known[i].freed);
		}
		jump(known[i].has_operand ? operand : again);
	}
	label_place(operand);
	skip_operand(again);
	label_place(done);
}

/* Where the frame pointer has become the caller's, or is still its own whatever r13 says. */
static void interpreter(struct hotspot *vm)
{
	static const char returning[] = "41 5d 48 8b e3", from_native[] = "5f 49 8b e3 ff e7";
	static const char unwinding[] = "48 8b d8 5a 58 ff e3";
	struct label interrupted = label_new(), done = label_new();
	struct label left = conclusion(NOTE_GIVEN(FROM_SP, R13));
	struct label called = conclusion(NOTE_OF(WAY_INTERPRETED));

	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, interrupted);
	jump_if_at_pc(unwinding, conclusion(NOTE_GIVEN(FROM_SP, FROM_SLOT(0)) + 2 * WORD_BYTES));
	jump_if_bytes(PC, 14, unwinding,
		      conclusion(NOTE_GIVEN(FROM_SP, FROM_SLOT(1)) + 3 * WORD_BYTES));
	jump_if_at_pc("58 49 8b e5 ff e0", conclusion(FRAMELESS));
	jump(done);

	label_place(interrupted);
	jump_if_at_pc(returning, conclusion(NOTE_GIVEN(RBX, FROM_SLOT(0))));
	jump_if_bytes(PC, -2, returning, conclusion(NOTE_GIVEN(RBX, R13)));
	jump_if_at_pc("41 ff e5", left);
	if (vm->version >= 25) {
		jump_if_bytes(PC, 8, returning, conclusion(NOTE_GIVEN(RBX, FROM_SLOT(0))));
		jump_if_bytes(PC, 8, from_native, conclusion(NOTE_GIVEN(R11, FROM_SLOT(0))));
	}
	if (vm->version >= 21) {
		jump_if_bytes(PC, -5, returning, left);
		jump_if_bytes(PC, -12, returning, left);
		jump_if_bytes(PC, -14, returning, left);
	}
	jump_if_at_pc(from_native, conclusion(NOTE_GIVEN(R11, FROM_SLOT(0))));
	jump_if_bytes(PC, -1, from_native, conclusion(NOTE_GIVEN(R11, RDI)));
	jump_if_bytes(PC, -4, from_native, conclusion(NOTE_GIVEN(FROM_SP, RDI)));
	jump_if_bytes(PC, -2, "50 55 48 8b ec", conclusion(NOTE_GIVEN(R13, RAX)));
	/* After a call, until r13 has been loaded again. */
	jump_if_at_pc("48 8b ?5 f0", called);
	jump_if_at_pc("48 8b 4d f0", called);
	jump_if_at_pc("48 8d 64 cd 00", called);
	jump_if_at_pc("48 c7 45 f0", called);
	jump_if_at_pc("4c 8b 6d c?", called);
	/* Subroutines, such as those that convert a native method's result. */
	jump_if_at_pc("c3", called);
	jump_if_at_pc("0f ?? c0 c3", called);
	jump_if_at_pc("48 8b 45 10 c3", called);
	label_place(done);
}

/* An adapter that has saved all registers, to have the JVM mend its caller's call. */
static void adapter_calling(void)
{
	struct label found = label_new();

	set(CURSOR, PC, 0);
	jump_if_bytes(CURSOR, 4, "24 48 81 c4", found);
	set(CURSOR, PC, 3);
	jump_if_bytes(CURSOR, 4, "24 48 81 c4", found);
	jump(NO_WAY);
	label_place(found);
	peek(FRAME_SIZE, CURSOR, 8);
	mask(FRAME_SIZE, FRAME_SIZE, 0xffff);
	jump(sized_conclusion(NOTE_GIVEN(FROM_SP, FROM_FRAME_END) + SAVED_STATE_BYTES));
}

/* Adapters move the return address through rax. The nearest landmark before PC tells the rest. */
static void adapter(struct hotspot *vm)
{
	struct label interrupted = label_new(), shifted = label_new(), again;
	struct label popped = conclusion(NOTE_GIVEN(FROM_SP, RAX));
	struct label moving = conclusion(NOTE_GIVEN(R13, RAX));

	(void)vm;
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, interrupted);
	adapter_calling();
	label_place(interrupted);
	jump_if_at_pc("50 49 8b c3", popped);
	jump_if_at_pc("48 83 e4 f0 50", popped);
	jump_if_at_pc("48 83 ec ?? 48 83 e4 f0", popped);
	jump_if_bytes(PC, -1, "58 4c 8b ec", popped);
	set(CURSOR, PC, -3);
	again = label_here();
	peek(SCRATCH, CURSOR, 0);
	mask(SCRATCH, SCRATCH, 0xffffffff);
	jump_if_equal(SCRATCH, ZERO, 0x08246c8d, conclusion(NOTE_OF(WAY_ENTERING))); /* lea r13 */
	mask(SCRATCH, SCRATCH, 0xffffff);
	jump_if_equal(SCRATCH, ZERO, 0xec8b4c, shifted); /* mov r13, rsp */
	jump_if_equal(SCRATCH, ZERO, 0xe58b49, conclusion(FRAMELESS)); /* mov rsp, r13 */
	jump_if_equal(SCRATCH, ZERO, 0xe3ff41, conclusion(FRAMELESS)); /* jmp r11, the callee */
	set(CURSOR, CURSOR, -1);
	jump_if_equal(CURSOR, BLOB, 0, conclusion(FRAMELESS));
	jump_if_below(PC, CURSOR, MAX_ADAPTER_BYTES, again);
	jump(conclusion(FRAMELESS));
	label_place(shifted);
	jump_if_bytes(CURSOR, 3, "48 8b 04 24",
		      conclusion(NOTE_GIVEN(R13, FROM_FRAME_END) + WORD_BYTES));
	jump_if_at_pc("48 89 04 24", moving);
	jump(conclusion(NOTE_OF(WAY_ENTERING)));
}

static void stub(struct hotspot *vm)
{
	struct label done = label_new(), returns = label_new();

	jump_if_return(returns);
	jump_if_at_pc("55", conclusion(FRAMELESS));
	jump_if_at_pc("c3", conclusion(FRAMELESS));
	jump_if_bytes(PC, -1, "55 48 8b ec", conclusion(ONLY_RECORD));
	jump_if_at_pc("5d c3", conclusion(ONLY_RECORD));
	jump(done);
	/* The barrier that brings a virtual thread's older frames back begins by resetting rsp. */
	label_place(returns);
	jump_unless_zero(FRAME_SIZE, done);
	if (vm->version >= 21)
		jump_if_at_pc("49 8b a7", conclusion(NOTE_OF(WAY_ON_HEAP)));
	label_place(done);
}

static void jump_if_calls_blob(struct label to)
{
	struct label near = label_new(), far = label_new(), compare = label_new(),
		     done = label_new();

	jump_if_bytes(RETURN, -3, "41 ff d2", far);
	jump_if_bytes(RETURN, -5, "e8", near);
	jump(done);
	label_place(far);
	peek(SCRATCH, RETURN, -11);
	jump(compare);
	label_place(near);
	peek(SCRATCH, RETURN, -4);
	add(SCRATCH, SCRATCH, RETURN);
	label_place(compare);
	subtract(SCRATCH, SCRATCH, BLOB, 0);
	mask(SCRATCH, SCRATCH, 0xffffffff);
	jump_if_below(SCRATCH, VALUE, 0, to);
	label_place(done);
}

/* Exceptions jump to such stubs, which may align the stack for a call. Native code calls others. */
static void try_frameless(struct label found)
{
	struct label native = label_new(), aligned = label_new(), done = label_new();

	set(CURSOR, SP, 0);
	jump_unless_zero(IS_INTERRUPTED, aligned);
	jump_if_bytes(PC, -10, "e9 05 00 00 00 e8", aligned);
	set(CURSOR, SP, WORD_BYTES);
	label_place(aligned);
	load(RETURN, CURSOR, 0);
	jump_unless_in_cache(RETURN, native);
	jump(found);
	label_place(native);
	jump_if_zero(IS_INTERRUPTED, done);
	jump_if_bytes(RETURN, -2, "ff d?", found);
	jump_if_bytes(RETURN, -5, "e8", found);
	jump_if_bytes(RETURN, -6, "ff 15", found);
	jump_if_bytes(RETURN, -6, "ff 9?", found);
	label_place(done);
}

/* r13 has the caller's stack pointer from before a call until the callee's frame is half built. */
static void interpreter_state(struct hotspot *vm, struct label entering, struct label half_built)
{
	struct label has_bytecode = label_new();

	read_register(VALUE, R13);
	subtract(VALUE, VALUE, SP, 0);
	subtract(SCRATCH, FP, SP, 0);
	jump_unless_below(VALUE, ZERO, MAX_LOCALS_BYTES, has_bytecode);
	jump_if_below(SCRATCH, VALUE, 0, half_built);
	jump(entering);
	label_place(has_bytecode);
	jump_if_below(SCRATCH, ZERO, FIXED_SLOTS_BYTES(vm), half_built);
}

/* An exception, or the change to compiled code, has a "leave" and then a "pop". */
static void jump_if_frame_is_gone(struct label to)
{
	struct label again;

	set(CURSOR, PC, -UNWINDING_BYTES);
	again = label_here();
	jump_if_bytes(CURSOR, 0, "c9 5?", to);
	jump_if_bytes(CURSOR, 0, "c9 41", to);
	set(CURSOR, CURSOR, 1);
	jump_if_below(CURSOR, PC, 0, again);
}

static void entering_return(struct label unknown)
{
	struct label in_register = label_new(), done = label_new();

	load(RETURN, SP, 0);
	jump_unless_in_cache(RETURN, in_register);
	jump(done);
	label_place(in_register);
	read_register(RETURN, RAX);
	jump_unless_in_cache(RETURN, unknown);
	label_place(done);
}

struct hotspot_machine hotspot_x86_64(const struct hotspot *vm)
{
	return (struct hotspot_machine){
		.prologue = prologue,
		.epilogue = epilogue,
		.saved_registers = saved_registers,
		.interpreter = interpreter,
		.adapter = adapter,
		.stub = stub,
		.jump_if_calls_blob = jump_if_calls_blob,
		.try_frameless = try_frameless,
		.interpreter_state = interpreter_state,
		.jump_if_frame_is_gone = jump_if_frame_is_gone,
		.entering_return = entering_return,
		.frameless = FRAMELESS,
		.bytecode_slot = WORD_BYTES - FIXED_SLOTS_BYTES(vm),
		.bytecode_register = R13,
		.method_register = RBX,
		.sender_register = R13,
	};
}
