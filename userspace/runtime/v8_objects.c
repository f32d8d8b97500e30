// SPDX-License-Identifier: GPL-2.0
/*
 * The part of V8's recipe that identifies and describes functions, their code and their source. An
 * object that the collector has moved is a new one, and is described again.
 */
#include "runtime/v8_recipe.h"

/* These are the same in every version that is known. */
#define WEAK_BIT 2
#define FUNCTION_DATA 8
#define WRAPPED 8 /* in a wrapper of a function, and in the interpreter's data */
#define CODE_STREAM 32
#define CODE_INSTRUCTIONS 40
#define STREAM_RELOCATIONS 16
#define DEBUG_INFO_SCRIPT 24
#define SCRIPT_LINES_BEFORE 24
#define SCRIPT_ID 64

#define SCOPE_NR_VARIABLES 24
#define SCOPE_TYPES 0xf
#define SCOPE_HAS_CLASS (1 << 10)
#define SCOPE_HAS_NAME (3 << 12)
#define SCOPE_HAS_INFERRED_NAME (1 << 14)
/* From so many on, the names of the variables are in a table of their own. */
#define MANY_VARIABLES 75

#define STRING_LENGTH 12
#define STRING_FIRST 16 /* characters, or the string that has them */
#define STRING_SECOND 24 /* the rest, an offset, or the address of external characters */
#define STRING_SHAPES 7
#define STRING_IS_NARROW 8
#define STRING_IS_UNCACHED 16

enum string_shape {
	STRING_FLAT,
	STRING_JOINED,
	STRING_EXTERNAL,
	STRING_SLICED,
};

#define LONGEST_NAME 1024
#define LONGEST_PATTERN 100
#define LONGEST_PIECE (32 << 10)
#define MAX_PARTS 120
#define PAGE 4096
/* How many of a string's nodes may be visited. All of a description must fit in a run. */
#define STEPS_IN_FLAT_STRING 12
#define STEPS_IN_JOINED_STRING 40

enum {
	OBJECT = ARGUMENT_1,
	REST = ARGUMENT_2,
	HASH = ARGUMENT_3,
	MEMBER = ARGUMENT_3,
	STRING = ARGUMENT_4,
	FROM = THREAD_POINTER,
	TO = BASE,
	END = FIRST_FREE_REGISTER,
	NODE = END + 2,
	AT,
	SIZE,
	STEPS,
	TYPE,
	WORD,
	FLAGS = END + 1,
};

/* As v8_load_type(), but a missing page ends the run, lest it pass for a missing name. */
static void load_type(const struct v8_layout *layout, u8 object)
{
	struct label has_map = label_new(), done = label_new();

	set(TYPE, ZERO, -1);
	mask(V8_SCRATCH, object, V8_TAG);
	jump_if_zero(V8_SCRATCH, done);
	v8_load(TYPE, object, 0);
	mask(V8_SCRATCH, TYPE, V8_TAG);
	jump_unless_zero(V8_SCRATCH, has_map);
	load(TYPE, TYPE, 0);
	label_place(has_map);
	load_part(TYPE, TYPE, layout->map_type - V8_TAG, sizeof(u16));
	label_place(done);
}

static void expect_type(const struct v8_layout *layout, u8 object, s32 type, struct label otherwise)
{
	load_type(layout, object);
	jump_if_unequal(TYPE, ZERO, type, otherwise);
}

static void mix_member(u8 object, s64 member)
{
	v8_load(WORD, object, member);
	mix(HASH, WORD);
}

/* A script's id is never used again in its heap. */
static void identify_function(const struct v8_layout *layout)
{
	expect_type(layout, OBJECT, layout->function_type, V8_CHANGING);
	forget_loads();
	mix_member(OBJECT, FUNCTION_DATA);
	mix_member(OBJECT, layout->function_name);
	mix_member(OBJECT, layout->function_script);
	try_load(WORD, WORD, SCRIPT_ID - V8_TAG);
	mix(HASH, WORD);
	go_on();
}

void v8_identify_object(const struct v8_layout *layout, u8 kind)
{
	struct label is_function = label_new(), is_text = label_new(), is_optimized = label_new();
	struct label is_pattern = label_new();

	jump_if_equal(kind, ZERO, V8_FUNCTION, is_function);
	jump_if_equal(kind, ZERO, V8_TEXT, is_text);
	jump_if_equal(kind, ZERO, V8_PATTERN, is_pattern);
	mix_member(OBJECT, layout->version->code_positions);
	mix_member(OBJECT, layout->version->code_data);
	jump_if_equal(kind, ZERO, V8_OPTIMIZED, is_optimized);
	shift_right(OBJECT, REST, V8_OBJECT_BITS);
	expect_type(layout, OBJECT, layout->function_type, V8_CHANGING);
	mix_member(OBJECT, layout->function_name);
	mix_member(OBJECT, layout->function_script);
	try_load(WORD, WORD, SCRIPT_ID - V8_TAG);
	mix(HASH, WORD);
	go_on();

	/* Each optimization has a number of its own, which precedes the function. */
	label_place(is_optimized);
	mix_member(WORD, V8_ARRAY_DATA + (layout->function_index - 1) * V8_WORD);
	go_on();

	label_place(is_text);
	mix_member(OBJECT, SCRIPT_ID);
	go_on();

	/* Its hash, its length and its first characters. */
	label_place(is_pattern);
	mix_member(OBJECT, STRING_FIRST - V8_WORD);
	mix_member(OBJECT, STRING_FIRST);
	go_on();

	label_place(is_function);
	identify_function(layout);
}

/* Follows NODE to the string that has its character AT. SIZE becomes no more than that has. */
static void find_piece(const struct v8_layout *layout, struct label gives_up)
{
	struct label descend = label_here(), to_first = label_new(), to_second = label_new();
	struct label is_joined = label_new(), found = label_new();

	jump_if_zero(STEPS, gives_up);
	set(STEPS, STEPS, -1);
	load_type(layout, NODE);
	set(WORD, ZERO, layout->first_other_type - 1);
	jump_if_below(WORD, TYPE, 0, gives_up);
	mask(WORD, TYPE, STRING_JOINED);
	jump_if_zero(WORD, found);
	mask(WORD, TYPE, STRING_SHAPES);
	jump_if_equal(WORD, ZERO, STRING_JOINED, is_joined);
	jump_if_unequal(WORD, ZERO, STRING_SLICED, to_first);
	v8_load_integer(WORD, NODE, STRING_SECOND);
	add(AT, AT, WORD);
	label_place(to_first);
	v8_load(NODE, NODE, STRING_FIRST);
	jump(descend);

	label_place(is_joined);
	v8_load(WORD, NODE, STRING_FIRST);
	v8_load_u32(WORD, WORD, STRING_LENGTH);
	jump_if_below(WORD, AT, 1, to_second);
	subtract(WORD, WORD, AT, 0);
	jump_if_below(SIZE, WORD, 0, to_first);
	set(SIZE, WORD, 0);
	jump(to_first);
	label_place(to_second);
	subtract(AT, AT, WORD, 0);
	v8_load(NODE, NODE, STRING_SECOND);
	jump(descend);
	label_place(found);
}

/*
 * The source of node's own modules is in its file, and a process has only the pages of that which
 * it has read. Asking again would not bring them.
 */
static void expect_pages(struct label gives_up)
{
	struct label next;

	mask(AT, NODE, -PAGE);
	add(V8_SCRATCH, NODE, SIZE);
	next = label_here();
	try_load(WORD, AT, PAGE - V8_WORD);
	try_load(FLAGS, AT, 0);
	add(WORD, WORD, FLAGS);
	jump_if_zero(WORD, gives_up);
	set(AT, AT, PAGE);
	jump_if_below(AT, V8_SCRATCH, 0, next);
}

/* The characters of STRING between FROM and TO, or its end if that is sooner. */
static void describe_characters(const struct v8_layout *layout, enum v8_field tag, u32 steps)
{
	struct label done = label_new(), is_within = label_new(), is_short = label_new();
	struct label has_data = label_new(), is_narrow = label_new(), is_wide = label_new(), next;

	load_type(layout, STRING);
	set(WORD, ZERO, layout->first_other_type - 1);
	jump_if_below(WORD, TYPE, 0, done);
	v8_load_u32(WORD, STRING, STRING_LENGTH);
	jump_if_below(TO, WORD, 0, is_within);
	set(TO, WORD, 0);
	label_place(is_within);
	subtract(WORD, TO, FROM, 0);
	put_field(tag, WORD, 0);
	set(STEPS, ZERO, steps);

	next = label_here();
	jump_if_below(TO, FROM, 1, done);
	set(NODE, STRING, 0);
	set(AT, FROM, 0);
	subtract(SIZE, TO, FROM, 0);
	jump_if_below(SIZE, ZERO, LONGEST_PIECE, is_short);
	set(SIZE, ZERO, LONGEST_PIECE);
	label_place(is_short);
	find_piece(layout, done);
	add(FROM, FROM, SIZE);
	mask(WORD, TYPE, STRING_IS_NARROW);
	jump_unless_zero(WORD, is_narrow);
	add(AT, AT, AT);
	add(SIZE, SIZE, SIZE);
	label_place(is_narrow);
	mask(WORD, TYPE, STRING_EXTERNAL);
	jump_if_zero(WORD, is_short = label_new());
	mask(WORD, TYPE, STRING_IS_UNCACHED);
	jump_unless_zero(WORD, done);
	v8_load(NODE, NODE, STRING_SECOND);
	add(NODE, NODE, AT);
	if (tag == V8_SOURCE)
		expect_pages(done);
	jump(has_data);
	label_place(is_short);
	set(NODE, NODE, STRING_FIRST - V8_TAG);
	add(NODE, NODE, AT);
	label_place(has_data);
	mask(WORD, TYPE, STRING_IS_NARROW);
	jump_if_zero(WORD, is_wide);
	copy_field(V8_NARROW_PIECE, NODE, 0, SIZE);
	jump(next);
	label_place(is_wide);
	copy_field(V8_WIDE_PIECE, NODE, 0, SIZE);
	jump(next);
	label_place(done);
}

static void describe_name(const struct v8_layout *layout, enum v8_field tag, u32 steps)
{
	set(FROM, ZERO, 0);
	set(TO, ZERO, LONGEST_NAME);
	describe_characters(layout, tag, steps);
}

/* An array of bytes, unless NODE is a small integer or has no such length. */
static void describe_bytes(enum v8_field tag, s32 data)
{
	struct label done = label_new();

	mask(WORD, NODE, V8_TAG);
	jump_if_zero(WORD, done);
	v8_load(SIZE, NODE, V8_ARRAY_LENGTH);
	mask(WORD, SIZE, 0xffffffff);
	jump_unless_zero(WORD, done);
	shift_right(SIZE, SIZE, 32);
	copy_field(tag, NODE, data - V8_TAG, SIZE);
	label_place(done);
}

static void skip_word_if(s64 flags, int count)
{
	struct label lacks_it = label_new();

	mask(WORD, FLAGS, flags);
	jump_if_zero(WORD, lacks_it);
	set(MEMBER, MEMBER, count * V8_WORD);
	label_place(lacks_it);
}

/* From the scope in NODE to where it has its function's name, in MEMBER. */
static void skip_variables(const struct v8_layout *layout)
{
	struct label are_few = label_new(), done = label_new();

	v8_load_u32(FLAGS, NODE, layout->version->scope_flags);
	set(MEMBER, NODE, (layout->scope_variables + 1) * V8_WORD);
	v8_load_integer(SIZE, NODE, SCOPE_NR_VARIABLES);
	multiply(WORD, SIZE, V8_WORD);
	add(MEMBER, MEMBER, WORD);
	jump_if_below(SIZE, ZERO, MANY_VARIABLES, are_few);
	set(WORD, ZERO, V8_WORD);
	label_place(are_few);
	add(MEMBER, MEMBER, WORD);
	skip_word_if(SCOPE_HAS_CLASS, 1);
	if (layout->version->module_scope) {
		mask(WORD, FLAGS, SCOPE_TYPES);
		jump_if_unequal(WORD, ZERO, layout->version->module_scope, done);
		set(MEMBER, MEMBER, V8_WORD);
	}
	label_place(done);
}

/* Sets END, and STRING to the name or 0. Describes the name that V8 has inferred, if it has. */
static void describe_scope(const struct v8_layout *layout)
{
	struct label lacks_name = label_new(), lacks_inferred = label_new();
	u8 range = layout->version->scope_range;

	skip_variables(layout);
	set(REST, ZERO, 0);
	set(STRING, ZERO, 0);
	mask(WORD, FLAGS, SCOPE_HAS_NAME);
	jump_if_zero(WORD, lacks_name);
	v8_load(REST, MEMBER, 0);
	set(MEMBER, MEMBER, 2 * V8_WORD);
	label_place(lacks_name);
	mask(WORD, FLAGS, SCOPE_HAS_INFERRED_NAME);
	jump_if_zero(WORD, lacks_inferred);
	v8_load(STRING, MEMBER, 0);
	set(MEMBER, MEMBER, V8_WORD);
	label_place(lacks_inferred);
	v8_load_integer(WORD, range ? NODE : MEMBER, range);
	put_field(V8_START, WORD, 0);
	v8_load_integer(END, range ? NODE : MEMBER, range + V8_WORD);
	put_field(V8_END, END, 0);
	describe_name(layout, V8_INFERRED_NAME, STEPS_IN_JOINED_STRING);
	set(STRING, REST, 0);
}

/* From a function's data in NODE, which baseline code and the profiler each put a link into. */
static void find_bytecode(const struct v8_layout *layout, struct label has_none)
{
	struct label is_not_code = label_new(), is_not_data = label_new();

	expect_type(layout, NODE, layout->code_type, is_not_code);
	v8_load(NODE, NODE, layout->version->code_data);
	label_place(is_not_code);
	expect_type(layout, NODE, layout->interpreter_data_type, is_not_data);
	v8_load(NODE, NODE, WRAPPED);
	label_place(is_not_data);
	expect_type(layout, NODE, layout->bytecode_type, has_none);
}

/* V8 seldom knows where lines end, so they are counted in the source up to the function's end. */
static void describe_script(const struct v8_layout *layout)
{
	struct label has_script = label_new(), done = label_new(), next;

	v8_load(MEMBER, OBJECT, layout->function_script);
	expect_type(layout, MEMBER, layout->debug_info_type, has_script);
	v8_load(MEMBER, MEMBER, DEBUG_INFO_SCRIPT);
	label_place(has_script);
	expect_type(layout, MEMBER, layout->script_type, done);
	v8_load(STRING, MEMBER, layout->script_name);
	describe_name(layout, V8_FILE, STEPS_IN_JOINED_STRING);
	v8_load_integer(WORD, MEMBER, SCRIPT_LINES_BEFORE);
	put_field(V8_LINES_BEFORE, WORD, 0);
	jump_if_zero(END, done);
	set(END, END, -1);
	shift_right(END, END, V8_TEXT_BITS);
	set(WORD, ZERO, MAX_PARTS - 1);
	jump_if_below(WORD, END, 0, done);
	shift_left(END, END, V8_OBJECT_BITS);
	set(WORD, ZERO, V8_TEXT);
	next = label_here();
	emit_frame(MEMBER, WORD, ZERO);
	set(WORD, WORD, 1 << V8_OBJECT_BITS);
	jump_if_below(WORD, END, V8_TEXT + 1, next);
	label_place(done);
}

static void describe_function(const struct v8_layout *layout)
{
	struct label has_name = label_new(), lacks_bytecode = label_new();

	v8_load(NODE, OBJECT, layout->function_name);
	set(STRING, NODE, 0);
	expect_type(layout, NODE, layout->scope_type, has_name);
	describe_scope(layout);
	label_place(has_name);
	describe_name(layout, V8_NAME, STEPS_IN_FLAT_STRING);
	v8_load(NODE, OBJECT, FUNCTION_DATA);
	find_bytecode(layout, lacks_bytecode);
	v8_load(NODE, NODE, layout->version->bytecode_positions);
	describe_bytes(V8_POSITIONS, V8_ARRAY_DATA);
	label_place(lacks_bytecode);
	describe_script(layout);
}

/* With one character more, which tells whether a carriage return ends a line. */
static void describe_text(const struct v8_layout *layout)
{
	shift_right(FROM, REST, V8_OBJECT_BITS);
	shift_left(FROM, FROM, V8_TEXT_BITS);
	set(TO, FROM, V8_TEXT_LENGTH + 1);
	v8_load(STRING, OBJECT, layout->script_source);
	describe_characters(layout, V8_SOURCE, STEPS_IN_FLAT_STRING);
}

static void describe_pattern(const struct v8_layout *layout)
{
	set(STRING, OBJECT, 0);
	set(FROM, ZERO, 0);
	set(TO, ZERO, LONGEST_PATTERN);
	describe_characters(layout, V8_NAME, STEPS_IN_JOINED_STRING);
}

static void describe_baseline(const struct v8_layout *layout)
{
	struct label done = label_new();

	shift_right(MEMBER, REST, V8_OBJECT_BITS);
	set(WORD, ZERO, V8_FUNCTION);
	emit_frame(MEMBER, WORD, ZERO);
	v8_load(NODE, OBJECT, layout->version->code_positions);
	describe_bytes(V8_POSITIONS, V8_ARRAY_DATA);
	set(NODE, OBJECT, 0);
	find_bytecode(layout, done);
	describe_bytes(V8_BYTECODE, layout->bytecode_data);
	label_place(done);
}

/* Safepoints follow the instructions. The size of their table follows the size of those. */
static void describe_places(const struct v8_layout *layout)
{
	const struct v8_version *version = layout->version;
	struct label by_exits = label_new(), done = label_new();

	jump_if_unequal(REST, ZERO, V8_OPTIMIZED, by_exits);
	v8_load(NODE, OBJECT, version->code_positions);
	describe_bytes(V8_POSITIONS, V8_ARRAY_DATA);
	jump(done);
	label_place(by_exits);
	if (version->code_relocations) {
		v8_load(NODE, OBJECT, version->code_relocations);
	} else {
		v8_load(NODE, OBJECT, CODE_STREAM);
		v8_load(NODE, NODE, STREAM_RELOCATIONS);
	}
	describe_bytes(V8_RELOCATIONS, V8_ARRAY_DATA);
	if (version->maglev_lacks_positions) {
		v8_load_u32(WORD, OBJECT, version->code_flags);
		mask(WORD, WORD, V8_CODE_KINDS);
		jump_if_unequal(WORD, ZERO, layout->baseline_kind + 1, done);
		v8_load(NODE, OBJECT, CODE_INSTRUCTIONS);
		v8_load_u32(SIZE, OBJECT, version->code_size);
		add(NODE, NODE, SIZE);
		v8_load_u32(SIZE, OBJECT, version->code_size + (s64)sizeof(u32));
		copy_field(V8_SAFEPOINTS, NODE, 0, SIZE);
	}
	label_place(done);
}

/* The inlined functions are the first of the literals. */
static void describe_optimized(const struct v8_layout *layout)
{
	struct label done = label_new(), next;

	describe_places(layout);
	v8_load(OBJECT, OBJECT, layout->version->code_data);
	set(OBJECT, OBJECT, V8_ARRAY_DATA);
	v8_load(NODE, OBJECT, layout->inlinings_index * V8_WORD);
	describe_bytes(V8_INLININGS, V8_ARRAY_DATA);
	set(TYPE, ZERO, V8_FUNCTION);
	v8_load(MEMBER, OBJECT, layout->function_index * V8_WORD);
	if (layout->version->wraps_function)
		v8_load(MEMBER, MEMBER, WRAPPED);
	emit_frame(MEMBER, TYPE, ZERO);
	v8_load_integer(SIZE, OBJECT, layout->inlined_count_index * V8_WORD);
	v8_load(NODE, OBJECT, layout->literals_index * V8_WORD);
	next = label_here();
	jump_if_zero(SIZE, done);
	v8_load(MEMBER, NODE, V8_ARRAY_DATA);
	mask(MEMBER, MEMBER, ~WEAK_BIT);
	emit_frame(MEMBER, TYPE, ZERO);
	set(NODE, NODE, V8_WORD);
	set(SIZE, SIZE, -1);
	jump(next);
	label_place(done);
}

void v8_describe(const struct v8_layout *layout)
{
	static void (*const describers[])(const struct v8_layout *layout) = {
		[V8_FUNCTION] = describe_function, [V8_OPTIMIZED] = describe_optimized,
		[V8_BASELINE] = describe_baseline, [V8_TEXT] = describe_text,
		[V8_PATTERN] = describe_pattern,
	};

	assemble_entry(STACKWELL_ENTRY_DESCRIBE);
	mask(TYPE, REST, (1 << V8_OBJECT_BITS) - 1);
	for (u32 kind = V8_FUNCTION; kind < ARRAY_SIZE(describers); kind++) {
		struct label is_other = label_new();

		jump_if_unequal(TYPE, ZERO, kind, is_other);
		put_field(V8_OBJECT, TYPE, 0);
		describers[kind](layout);
		go_on();
		label_place(is_other);
	}
	go_on();
}
