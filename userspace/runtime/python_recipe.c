// SPDX-License-Identifier: GPL-2.0
#include "runtime/python.h"

#include "runtime/assembler.h"
#include "runtime/thread_data.h"

/* Offsets in CPython's structures. Those that a version lacks are 0. */
struct layout {
	u8 minor;
	bool is_free_threaded;
	u16 thread_id, thread_frame;
	u16 cframe_frame, cframe_previous;
	u16 frame_code, frame_previous, frame_position, frame_copy;
	u16 frame_is_entry, least_entry; /* a byte, and its least value in an entry to the loop */
	u16 object_type, object_size, type_size;
	u16 code_size, code_name, code_file, code_lines, code_first_line;
	u16 code_version, code_copies, copies_items;
	u16 bytes_data;
	u16 string_length, string_state, string_ascii_data, string_other_data;
	u16 string_kind_bit, string_compact_bit, string_ascii_bit;
};

static const struct layout layouts[] = {
#include "runtime/python_layouts.inc"
};

#define RELEASE_CANDIDATE 0xc
#define STACK_REFERENCE_TAGS 7
#define MIXED_LINE_TABLE_BYTES 32

enum {
	FRAME = ARGUMENT_1,
	CFRAME = ARGUMENT_2, /* in 3.11 and 3.12 */
	CODE = ARGUMENT_1,
	HASH = ARGUMENT_3,
	OBJECT = FIRST_FREE_REGISTER,
	DATA,
	SIZE,
	WIDTH,
	SLOT,
	LIMIT,
	PTHREAD,
	SCRATCH,
};

#define ABSENT label_of_end(STACKWELL_END_ABSENT)
#define WHOLE label_of_end(STACKWELL_END_WHOLE)
#define CHANGING label_of_end(STACKWELL_END_RUNTIME_CHANGING)

/*
 * While a thread lacks the GIL its state stays under a pthread key, or from 3.15 on in a variable
 * of the thread's. It is told from the others there by naming that thread.
 */
static void head(const struct layout *layout, struct binary *binary)
{
	struct label found = label_new(), next = label_new(), has_frame = label_new(), again;
	u64 size = KEY_SLOTS_BYTES, stride = layout->minor < 15 ? KEY_SLOT_BYTES : sizeof(u64);

	assemble_entry(STACKWELL_ENTRY_HEAD);
	assemble_key_slots(binary->machine, SLOT, PTHREAD, SCRATCH);
	if (layout->minor >= 15)
		size = assemble_thread_data(binary, SLOT, SCRATCH);
	set(LIMIT, SLOT, (s64)MIN(size, KEY_SLOTS_BYTES));
	again = label_here();
	try_load(OBJECT, SLOT, (s64)(stride - sizeof(u64)));
	jump_if_zero(OBJECT, next);
	try_load(SCRATCH, OBJECT, layout->thread_id);
	jump_if_equal(SCRATCH, PTHREAD, 0, found);
	label_place(next);
	set(SLOT, SLOT, (s64)stride);
	jump_if_below(SLOT, LIMIT, 0, again);
	jump(ABSENT);

	label_place(found);
	set(CFRAME, ZERO, 0);
	load(layout->cframe_previous ? CFRAME : FRAME, OBJECT, layout->thread_frame);
	if (layout->cframe_previous)
		load(FRAME, CFRAME, layout->cframe_frame);
	jump_unless_zero(FRAME, has_frame);
	/* A _PyCFrame is published before it is filled. Only the root's may be empty. */
	if (layout->cframe_previous) {
		load(SCRATCH, CFRAME, layout->cframe_previous);
		jump_unless_zero(SCRATCH, CHANGING);
	}
	jump(ABSENT);
	label_place(has_frame);
	set(ARGUMENT_3, ZERO, 0);
	set(ARGUMENT_4, ZERO, 0);
	go_on();
}

/* Before 3.11 every frame has a native one of its own. */
static void next_frame_object(const struct layout *layout)
{
	u32 unit = layout->minor == 9 ? 1 : 2;

	load(OBJECT, FRAME, layout->frame_code);
	load_part(DATA, FRAME, layout->frame_position, sizeof(u32));
	multiply(DATA, DATA, unit);
	set(DATA, DATA, PYTHON_POSITION_BIAS);
	mask(DATA, DATA, 0xffffffff);
	jump_if_zero(OBJECT, CHANGING);
	emit_frame(OBJECT, ZERO, DATA);
	emit_boundary(ZERO);
	load(FRAME, FRAME, layout->frame_previous);
	jump_if_zero(FRAME, WHOLE);
	go_on();
}

static void emit_interpreter_frame(const struct layout *layout)
{
	load(OBJECT, FRAME, layout->frame_code);
	if (layout->minor >= 14)
		mask(OBJECT, OBJECT, ~STACK_REFERENCE_TAGS);
	jump_if_zero(OBJECT, CHANGING);
	load(DATA, FRAME, layout->frame_position);
	if (layout->code_copies) {
		load_part(SCRATCH, FRAME, layout->frame_copy, sizeof(u32));
		multiply(SCRATCH, SCRATCH, sizeof(u64));
		load(SLOT, OBJECT, layout->code_copies);
		add(SLOT, SLOT, SCRATCH);
		load(SLOT, SLOT, layout->copies_items);
		subtract(DATA, DATA, SLOT, PYTHON_POSITION_BIAS);
	} else {
		subtract(DATA, DATA, OBJECT, PYTHON_POSITION_BIAS - layout->code_size);
	}
	emit_frame(OBJECT, ZERO, DATA);
}

/* In 3.11 a run's oldest frame is marked. Later, it has a caller that lies on the C stack. */
static void next_interpreter_frame(const struct layout *layout)
{
	struct label is_inner = label_new();

	if (layout->minor == 11)
		emit_interpreter_frame(layout);
	load_part(SCRATCH, FRAME, layout->frame_is_entry, 1);
	jump_if_below(SCRATCH, ZERO, layout->least_entry, is_inner);
	set(DATA, layout->minor == 11 ? CFRAME : FRAME, 0);
	load(FRAME, FRAME, layout->frame_previous);
	/* From 3.15 on, the list ends with a frame in the thread's state. */
	if (layout->minor >= 15)
		jump_if_zero(FRAME, WHOLE);
	emit_boundary(DATA);
	if (layout->cframe_previous) {
		load(CFRAME, CFRAME, layout->cframe_previous);
		jump_if_zero(CFRAME, CHANGING);
		load(SCRATCH, CFRAME, layout->cframe_frame);
		jump_if_unequal(SCRATCH, FRAME, 0, CHANGING);
	}
	jump_if_zero(FRAME, WHOLE);
	go_on();

	label_place(is_inner);
	if (layout->minor > 11)
		emit_interpreter_frame(layout);
	load(FRAME, FRAME, layout->frame_previous);
	jump_if_zero(FRAME, CHANGING);
	go_on();
}

/* Sets DATA, SIZE and WIDTH for the string at @member of CODE. */
static void open_string(const struct layout *layout, u16 member)
{
	struct label done = label_new(), has_data = label_new();

	load(OBJECT, CODE, member);
	load(SIZE, OBJECT, layout->string_length);
	load_part(LIMIT, OBJECT, layout->string_state, sizeof(u32));
	shift_right(WIDTH, LIMIT, layout->string_kind_bit);
	mask(WIDTH, WIDTH, 7);
	set(DATA, OBJECT, layout->string_ascii_data);
	mask(SCRATCH, LIMIT, 1 << layout->string_ascii_bit | 1 << layout->string_compact_bit);
	jump_if_equal(SCRATCH, ZERO,
		      1 << layout->string_ascii_bit | 1 << layout->string_compact_bit, done);
	set(DATA, OBJECT, layout->string_other_data);
	jump_if_equal(SCRATCH, ZERO, 1 << layout->string_compact_bit, has_data);
	load(DATA, DATA, 0);
	label_place(has_data);
	for (int width = 1; width < 4; width *= 2) {
		jump_if_equal(WIDTH, ZERO, width, done);
		add(SIZE, SIZE, SIZE);
	}
	label_place(done);
}

/* A freed code object's address is soon another's. Without a version, its contents tell. */
static void identify(const struct layout *layout, struct binary *binary)
{
	struct label is_short = label_new(), has_no_version = label_new(), is_code = label_new();
	GElf_Sym type;

	assemble_entry(STACKWELL_ENTRY_IDENTIFY);
	load(SCRATCH, CODE, layout->object_type);
	/* The type is elsewhere if a program that links to the library has a copy of it. */
	if (binary_symbol(binary, "PyCode_Type", &type))
		jump_if_equal(SCRATCH, BASE, binary_from_base(binary, type.st_value), is_code);
	try_load(SCRATCH, SCRATCH, layout->type_size);
	jump_if_unequal(SCRATCH, ZERO, layout->code_size, CHANGING);
	label_place(is_code);
	if (layout->code_version) {
		load_part(SCRATCH, CODE, layout->code_version, sizeof(u32));
		jump_if_zero(SCRATCH, has_no_version);
		mix(HASH, SCRATCH);
		go_on();
	}
	label_place(has_no_version);
	open_string(layout, layout->code_name);
	mix_bytes(HASH, DATA, 0, SIZE);
	open_string(layout, layout->code_file);
	mix_bytes(HASH, DATA, 0, SIZE);
	load_part(SCRATCH, CODE, layout->code_first_line, sizeof(u32));
	mix(HASH, SCRATCH);
	load(DATA, CODE, layout->code_lines);
	load(SIZE, DATA, layout->object_size);
	mix(HASH, SIZE);
	jump_if_below(SIZE, ZERO, MIXED_LINE_TABLE_BYTES, is_short);
	set(SIZE, ZERO, MIXED_LINE_TABLE_BYTES);
	label_place(is_short);
	mix_bytes(HASH, DATA, layout->bytes_data, SIZE);
	go_on();
}

static void describe_string(const struct layout *layout, u16 member, u8 tag)
{
	open_string(layout, member);
	copy_field(tag, DATA, 0, SIZE);
	put_field(tag + 1, WIDTH, 0);
}

static void describe(const struct layout *layout)
{
	assemble_entry(STACKWELL_ENTRY_DESCRIBE);
	describe_string(layout, layout->code_name, PYTHON_NAME);
	describe_string(layout, layout->code_file, PYTHON_FILE);
	load_part(SCRATCH, CODE, layout->code_first_line, sizeof(u32));
	put_field(PYTHON_FIRST_LINE, SCRATCH, 0);
	load(OBJECT, CODE, layout->code_lines);
	load(SIZE, OBJECT, layout->object_size);
	copy_field(PYTHON_LINE_TABLE, OBJECT, layout->bytes_data, SIZE);
	go_on();
}

/* Before 3.11 no constant states the version, but each has functions that the last lacked. */
static const struct layout *find_layout(struct interpreter *interpreter, struct binary *binary)
{
	u64 version = RELEASE_CANDIDATE << 4;
	bool is_free_threaded;
	GElf_Sym symbol;

	if (binary_constant(binary, "Py_Version", &version, sizeof(version))) {
		interpreter->major = version >> 24;
		interpreter->minor = version >> 16;
	} else if (binary_symbol(binary, "PyCMethod_New", &symbol)) {
		interpreter->major = 3;
		interpreter->minor = binary_symbol(binary, "PyIter_Send", &symbol) ? 10 : 9;
	}
	is_free_threaded = binary_symbol(binary, "_Py_DecRefShared", &symbol);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (interpreter->major == 3 && layouts[i].minor == interpreter->minor &&
		    layouts[i].is_free_threaded == is_free_threaded &&
		    (version >> 4 & 0xf) >= RELEASE_CANDIDATE)
			return &layouts[i];
	}
	return NULL;
}

struct recipe *python_recipe(struct interpreter *interpreter, struct binary *binary)
{
	const struct layout *layout = find_layout(interpreter, binary);

	if (!layout || !binary_add_named_loop(binary, interpreter, "_PyEval_EvalFrameDefault")) {
		interpreter->refusal = layout ? REFUSAL_BUILD : REFUSAL_VERSION;
		return NULL;
	}
	interpreter->has_anchors = layout->minor >= 11;
	head(layout, binary);
	assemble_entry(STACKWELL_ENTRY_NEXT);
	if (interpreter->has_anchors)
		next_interpreter_frame(layout);
	else
		next_frame_object(layout);
	identify(layout, binary);
	describe(layout);
	return assembler_finish(interpreter->has_anchors ? STACKWELL_RECIPE_WANTS_SP : 0);
}
