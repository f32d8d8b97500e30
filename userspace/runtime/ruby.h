/* SPDX-License-Identifier: GPL-2.0 */
/* CRuby: the recipe for its frames, and the functions that the recipe describes. */
#ifndef RUNTIME_RUBY_H
#define RUNTIME_RUBY_H

#include "runtime/assembler.h"
#include "runtime/binary.h"
#include "runtime/function.h"

/* Offsets in CRuby's structures, and some of its numbers. Those that a version lacks are 0. */
struct ruby_layout {
	u8 major, minor;
	u16 context_stack, context_words, context_frame, context_thread, thread_context;
	u16 context_stack_start, context_stack_size; /* of the native stack */
	u16 frame_size, frame_pc, frame_iseq, frame_env;
	u16 imemo_svar, imemo_method, imemo_iseq;
	u16 iseq_body, body_size, body_code, body_path, body_label, body_parent;
	u16 body_lines, body_nr_lines, body_line_index, line_size;
	u16 method_class, method_definition, definition_id, definition_serial;
	u16 last_operator, last_preset_id, attached_id, singleton_flag;
	u16 string_length, string_data, string_embedded, array_data, array_embedded;
	u16 class_path, class_attached; /* from 3.3 on; before, they are hidden variables */
	u16 class_extension, class_variables, table_count, table_entries;
	u16 vm_shapes, shape_size, shape_id, shape_count, shape_parent;
};

/*
 * An object is an iseq, or 0 for a method in C, and the entry of the method around it, or 0. The
 * iseq has these bits if it need not be the method's own, and if it came from eval().
 */
#define RUBY_IS_INNER 1
#define RUBY_FROM_EVAL 2
#define RUBY_ISEQ_TAGS 3

/* The low bits of an object's first word. */
#define RUBY_TYPE_MASK 0x1f
#define RUBY_TYPE_CLASS 0x02
#define RUBY_TYPE_MODULE 0x03
#define RUBY_TYPE_STRING 0x05
#define RUBY_TYPE_ARRAY 0x07
#define RUBY_TYPE_IMEMO 0x1a
#define RUBY_TYPE_ICLASS 0x1c
#define RUBY_TYPE_MOVED 0x1e
#define RUBY_IMEMO_MASK 0xf01f
#define RUBY_IMEMO(kind) ((kind) << 12 | RUBY_TYPE_IMEMO)

/* The index of lines: ranks of 7 bits for the first positions, then blocks that end in a bitmap. */
#define RUBY_RANKS_PER_WORD 9
#define RUBY_RANKED_POSITIONS 54
#define RUBY_RANKS_BYTES 48
#define RUBY_BLOCK_SHIFT 9
#define RUBY_BLOCK_BYTES 80

/* A string's tag is followed by that of its distance from BASE. */
enum ruby_field {
	RUBY_LABEL,
	RUBY_PATH = RUBY_LABEL + 2,
	RUBY_CLASS = RUBY_PATH + 2,
	RUBY_IS_SINGLETON = RUBY_CLASS + 2,
	RUBY_CODE, /* its address */
	RUBY_CODE_WORDS,
	RUBY_LINES,
	RUBY_LINE_BYTES, /* of each of those */
	RUBY_LINE_INDEX,
};

/* Fills in the rest of @interpreter. Returns NULL with a refusal. */
struct recipe *ruby_recipe(struct interpreter *interpreter, struct binary *binary);
/* The entries IDENTIFY and DESCRIBE. */
void ruby_assemble_objects(const struct ruby_layout *layout, struct binary *binary);
/*
 * Compaction leaves an object's new address at the old one, until it has mended every pointer.
 * If the register @type says so, this puts the new address into @object and jumps to @again.
 */
void ruby_follow_move(u8 object, u8 type, struct label again);
void ruby_find_literals(struct interpreter *interpreter, const struct binary *binary);
void ruby_function(struct program_function *function,
		   const struct function_description *description,
		   const struct interpreter *interpreter);

#endif
