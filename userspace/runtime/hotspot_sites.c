// SPDX-License-Identifier: GPL-2.0
/* Identifies an address in HotSpot's code cache. */
#include "runtime/hotspot_code.h"

#define FREE_SEGMENT 0xff
#define NOT_ON_STACK_REPLACEMENT 0xffffffff
#define REPLACEMENT_PROLOGUE_BYTES 32
/* A linker may keep several of a string, or merge it with the end of a longer one. */
#define MAX_NAME_COPIES 16

struct conclusion {
	s64 note;
	bool is_sized;
	struct label label;
};

static VECTOR(struct conclusion) conclusions;

static struct label find_conclusion(s64 note, bool is_sized)
{
	for (size_t i = 0; i < conclusions.count; i++) {
		if (conclusions.items[i].note == note && conclusions.items[i].is_sized == is_sized)
			return conclusions.items[i].label;
	}
	*vector_push(&conclusions) = (struct conclusion){ note, is_sized, label_new() };
	return conclusions.items[conclusions.count - 1].label;
}

struct label conclusion(s64 note)
{
	return find_conclusion(note, false);
}

struct label sized_conclusion(s64 note)
{
	return find_conclusion(note, true);
}

void jump_if_code(u8 from, s64 offset, u64 value, u64 bits, struct label to)
{
	if (from != CODE_AT_PC)
		peek(BYTES, from, offset);
	mask(BYTES, from == CODE_AT_PC ? from : BYTES, (s64)bits);
	jump_if_equal(BYTES, ZERO, (s64)(value & bits), to);
}

void jump_if_named(struct hotspot *vm, const char *name, struct label to)
{
	u64 address = 0;

	load(SCRATCH, BLOB, hotspot_offset(vm, "CodeBlob::_name"));
	for (int i = 0; i < MAX_NAME_COPIES &&
			(address = static_data_find(&vm->data, name, strlen(name) + 1, address));
	     i++)
		jump_if_equal(SCRATCH, BASE, binary_from_base(vm->binary, address), to);
}

void jump_unless_method(struct hotspot *vm, struct label to)
{
	load_part(SCRATCH, BLOB, hotspot_offset(vm, "CodeBlob::_header_size"), sizeof(u16));
	jump_if_unequal(SCRATCH, ZERO, hotspot_size(vm, "nmethod"), to);
}

void load_blob_address(struct hotspot *vm, u8 to, const char *offset_field,
		       const char *address_field)
{
	if (hotspot_has(vm, address_field)) {
		load(to, BLOB, hotspot_offset(vm, address_field));
	} else {
		load_int(to, BLOB, hotspot_offset(vm, offset_field));
		add(to, to, BLOB);
	}
}

/* Leaves in CURSOR the heap that PC lies in, and its start in BLOB. */
static void find_heap(struct hotspot *vm)
{
	s64 space = hotspot_offset_or_zero(vm, "CodeHeap::_memory");
	struct label found = label_new(), next = label_of_end(STACKWELL_END_ABSENT);

	if (vm->version == 8) {
		load(CURSOR, BASE, hotspot_static(vm, "CodeCache::_heap"));
	} else {
		load(VALUE, BASE, hotspot_static(vm, "CodeCache::_heaps"));
		load_int(LIMIT, VALUE, 0);
		load(VALUE, VALUE, hotspot_offset(vm, "GrowableArray<int>::_data"));
		next = label_here();
		jump_if_zero(LIMIT, label_of_end(STACKWELL_END_ABSENT));
		load(CURSOR, VALUE, 0);
		set(VALUE, VALUE, WORD_BYTES);
		set(LIMIT, LIMIT, -1);
	}
	load(BLOB, CURSOR, space + hotspot_offset(vm, "VirtualSpace::_low"));
	jump_if_below(PC, BLOB, 0, next);
	load(SCRATCH, CURSOR, space + hotspot_offset(vm, "VirtualSpace::_high"));
	jump_if_below(PC, SCRATCH, 0, found);
	jump(next);
	label_place(found);
}

/* A heap has a byte for each segment, which says how far back to look for the block's first. */
static void find_blob(struct hotspot *vm)
{
	struct label again;

	find_heap(vm);
	load_int(LIMIT, CURSOR, hotspot_offset(vm, "CodeHeap::_log2_segment_size"));
	load(VALUE, CURSOR,
	     hotspot_offset(vm, "CodeHeap::_segmap") + hotspot_offset(vm, "VirtualSpace::_low"));
	subtract(CURSOR, PC, BLOB, 0);
	shift_right_by(CURSOR, CURSOR, LIMIT);
	add(CURSOR, CURSOR, VALUE);
	again = label_here();
	load_part(SCRATCH, CURSOR, 0, 1);
	jump_if_equal(SCRATCH, ZERO, FREE_SEGMENT, label_of_end(STACKWELL_END_RUNTIME_CHANGING));
	subtract(CURSOR, CURSOR, SCRATCH, 0);
	jump_unless_zero(SCRATCH, again);
	subtract(CURSOR, CURSOR, VALUE, 0);
	shift_left_by(CURSOR, CURSOR, LIMIT);
	assemble(STACKWELL_OP_ADD, BLOB, BLOB, CURSOR, 0, hotspot_size(vm, "HeapBlock"));
}

static void in_stubs_of_method(struct hotspot *vm, const struct hotspot_machine *machine)
{
	struct label interrupted = label_new();
	bool is_old = vm->version == 8;

	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, interrupted);
	load_blob_address(vm, VALUE,
			  is_old ? "nmethod::_deoptimize_offset" : "nmethod::_deopt_handler_offset",
			  "CompiledMethod::_deopt_handler_begin");
	jump_if_equal(PC, VALUE, 0, sized_conclusion(NOTE_OF(WAY_DEOPTIMIZED)));
	load_blob_address(vm, VALUE,
			  is_old ? "nmethod::_deoptimize_mh_offset" :
				   "nmethod::_deopt_mh_handler_offset",
			  "CompiledMethod::_deopt_mh_handler_begin");
	jump_if_equal(PC, VALUE, 0, sized_conclusion(NOTE_OF(WAY_DEOPTIMIZED)));
	jump(sized_conclusion(NOTE_WHOLE_FRAME));

	/* Those before the handlers lie on the way from one of the method's calls to its callee. */
	label_place(interrupted);
	load_int(VALUE, BLOB, hotspot_offset(vm, "nmethod::_exception_offset"));
	add(VALUE, VALUE, BLOB);
	jump_if_below(PC, VALUE, 0, conclusion(machine->frameless));
	jump_if_equal(PC, VALUE, 0, sized_conclusion(NOTE_WHOLE_FRAME));
	jump(NO_WAY);
}

/* Sets CURSOR to the method's entry, and LIMIT to where its frame is complete. */
static void find_prologue(struct hotspot *vm, const struct hotspot_machine *machine)
{
	struct label usual = label_new(), done = label_new();

	load_int(VALUE, BLOB, hotspot_offset(vm, "nmethod::_entry_bci"));
	jump_if_equal(VALUE, ZERO, NOT_ON_STACK_REPLACEMENT, usual);
	load(CURSOR, BLOB, hotspot_offset(vm, "nmethod::_osr_entry_point"));
	set(LIMIT, CURSOR, REPLACEMENT_PROLOGUE_BYTES);
	jump(done);
	label_place(usual);
	load_blob_address(vm, VALUE, "CodeBlob::_code_offset", "CodeBlob::_code_begin");
	load_part(LIMIT, BLOB, hotspot_offset(vm, "CodeBlob::_frame_complete_offset"), sizeof(u16));
	add(LIMIT, LIMIT, VALUE);
	if (hotspot_has(vm, "nmethod::_verified_entry_point")) {
		load(CURSOR, BLOB, hotspot_offset(vm, "nmethod::_verified_entry_point"));
	} else {
		load_part(CURSOR, BLOB, hotspot_offset(vm, "nmethod::_verified_entry_offset"),
			  sizeof(u16));
		add(CURSOR, CURSOR, VALUE);
	}
	jump_if_below(PC, CURSOR, 1, conclusion(machine->frameless));
	label_place(done);
}

static void in_method(struct hotspot *vm, const struct hotspot_machine *machine)
{
	struct label in_body = label_new(), past_prologue = label_new(), sized = label_new();

	jump_if_zero(FRAME_SIZE, conclusion(machine->frameless));
	load_int(VALUE, BLOB, hotspot_offset(vm, "nmethod::_stub_offset"));
	add(VALUE, VALUE, BLOB);
	jump_if_below(PC, VALUE, 0, in_body);
	in_stubs_of_method(vm, machine);
	label_place(in_body);
	jump_if_return(past_prologue);
	find_prologue(vm, machine);
	jump_if_below(PC, CURSOR, 0, past_prologue);
	jump_unless_below(PC, LIMIT, 0, past_prologue);
	machine->prologue();
	label_place(past_prologue);
	machine->epilogue(vm);
	machine->saved_registers();
	jump_unless_below(VALUE, ZERO, NOTE_SIZES / 2, sized);
	add(FRAME_SIZE, FRAME_SIZE, VALUE);
	label_place(sized);
	jump(sized_conclusion(NOTE_WHOLE_FRAME));
}

static void in_other_blob(struct hotspot *vm, const struct hotspot_machine *machine)
{
	struct label interpreter = label_new(), adapter = label_new(), frameless = label_new();
	struct label entering = label_new();

	jump_if_named(vm, "Interpreter", interpreter);
	jump_if_named(vm, "I2C/C2I adapters", adapter);
	jump_if_named(vm, "MethodHandles adapters", entering);
	jump_if_named(vm, "vtable chunks", frameless);
	jump_if_named(vm, "InlineCacheBuffer", frameless);
	jump_if_named(vm, "native signature handlers", frameless);
	machine->stub(vm);
	jump(sized_conclusion(NOTE_OF(WAY_SEARCH)));

	label_place(interpreter);
	machine->interpreter(vm);
	jump_if_return(conclusion(NOTE_OF(WAY_INTERPRETED)));
	jump(conclusion(NOTE_OF(WAY_IN_INTERPRETER)));
	label_place(adapter);
	machine->adapter(vm);
	label_place(frameless);
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, conclusion(machine->frameless));
	jump(NO_WAY);
	label_place(entering);
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, conclusion(NOTE_OF(WAY_ENTERING)));
	jump(NO_WAY);
}

/* A freed block is marked, and a new method has a new number, so those two vouch for the rest. */
static void conclude(struct hotspot *vm)
{
	struct label done = label_new(), is_stub = label_new();

	for (size_t i = 0; i < conclusions.count; i++) {
		const struct conclusion *each = &conclusions.items[i];

		label_place(each->label);
		set(NOTE, each->is_sized ? FRAME_SIZE : ZERO, each->note);
		if (each->is_sized && each->note == NOTE_WHOLE_FRAME)
			set(FIXED_SIZE, FRAME_SIZE, 0);
		jump(done);
	}
	vector_free(&conclusions);
	label_place(done);
	subtract(VALUE, PC, BLOB, 0);
	shift_left(VALUE, VALUE, NOTE_DISTANCE_SHIFT);
	add(NOTE, NOTE, VALUE);
	set(VALUE, BLOB, hotspot_offset(vm, "CodeBlob::_name"));
	jump_unless_method(vm, is_stub);
	set(VALUE, BLOB, hotspot_offset(vm, "nmethod::_compile_id") & -WORD_BYTES);
	label_place(is_stub);
	forget_loads();
	load(VALUE, VALUE, 0);
	mix(HASH, VALUE);
	load_part(VALUE, BLOB,
		  hotspot_offset(vm, "HeapBlock::Header::_used") - hotspot_size(vm, "HeapBlock"),
		  1);
	jump_if_zero(VALUE, label_of_end(STACKWELL_END_RUNTIME_CHANGING));
	go_on();
}

void hotspot_identify_site(struct hotspot *vm)
{
	const struct hotspot_machine machine = hotspot_machine(vm);
	struct label other = label_new();

	find_blob(vm);
	peek(CODE_AT_PC, PC, 0);
	load_int(FRAME_SIZE, BLOB, hotspot_offset(vm, "CodeBlob::_frame_size"));
	multiply(FRAME_SIZE, FRAME_SIZE, WORD_BYTES);
	jump_unless_method(vm, other);
	jump_unless_below(FRAME_SIZE, ZERO, NOTE_SIZES / 2, NO_WAY);
	in_method(vm, &machine);
	label_place(other);
	/* A stub that has no size of frame may say -1. */
	set(VALUE, FRAME_SIZE, 0);
	set(FRAME_SIZE, ZERO, 0);
	jump_unless_below(VALUE, ZERO, NOTE_SIZES / 2, other = label_new());
	set(FRAME_SIZE, VALUE, 0);
	label_place(other);
	in_other_blob(vm, &machine);
	conclude(vm);
}
