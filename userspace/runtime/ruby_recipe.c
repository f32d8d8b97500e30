// SPDX-License-Identifier: GPL-2.0
#include "runtime/ruby.h"

#include "elf/fde_ranges.h"
#include "runtime/thread_data.h"

static const struct ruby_layout layouts[] = {
#include "runtime/ruby_layouts.inc"
};

/* Around a frame's environment pointer. */
#define ENV_FLAGS 0
#define ENV_PARENT (-8)
#define ENV_METHOD (-16)
#define ENV_POINTER_TAGS 3
#define SVAR_METHOD 8

#define FLAG_LOCAL 0x02
#define FLAG_FINISH 0x20
#define MAGIC_MASK 0x7fff0001
#define MAGIC(digits) ((digits) << 16 | 1)
#define MAGIC_METHOD MAGIC(0x1111)
#define MAGIC_BLOCK MAGIC(0x2222)
#define MAGIC_CLASS MAGIC(0x3333)
#define MAGIC_TOP MAGIC(0x4444)
#define MAGIC_C_METHOD MAGIC(0x5555)
#define MAGIC_C_BLOCK MAGIC(0x6666)
#define MAGIC_EVAL MAGIC(0x7777)
#define MAGIC_RESCUE MAGIC(0x7888)
#define MAGIC_DUMMY MAGIC(0x7999)

#define MAX_SEARCHED_THREAD_DATA 512
#define MAX_STACK_WORDS (1LL << 32)
/* main() has frames above what Ruby takes for the start of its stack. */
#define STACK_START_SLACK 16384

/* YJIT saves three registers, the last of them rbx, and at times all the others too. */
#define YJIT_SAVED_BYTES 24
#define YJIT_MAX_FRAME_BYTES 160

enum {
	FRAME = ARGUMENT_1,
	STACK_END = ARGUMENT_2,
	STACK_START = ARGUMENT_3,
	PC = ARGUMENT_1,
	SP = ARGUMENT_2,
	FP = ARGUMENT_3,
	RBX = ARGUMENT_4,
	HEAD_STACK_END = FIRST_FREE_REGISTER + 1,
	HEAD_STACK_START,
	IS_INTERRUPTED = FIRST_FREE_REGISTER + 4,
	CONTEXT = FIRST_FREE_REGISTER,
	STACK_WORDS,
	ENV = FIRST_FREE_REGISTER,
	ISEQ,
	METHOD,
	POSITION,
	FLAGS,
	SLOT,
	LIMIT,
	KIND,
	SCRATCH,
};

#define ABSENT label_of_end(STACKWELL_END_ABSENT)
#define WHOLE label_of_end(STACKWELL_END_WHOLE)
#define CHANGING label_of_end(STACKWELL_END_RUNTIME_CHANGING)

/* Later versions hide the variable, so it is told by its context's thread pointing back at it. */
static bool find_context(const struct ruby_layout *layout, struct binary *binary)
{
	u64 size = assemble_thread_data(binary, SLOT, SCRATCH);
	struct label found = label_new(), next = label_new(), again;
	GElf_Sym variable;

	if (size && binary_symbol(binary, "ruby_current_ec", &variable)) {
		try_load(CONTEXT, SLOT, (s64)variable.st_value);
		jump_if_zero(CONTEXT, ABSENT);
		load(STACK_WORDS, CONTEXT, layout->context_words);
		return true;
	}
	set(LIMIT, SLOT, (s64)MIN(size, MAX_SEARCHED_THREAD_DATA));
	again = label_here();
	try_load(CONTEXT, SLOT, 0);
	jump_if_zero(CONTEXT, next);
	try_load(SCRATCH, CONTEXT, layout->context_thread);
	try_load(SCRATCH, SCRATCH, layout->thread_context);
	jump_if_unequal(SCRATCH, CONTEXT, 0, next);
	/* Another variable has the thread, which passes too. That has a pointer in this place. */
	try_load(STACK_WORDS, CONTEXT, layout->context_words);
	jump_if_below(STACK_WORDS, ZERO, MAX_STACK_WORDS, found);
	label_place(next);
	set(SLOT, SLOT, sizeof(u64));
	jump_if_below(SLOT, LIMIT, 0, again);
	jump(ABSENT);
	label_place(found);
	return size;
}

static bool head(const struct ruby_layout *layout, struct binary *binary)
{
	bool has_context;

	assemble_entry(STACKWELL_ENTRY_HEAD);
	has_context = find_context(layout, binary);
	/*
	 * A switch of fibers changes the context first. Ruby keeps an eighth of a stack in reserve.
	 */
	load(SLOT, CONTEXT, layout->context_stack_start);
	jump_if_zero(SLOT, ABSENT);
	subtract(SLOT, SLOT, SP, STACK_START_SLACK);
	load(LIMIT, CONTEXT, layout->context_stack_size);
	shift_right(SCRATCH, LIMIT, 3);
	add(LIMIT, LIMIT, SCRATCH);
	set(LIMIT, LIMIT, STACK_START_SLACK);
	jump_if_below(LIMIT, SLOT, 0, CHANGING);

	load(SLOT, CONTEXT, layout->context_stack);
	load(FRAME, CONTEXT, layout->context_frame);
	jump_if_zero(SLOT, ABSENT);
	jump_if_zero(FRAME, ABSENT);
	multiply(STACK_END, STACK_WORDS, sizeof(u64));
	add(STACK_END, STACK_END, SLOT);
	set(STACK_START, SLOT, 0);
	set(ARGUMENT_4, ZERO, 0);
	go_on();
	return has_context;
}

/* Jumps if METHOD is a method's entry, or 0. Otherwise it leaves its type in KIND. */
static void test_method(const struct ruby_layout *layout, struct label found, struct label is_empty)
{
	struct label again = label_here();

	jump_if_zero(METHOD, is_empty);
	load(KIND, METHOD, 0);
	mask(KIND, KIND, RUBY_IMEMO_MASK);
	jump_if_equal(KIND, ZERO, RUBY_IMEMO(layout->imemo_method), found);
	mask(SCRATCH, KIND, RUBY_TYPE_MASK);
	ruby_follow_move(METHOD, SCRATCH, again);
}

/* Where $~ has been set, that takes the method's place, and keeps it. Follows test_method(). */
static void test_kept_method(const struct ruby_layout *layout, struct label found,
			     struct label otherwise)
{
	jump_if_unequal(KIND, ZERO, RUBY_IMEMO(layout->imemo_svar), otherwise);
	load(METHOD, METHOD, SVAR_METHOD);
	test_method(layout, found, otherwise);
	jump(otherwise);
}

/* Sets METHOD, or clears it. A block's is in the environment that the block was made in. */
static void find_method(const struct ruby_layout *layout)
{
	struct label found = label_new(), none = label_new(), outermost = label_new();
	struct label again, is_no_eval = label_new(), is_empty = label_new();

	set(LIMIT, FLAGS, 0);
	again = label_here();
	mask(SCRATCH, LIMIT, MAGIC_MASK);
	jump_if_unequal(SCRATCH, ZERO, MAGIC_EVAL, is_no_eval);
	mask(ISEQ, ISEQ, ~RUBY_FROM_EVAL);
	set(ISEQ, ISEQ, RUBY_FROM_EVAL);
	label_place(is_no_eval);
	load(METHOD, ENV, ENV_METHOD);
	test_method(layout, found, is_empty);
	label_place(is_empty);
	mask(SCRATCH, LIMIT, FLAG_LOCAL);
	jump_unless_zero(SCRATCH, outermost);
	load(ENV, ENV, ENV_PARENT);
	mask(ENV, ENV, ~ENV_POINTER_TAGS);
	load(LIMIT, ENV, ENV_FLAGS);
	jump(again);

	label_place(outermost);
	jump_if_zero(METHOD, found);
	test_kept_method(layout, found, none);
	label_place(none);
	set(METHOD, ZERO, 0);
	label_place(found);
}

/* FRAME has moved on to the caller's by then. */
static void load_position(const struct ruby_layout *layout)
{
	load(POSITION, FRAME, (s64)layout->frame_pc - layout->frame_size);
}

static void emit_code_frame(const struct ruby_layout *layout)
{
	struct label done = label_new();

	load_position(layout);
	emit_frame(ISEQ, METHOD, POSITION);
	mask(SCRATCH, FLAGS, FLAG_FINISH);
	jump_if_zero(SCRATCH, done);
	emit_boundary(ZERO);
	label_place(done);
	go_on();
}

static void next(const struct ruby_layout *layout)
{
	static const u32 with_code[] = { MAGIC_BLOCK, MAGIC_CLASS, MAGIC_EVAL, MAGIC_RESCUE };
	struct label is_no_method = label_new(), is_not_c = label_new(), has_code = label_new();
	struct label has_method = label_new(), has_c_method = label_new(), done = label_new();
	struct label is_past_frames = label_new();

	assemble_entry(STACKWELL_ENTRY_NEXT);
	jump_if_below(STACK_END, FRAME, layout->frame_size, is_past_frames);
	load(ISEQ, FRAME, layout->frame_iseq);
	load(ENV, FRAME, layout->frame_env);
	set(FRAME, FRAME, layout->frame_size);
	load(FLAGS, ENV, ENV_FLAGS);
	mask(KIND, FLAGS, MAGIC_MASK);
	jump_if_unequal(KIND, ZERO, MAGIC_METHOD, is_no_method);
	jump_if_zero(ISEQ, CHANGING);
	load(METHOD, ENV, ENV_METHOD);
	test_method(layout, has_method, has_code);
	test_kept_method(layout, has_method, has_code);
	label_place(has_method);
	emit_code_frame(layout);

	label_place(is_no_method);
	jump_if_unequal(KIND, ZERO, MAGIC_C_METHOD, is_not_c);
	jump_unless_zero(ISEQ, CHANGING);
	load(METHOD, ENV, ENV_METHOD);
	test_method(layout, has_c_method, CHANGING);
	test_kept_method(layout, has_c_method, CHANGING);
	label_place(has_c_method);
	emit_frame(ZERO, METHOD, ZERO);
	label_place(done);
	go_on();

	label_place(is_not_c);
	for (size_t i = 0; i < ARRAY_SIZE(with_code); i++)
		jump_if_equal(KIND, ZERO, with_code[i], has_code);
	jump_if_equal(KIND, ZERO, MAGIC_C_BLOCK, done);
	jump_if_equal(KIND, ZERO, MAGIC_DUMMY, done);
	jump_if_unequal(KIND, ZERO, MAGIC_TOP, CHANGING);
	/* What calls C outside any method has one that runs nothing. */
	load_position(layout);
	jump_if_zero(POSITION, done);
	label_place(has_code);
	jump_if_zero(ISEQ, CHANGING);
	set(ISEQ, ISEQ, RUBY_IS_INNER);
	find_method(layout);
	emit_code_frame(layout);

	label_place(is_past_frames);
	jump_if_equal(FRAME, STACK_END, 0, WHOLE);
	jump(CHANGING);
}

/* Jumps to @yes if the instruction of @size bytes before PC is an indirect call with that mode. */
static void test_indirect_call(s64 size, u8 mode, struct label yes)
{
	struct label no = label_new();

	try_load_byte(SCRATCH, PC, -size);
	jump_if_unequal(SCRATCH, ZERO, 0xff, no);
	try_load_byte(SCRATCH, PC, 1 - size);
	mask(SCRATCH, SCRATCH, 0xf8);
	jump_if_equal(SCRATCH, ZERO, mode, yes);
	label_place(no);
}

/*
 * Sets LIMIT past where the return address may be. Between its first and last few instructions,
 * YJIT's code has rbx in Ruby's own stack, and other generated code is left to its frame pointer.
 */
static void bound_yjit_frame(void)
{
	struct label done = label_new(), is_unproved = label_new(), is_outside = label_new();

	set(LIMIT, SP, YJIT_MAX_FRAME_BYTES);
	jump_if_zero(RBX, is_unproved);
	jump_if_zero(HEAD_STACK_END, is_unproved);
	jump_if_below(RBX, HEAD_STACK_START, 0, is_outside);
	jump_if_below(RBX, HEAD_STACK_END, 0, done);
	label_place(is_outside);
	jump_if_zero(IS_INTERRUPTED, ABSENT);
	label_place(is_unproved);
	set(LIMIT, SP, YJIT_SAVED_BYTES + sizeof(u64));
	label_place(done);
}

/* YJIT's code has one native frame however many methods it runs, and on x86-64 no frame pointer. */
static void step_from_yjit(const struct binary *binary)
{
	const struct code_segment *code = binary->code.list.items;
	struct label found = label_new(), next = label_new(), keeps_rbx = label_new();
	struct label is_code = label_new(), again;

	assemble_entry(STACKWELL_ENTRY_CODE);
	bound_yjit_frame();
	set(SLOT, SP, 0);
	again = label_here();
	jump_if_equal(SLOT, FP, 0, ABSENT);
	load(PC, SLOT, 0);
	subtract(SCRATCH, PC, BASE, (s64)-code->offset);
	jump_if_below(SCRATCH, ZERO, (s64)code->size, is_code);
	label_place(next);
	set(SLOT, SLOT, sizeof(u64));
	jump_if_below(SLOT, LIMIT, 0, again);
	jump(ABSENT);

	label_place(is_code);
	test_indirect_call(2, 0xd0, found);
	test_indirect_call(3, 0x50, found);
	test_indirect_call(6, 0x90, found);
	/* A copy of a stack has no code to look at, so there only the usual place counts. */
	try_load_byte(SCRATCH, PC, -2);
	jump_unless_zero(SCRATCH, next);
	jump_if_unequal(SLOT, SP, YJIT_SAVED_BYTES, next);

	label_place(found);
	jump_if_below(SLOT, SP, YJIT_SAVED_BYTES, keeps_rbx);
	load(RBX, SLOT, -YJIT_SAVED_BYTES);
	label_place(keeps_rbx);
	set(SP, SLOT, sizeof(u64));
	go_on();
}

/* Where the instruction at @at of @code jumps to, if it is a plain jump; as a distance from it. */
static s64 jump_distance(const struct binary *binary, const Elf_Data *code, size_t at)
{
	struct cursor bytes = cursor_over(code->d_buf, code->d_size);
	u64 word;

	cursor_seek(&bytes, at);
	if (binary->machine == EM_X86_64)
		return cursor_integer(&bytes, 1) == 0xe9 ?
			       (s64)sign_extend(cursor_integer(&bytes, 4), 32) + 5 :
			       0;
	word = at % 4 ? 0 : cursor_integer(&bytes, 4);
	return word >> 26 == 5 ? 4 * (s64)sign_extend(word & 0x3ffffff, 26) : 0;
}

/* From 3.3 on, a stripped file does not name the loop, but rb_iseq_eval() ends by jumping to it. */
static bool find_nameless_loop(struct interpreter *interpreter, struct binary *binary)
{
	struct fde_ranges functions = { 0 };
	GElf_Sym caller;
	Elf_Data *code = binary_symbol(binary, "rb_iseq_eval", &caller) ?
				 elf_file_bytes_at(binary->elf, caller.st_value,
						   MIN(caller.st_size, BLOCK_BYTES), ELF_T_BYTE) :
				 NULL;

	fde_ranges_read(&functions, binary->elf);
	for (size_t at = code ? code->d_size : 0; at-- && !interpreter->loop[0].size;) {
		u64 target = caller.st_value + at + jump_distance(binary, code, at);
		size_t index = fde_ranges_search(&functions, target);

		if (target - caller.st_value >= caller.st_size && index < functions.list.count &&
		    functions.list.items[index].start == target)
			binary_add_loop(binary, interpreter, target,
					functions.list.items[index].end - target);
	}
	vector_free(&functions.list);
	return interpreter->loop[0].size;
}

static const struct ruby_layout *find_layout(struct interpreter *interpreter, struct binary *binary)
{
	s32 version[2] = { 0 };

	binary_constant(binary, "ruby_api_version", version, sizeof(version));
	interpreter->major = version[0];
	interpreter->minor = version[1];
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].major == version[0] && layouts[i].minor == version[1])
			return &layouts[i];
	}
	return NULL;
}

struct recipe *ruby_recipe(struct interpreter *interpreter, struct binary *binary)
{
	const struct ruby_layout *layout = find_layout(interpreter, binary);
	struct recipe *recipe;
	bool has_context;

	interpreter->refusal = layout ? REFUSAL_BUILD : REFUSAL_VERSION;
	/* With more than one, BASE would depend on which a thread was seen in. */
	if (!layout || binary->code.list.count != 1 ||
	    (!binary_add_named_loop(binary, interpreter, "rb_vm_exec") &&
	     !find_nameless_loop(interpreter, binary)))
		return NULL;
	has_context = head(layout, binary);
	next(layout);
	ruby_assemble_objects(layout, binary);
	step_from_yjit(binary);
	ruby_find_literals(interpreter, binary);
	recipe = assembler_finish(binary->machine == EM_X86_64 ? STACKWELL_RECIPE_STEPS_CODE : 0);
	if (has_context) {
		interpreter->refusal = REFUSAL_NONE;
		return recipe;
	}
	free(recipe);
	return NULL;
}
