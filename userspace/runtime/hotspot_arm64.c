// SPDX-License-Identifier: GPL-2.0
/* The instructions with which HotSpot builds and leaves frames on arm64. */
#include "runtime/hotspot_code.h"

#define X12 12
#define X22 22
#define SENDER(vm) ((vm)->version >= 19 ? 19 : 13)
#define LINK STACKWELL_RECIPE_LINK

#define FRAMELESS NOTE_GIVEN(FROM_SP, LINK)
#define ONLY_RECORD (NOTE_WHOLE_FRAME + FRAME_RECORD_BYTES)
#define BY_FRAME_POINTER \
	(NOTE_GIVEN(FROM_FP, FROM_FRAME_END) + NOTE_HAS_RECORD + FRAME_RECORD_BYTES)

#define STEP 4LL
#define MAX_EPILOGUE_BYTES 32
#define MAX_DECODED_BYTES 256
#define MAX_ADAPTER_BYTES 1024
#define MAX_ENTRY_BYTES 384
#define UNWINDING_BYTES 128

struct instruction {
	u32 value;
	u32 bits;
};

static const struct instruction push_record = { 0xa9bf7bfd, ~0U }; /* stp x29, x30, [sp, #-16]! */
static const struct instruction pop_record = { 0xa8c17bfd, ~0U }; /* ldp x29, x30, [sp], #16 */
static const struct instruction store_record = { 0xa9007bfd, 0xffc07fff };
static const struct instruction load_record = { 0xa9407bfd, 0xffc07fff };
static const struct instruction point_at_record = { 0x910003fd, ~0U }; /* mov x29, sp */
static const struct instruction point_into_frame = { 0x910143fd, ~0U }; /* add x29, sp, #80 */
static const struct instruction lower_sp = { 0xd10003ff, 0xff8003ff };
static const struct instruction lower_sp_far = { 0xcb2063ff, 0xffe0ffff };
static const struct instruction align_sp = { 0x927cec1f, 0xfffffc1f }; /* and sp, xN, #-16 */
static const struct instruction set_sp = { 0x9100001f, 0xfffffc1f };
static const struct instruction branch = { 0x14000000, 0x7c000000 }; /* b, bl */
static const struct instruction call = { 0x94000000, 0xfc000000 };
static const struct instruction branch_by_register = { 0xd6000000, 0xfe000000 }; /* br, blr, ret */
static const struct instruction call_by_x8 = { 0xd63f0100, ~0U };
static const struct instruction call_by_register = { 0xd63f0000, 0xfffffc1f };
static const struct instruction return_by_link = { 0xd65f03c0, ~0U };
static const struct instruction dispatch = { 0xf86002a0, 0xffe003e0 }; /* ldr xN, [x21, ...] */
static const struct instruction no_code = { 0, 0xffff0000 };

static void jump_if_is(u8 from, s64 offset, struct instruction instruction, struct label to)
{
	jump_if_code(from, offset, instruction.value, instruction.bits, to);
}

/* It is about the instruction at PC, until next_instruction() has been called. */
static void jump_if_current(struct instruction instruction, struct label to)
{
	jump_if_is(CODE_AT_PC, 0, instruction, to);
}

static void next_instruction(u8 cursor, s64 step)
{
	set(cursor, cursor, step);
	load_int(CODE_AT_PC, cursor, 0);
}

/* It lowers sp and then stores the record, or for a large frame does those the other way round. */
static void prologue(void)
{
	struct label again, lowered = label_new(), unstored = label_new();

	set(LIMIT, PC, 0);
	again = label_here();
	jump_if_equal(LIMIT, CURSOR, 0, conclusion(FRAMELESS));
	next_instruction(LIMIT, -STEP);
	jump_if_current(push_record, conclusion(ONLY_RECORD));
	jump_if_current(lower_sp, lowered);
	jump_if_current(lower_sp_far, lowered);
	jump(again);
	label_place(unstored);
	jump(sized_conclusion(FRAMELESS));
	label_place(lowered);
	load_int(CODE_AT_PC, PC, 0);
	jump_if_current(store_record, unstored);
}

static void epilogue(struct hotspot *vm)
{
	/* "str x8, [x28, saved_exception_pc]" leads to a safepoint once the frame is gone. */
	const struct instruction poll = {
		0xf9000388 | (u32)hotspot_offset(vm, "JavaThread::_saved_exception_pc") / 8 << 10,
		~0U
	};
	struct label again, done = label_new(), loaded = label_new();

	jump_if_return(done);
	jump_if_current(pop_record, conclusion(ONLY_RECORD));
	for (s64 offset = -STEP; offset <= STEP; offset += STEP)
		jump_if_is(PC, offset, poll, conclusion(FRAMELESS));
	set(CURSOR, PC, 0);
	again = label_here();
	next_instruction(CURSOR, -STEP);
	jump_if_current(pop_record, conclusion(FRAMELESS));
	jump_if_current(load_record, loaded);
	jump_if_current(branch, done);
	jump_if_current(branch_by_register, done);
	jump_if_below(PC, CURSOR, MAX_EPILOGUE_BYTES, again);
	jump(done);
	label_place(loaded);
	jump_if_unequal(PC, CURSOR, STEP, conclusion(FRAMELESS));
	label_place(done);
}

/* Follows the moves and calls that lie ahead. */
static void saved_registers(void)
{
	static const struct instruction passed[] = {
		{ 0xa90003e0, 0xff8003e0 }, /* a pair at an offset from sp */
		{ 0xaa0003e0, 0xffe0ffe0 }, /* mov */
		{ 0xd2800000, 0xdf800000 }, /* movz, movk */
	};
	static const struct instruction moves_sp = { 0xa88003e0, 0xfe8003e0 }; /* a pair */
	struct label again, moves = label_new(), done = label_new();

	set(CURSOR, PC, -STEP);
	set(VALUE, ZERO, 0);
	again = label_here();
	jump_unless_below(CURSOR, PC, MAX_DECODED_BYTES, done);
	next_instruction(CURSOR, STEP);
	jump_if_current(pop_record, done);
	jump_if_current(load_record, done);
	jump_if_current(moves_sp, moves);
	jump_if_current(call, again);
	jump_if_current(call_by_register, again);
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		jump_if_current(passed[i], again);
	jump(done);
	/* Seven signed bits, in words. */
	label_place(moves);
	shift_right(SCRATCH, CODE_AT_PC, 12);
	mask(BYTES, SCRATCH, 0x1f8);
	add(VALUE, VALUE, BYTES);
	mask(BYTES, SCRATCH, 0x200);
	subtract(VALUE, VALUE, BYTES, 0);
	jump(again);
	label_place(done);
}

/* Once the record is popped, the caller's stack pointer is in the register that "and" reads. */
static void leaving_interpreter(struct label not_leaving)
{
	struct label again, left = label_new(), aligns = label_new();

	jump_if_current(return_by_link, conclusion(FRAMELESS));
	set(CURSOR, PC, 0);
	again = label_here();
	next_instruction(CURSOR, -STEP);
	jump_if_current(pop_record, left);
	jump_if_current(return_by_link, not_leaving);
	jump_if_current(dispatch, not_leaving);
	jump_if_current(no_code, not_leaving);
	jump_if_below(PC, CURSOR, UNWINDING_BYTES, again);
	jump(not_leaving);
	label_place(left);
	jump_if_is(CURSOR, STEP, align_sp, aligns);
	jump_if_is(CURSOR, STEP, set_sp, aligns);
	jump(not_leaving);
	label_place(aligns);
	jump_if_unequal(PC, CURSOR, STEP, NO_WAY);
	load_int(FRAME_SIZE, PC, 0);
	mask(FRAME_SIZE, FRAME_SIZE, 0x3e0);
	shift_left(FRAME_SIZE, FRAME_SIZE, NOTE_SP_SHIFT - 5);
	jump(sized_conclusion(NOTE_GIVEN(0, LINK)));
}

/* A method's entry fills most of the frame before it points to that. */
static void interpreter(struct hotspot *vm)
{
	const struct instruction store_sender = { 0xa90403ff | SENDER(vm) << 10, ~0U };
	struct label again, not_leaving = label_new(), done = label_new(), calls = label_new();

	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, calls);
	jump_if_is(PC, -STEP, call_by_register, calls);
	jump(done);
	label_place(calls);
	leaving_interpreter(not_leaving);
	label_place(not_leaving);
	jump_if_return(done);
	set(CURSOR, PC, -STEP);
	again = label_here();
	next_instruction(CURSOR, STEP);
	jump_if_current(point_into_frame, conclusion(NOTE_OF(WAY_ENTERING)));
	jump_if_current(store_sender, conclusion(NOTE_OF(WAY_HALF_BUILT)));
	jump_if_current(dispatch, done);
	jump_if_current(no_code, done);
	jump_if_below(CURSOR, PC, MAX_ENTRY_BYTES, again);
	label_place(done);
}

/* The nearest landmark before PC tells. */
static void adapter(struct hotspot *vm)
{
	const struct instruction keep_sp = { 0x910003e0 | SENDER(vm), ~0U };
	struct label again, frameless = label_new();

	set(CURSOR, PC, 0);
	again = label_here();
	next_instruction(CURSOR, -STEP);
	jump_if_current(point_at_record, conclusion(BY_FRAME_POINTER));
	jump_if_current(push_record, conclusion(ONLY_RECORD));
	jump_if_current(keep_sp, conclusion(NOTE_OF(WAY_ENTERING)));
	jump_if_current(pop_record, frameless);
	jump_if_equal(CURSOR, BLOB, 0, frameless);
	jump_if_below(PC, CURSOR, MAX_ADAPTER_BYTES, again);
	label_place(frameless);
	jump_if_return(NO_WAY);
	jump(conclusion(FRAMELESS));
}

static void stub(struct hotspot *vm)
{
	static const struct instruction load_from_thread = { 0xf9400388, 0xffc003ff };
	struct label done = label_new(), returns = label_new(), loads = label_new();

	jump_if_return(returns);
	jump_if_current(push_record, conclusion(FRAMELESS));
	jump_if_current(return_by_link, conclusion(FRAMELESS));
	jump_if_current(pop_record, conclusion(ONLY_RECORD));
	jump_if_is(PC, -STEP, push_record, conclusion(ONLY_RECORD));
	jump(done);
	/* The barrier that brings a virtual thread's older frames back begins by resetting sp. */
	label_place(returns);
	jump_unless_zero(FRAME_SIZE, done);
	if (vm->version >= 21)
		jump_if_current(load_from_thread, loads);
	jump(done);
	label_place(loads);
	jump_if_is(PC, STEP, set_sp, conclusion(NOTE_OF(WAY_ON_HEAP)));
	label_place(done);
}

/* A far call goes through x8, whose value is not decoded. */
static void jump_if_calls_blob(struct label to)
{
	struct label near = label_new(), done = label_new();

	jump_if_is(RETURN, -STEP, call_by_x8, to);
	jump_if_is(RETURN, -STEP, call, near);
	jump(done);
	label_place(near);
	peek(SCRATCH, RETURN, -STEP);
	shift_left(SCRATCH, SCRATCH, 2);
	add(SCRATCH, SCRATCH, RETURN);
	subtract(SCRATCH, SCRATCH, BLOB, -STEP);
	mask(SCRATCH, SCRATCH, 0xfffffff);
	jump_if_below(SCRATCH, VALUE, 0, to);
	label_place(done);
}

static void try_link(struct label found)
{
	struct label done = label_new();

	jump_if_zero(IS_INTERRUPTED, done);
	jump_unless_zero(FRAME_SIZE, done);
	set(CURSOR, SP, -WORD_BYTES);
	read_register(RETURN, LINK);
	subtract(SCRATCH, RETURN, BLOB, 0);
	jump_if_below(SCRATCH, VALUE, 0, done);
	jump_unless_in_cache(RETURN, done);
	jump_if_calls_blob(found);
	label_place(done);
}

static void entering_return(struct label unknown)
{
	read_register(RETURN, LINK);
	jump_unless_in_cache(RETURN, unknown);
}

struct hotspot_machine hotspot_arm64(const struct hotspot *vm)
{
	return (struct hotspot_machine){
		.prologue = prologue,
		.epilogue = epilogue,
		.saved_registers = saved_registers,
		.interpreter = interpreter,
		.adapter = adapter,
		.stub = stub,
		.jump_if_calls_blob = jump_if_calls_blob,
		.try_link = try_link,
		.entering_return = entering_return,
		.frameless = FRAMELESS,
		.bytecode_slot = -9 * WORD_BYTES,
		.bytecode_register = X22,
		.method_register = X12,
		.sender_register = SENDER(vm),
	};
}
