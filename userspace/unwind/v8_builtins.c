// SPDX-License-Identifier: GPL-2.0
#include "unwind/v8_builtins.h"

#include "base/cursor.h"
#include "base/text.h"
#include "elf/symbol_section.h"
#include "unwind/machine.h"
#include "unwind/x86_decode.h"

#define PREFIX "Builtins_"
#define DEOPTIMIZING PREFIX "DeoptimizationEntry"
#define WORD 8
#define MAX_BUILTINS 8192
#define MAX_BUILTIN_BYTES (256 << 10)
#define MAX_DEPTH 4096
#define LONGEST_TAIL 32 /* instructions */

enum return_address {
	UNREACHED,
	LOST,
	LEAVING, /* lost for now, on the way to a tail call */
	ON_STACK, /* with @value bytes on top of it */
	IN_REGISTER, /* @value, as instructions encode it */
	IN_FRAME,
};

/* Before an instruction. Outside a frame, the frame pointer is the caller's. */
struct state {
	u8 place;
	u8 length;
	u16 value;
};

struct edge {
	u32 offset;
	struct state state;
};

/*
 * The first state to reach an instruction stays. So doubtful edges wait for all others: those that
 * have lost the return address, and those from a call, which may never return.
 */
enum doubt {
	CERTAIN,
	AFTER_CALL,
	BLIND,
	NR_DOUBTS
};

struct trace {
	const struct code_bytes *code;
	u32 size;
	struct state *states; /* by offset */
	VECTOR(struct edge) edges[NR_DOUBTS];
	bool began_in_frame; /* that of the code that jumped to it */
};

static void add_edge(struct trace *trace, s64 offset, struct state state, enum doubt doubt)
{
	if (offset >= 0 && offset < trace->size && !trace->states[offset].place)
		*vector_push(&trace->edges[state.place <= LEAVING ? BLIND : doubt]) =
			(struct edge){ offset, state };
}

static struct state on_stack(s64 depth)
{
	return depth >= 0 && depth < MAX_DEPTH ? (struct state){ ON_STACK, 0, depth } :
						 (struct state){ .place = LOST };
}

static struct x86_instruction decode_at(const struct trace *trace, u32 offset)
{
	return x86_decode(trace->code->bytes + offset, trace->size - offset, WORD);
}

/* Its first eight bytes, without any REX prefix. */
static u64 bytes_at(const struct trace *trace, u32 offset)
{
	u64 address = trace->code->start + offset;

	return code_bytes_at(trace->code, address + ((trace->code->bytes[offset] & 0xf0) == 0x40));
}

/* For an instruction of one opcode byte: how far above sp its operand is; or -1. */
static s64 stack_operand(u64 bytes)
{
	u8 mod_rm = bytes >> 8, mode = mod_rm >> 6;

	if ((mod_rm & 7) != X86_SP || mode == 3 || (u8)(bytes >> 16) != 0x24)
		return -1;
	return !mode ? 0 : mode == 1 ? (s32)sign_extend(bytes >> 24 & 0xff, 8) : (s32)(bytes >> 24);
}

static s64 stored_on_stack(u64 bytes)
{
	u8 opcode = bytes;

	return opcode == 0x89 || opcode == 0xc7 || opcode == 0x8f ? stack_operand(bytes) : -1;
}

/* How far above sp the return address is before an instruction, from that after it; or -1. */
static s64 depth_before(const struct trace *trace, u32 offset, s64 depth)
{
	struct x86_instruction instruction = decode_at(trace, offset);
	u64 bytes = bytes_at(trace, offset);

	switch (instruction.action) {
	case X86_ADD_TO_SP:
		return depth + instruction.value;
	case X86_PUSH:
		return depth ? depth - WORD : (u8)bytes == 0xff ? stack_operand(bytes) : -1;
	case X86_OTHER:
	case X86_NOP:
		return instruction.written >> X86_SP & 1 || stored_on_stack(bytes) == depth ? -1 :
											      depth;
	default:
		return -1;
	}
}

/* At a tail call the return address is on top, so it can be followed back from there. */
static struct state state_while_leaving(const struct trace *trace, u32 offset)
{
	u32 offsets[LONGEST_TAIL], count = 0;
	s64 depth = -1;

	while (count < LONGEST_TAIL && offset < trace->size) {
		struct x86_instruction instruction = decode_at(trace, offset);
		u64 target = offset + instruction.length + instruction.value;

		if (instruction.action == X86_JUMP_INDIRECT ||
		    (instruction.action == X86_JUMP && target >= trace->size)) {
			depth = 0;
			break;
		}
		offsets[count++] = offset;
		offset += instruction.length;
	}
	while (count && depth >= 0)
		depth = depth_before(trace, offsets[--count], depth);
	return depth < 0 ? (struct state){ .place = LEAVING } : on_stack(depth);
}

static struct state after_in_frame(struct state state, const struct x86_instruction *instruction,
				   u64 bytes)
{
	if (instruction->action == X86_LEAVE ||
	    (instruction->action == X86_POP && instruction->reg == X86_BP))
		return on_stack(0);
	if ((bytes & 0xffffff) == 0x006d8b) /* mov (%rbp),%rbp */
		return (struct state){ .place = LEAVING };
	/* On the way to the handler of an exception. */
	if (instruction->action == X86_OTHER && instruction->written >> X86_BP & 1)
		return on_stack(-1);
	return state;
}

static struct state after_on_stack(struct state state, const struct x86_instruction *instruction,
				   u64 bytes)
{
	bool has_register = (bytes & 0xf0) == 0x50;

	if (stored_on_stack(bytes) == state.value || (u8)bytes == 0x8f)
		return (struct state){ .place = LEAVING };
	switch (instruction->action) {
	case X86_PUSH:
		/* A copy of the return address makes room for more arguments. */
		return on_stack((u8)bytes == 0xff && stack_operand(bytes) == state.value ?
					0 :
					state.value + WORD);
	case X86_POP:
		return !state.value && has_register ?
			       (struct state){ IN_REGISTER, 0, instruction->reg } :
			       on_stack(state.value - WORD);
	case X86_ADD_TO_SP:
		return on_stack(state.value - instruction->value);
	case X86_OTHER:
		return instruction->written & (1 << X86_SP | 1 << X86_BP) ? on_stack(-1) : state;
	default:
		return state;
	}
}

static struct state state_after(struct trace *trace, u32 offset, struct state state,
				const struct x86_instruction *instruction)
{
	u64 bytes = bytes_at(trace, offset);

	if (instruction->action == X86_SP_TO_BP && !instruction->value && offset &&
	    trace->code->bytes[offset - 1] == 0x50 + X86_BP)
		return (struct state){ .place = IN_FRAME };
	if (state.place == IN_FRAME)
		return after_in_frame(state, instruction, bytes);
	if (instruction->action == X86_LEAVE || instruction->action == X86_BP_TO_SP) {
		trace->began_in_frame |= state.place == ON_STACK;
		return on_stack(-1);
	}
	if (state.place == ON_STACK)
		return after_on_stack(state, instruction, bytes);
	if (state.place == IN_REGISTER && (bytes & 0xf8) == 0x50 && instruction->reg == state.value)
		return on_stack(0);
	return instruction->action == X86_CALL ? on_stack(-1) : state;
}

static void visit(struct trace *trace, u32 offset, struct state state)
{
	struct x86_instruction instruction = decode_at(trace, offset);
	u32 next = offset + instruction.length;

	if (state.place == LEAVING)
		state = state_while_leaving(trace, offset);
	trace->states[offset] = instruction.action == X86_RETURN ? on_stack(0) : state;
	trace->states[offset].length = instruction.length;
	if (instruction.action == X86_JUMP || instruction.action == X86_BRANCH)
		add_edge(trace, next + instruction.value, state, CERTAIN);
	if (instruction.action != X86_INVALID && instruction.action < X86_JUMP)
		add_edge(trace, next, state_after(trace, offset, state, &instruction),
			 instruction.action == X86_CALL ? AFTER_CALL : CERTAIN);
}

static void follow_edges(struct trace *trace)
{
	for (enum doubt doubt = CERTAIN; doubt < NR_DOUBTS;) {
		struct edge edge;

		if (!trace->edges[doubt].count) {
			doubt++;
			continue;
		}
		edge = trace->edges[doubt].items[--trace->edges[doubt].count];
		if (!trace->states[edge.offset].place)
			visit(trace, edge.offset, edge.state);
		doubt = CERTAIN;
	}
}

static struct stackwell_rule rule_for(struct state state)
{
	static const u8 dwarf_numbers[16] = {
		0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15
	};
	struct stackwell_rule rule = rule_at_entry(&isa_x86_64);

	rule.saved[STACKWELL_TRACKED_AUX] = STACKWELL_SAVED_NOWHERE;
	switch (state.place) {
	case ON_STACK:
		rule.cfa_offset += state.value;
		return rule;
	case IN_REGISTER:
		rule.cfa_offset = 0;
		rule.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_IN_REGISTER;
		rule.where[STACKWELL_TRACKED_RA] = dwarf_numbers[state.value % 16];
		return rule;
	case IN_FRAME:
		rule.cfa_register = isa_x86_64.fp;
		rule.cfa_offset = 2 * WORD;
		rule.saved[STACKWELL_TRACKED_FP] = STACKWELL_SAVED_AT_CFA;
		rule.where[STACKWELL_TRACKED_FP] = -2 * WORD;
		return rule;
	default:
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_NONE };
	}
}

static void paint_builtin(const struct code_bytes *code, struct canvas *canvas)
{
	struct trace trace = { .code = code, .size = code->end - code->start };

	trace.states = xcalloc(trace.size, sizeof(*trace.states));
	add_edge(&trace, 0, on_stack(0), CERTAIN);
	follow_edges(&trace);
	/* No edge leads to the handlers of exceptions, nor out of a table of jumps. */
	canvas_paint_kind(canvas, code->start, code->end, STACKWELL_RULE_CALLER_FRAME_POINTER);
	for (u32 start = 0, end; !trace.began_in_frame && start < trace.size; start = end) {
		struct state state = trace.states[start];
		struct stackwell_rule rule = rule_for(state);

		end = start + MAX(state.length, 1);
		while (end < trace.size && trace.states[end].place == state.place &&
		       trace.states[end].value == state.value)
			end += MAX(trace.states[end].length, 1);
		if (state.place)
			canvas_paint(canvas, code->start + start, code->start + end, &rule);
	}
	for (int i = 0; i < NR_DOUBTS; i++)
		vector_free(&trace.edges[i]);
	free(trace.states);
}

static void seek(struct v8_builtins *builtins, Elf *elf)
{
	struct symbol_section symbols = symbol_section_open(elf, SHT_SYMTAB);
	GElf_Sym symbol;

	builtins->were_sought = true;
	for (int i = 1; i < symbols.count && builtins->list.count < MAX_BUILTINS; i++) {
		const char *name = symbol_section_get(&symbols, i, &symbol);

		if (name && starts_with(name, PREFIX) && symbol.st_size &&
		    symbol.st_size <= MAX_BUILTIN_BYTES)
			*vector_push(&builtins->list) =
				(struct v8_builtin){ symbol.st_value,
						     symbol.st_value + symbol.st_size,
						     starts_with(name, DEOPTIMIZING) };
	}
}

void v8_builtins_paint(struct v8_builtins *builtins, Elf *elf, const struct code_bytes *region,
		       const struct code_bytes *gap, struct canvas *canvas)
{
	/* In a real file they do not overlap. */
	u64 budget = TABLE_SPAN + 2 * MAX_BUILTIN_BYTES;

	if (!builtins->were_sought)
		seek(builtins, elf);
	for (size_t i = 0; i < builtins->list.count; i++) {
		const struct v8_builtin *builtin = &builtins->list.items[i];
		struct code_bytes code = code_bytes_between(region, builtin->start, builtin->end);

		if (code.start >= MIN(gap->end, canvas->end) ||
		    code.end <= MAX(gap->start, canvas->start) || code.end - code.start > budget)
			continue;
		budget -= code.end - code.start;
		if (builtin->rewrites_frames)
			canvas_paint_kind(canvas, code.start, code.end, STACKWELL_RULE_NONE);
		else
			paint_builtin(&code, canvas);
	}
}
