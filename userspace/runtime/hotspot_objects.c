// SPDX-License-Identifier: GPL-2.0
/* Identifies HotSpot's methods, and describes those and the sites in its code cache. */
#include "runtime/hotspot_code.h"

#define HAS_LINE_TABLE 1
#define IS_NATIVE 0x100
/* A line table is not followed by its size. A bytecode has at most one entry. */
#define LINE_BYTES_PER_BYTECODE 3
#define SPARE_LINE_BYTES 32
#define STUB_NAME_BYTES 64
#define SMALLEST_PAGE 4096

/* A byte below this ends a number in a method's scopes; each byte before it is worth 6 bits. */
#define FIRST_CONTINUING_BYTE 192
#define BITS_PER_BYTE 6
#define DESCRIPTOR_BYTES 16

/* In a StubCodeDesc, which the tables do not cover. */
#define STUB_NAME_AT 16
#define STUB_BEGIN_AT(vm) ((vm)->version == 8 ? 32 : 24)

enum {
	METHOD = PC,
	CONSTANT_PART = BLOB,
	POOL = CODE_AT_PC,
	SYMBOL = CURSOR,
	LENGTH = LIMIT,
	/* While scopes are decoded: */
	SCOPES = CODE_AT_PC,
	METADATA = FRAME_SIZE,
	SENDER = HASH,
	INDEX = THREAD_POINTER,
	ROLE = FIXED_SIZE,
};

static void load_short(u8 to, u8 from, s64 offset)
{
	load_part(to, from, offset, sizeof(u16));
}

static void load_pool(struct hotspot *vm)
{
	load(CONSTANT_PART, METHOD, hotspot_offset(vm, "Method::_constMethod"));
	load(POOL, CONSTANT_PART, hotspot_offset(vm, "ConstMethod::_constants"));
}

/* SYMBOL is an index in POOL before. */
static void load_pool_symbol(struct hotspot *vm)
{
	multiply(SYMBOL, SYMBOL, WORD_BYTES);
	add(SYMBOL, SYMBOL, POOL);
	load(SYMBOL, SYMBOL, hotspot_size(vm, "ConstantPool"));
}

static void load_name(struct hotspot *vm)
{
	load_short(SYMBOL, CONSTANT_PART, hotspot_offset(vm, "ConstMethod::_name_index"));
	load_pool_symbol(vm);
}

static void load_class_name(struct hotspot *vm)
{
	load(SYMBOL, POOL, hotspot_offset(vm, "ConstantPool::_pool_holder"));
	load(SYMBOL, SYMBOL, hotspot_offset(vm, "Klass::_name"));
}

/* Sets LENGTH, which is 0 if the symbol is in a page of the class archive that is not mapped. */
static void try_length(struct hotspot *vm)
{
	assemble(STACKWELL_OP_TRY_LOAD, LENGTH, SYMBOL, sizeof(u16), 0,
		 hotspot_offset_or_zero(vm, "Symbol::_length"));
}

/* Its first word has a count of references. Archived symbols are never freed. */
static void mix_symbol(struct hotspot *vm)
{
	s64 body = hotspot_offset(vm, "Symbol::_body");
	struct label done = label_new();

	mix(HASH, SYMBOL);
	try_length(vm);
	jump_if_zero(LENGTH, done);
	load_int(VALUE, SYMBOL, sizeof(u32));
	mix(HASH, VALUE);
	jump_if_below(LENGTH, ZERO, WORD_BYTES - body + 1, done);
	set(LENGTH, LENGTH, body - WORD_BYTES);
	mix_bytes(HASH, SYMBOL, WORD_BYTES, LENGTH);
	label_place(done);
}

/*
 * A method's memory is used again only after a collection that has begun since it last ran, so what
 * has been found holds until the next.
 */
void hotspot_identify_method(struct hotspot *vm)
{
	load_pool(vm);
	mix(HASH, CONSTANT_PART);
	load_name(vm);
	mix_symbol(vm);
	load_class_name(vm);
	mix_symbol(vm);
	load_short(VALUE, CONSTANT_PART, hotspot_offset(vm, "ConstMethod::_code_size"));
	mix(HASH, VALUE);
	add(VALUE, VALUE, CONSTANT_PART);
	peek(VALUE, VALUE, hotspot_size(vm, "ConstMethod"));
	mask(VALUE, VALUE, 0xffffffff);
	mix(HASH, VALUE);
	load(VALUE, BASE, hotspot_static(vm, "Universe::_collectedHeap"));
	forget_loads();
	load_int(VALUE, VALUE, hotspot_offset(vm, "CollectedHeap::_total_collections"));
	load(VALUE, METHOD, hotspot_offset(vm, "Method::_constMethod"));
	go_on();
}

static void copy_symbol(struct hotspot *vm, enum java_field tag)
{
	load_short(LENGTH, SYMBOL, hotspot_offset_or_zero(vm, "Symbol::_length"));
	copy_field(tag, SYMBOL, hotspot_offset(vm, "Symbol::_body"), LENGTH);
}

static void copy_line_table(struct hotspot *vm)
{
	struct label done = label_new(), is_short = label_new();
	s64 header = hotspot_size(vm, "ConstMethod");

	load_short(VALUE, CONSTANT_PART,
		   hotspot_offset(vm, vm->version >= 21 ? "ConstMethod::_flags._flags" :
							  "ConstMethod::_flags"));
	mask(VALUE, VALUE, HAS_LINE_TABLE);
	jump_if_zero(VALUE, done);
	load_int(LENGTH, CONSTANT_PART, hotspot_offset(vm, "ConstMethod::_constMethod_size"));
	multiply(LENGTH, LENGTH, WORD_BYTES);
	subtract(LENGTH, LENGTH, FRAME_SIZE, -header);
	multiply(VALUE, FRAME_SIZE, LINE_BYTES_PER_BYTECODE);
	jump_if_below(LENGTH, VALUE, SPARE_LINE_BYTES, is_short);
	set(LENGTH, VALUE, SPARE_LINE_BYTES);
	label_place(is_short);
	add(VALUE, CONSTANT_PART, FRAME_SIZE);
	copy_field(JAVA_LINE_TABLE, VALUE, header, LENGTH);
	label_place(done);
}

/*
 * The name's index is one in the class's pool. A method that the JVM makes for method handles has a
 * pool of its own, with two entries, and an old version of a redefined method keeps its old pool.
 */
static void copy_file_name(struct hotspot *vm)
{
	struct label done = label_new();

	load(SYMBOL, POOL, hotspot_offset(vm, "ConstantPool::_pool_holder"));
	load(POOL, SYMBOL, hotspot_offset(vm, "InstanceKlass::_constants"));
	if (hotspot_has(vm, "ConstantPool::_source_file_name_index"))
		load_short(SYMBOL, POOL,
			   hotspot_offset(vm, "ConstantPool::_source_file_name_index"));
	else
		load_short(SYMBOL, SYMBOL,
			   hotspot_offset(vm, "InstanceKlass::_source_file_name_index"));
	jump_if_zero(SYMBOL, done);
	load_pool_symbol(vm);
	copy_symbol(vm, JAVA_FILE);
	label_place(done);
}

void hotspot_describe_method(struct hotspot *vm)
{
	load_pool(vm);
	load_short(FRAME_SIZE, CONSTANT_PART, hotspot_offset(vm, "ConstMethod::_code_size"));
	put_field(JAVA_CODE, CONSTANT_PART, hotspot_size(vm, "ConstMethod"));
	put_field(JAVA_CODE_SIZE, FRAME_SIZE, 0);
	copy_line_table(vm);
	load_class_name(vm);
	copy_symbol(vm, JAVA_CLASS);
	load_name(vm);
	copy_symbol(vm, JAVA_NAME);
	copy_file_name(vm);
	go_on();
}

/* Many routines share a blob. A list has their names, if the file has kept that list's symbol. */
static void find_routine(struct hotspot *vm)
{
	struct label done = label_new(), again;
	GElf_Sym list;

	if (!binary_symbol(vm->binary, "_ZN12StubCodeDesc5_listE", &list))
		return;
	mask(SCRATCH, NOTE, NOTE_SIZES - 1);
	jump_unless_below(SCRATCH, ZERO, FRAME_RECORD_BYTES + 1, done);
	jump_if_named(vm, "Interpreter", done);
	jump_if_named(vm, "I2C/C2I adapters", done);
	jump_if_named(vm, "vtable chunks", done);
	set(CURSOR, BASE, binary_from_base(vm->binary, list.st_value));
	again = label_here();
	load(CURSOR, CURSOR, 0);
	jump_if_zero(CURSOR, done);
	load(SCRATCH, CURSOR, STUB_BEGIN_AT(vm));
	jump_if_below(PC, SCRATCH, 0, again);
	load(SCRATCH, CURSOR, STUB_BEGIN_AT(vm) + WORD_BYTES);
	jump_if_below(SCRATCH, PC, 0, again);
	load(VALUE, CURSOR, STUB_NAME_AT);
	label_place(done);
}

static void describe_stub(struct hotspot *vm)
{
	struct label fits = label_new(), done = label_new();

	load(VALUE, BLOB, hotspot_offset(vm, "CodeBlob::_name"));
	find_routine(vm);
	try_load_byte(SCRATCH, VALUE, 0);
	jump_if_zero(SCRATCH, done);
	set(LENGTH, ZERO, STUB_NAME_BYTES);
	mask(SCRATCH, VALUE, SMALLEST_PAGE - 1);
	jump_if_below(SCRATCH, ZERO, SMALLEST_PAGE - STUB_NAME_BYTES, fits);
	subtract(LENGTH, ZERO, SCRATCH, SMALLEST_PAGE);
	label_place(fits);
	copy_field(JAVA_NAME, VALUE, 0, LENGTH);
	label_place(done);
	put_field(JAVA_ROLE, ZERO, ROLE_STUB);
	go_on();
}

/* Sets CURSOR and LIMIT around the method's descriptors, and SCOPES and METADATA. */
static void find_debug_data(struct hotspot *vm)
{
	load_int(CURSOR, BLOB, hotspot_offset(vm, "nmethod::_scopes_pcs_offset"));
	if (hotspot_has(vm, "nmethod::_immutable_data")) {
		load(VALUE, BLOB, hotspot_offset(vm, "nmethod::_immutable_data"));
		load_int(LIMIT, BLOB, hotspot_offset(vm, "nmethod::_scopes_data_offset"));
		add(SCOPES, VALUE, LIMIT);
		load(METADATA, BLOB, hotspot_offset(vm, "CodeBlob::_mutable_data"));
		load_int(SCRATCH, BLOB, hotspot_offset(vm, "CodeBlob::_relocation_size"));
		add(METADATA, METADATA, SCRATCH);
	} else {
		set(VALUE, BLOB, 0);
		load_int(LIMIT, BLOB, hotspot_offset(vm, "nmethod::_dependencies_offset"));
		load_blob_address(vm, SCOPES, "nmethod::_scopes_data_offset",
				  "CompiledMethod::_scopes_data_begin");
		load_blob_address(vm, METADATA, "nmethod::_metadata_offset", "");
	}
	add(CURSOR, CURSOR, VALUE);
	add(LIMIT, LIMIT, VALUE);
}

/*
 * Sets SENDER to the scope of the first descriptor at or after the offset VALUE, and BYTES to that
 * descriptor's offset. The first descriptor is a mere bound, and the last has no scope.
 */
static void find_descriptor(struct hotspot *vm, struct label none)
{
	struct label again, lower = label_new(), found = label_new();

	jump_if_below(LIMIT, CURSOR, 3LL * DESCRIPTOR_BYTES, none);
	set(LIMIT, LIMIT, -DESCRIPTOR_BYTES);
	again = label_here();
	subtract(SCRATCH, LIMIT, CURSOR, 0);
	shift_right(SCRATCH, SCRATCH, 1);
	mask(SCRATCH, SCRATCH, -DESCRIPTOR_BYTES);
	jump_if_zero(SCRATCH, found);
	add(SCRATCH, SCRATCH, CURSOR);
	load_int(BYTES, SCRATCH, 0);
	jump_if_below(BYTES, VALUE, 0, lower);
	set(LIMIT, SCRATCH, 0);
	jump(again);
	label_place(lower);
	set(CURSOR, SCRATCH, 0);
	jump(again);
	label_place(found);
	load_int(BYTES, LIMIT, 0);
	load_int(SENDER, LIMIT, hotspot_offset(vm, "PcDesc::_scope_decode_offset"));
}

/* Follows find_descriptor(): takes the scope of the descriptor before, if that is nearer. */
static void prefer_nearer(struct hotspot *vm)
{
	struct label done = label_new();

	load_int(SCRATCH, CURSOR, 0);
	subtract(SCRATCH, VALUE, SCRATCH, 0);
	subtract(BYTES, BYTES, VALUE, 0);
	jump_if_below(BYTES, SCRATCH, 0, done);
	load_int(SCRATCH, CURSOR, hotspot_offset(vm, "PcDesc::_scope_decode_offset"));
	jump_if_zero(SCRATCH, done);
	set(SENDER, SCRATCH, 0);
	label_place(done);
}

/* From JDK 20 on no byte is zero. */
static void read_number(struct hotspot *vm, u8 to)
{
	struct label again, done = label_new();
	s64 bias = vm->version >= 20;

	load_part(to, CURSOR, 0, 1);
	set(CURSOR, CURSOR, 1);
	if (bias)
		set(to, to, -bias);
	jump_if_below(to, ZERO, FIRST_CONTINUING_BYTE - bias, done);
	set(LIMIT, ZERO, BITS_PER_BYTE);
	again = label_here();
	load_part(SCRATCH, CURSOR, 0, 1);
	set(CURSOR, CURSOR, 1);
	set(BYTES, SCRATCH, -bias);
	shift_left_by(BYTES, BYTES, LIMIT);
	add(to, to, BYTES);
	set(LIMIT, LIMIT, BITS_PER_BYTE);
	jump_unless_below(SCRATCH, ZERO, FIRST_CONTINUING_BYTE, again);
	label_place(done);
}

static void emit_scopes(struct hotspot *vm)
{
	struct label again = label_here(), has_position = label_new();

	add(CURSOR, SCOPES, SENDER);
	read_number(vm, SENDER);
	read_number(vm, INDEX);
	read_number(vm, VALUE);
	multiply(INDEX, INDEX, WORD_BYTES);
	add(INDEX, INDEX, METADATA);
	load(INDEX, INDEX, -WORD_BYTES);
	/* It is one more than the bytecode's index; 0 is the method's entry. */
	jump_if_zero(VALUE, has_position);
	set(VALUE, VALUE, -1);
	label_place(has_position);
	emit_frame(INDEX, ZERO, VALUE);
	jump_unless_zero(SENDER, again);
}

/* A call has a descriptor at its return address. Any other place is guessed from the nearest. */
static void describe_in_method(struct hotspot *vm)
{
	struct label alone = label_new(), inexact = label_new(), scopes = label_new();
	struct label done = label_new(), interrupted = label_new();
	struct label exact = label_new(), guessed = label_new();
	s64 has_all_descriptors = hotspot_option(vm, "DebugNonSafepoints");

	load(INDEX, BLOB,
	     hotspot_offset(vm, hotspot_has(vm, "nmethod::_method") ? "nmethod::_method" :
								      "CompiledMethod::_method"));
	set(ROLE, ZERO, ROLE_SITE);
	load_short(SCRATCH, INDEX, hotspot_offset(vm, "Method::_access_flags"));
	mask(SCRATCH, SCRATCH, IS_NATIVE);
	jump_unless_zero(SCRATCH, alone);
	set(ROLE, ZERO, ROLE_GUESSED_SITE);
	mask(SCRATCH, NOTE, NOTE_HAS_RECORD);
	jump_if_zero(SCRATCH, alone);
	mask(SCRATCH, NOTE, NOTE_SIZES - 1);
	jump_if_equal(SCRATCH, ZERO, FRAME_RECORD_BYTES, alone);
	find_debug_data(vm);
	load_blob_address(vm, VALUE, "CodeBlob::_code_offset", "CodeBlob::_code_begin");
	subtract(VALUE, PC, VALUE, 0);
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, interrupted);
	set(ROLE, ZERO, ROLE_LEAF_CALL);
	set(VALUE, VALUE, -1);
	label_place(interrupted);
	set(VALUE, VALUE, 1);
	find_descriptor(vm, alone);
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_INTERRUPTED, inexact);
	jump_if_unequal(BYTES, VALUE, 0, guessed);
	jump(exact);
	label_place(inexact);
	if (has_all_descriptors) {
		load_part(SCRATCH, BASE, has_all_descriptors, 1);
		jump_unless_zero(SCRATCH, exact);
	}
	label_place(guessed);
	prefer_nearer(vm);
	jump_if_zero(SENDER, alone);
	jump(scopes);
	label_place(exact);
	jump_if_zero(SENDER, alone);
	set(ROLE, ZERO, ROLE_SITE);
	label_place(scopes);
	emit_scopes(vm);
	jump(done);
	label_place(alone);
	emit_frame(INDEX, ZERO, ZERO);
	label_place(done);
	put_field(JAVA_ROLE, ROLE, 0);
	go_on();
}

void hotspot_describe_site(struct hotspot *vm)
{
	struct label is_stub = label_new(), in_method = label_new();

	shift_right(BLOB, NOTE, NOTE_DISTANCE_SHIFT);
	subtract(BLOB, PC, BLOB, 0);
	jump_unless_method(vm, is_stub);
	/* What a method's call passes through is no second frame of that method. */
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_RETURN, in_method);
	load_blob_address(vm, VALUE, "nmethod::_stub_offset", "");
	jump_if_below(PC, VALUE, 0, in_method);
	load_blob_address(vm, VALUE, "nmethod::_exception_offset", "");
	jump_unless_below(PC, VALUE, 0, in_method);
	put_field(JAVA_ROLE, ZERO, ROLE_OWN_STUB);
	go_on();
	label_place(in_method);
	describe_in_method(vm);
	label_place(is_stub);
	describe_stub(vm);
}
