// SPDX-License-Identifier: GPL-2.0
/* Steps from a frame in HotSpot's code cache, in the way that its site's note gives. */
#include "runtime/hotspot_code.h"

/* From an interpreted frame's pointer. */
#define SENDER_SP_SLOT (-1 * WORD_BYTES)
#define METHOD_SLOT (-3 * WORD_BYTES)

#define MAX_STUB_FRAME_BYTES 8192
#define SEARCHED_BYTES 256
/* How far the stub through which the JVM calls Java code reaches from its call. */
#define CALL_STUB_REACH 384

#define CHANGING label_of_end(STACKWELL_END_RUNTIME_CHANGING)

static void take_record(void)
{
	load(PC, FP, WORD_BYTES);
	load(FP, FP, 0);
}

/* No register but the frame pointer outlives a call of Java code. */
static void finish(void)
{
	set(AUX, ZERO, 0);
	go_on();
}

static void load_cache_bounds(struct hotspot *vm)
{
	if (vm->version == 8) {
		load(CACHE_HIGH, BASE, hotspot_static(vm, "CodeCache::_heap"));
		load(CACHE_LOW, CACHE_HIGH, hotspot_offset(vm, "VirtualSpace::_low"));
		load(CACHE_HIGH, CACHE_HIGH, hotspot_offset(vm, "VirtualSpace::_high_boundary"));
	} else {
		load(CACHE_LOW, BASE, hotspot_static(vm, "CodeCache::_low_bound"));
		load(CACHE_HIGH, BASE, hotspot_static(vm, "CodeCache::_high_bound"));
	}
}

/* The frame has the place of the bytecode only as of its last call. A register has the present. */
static void from_interpreted(const struct hotspot_machine *machine, struct label has_position)
{
	jump_if_below(FP, SP, 0, CHANGING);
	load(VALUE, FP, machine->bytecode_slot);
	label_place(has_position);
	load(CURSOR, FP, METHOD_SLOT);
	emit_frame(CURSOR, ZERO, VALUE);
	load(SP, FP, SENDER_SP_SLOT);
	take_record();
	finish();
}

/* The frame record is made, and the rest is being pushed. The caller's stack pointer is in SP. */
static void from_half_built(struct hotspot *vm, const struct hotspot_machine *machine)
{
	read_register(CURSOR, machine->method_register);
	load(VALUE, CURSOR, hotspot_offset(vm, "Method::_constMethod"));
	set(VALUE, VALUE, hotspot_size(vm, "ConstMethod"));
	emit_frame(CURSOR, ZERO, VALUE);
	take_record();
	finish();
}

static void in_interpreter(struct hotspot *vm, const struct hotspot_machine *machine,
			   const struct label *ways, struct label has_position)
{
	struct label half_built = label_new(), elsewhere = label_new(), has_sender = label_new();

	if (machine->interpreter_state)
		machine->interpreter_state(vm, ways[WAY_ENTERING], half_built);
	read_register(VALUE, machine->bytecode_register);
	try_load(CURSOR, FP, METHOD_SLOT);
	try_load(CURSOR, CURSOR, hotspot_offset(vm, "Method::_constMethod"));
	jump_if_zero(CURSOR, CHANGING);
	load_part(SCRATCH, CURSOR, hotspot_offset(vm, "ConstMethod::_code_size"), sizeof(u16));
	subtract(CURSOR, VALUE, CURSOR, -hotspot_size(vm, "ConstMethod"));
	jump_unless_below(CURSOR, SCRATCH, 0, elsewhere);
	jump(has_position);
	label_place(elsewhere);
	if (machine->jump_if_frame_is_gone)
		machine->jump_if_frame_is_gone(CHANGING);
	jump(ways[WAY_INTERPRETED]);
	label_place(half_built);
	jump_if_equal(SP, FP, 0, ways[WAY_HALF_BUILT]);
	load(SP, FP, SENDER_SP_SLOT);
	jump(has_sender);
	label_place(ways[WAY_HALF_BUILT]);
	read_register(SP, machine->sender_register);
	label_place(has_sender);
	from_half_built(vm, machine);
}

static void from_entering(struct hotspot *vm, const struct hotspot_machine *machine)
{
	load_cache_bounds(vm);
	machine->entering_return(CHANGING);
	set(PC, RETURN, 0);
	read_register(SP, machine->sender_register);
	finish();
}

static void note_field(u8 to, u32 shift, u32 bits)
{
	shift_right(to, GIVEN_NOTE, shift);
	mask(to, to, (1LL << bits) - 1);
}

static void as_given(void)
{
	struct label has_base = label_new(), has_return = label_new(), at_end = label_new();
	struct label in_register = label_new(), done = label_new();

	set(CURSOR, SP, -WORD_BYTES * FROM_SLOT(0));
	note_field(SCRATCH, NOTE_SP_SHIFT, 6);
	jump_if_equal(SCRATCH, ZERO, FROM_SP, has_base);
	set(SP, FP, 0);
	jump_if_equal(SCRATCH, ZERO, FROM_FP, has_base);
	assemble(STACKWELL_OP_REGISTER, SP, SCRATCH, 0, 0, 0);
	label_place(has_base);
	add(SP, SP, FRAME_SIZE);
	note_field(SCRATCH, NOTE_RETURN_SHIFT, 6);
	jump_if_equal(SCRATCH, ZERO, FROM_FRAME_END, at_end);
	jump_if_below(SCRATCH, ZERO, FROM_SLOT(0), in_register);
	multiply(SCRATCH, SCRATCH, WORD_BYTES);
	add(CURSOR, CURSOR, SCRATCH);
	load(PC, CURSOR, 0);
	jump(has_return);
	label_place(in_register);
	assemble(STACKWELL_OP_REGISTER, PC, SCRATCH, 0, 0, 0);
	jump(has_return);
	label_place(at_end);
	load(PC, SP, -WORD_BYTES);
	label_place(has_return);
	mask(SCRATCH, GIVEN_NOTE, NOTE_HAS_RECORD);
	jump_if_zero(SCRATCH, done);
	load(FP, SP, -FRAME_RECORD_BYTES);
	label_place(done);
	finish();
}

/* The JVM has made the frame return to a handler, and has kept the true address in the frame. */
static void from_deoptimized(struct hotspot *vm)
{
	load_int(VALUE, BLOB, hotspot_offset(vm, "nmethod::_orig_pc_offset"));
	add(VALUE, VALUE, SP);
	load(VALUE, VALUE, 0);
	load_int(CURSOR, BLOB, hotspot_offset(vm, "CodeBlob::_size"));
	subtract(SCRATCH, VALUE, BLOB, 0);
	jump_unless_below(SCRATCH, CURSOR, 0, CHANGING);
	set(SCRATCH, ZERO, STACKWELL_SITE_RETURN);
	emit_frame(VALUE, SCRATCH, ZERO);
	add(SP, SP, FRAME_SIZE);
	load(PC, SP, -WORD_BYTES);
	load(FP, SP, -FRAME_RECORD_BYTES);
	finish();
}

/* Jumps if the word at CURSOR is the return address of a call of this blob. */
static void try_slot(const struct hotspot_machine *machine, struct label found)
{
	struct label next = label_new();

	load(RETURN, CURSOR, 0);
	jump_unless_in_cache(RETURN, next);
	machine->jump_if_calls_blob(found);
	label_place(next);
}

static void jump_unless_fp_is_near(struct label to)
{
	subtract(SCRATCH, FP, SP, 0);
	jump_unless_below(SCRATCH, ZERO, MAX_STUB_FRAME_BYTES, to);
	mask(SCRATCH, FP, WORD_BYTES - 1);
	jump_unless_zero(SCRATCH, to);
}

/* Jumps if the frame pointer is that of a frame that the JVM's own code has called. */
static void try_native_caller(struct hotspot *vm, struct label found)
{
	const struct code_segment *text = vm->binary->code.list.items;
	struct label other = label_new();

	jump_unless_fp_is_near(other);
	load(SCRATCH, FP, WORD_BYTES);
	subtract(SCRATCH, SCRATCH, BASE, (s64)-text->offset);
	jump_if_below(SCRATCH, ZERO, (s64)text->size, found);
	label_place(other);
}

/* The stub through which the JVM calls Java code. */
static void try_call_stub(struct hotspot *vm, struct label found)
{
	struct label other = label_new();

	load(SCRATCH, BASE, hotspot_static(vm, "StubRoutines::_call_stub_return_address"));
	jump_if_equal(PC, SCRATCH, 0, found);
	subtract(SCRATCH, PC, SCRATCH, CALL_STUB_REACH);
	jump_unless_below(SCRATCH, ZERO, 2LL * CALL_STUB_REACH, other);
	try_native_caller(vm, found);
	label_place(other);
}

/*
 * Some stubs are reached by jumps, or their calls have been patched since. Then the frame's size is
 * trusted where the stub has called out, or its frame pointer agrees. While frames are deoptimized
 * the interpreted ones are still empty, so a return to the interpreter is not followed.
 */
static void try_frame_size(struct hotspot *vm, struct label found)
{
	struct label trusted = label_new(), deoptimizes = label_new(), other = label_new();

	jump_if_zero(FRAME_SIZE, other);
	assemble(STACKWELL_OP_ADD, CURSOR, SP, FRAME_SIZE, 0, -WORD_BYTES);
	jump_if_zero(IS_INTERRUPTED, trusted);
	jump_if_unequal(CURSOR, FP, WORD_BYTES, other);
	label_place(trusted);
	load(RETURN, CURSOR, 0);
	jump_unless_in_cache(RETURN, other);
	jump_if_named(vm, "DeoptimizationBlob", deoptimizes);
	jump_if_named(vm, "UncommonTrapBlob", deoptimizes);
	jump(found);
	label_place(deoptimizes);
	load(SCRATCH, BASE, hotspot_static(vm, "AbstractInterpreter::_code"));
	load(BYTES, SCRATCH, hotspot_offset(vm, "StubQueue::_stub_buffer"));
	load_int(SCRATCH, SCRATCH, hotspot_offset(vm, "StubQueue::_buffer_limit"));
	subtract(BYTES, RETURN, BYTES, 0);
	jump_unless_below(BYTES, SCRATCH, 0, found);
	label_place(other);
}

static void from_stub(struct hotspot *vm, const struct hotspot_machine *machine)
{
	struct label by_fp = label_new(), with_record = label_new(), without_record = label_new();
	struct label no_fp = label_new(), unsized = label_new(), again;

	try_call_stub(vm, by_fp);
	load_cache_bounds(vm);
	load_int(VALUE, BLOB, hotspot_offset(vm, "CodeBlob::_size"));
	jump_unless_fp_is_near(no_fp);
	set(CURSOR, FP, WORD_BYTES);
	try_slot(machine, with_record);
	/* The barrier at a method's entry keeps a word between the two. */
	set(CURSOR, FP, FRAME_RECORD_BYTES);
	try_slot(machine, without_record);
	label_place(no_fp);
	jump_if_zero(FRAME_SIZE, unsized);
	assemble(STACKWELL_OP_ADD, CURSOR, SP, FRAME_SIZE, 0, -WORD_BYTES);
	try_slot(machine, with_record);
	label_place(unsized);
	try_frame_size(vm, with_record);
	if (machine->try_link)
		machine->try_link(without_record);
	set(CURSOR, SP, 0);
	again = label_here();
	try_slot(machine, without_record);
	set(CURSOR, CURSOR, WORD_BYTES);
	jump_if_below(CURSOR, SP, SEARCHED_BYTES, again);
	jump_unless_zero(FRAME_SIZE, CHANGING);
	if (machine->try_frameless)
		machine->try_frameless(without_record);
	try_native_caller(vm, by_fp);
	jump(CHANGING);

	label_place(by_fp);
	set(CURSOR, FP, WORD_BYTES);
	load(RETURN, CURSOR, 0);
	label_place(with_record);
	load(FP, CURSOR, -WORD_BYTES);
	label_place(without_record);
	set(PC, RETURN, 0);
	set(SP, CURSOR, WORD_BYTES);
	finish();
}

void hotspot_step(struct hotspot *vm)
{
	const struct hotspot_machine machine = hotspot_machine(vm);
	struct label has_position = label_new(), ways[WAY_UNKNOWN];

	for (int way = 0; way < WAY_ON_HEAP; way++)
		ways[way] = label_new();
	ways[WAY_ON_HEAP] = label_of_end(STACKWELL_END_ON_HEAP);
	assemble_entry(STACKWELL_ENTRY_CODE);
	mask(SCRATCH, GIVEN_NOTE, NOTE_WAY_BITS);
	jump_if_equal(SCRATCH, ZERO, NOTE_OF(WAY_INTERPRETED), ways[WAY_INTERPRETED]);
	mask(FRAME_SIZE, GIVEN_NOTE, NOTE_SIZES - 1);
	shift_right(BLOB, GIVEN_NOTE, NOTE_DISTANCE_SHIFT);
	subtract(BLOB, PC, BLOB, 0);
	for (int way = WAY_INTERPRETED + 1; way < WAY_UNKNOWN; way++)
		jump_if_equal(SCRATCH, ZERO, NOTE_OF(way), ways[way]);
	jump(CHANGING);

	label_place(ways[WAY_INTERPRETED]);
	from_interpreted(&machine, has_position);
	label_place(ways[WAY_IN_INTERPRETER]);
	in_interpreter(vm, &machine, ways, has_position);
	label_place(ways[WAY_ENTERING]);
	from_entering(vm, &machine);
	label_place(ways[WAY_GIVEN]);
	as_given();
	label_place(ways[WAY_SEARCH]);
	from_stub(vm, &machine);
	label_place(ways[WAY_DEOPTIMIZED]);
	from_deoptimized(vm);
}
