// SPDX-License-Identifier: GPL-2.0
/* The part of Ruby's recipe that reads methods, classes and code. */
#include "runtime/ruby.h"

#define OBJECT_CLASS 8
#define MOVED_DESTINATION 16
#define OBJECT_SHAPE_SHIFT 32
#define STRING_IS_APART (1 << 13)
#define ARRAY_IS_EMBEDDED (1 << 13)
#define EMBEDDED_LENGTH_SHIFT 14 /* in 3.1 */
#define IMMEDIATE_TAGS 7
#define DEFINITION_TYPE_MASK 0xf /* 0 for a method that has an iseq */
#define ISEQ_TYPE_BLOCK 2
#define ISEQ_TYPE_MAIN 7

/* In an st_table's entries. */
#define ENTRY_BYTES 24
#define ENTRY_KEY 8
#define ENTRY_VALUE 16

/* The table of symbols: the last serial number, and later an array of arrays of pairs. */
#define SYMBOLS_BYTES 32
#define SYMBOLS_BY_SERIAL 16
#define SERIALS_PER_ARRAY_SHIFT 9
#define ID_SCOPE_BITS 4
#define PRESET_IDS_TOLERANCE 8
#define MAX_SYMBOL_TABLES 4

enum {
	ISEQ = ARGUMENT_1,
	METHOD = ARGUMENT_2,
	HASH = ARGUMENT_3,
	ID = ARGUMENT_3,
	CLASS = ARGUMENT_4,
	BODY = FIRST_FREE_REGISTER,
	VALUE,
	DATA,
	SIZE,
	FLAGS,
	SLOT,
	LIMIT,
	SCRATCH,
};

#define CHANGING label_of_end(STACKWELL_END_RUNTIME_CHANGING)

void ruby_follow_move(u8 object, u8 type, struct label again)
{
	struct label stays = label_new();

	jump_if_unequal(type, ZERO, RUBY_TYPE_MOVED, stays);
	load(object, object, MOVED_DESTINATION);
	jump(again);
	label_place(stays);
}

/* Sets FLAGS to the first word of VALUE, and SCRATCH to its type. */
static void open_object(struct label is_none)
{
	struct label again = label_here();

	mask(SCRATCH, VALUE, IMMEDIATE_TAGS);
	jump_unless_zero(SCRATCH, is_none);
	jump_if_below(VALUE, ZERO, BLOCK_BYTES, is_none);
	load(FLAGS, VALUE, 0);
	mask(SCRATCH, FLAGS, RUBY_TYPE_MASK);
	ruby_follow_move(VALUE, SCRATCH, again);
}

/* Sets DATA and SIZE for the string VALUE. */
static void open_string(const struct ruby_layout *layout, struct label is_none)
{
	struct label done = label_new(), is_apart = label_new();

	open_object(is_none);
	jump_if_unequal(SCRATCH, ZERO, RUBY_TYPE_STRING, is_none);
	load(SIZE, VALUE, layout->string_length);
	mask(SCRATCH, FLAGS, STRING_IS_APART);
	jump_unless_zero(SCRATCH, is_apart);
	set(DATA, VALUE, layout->string_embedded);
	if (layout->string_embedded == layout->string_length) {
		shift_right(SIZE, FLAGS, EMBEDDED_LENGTH_SHIFT);
		mask(SIZE, SIZE, 0x1f);
	}
	jump(done);
	label_place(is_apart);
	load(DATA, VALUE, layout->string_data);
	label_place(done);
}

static void describe_string(u8 tag)
{
	copy_field(tag, DATA, 0, SIZE);
	subtract(SCRATCH, DATA, BASE, 0);
	put_field(tag + 1, SCRATCH, 0);
}

/* One of the file's constants is known by its address, whether or not its page is there. */
static void mix_string(const struct binary *binary)
{
	struct label is_constant = label_new();
	GElf_Shdr header;

	mix(HASH, DATA);
	if (elf_file_section(binary->elf, ".rodata", &header)) {
		subtract(SCRATCH, DATA, BASE,
			 (s64) - (u64)binary_from_base(binary, header.sh_addr));
		jump_if_below(SCRATCH, ZERO, (s64)header.sh_size, is_constant);
	}
	mix_bytes(HASH, DATA, 0, SIZE);
	label_place(is_constant);
}

/* Replaces the array VALUE by its item at the byte offset SLOT. */
static void take_item(const struct ruby_layout *layout, struct label is_none)
{
	struct label has_items = label_new();

	open_object(is_none);
	jump_if_unequal(SCRATCH, ZERO, RUBY_TYPE_ARRAY, is_none);
	set(DATA, VALUE, layout->array_embedded);
	mask(SCRATCH, FLAGS, ARRAY_IS_EMBEDDED);
	jump_unless_zero(SCRATCH, has_items);
	load(DATA, VALUE, layout->array_data);
	label_place(has_items);
	add(DATA, DATA, SLOT);
	load(VALUE, DATA, 0);
}

/* A path is a string, or an array of that and the real path. */
static void open_path(const struct ruby_layout *layout, struct label is_none)
{
	struct label is_no_array = label_new();

	load(VALUE, BODY, layout->body_path);
	set(SLOT, ZERO, 0);
	take_item(layout, is_no_array);
	label_place(is_no_array);
	open_string(layout, is_none);
}

static void open_iseq(const struct ruby_layout *layout)
{
	struct label found = label_new(), again;

	mask(BODY, ISEQ, ~RUBY_ISEQ_TAGS);
	again = label_here();
	load_part(SCRATCH, BODY, 0, sizeof(u16));
	mask(SCRATCH, SCRATCH, RUBY_IMEMO_MASK);
	jump_if_equal(SCRATCH, ZERO, RUBY_IMEMO(layout->imemo_iseq), found);
	mask(SCRATCH, SCRATCH, RUBY_TYPE_MASK);
	ruby_follow_move(BODY, SCRATCH, again);
	jump(CHANGING);
	label_place(found);
	load(BODY, BODY, layout->iseq_body);
}

/*
 * A method's code lasts as long as its definition, which has a serial number. Compaction may put
 * one of its blocks in the place of another, but moves no body. The main script is compiled only
 * once. Other code is hashed.
 */
static void identify(const struct ruby_layout *layout, const struct binary *binary)
{
	struct label has_no_method = label_new(), done = label_new(), by_contents = label_new();
	struct label is_no_block = label_new();

	assemble_entry(STACKWELL_ENTRY_IDENTIFY);
	jump_if_zero(METHOD, has_no_method);
	load(DATA, METHOD, layout->method_definition);
	load(SCRATCH, DATA, layout->definition_serial);
	mix(HASH, SCRATCH);
	mask(SCRATCH, ISEQ, RUBY_ISEQ_TAGS);
	jump_if_zero(SCRATCH, done);
	label_place(has_no_method);
	open_iseq(layout);
	mix(HASH, BODY);
	jump_if_zero(METHOD, by_contents);
	mask(SCRATCH, ISEQ, RUBY_FROM_EVAL);
	jump_unless_zero(SCRATCH, by_contents);
	label_place(done);
	go_on();

	label_place(by_contents);
	load_part(SCRATCH, BODY, 0, sizeof(u32));
	jump_if_unequal(SCRATCH, ZERO, ISEQ_TYPE_BLOCK, is_no_block);
	load(DATA, BODY, layout->body_parent);
	load(DATA, DATA, layout->iseq_body);
	load_part(SCRATCH, DATA, 0, sizeof(u32));
	label_place(is_no_block);
	jump_if_equal(SCRATCH, ZERO, ISEQ_TYPE_MAIN, done);
	load(SCRATCH, BODY, layout->body_code);
	mix(HASH, SCRATCH);
	load(VALUE, BODY, layout->body_label);
	open_string(layout, CHANGING);
	mix_string(binary);
	open_path(layout, CHANGING);
	mix_string(binary);
	load_part(SCRATCH, BODY, layout->body_size, sizeof(u32));
	mix(HASH, SCRATCH);
	load(DATA, BODY, layout->body_lines);
	jump_if_zero(DATA, done);
	load_part(SCRATCH, DATA, 0, sizeof(u32));
	mix(HASH, SCRATCH);
	go_on();
}

/* Sets SLOT and LIMIT around the entries of the variables of CLASS, in 3.1. */
static void open_variable_table(const struct ruby_layout *layout, struct label is_none)
{
	load(DATA, CLASS, layout->class_extension);
	load(DATA, DATA, layout->class_variables);
	jump_if_zero(DATA, is_none);
	load(SLOT, DATA, layout->table_entries);
	load(LIMIT, DATA, layout->table_count);
	multiply(LIMIT, LIMIT, ENTRY_BYTES);
	add(LIMIT, LIMIT, SLOT);
}

/*
 * In 3.2 a class's shape and its ancestors each name a variable. Sets DATA to the one whose
 * @shape_member is @wanted + @value, and SIZE to its variable's number from 1.
 */
static void search_shapes(const struct ruby_layout *layout, s64 vm, u16 shape_member, u8 wanted,
			  s64 value, struct label is_none)
{
	struct label again;

	load(LIMIT, BASE, vm);
	load(LIMIT, LIMIT, layout->vm_shapes);
	load(SLOT, CLASS, 0);
	shift_right(SLOT, SLOT, OBJECT_SHAPE_SHIFT);
	again = label_here();
	multiply(SLOT, SLOT, layout->shape_size);
	add(DATA, SLOT, LIMIT);
	load_part(SIZE, DATA, layout->shape_count, sizeof(u32));
	jump_if_zero(SIZE, is_none);
	load_part(SLOT, DATA, layout->shape_parent, sizeof(u32));
	load_part(SCRATCH, DATA, shape_member,
		  shape_member == layout->shape_id ? sizeof(u64) : sizeof(u32));
	jump_if_unequal(SCRATCH, wanted, value, again);
}

/* Sets VALUE to the variable ID of CLASS. */
static void load_class_variable(const struct ruby_layout *layout, s64 vm, struct label is_none)
{
	struct label again;

	if (layout->vm_shapes) {
		search_shapes(layout, vm, layout->shape_id, ID, 0, is_none);
		multiply(SIZE, SIZE, sizeof(u64));
		load(DATA, CLASS, layout->class_variables);
		add(DATA, DATA, SIZE);
		load(VALUE, DATA, -(s64)sizeof(u64));
		return;
	}
	open_variable_table(layout, is_none);
	again = label_here();
	jump_if_equal(SLOT, LIMIT, 0, is_none);
	load(SCRATCH, SLOT, ENTRY_KEY);
	load(VALUE, SLOT, ENTRY_VALUE);
	set(SLOT, SLOT, ENTRY_BYTES);
	jump_if_unequal(SCRATCH, ID, 0, again);
}

/* Sets VALUE likewise to its path, whose ID is known only as that of Object's first variable. */
static void load_class_path(const struct ruby_layout *layout, struct binary *binary, s64 vm,
			    struct label is_none)
{
	GElf_Sym object;

	if (!binary_symbol(binary, "rb_cObject", &object)) {
		jump(is_none);
		return;
	}
	set(VALUE, CLASS, 0);
	load(CLASS, BASE, binary_from_base(binary, object.st_value));
	jump_if_zero(CLASS, is_none);
	if (layout->vm_shapes) {
		search_shapes(layout, vm, layout->shape_count, ZERO, 1, is_none);
		load(ID, DATA, layout->shape_id);
	} else {
		open_variable_table(layout, is_none);
		load(ID, SLOT, ENTRY_KEY);
	}
	set(CLASS, VALUE, 0);
	load_class_variable(layout, vm, is_none);
}

/* Makes CLASS the class or module VALUE. */
static void take_class(struct label is_none)
{
	struct label is_class = label_new();

	open_object(is_none);
	jump_if_equal(SCRATCH, ZERO, RUBY_TYPE_CLASS, is_class);
	jump_if_unequal(SCRATCH, ZERO, RUBY_TYPE_MODULE, is_none);
	/* The flag of singletons may mean something else in a module. */
	set(FLAGS, ZERO, 0);
	label_place(is_class);
	set(CLASS, VALUE, 0);
}

static void describe_class(const struct ruby_layout *layout, struct binary *binary)
{
	struct label done = label_new(), is_no_proxy = label_new(), has_class = label_new();
	GElf_Sym variable = { 0 };
	s64 vm;

	binary_symbol(binary, "ruby_current_vm_ptr", &variable);
	vm = binary_from_base(binary, variable.st_value);
	load(VALUE, METHOD, layout->method_class);
	open_object(done);
	jump_if_unequal(SCRATCH, ZERO, RUBY_TYPE_ICLASS, is_no_proxy);
	load(VALUE, VALUE, OBJECT_CLASS);
	label_place(is_no_proxy);
	take_class(done);
	mask(SCRATCH, FLAGS, layout->singleton_flag);
	jump_if_zero(SCRATCH, has_class);
	put_field(RUBY_IS_SINGLETON, ZERO, 1);
	if (layout->class_attached) {
		load(VALUE, CLASS, layout->class_attached);
	} else {
		set(ID, ZERO, layout->attached_id);
		load_class_variable(layout, vm, done);
	}
	take_class(done);
	label_place(has_class);
	if (layout->class_path)
		load(VALUE, CLASS, layout->class_path);
	else
		load_class_path(layout, binary, vm, done);
	open_string(layout, done);
	describe_string(RUBY_CLASS);
	label_place(done);
}

/* Jumps to @found with VALUE set, if the table of symbols is at @address. */
static void try_symbol_table(struct binary *binary, u64 address, struct label found)
{
	struct label again;

	load(VALUE, BASE, binary_from_base(binary, address + SYMBOLS_BY_SERIAL));
	again = label_here();
	try_load(SCRATCH, VALUE, 0);
	mask(SCRATCH, SCRATCH, RUBY_TYPE_MASK);
	jump_if_equal(SCRATCH, ZERO, RUBY_TYPE_ARRAY, found);
	ruby_follow_move(VALUE, SCRATCH, again);
}

/* The table is not exported. It begins as the last preset ID and zeros, which little else does. */
static void find_symbol_table(const struct ruby_layout *layout, struct binary *binary,
			      struct label is_none)
{
	static const u8 zeros[SYMBOLS_BYTES - sizeof(u64)];
	struct label found = label_new();
	int room = MAX_SYMBOL_TABLES;
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(binary->elf, ".data", &header));
	GElf_Sym symbol;

	if (binary_symbol(binary, "ruby_global_symbols", &symbol))
		try_symbol_table(binary, symbol.st_value, found);
	for (size_t at = 0; data && room && at + SYMBOLS_BYTES <= data->d_size; at += sizeof(u64)) {
		const u8 *bytes = (const u8 *)data->d_buf + at;
		u64 first;

		memcpy(&first, bytes, sizeof(first));
		if (first - layout->last_preset_id + PRESET_IDS_TOLERANCE >
			    2ULL * PRESET_IDS_TOLERANCE ||
		    memcmp(bytes + sizeof(first), zeros, sizeof(zeros)) != 0)
			continue;
		try_symbol_table(binary, header.sh_addr + at, found);
		room--;
	}
	jump(is_none);
	label_place(found);
}

static void describe_c_method(const struct ruby_layout *layout, struct binary *binary,
			      struct label done)
{
	struct label has_serial = label_new();

	load(ID, METHOD, layout->method_definition);
	load(ID, ID, layout->definition_id);
	jump_if_below(ID, ZERO, layout->last_operator + 1, has_serial);
	shift_right(ID, ID, ID_SCOPE_BITS);
	label_place(has_serial);
	find_symbol_table(layout, binary, done);
	shift_right(SLOT, ID, SERIALS_PER_ARRAY_SHIFT);
	multiply(SLOT, SLOT, sizeof(u64));
	take_item(layout, done);
	mask(SLOT, ID, (1 << SERIALS_PER_ARRAY_SHIFT) - 1);
	multiply(SLOT, SLOT, 2 * sizeof(u64));
	take_item(layout, done);
	open_string(layout, done);
	describe_string(RUBY_LABEL);
}

static void describe_iseq(const struct ruby_layout *layout, struct label done)
{
	open_iseq(layout);
	open_path(layout, done);
	describe_string(RUBY_PATH);
	load(VALUE, BODY, layout->body_label);
	open_string(layout, done);
	describe_string(RUBY_LABEL);
	load(SCRATCH, BODY, layout->body_code);
	put_field(RUBY_CODE, SCRATCH, 0);
	load(DATA, BODY, layout->body_lines);
	load_part(SIZE, BODY, layout->body_nr_lines, sizeof(u32));
	multiply(SIZE, SIZE, layout->line_size);
	copy_field(RUBY_LINES, DATA, 0, SIZE);
	put_field(RUBY_LINE_BYTES, ZERO, layout->line_size);
	load_part(SIZE, BODY, layout->body_size, sizeof(u32));
	put_field(RUBY_CODE_WORDS, SIZE, 0);
	set(SIZE, SIZE, (1 << RUBY_BLOCK_SHIFT) - 1 - RUBY_RANKED_POSITIONS);
	shift_right(SIZE, SIZE, RUBY_BLOCK_SHIFT);
	multiply(SIZE, SIZE, RUBY_BLOCK_BYTES);
	set(SIZE, SIZE, RUBY_RANKS_BYTES);
	load(DATA, BODY, layout->body_line_index);
	copy_field(RUBY_LINE_INDEX, DATA, 0, SIZE);
}

static void describe(const struct ruby_layout *layout, struct binary *binary)
{
	struct label done = label_new(), has_iseq = label_new(), has_class = label_new();

	assemble_entry(STACKWELL_ENTRY_DESCRIBE);
	jump_unless_zero(ISEQ, has_iseq);
	describe_c_method(layout, binary, done);
	jump(has_class);
	label_place(has_iseq);
	describe_iseq(layout, done);
	jump_if_zero(METHOD, done);
	/* A block that define_method() took was written elsewhere than in that class. */
	load(SCRATCH, METHOD, layout->method_definition);
	load_part(SCRATCH, SCRATCH, 0, 1);
	mask(SCRATCH, SCRATCH, DEFINITION_TYPE_MASK);
	jump_unless_zero(SCRATCH, done);
	label_place(has_class);
	describe_class(layout, binary);
	label_place(done);
	go_on();
}

void ruby_assemble_objects(const struct ruby_layout *layout, struct binary *binary)
{
	identify(layout, binary);
	describe(layout, binary);
}
