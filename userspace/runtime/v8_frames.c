// SPDX-License-Identifier: GPL-2.0
/*
 * The part of V8's recipe that finds what an address is in, and steps from its frame. A whole frame
 * has a frame record, and below it either a context and a closure, or a small integer for its type.
 */
#include "runtime/v8_recipe.h"

/* Code begins at such an address, right after its header. */
#define CODE_ALIGNMENT 64
/* As far as a run's operations reach. Beyond it, a frame still tells its function. */
#define SEARCHED_BYTES (48 << 10)
#define LOWEST_NON_POINTER (1LL << 47)
#define STREAM_CODE 8
#define NR_CLOSURE_TYPES 17
/* Optimized code may test whether it is still valid before it builds its frame. */
#define LONGEST_ENTRY 96
/* Baseline code sets two registers, and calls a builtin to build its frame. */
#define BASELINE_ENTRY 16
/* From its frame pointer to the last argument of its code. */
#define FRAME_REGEXP 32
#define PROLOGUE 0xe5894855 /* push %rbp; mov %rsp,%rbp */

/* By their DWARF numbers. */
enum {
	RCX = 2,
	RDI = 5,
	R8 = 8,
	R9,
	R10,
};

/* A site's note has one of each of these two, perhaps V8_BY_EXITS, and its offset in its code. */
enum code {
	CODE_UNKNOWN, /* WebAssembly, or too far from its header */
	CODE_GLUE, /* a builtin, a copy of one, a regular expression or a wrapper */
	CODE_BASELINE,
	CODE_OPTIMIZED,
};

enum return_address {
	IN_FRAME = 0,
	AT_SP = 1 << 2,
	ABOVE_SP = 2 << 2,
	IN_RCX = 3 << 2,
	IN_R8 = 4 << 2,
	IN_R9 = 5 << 2,
	IN_R10 = 6 << 2,
};

#define CODE_BITS 0x3
#define RETURN_ADDRESS_BITS 0x1c
#define OFFSET_SHIFT 16

/* Instructions that run without a frame. A function drops its arguments after it has left that. */
static const struct frameless {
	u64 bytes;
	u64 mask;
	enum return_address place;
} frameless[] = {
	{ PROLOGUE, 0xffffffff, AT_SP },
	{ PROLOGUE >> 8, 0xffffff, ABOVE_SP },
	{ 0xc2, 0xfe, AT_SP }, /* ret */
	/* TurboFan: cmp $n,%rcx; jg; ret $n; pop %r10; lea (%rsp,%rcx,8),%rsp; push %r10; ret */
	{ 0xc2037f00f98348, 0xffffff00ffffff, AT_SP },
	{ 0xc2037f, 0xffffff, AT_SP },
	{ 0xcc248d485a41, 0xffffffffffff, AT_SP },
	{ 0xc35241cc248d48, 0xffffffffffffff, IN_R10 },
	{ 0xc35241, 0xffffff, IN_R10 },
	/* Maglev: the same, with a long jump, r8 and r9 */
	{ 0x00038f0f00f88349, 0xffffffff00ffffff, AT_SP },
	{ 0xc2000000038f0f, 0xffffffffffffff, AT_SP },
	{ 0xc4248d4a5941, 0xffffffffffff, AT_SP },
	{ 0xc35141c4248d4a, 0xffffffffffffff, IN_R9 },
	{ 0xc35141, 0xffffff, IN_R9 },
	/* Baseline code: pop %r8; lea (%rsp,%rbx,8),%rsp; push %r8; ret */
	{ 0xdc248d485841, 0xffffffffffff, AT_SP },
	{ 0xc35041dc248d48, 0xffffffffffffff, IN_R8 },
	{ 0xc35041, 0xffffff, IN_R8 },
	/* The interpreter: the same with rcx, or with add %rbx,%rsp */
	{ 0xdc248d4859, 0xffffffffff, AT_SP },
	{ 0xc351dc248d48, 0xffffffffffff, IN_RCX },
	{ 0xe3034859, 0xffffffff, AT_SP },
	{ 0xc351e30348, 0xffffffffff, IN_RCX },
	{ 0xc351, 0xffff, IN_RCX },
};

/* ENTRY_IDENTIFY leaves FIRST_FREE_REGISTER alone, since no frame has a fixed size. */
enum {
	PC = ARGUMENT_1,
	SP = ARGUMENT_2,
	FP = ARGUMENT_3,
	AUX = ARGUMENT_4,
	SITE = ARGUMENT_2,
	NOTE = ARGUMENT_4,
	OFFSET = THREAD_POINTER,
	LIMIT = BASE,
	STREAM = FIRST_FREE_REGISTER + 1,
	OBJECT,
	KIND,
	IS_INTERRUPTED,
	SITES_NOTE,
	PLACE,
	WORD,
};

/* From the pc back to a header. Sets STREAM and OBJECT, its Code. */
static void find_header(const struct v8_layout *layout, struct label not_found)
{
	const s64 candidates_cost = 5 * CODE_ALIGNMENT;
	struct label next;

	mask(WORD, SITE, STACKWELL_SITE_RETURN);
	subtract(STREAM, PC, WORD, 0);
	mask(STREAM, STREAM, -CODE_ALIGNMENT);
	set(STREAM, STREAM, CODE_ALIGNMENT - layout->stream_header + V8_TAG);
	set(LIMIT, STREAM, -SEARCHED_BYTES);
	set(PLACE, ZERO, LOWEST_NON_POINTER);
	next = label_here();
	set(STREAM, STREAM, -CODE_ALIGNMENT);
	jump_if_below(STREAM, LIMIT, 0, not_found);
	try_load(OBJECT, STREAM, STREAM_CODE - V8_TAG);
	jump_if_below(PLACE, OBJECT, 0, next);
	set(LIMIT, LIMIT, CODE_ALIGNMENT);
	mask(WORD, OBJECT, V8_WORD - 1);
	jump_if_unequal(WORD, ZERO, V8_TAG, next);
	set(LIMIT, LIMIT, candidates_cost);
	v8_load_type(layout, WORD, STREAM);
	jump_if_unequal(WORD, ZERO, layout->stream_type, next);
	v8_load_type(layout, WORD, OBJECT);
	jump_if_unequal(WORD, ZERO, layout->code_type, not_found);
}

/* New code that takes this address has a header of its own, or overwrites this one. */
static void note_code(const struct v8_layout *layout, struct label not_found)
{
	struct label done = label_new();

	forget_loads();
	v8_load(OBJECT, STREAM, STREAM_CODE);
	v8_load(WORD, STREAM, 0);
	subtract(OFFSET, PC, STREAM, V8_TAG - layout->stream_header);
	v8_load_u32(WORD, OBJECT, layout->version->code_size);
	jump_if_below(WORD, OFFSET, 0, not_found);
	v8_load_u32(KIND, OBJECT, layout->version->code_flags);
	mask(KIND, KIND, V8_CODE_KINDS);
	set(NOTE, ZERO, CODE_GLUE);
	jump_if_below(KIND, ZERO, layout->baseline_kind, done);
	set(NOTE, ZERO, CODE_BASELINE);
	jump_if_equal(KIND, ZERO, layout->baseline_kind, done);
	/* Code that is never given up has no data to tell its function. */
	set(NOTE, ZERO, CODE_UNKNOWN);
	v8_load(PLACE, OBJECT, layout->version->code_data);
	v8_load_integer(WORD, PLACE, V8_ARRAY_LENGTH);
	jump_if_zero(WORD, done);
	set(NOTE, ZERO, CODE_OPTIMIZED | V8_BY_EXITS);
	/* The exits come last. Code that has been given up has its frames return to those. */
	v8_load_integer(WORD, PLACE, V8_ARRAY_DATA + (layout->inlinings_index + 1) * V8_WORD);
	jump_if_below(WORD, OFFSET, 1, done);
	v8_load(WORD, OBJECT, layout->version->code_positions);
	v8_load_integer(WORD, WORD, V8_ARRAY_LENGTH);
	jump_if_zero(WORD, done);
	set(NOTE, ZERO, CODE_OPTIMIZED);
	label_place(done);
	shift_left(WORD, OFFSET, OFFSET_SHIFT);
	add(NOTE, NOTE, WORD);
}

static void note_place(enum return_address place)
{
	set(NOTE, NOTE, place);
	go_on();
}

/* For an interrupted instruction at OFFSET in its code. Goes on unless it precedes the prologue. */
static void note_codes_entry(void)
{
	struct label is_entry = label_new(), is_past = label_new(), next;

	jump_if_zero(OFFSET, is_entry);
	mask(KIND, NOTE, CODE_BITS);
	jump_if_equal(KIND, ZERO, CODE_GLUE, is_past);
	jump_if_below(OFFSET, ZERO, BASELINE_ENTRY, next = label_new());
	jump_if_equal(KIND, ZERO, CODE_BASELINE, is_past);
	label_place(next);
	jump_if_equal(KIND, ZERO, CODE_BASELINE, is_entry);
	set(PLACE, PC, -1);
	subtract(LIMIT, PC, OFFSET, LONGEST_ENTRY);
	next = label_here();
	set(PLACE, PLACE, 1);
	jump_if_below(LIMIT, PLACE, 0, is_past);
	peek(WORD, PLACE, 0);
	mask(WORD, WORD, 0xffffffff);
	jump_if_unequal(WORD, ZERO, PROLOGUE, next);
	label_place(is_entry);
	note_place(AT_SP);
	label_place(is_past);
}

/* For an interrupted instruction at OFFSET in the file. */
static void note_builtins_entry(const struct v8_layout *layout)
{
	for (int i = 0; i < V8_NR_ENTRIES; i++) {
		const struct v8_entry *entry = &layout->entries[i];
		struct label is_outside = label_new();

		jump_if_below(OFFSET, ZERO, (s64)entry->range.start, is_outside);
		set(WORD, ZERO, (s64)entry->range.end - 1);
		jump_if_below(WORD, OFFSET, 0, is_outside);
		note_place(entry->pushed ? ABOVE_SP : AT_SP);
		label_place(is_outside);
	}
}

static void note_instruction(void)
{
	peek(PLACE, PC, 0);
	for (size_t i = 0; i < ARRAY_SIZE(frameless); i++) {
		struct label differs = label_new();

		mask(WORD, PLACE, (s64)frameless[i].mask);
		jump_if_unequal(WORD, ZERO, (s64)frameless[i].bytes, differs);
		note_place(frameless[i].place);
		label_place(differs);
	}
}

void v8_identify_site(const struct v8_layout *layout)
{
	struct label not_found = label_new(), in_file = label_new(), look_at_pc = label_new();
	struct label done = label_new();

	shift_right(OFFSET, SITE, STACKWELL_SITE_OFFSET_SHIFT);
	mask(IS_INTERRUPTED, SITE, STACKWELL_SITE_INTERRUPTED);
	jump_unless_zero(OFFSET, in_file);
	find_header(layout, not_found);
	note_code(layout, not_found);
	jump_if_zero(IS_INTERRUPTED, done);
	note_codes_entry();
	jump(look_at_pc);

	label_place(in_file);
	set(NOTE, ZERO, CODE_GLUE);
	jump_if_zero(IS_INTERRUPTED, done);
	note_builtins_entry(layout);
	jump(look_at_pc);

	label_place(not_found);
	forget_loads();
	peek(WORD, PC, -V8_WORD);
	jump_if_zero(IS_INTERRUPTED, done);
	label_place(look_at_pc);
	note_instruction();
	label_place(done);
	go_on();
}

/* Where a step goes once it has emitted what names the frame. */
struct exits {
	struct label step;
	struct label keep_address; /* for a symbol or a perf map to name */
};

static void load_code(const struct v8_layout *layout)
{
	shift_right(OFFSET, SITES_NOTE, OFFSET_SHIFT);
	subtract(STREAM, PC, OFFSET, -layout->stream_header);
	load(OBJECT, STREAM, STREAM_CODE);
	/* A return address may be where the next position begins. */
	add(OFFSET, OFFSET, IS_INTERRUPTED);
	set(OFFSET, OFFSET, -1);
}

static void name_optimized(const struct v8_layout *layout, const struct exits *exits)
{
	load_code(layout);
	mask(KIND, SITES_NOTE, V8_BY_EXITS);
	set(KIND, KIND, V8_OPTIMIZED);
	emit_frame(OBJECT, KIND, OFFSET);
	jump(exits->step);
}

static void name_baseline(const struct v8_layout *layout, const struct exits *exits)
{
	struct label has_frame = label_new(), has_closure = label_new();

	load_code(layout);
	jump_if_zero(PLACE, has_frame);
	jump_if_below(OFFSET, ZERO, BASELINE_ENTRY, has_closure);
	jump(V8_CHANGING);
	label_place(has_closure);
	read_register(WORD, RDI);
	jump(has_closure = label_new());
	label_place(has_frame);
	load(WORD, FP, layout->frame_closure);
	label_place(has_closure);
	v8_load(WORD, WORD, layout->closure_function);
	shift_left(KIND, WORD, V8_OBJECT_BITS);
	set(KIND, KIND, V8_BASELINE);
	emit_frame(OBJECT, KIND, OFFSET);
	jump(exits->step);
}

/* Sets OBJECT to the function of the frame at FP, if that has one. */
static void load_frames_function(const struct v8_layout *layout, struct label has_none,
				 struct label is_unreadable)
{
	load(WORD, FP, layout->frame_context);
	mask(WORD, WORD, V8_TAG);
	jump_if_zero(WORD, has_none);
	load(WORD, FP, layout->frame_closure);
	try_load(OBJECT, WORD, layout->closure_function - V8_TAG);
	jump_if_zero(OBJECT, is_unreadable);
}

/* For a frame that has a type. The collector does not update the argument, so it is checked. */
static void name_regexp(const struct v8_layout *layout, const struct exits *exits)
{
	load(WORD, FP, layout->frame_context);
	jump_if_unequal(WORD, ZERO, 2LL * layout->regexp_frame_type, exits->keep_address);
	load(OBJECT, FP, FRAME_REGEXP);
	v8_load_type(layout, WORD, OBJECT);
	jump_if_unequal(WORD, ZERO, layout->regexp_type, exits->keep_address);
	v8_load(OBJECT, OBJECT, layout->regexp_pattern);
	set(KIND, ZERO, V8_PATTERN);
	emit_frame(OBJECT, KIND, ZERO);
	jump(exits->step);
}

/* An interpreted frame has the offset of its bytecode from the tagged array. */
static void name_glue(const struct v8_layout *layout, const struct exits *exits)
{
	struct label is_whole = label_new(), emit = label_new(), has_type = label_new();

	jump_unless_zero(PLACE, exits->keep_address);
	jump_if_zero(IS_INTERRUPTED, is_whole);
	set(WORD, FP, layout->frame_position);
	jump_if_below(WORD, SP, 0, exits->keep_address);
	label_place(is_whole);
	load_frames_function(layout, has_type, exits->step);
	jump_if_zero(IS_INTERRUPTED, is_whole = label_new());
	/* Optimized code has called a builtin that has no frame, and is on a seldom taken path. */
	load(STREAM, FP, layout->frame_bytecode);
	v8_load_type(layout, WORD, STREAM);
	jump_if_unequal(WORD, ZERO, layout->bytecode_type, V8_CHANGING);
	label_place(is_whole);
	set(OFFSET, ZERO, 0);
	load(STREAM, FP, layout->frame_position);
	mask(WORD, STREAM, V8_TAG);
	jump_unless_zero(WORD, emit);
	shift_right(OFFSET, STREAM, 32);
	set(OFFSET, OFFSET, V8_TAG - layout->bytecode_data + V8_IN_BYTECODE);
	label_place(emit);
	set(KIND, ZERO, V8_FUNCTION);
	emit_frame(OBJECT, KIND, OFFSET);
	jump(exits->step);
	label_place(has_type);
	name_regexp(layout, exits);
}

/* WebAssembly may have no frame. If JavaScript has called it, that left a return address. */
static void name_unknown(const struct v8_layout *layout, const struct exits *exits)
{
	struct label has_frame = label_new(), was_called = label_new();

	jump_unless_zero(PLACE, exits->keep_address);
	set(WORD, FP, layout->frame_closure);
	jump_if_below(WORD, SP, 0, exits->keep_address);
	load_frames_function(layout, exits->keep_address, exits->keep_address);
	load(STREAM, FP, layout->frame_closure);
	v8_load_type(layout, WORD, STREAM);
	set(WORD, WORD, -layout->first_closure_type);
	set(LIMIT, ZERO, NR_CLOSURE_TYPES - 1);
	jump_if_below(LIMIT, WORD, 0, exits->keep_address);
	jump_if_zero(IS_INTERRUPTED, has_frame);
	load(WORD, SP, 0);
	peek(WORD, WORD, -2);
	mask(WORD, WORD, 0xf8ff);
	jump_if_equal(WORD, ZERO, 0xd0ff, was_called); /* call *%reg */
	label_place(has_frame);
	set(KIND, ZERO, V8_FUNCTION);
	emit_frame(OBJECT, KIND, ZERO);
	jump(exits->step);
	label_place(was_called);
	set(PLACE, ZERO, AT_SP);
	jump(exits->keep_address);
}

static void step_without_frame(void)
{
	static const u8 registers[][2] = {
		{ IN_RCX, RCX }, { IN_R8, R8 }, { IN_R9, R9 }, { IN_R10, R10 }
	};
	struct label is_at_sp = label_new();

	set(AUX, ZERO, 0);
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		struct label is_elsewhere = label_new();

		jump_if_unequal(PLACE, ZERO, registers[i][0], is_elsewhere);
		read_register(PC, registers[i][1]);
		go_on();
		label_place(is_elsewhere);
	}
	jump_if_equal(PLACE, ZERO, AT_SP, is_at_sp);
	set(SP, SP, V8_WORD);
	label_place(is_at_sp);
	load(PC, SP, 0);
	set(SP, SP, V8_WORD);
	go_on();
}

void v8_step(const struct v8_layout *layout)
{
	struct label is_glue = label_new(), is_baseline = label_new(), is_unknown = label_new();
	struct exits exits = { label_new(), label_new() };

	assemble_entry(STACKWELL_ENTRY_CODE);
	mask(PLACE, SITES_NOTE, RETURN_ADDRESS_BITS);
	mask(KIND, SITES_NOTE, CODE_BITS);
	jump_if_equal(KIND, ZERO, CODE_GLUE, is_glue);
	jump_if_equal(KIND, ZERO, CODE_BASELINE, is_baseline);
	jump_if_equal(KIND, ZERO, CODE_UNKNOWN, is_unknown);
	name_optimized(layout, &exits);
	label_place(is_glue);
	name_glue(layout, &exits);
	label_place(is_baseline);
	name_baseline(layout, &exits);
	label_place(is_unknown);
	name_unknown(layout, &exits);

	label_place(exits.keep_address);
	emit_frame(ZERO, ZERO, ZERO);
	label_place(exits.step);
	jump_if_zero(PLACE, label_of_end(STACKWELL_END_ABSENT));
	step_without_frame();
}
