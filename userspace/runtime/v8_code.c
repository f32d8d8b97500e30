// SPDX-License-Identifier: GPL-2.0
#include "runtime/v8_code.h"

#include "runtime/v8_positions.h"

#define INLINING_BYTES 16
/* The first bytecodes widen the operands of the next: twice or four times, by their lowest bit. */
#define NR_PREFIXES 4

#define RELOCATION_TAG_BITS 2
#define LONG_RELOCATION 3

/* The relocations that tell of an exit, which leads from optimized code to the interpreter. */
enum exit_datum {
	EXIT_IN_SOURCE,
	EXIT_INLINING,
	EXIT_REASON,
	EXIT_ID,
	EXIT_NODE,
	NR_EXIT_DATA
};

static u32 add_place(struct program_function *code, struct code_place place)
{
	const struct code_place *last =
		code->places.count ? &code->places.items[code->places.count - 1] : NULL;

	if (!last || memcmp(last, &place, sizeof(place)) != 0)
		*vector_push(&code->places) = place;
	return code->places.count;
}

/* A call that was inlined. */
struct inlining {
	u32 part; /* of the function that is called */
	u32 place; /* of the call, or 0 if that makes no sense */
};

struct placing {
	struct program_function *code;
	const struct v8_version *version;
	VECTOR(struct inlining) inlinings;
	VECTOR(struct line_span) exits; /* sorted, each with the number of its place */
};

/* Returns the number of a place for it, or 0. */
static u32 place_position(struct placing *placing, u64 position)
{
	u32 number = v8_position_inlining(position), offset = v8_position_in_source(position);
	struct code_place place = { .position = offset ? V8_IN_SOURCE + offset - 1 : 0 };

	if (!number)
		return add_place(placing->code, place);
	if (number > placing->inlinings.count || !placing->inlinings.items[number - 1].place)
		return 0;
	place.part = placing->inlinings.items[number - 1].part;
	place.caller = placing->inlinings.items[number - 1].place;
	return add_place(placing->code, place);
}

static void read_inlinings(struct placing *placing, struct cursor calls)
{
	while (cursor_left(&calls) >= INLINING_BYTES) {
		u64 position = cursor_integer(&calls, sizeof(u64));
		/* A function that is inlined in itself is the literal -1. */
		u32 part = (u32)cursor_integer(&calls, sizeof(u64)) + 1;
		u32 place =
			part < placing->code->parts.count ? place_position(placing, position) : 0;

		*vector_push(&placing->inlinings) = (struct inlining){ part, place };
	}
}

/* V8 writes them from the end of their array. */
static void read_exits(struct placing *placing, const struct cursor *relocations)
{
	AUTO_FREE u8 *reversed = xmalloc(relocations->size + 1);
	struct cursor next = cursor_over(reversed, relocations->size);
	s32 in_source = -1;
	u64 offset = 0;

	for (size_t i = 0; i < relocations->size; i++)
		reversed[i] = relocations->bytes[relocations->size - 1 - i];
	while (cursor_left(&next)) {
		u8 first = cursor_integer(&next, 1), rest = first >> RELOCATION_TAG_BITS;
		u8 datum = rest - placing->version->first_exit_relocation;
		s32 value;

		if (first % (1 << RELOCATION_TAG_BITS) != LONG_RELOCATION) {
			offset += rest;
			continue;
		}
		if (rest == placing->version->jump_relocation) {
			offset += (u64)(u32)cursor_leb128(&next, false)
				  << (8 - RELOCATION_TAG_BITS);
			continue;
		}
		offset += cursor_integer(&next, 1);
		if (datum >= NR_EXIT_DATA)
			continue;
		value = (s32)cursor_integer(&next, datum == EXIT_REASON ? 1 : sizeof(s32));
		if (datum == EXIT_IN_SOURCE)
			in_source = value;
		else if (datum == EXIT_INLINING && offset >= placing->version->exit_relocations_at)
			*vector_push(&placing->exits) =
				(struct line_span){ offset - placing->version->exit_relocations_at,
						    place_position(placing,
								   v8_position(in_source, value)) };
	}
}

/* Nothing is known of the code around a call. */
static void place_return(struct program_function *code, u64 offset, u32 place)
{
	if (!offset ||
	    (code->lines.count && code->lines.items[code->lines.count - 1].start >= offset))
		return;
	function_add_line(code, offset - 1, place);
	function_add_line(code, offset, 0);
}

/* Maglev's table has, for each call, the exit that it would have to return to. */
static void place_safepoints(struct placing *placing, struct cursor table)
{
	u32 count, format, pc_bytes;

	cursor_seek(&table, sizeof(u32));
	count = cursor_integer(&table, sizeof(u32));
	format = cursor_integer(&table, sizeof(u32));
	cursor_integer(&table, sizeof(u32));
	pc_bytes = format >> 4 & 7;
	while (format & 1 && count-- && !table.failed) {
		u64 offset = cursor_integer(&table, pc_bytes), exit;
		size_t before;

		cursor_integer(&table, format >> 7 & 7);
		exit = cursor_integer(&table, pc_bytes) - 1;
		cursor_integer(&table, 1 + (format >> 1 & 7));
		before = count_up_to_address(placing->exits.items, placing->exits.count,
					     sizeof(struct line_span), exit);
		if (before && placing->exits.items[before - 1].start == exit)
			place_return(placing->code, offset, placing->exits.items[before - 1].line);
	}
}

void v8_optimized_code(struct program_function *code,
		       const struct function_description *description,
		       const struct interpreter *interpreter)
{
	struct placing placing = { .code = code, .version = v8_version_of(interpreter) };
	struct v8_positions positions =
		v8_positions_over(description->fields[V8_POSITIONS], placing.version);

	read_inlinings(&placing, description->fields[V8_INLININGS]);
	while (v8_positions_next(&positions))
		function_add_line(code, positions.offset - !!positions.offset,
				  place_position(&placing, positions.position));
	read_exits(&placing, &description->fields[V8_RELOCATIONS]);
	place_safepoints(&placing, description->fields[V8_SAFEPOINTS]);
	for (size_t i = 0; i < placing.exits.count; i++)
		place_return(code, placing.exits.items[i].start, placing.exits.items[i].line);
	vector_free(&placing.inlinings);
	vector_free(&placing.exits);
}

/* Returns 0 if it is not known. */
static u32 bytecode_size(const struct interpreter *interpreter, struct cursor bytecode, u64 offset)
{
	u32 width = 1;
	u8 opcode;

	cursor_seek(&bytecode, offset);
	opcode = cursor_integer(&bytecode, 1);
	if (opcode < NR_PREFIXES) {
		width = opcode & 1 ? 4 : 2;
		opcode = cursor_integer(&bytecode, 1);
	}
	if (bytecode.failed || !interpreter->bytecodes[opcode].fixed)
		return 0;
	return (width > 1) + interpreter->bytecodes[opcode].fixed +
	       width * interpreter->bytecodes[opcode].scaled;
}

/* The table has the size of the prologue, and then that of the code for each bytecode. */
void v8_baseline_code(struct program_function *code, const struct function_description *description,
		      const struct interpreter *interpreter)
{
	struct cursor sizes = description->fields[V8_POSITIONS];
	u64 start = (u32)cursor_leb128(&sizes, false);
	u32 size;

	function_add_line(code, 0,
			  add_place(code, (struct code_place){ .position = V8_IN_BYTECODE - 1 }));
	for (u32 offset = 0; cursor_left(&sizes); offset += size) {
		size = bytecode_size(interpreter, description->fields[V8_BYTECODE], offset);
		if (!size)
			break;
		function_add_line(code, start,
				  add_place(code, (struct code_place){ .position = V8_IN_BYTECODE +
										   offset }));
		start += (u32)cursor_leb128(&sizes, false);
	}
	function_add_line(code, start, 0);
}
