// SPDX-License-Identifier: GPL-2.0
#include "unwind/go.h"

#include <string.h>

#include "unwind/go_x86.h"

#define ROW_COST 64
#define MAX_FRAME_BYTES (1U << 30)
/* The code that sets the frame pointer, and the instruction that follows its restoring. */
#define SET_UP_BYTES 10
#define TAKE_DOWN_BYTES 4
#define MAX_SWITCHING_BYTES 4096

static bool is_named(const struct go_function *function, const char *name)
{
	return function->name_length == strlen(name) &&
	       !memcmp(function->name, name, function->name_length);
}

static bool keeps_frame_pointer(const struct isa *isa)
{
	return isa->id == STACKWELL_ISA_X86_64 || isa->id == STACKWELL_ISA_ARM64;
}

/* These two leave a goroutine for the scheduler's stack, and never return. */
static bool enters_scheduler(const struct go_function *function)
{
	return is_named(function, "runtime.mcall") || is_named(function, "runtime.morestack");
}

static bool is_root(const struct go_function *function)
{
	/* Tables before Go 1.18 have no flags. */
	if (enters_scheduler(function) || is_named(function, "runtime.goexit") ||
	    is_named(function, "runtime.mstart") || is_named(function, "runtime.rt0_go"))
		return true;
	/* Go's own tracebacks stop at a signal, and ours go on. */
	return function->flags & GO_TOP_FRAME && !is_named(function, "runtime.sigtramp");
}

bool go_describes(const struct go_function *function)
{
	return function->frame_sizes || is_root(function);
}

/* In clone only the child does, and its stack has a root of its own. */
static bool switches_stacks(const struct go_function *function)
{
	return function->flags & GO_WRITES_SP && !is_named(function, "runtime.clone");
}

static void set_saved(struct stackwell_rule *rule, enum stackwell_tracked which, s32 where)
{
	rule->saved[which] = STACKWELL_SAVED_AT_CFA;
	rule->where[which] = where;
}

/* A link register is saved at the stack pointer, and the frame pointer below a return address. */
static struct stackwell_rule rule_for_frame(const struct isa *isa, s32 bytes)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	rule.cfa_offset += bytes;
	rule.saved[STACKWELL_TRACKED_AUX] = STACKWELL_SAVED_NOWHERE;
	if (bytes && isa->link != NO_REGISTER)
		set_saved(&rule, STACKWELL_TRACKED_RA, -bytes);
	if (!keeps_frame_pointer(isa))
		rule.saved[STACKWELL_TRACKED_FP] = STACKWELL_SAVED_NOWHERE;
	else if (bytes)
		set_saved(&rule, STACKWELL_TRACKED_FP,
			  rule.where[STACKWELL_TRACKED_RA] - isa->word);
	return rule;
}

static struct stackwell_rule rule_for_size(const struct isa *isa, u32 bytes)
{
	if (bytes > MAX_FRAME_BYTES)
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_UNSUPPORTED };
	return rule_for_frame(isa, bytes);
}

/* Code at which the frame has one size. */
struct row {
	u64 start;
	u64 end;
	u32 bytes;
};

static void paint_frame(const struct isa *isa, struct canvas *canvas, u64 start, u64 end, u32 bytes)
{
	struct stackwell_rule rule = rule_for_size(isa, bytes);

	canvas_paint(canvas, start, end, &rule);
}

/* Only the frame pointer can be trusted here, but for where it is being set or restored. */
static void paint_switching(const struct isa *isa, struct canvas *canvas, const struct row *before,
			    const struct row *row)
{
	bool is_first = before->start == before->end;
	u8 kind = row->bytes && isa->id == STACKWELL_ISA_ARM64 ? STACKWELL_RULE_STACK_SWITCH :
								 STACKWELL_RULE_UNSUPPORTED;

	canvas_paint_kind(canvas, row->start, row->end, kind);
	if (is_first)
		return;
	if (!before->bytes && before->end - before->start <= SET_UP_BYTES)
		paint_frame(isa, canvas, before->start, before->end, 0);
	if (!before->bytes || !row->bytes)
		paint_frame(isa, canvas, row->start,
			    MIN(row->end, row->start + (row->bytes ? SET_UP_BYTES : 1)),
			    row->bytes);
	if (!row->bytes && before->bytes > isa->word)
		paint_frame(isa, canvas, row->start - TAKE_DOWN_BYTES, row->start, before->bytes);
}

static void paint_row(const struct isa *isa, const struct go_function *function,
		      struct canvas *canvas, const struct row *before, const struct row *row)
{
	struct stackwell_rule rule = rule_for_size(isa, row->bytes);

	/* A signal handler has made it look as if the interrupted instruction had called it. */
	if (is_named(function, "runtime.asyncPreempt") && rule.kind == STACKWELL_RULE_OFFSET)
		rule.kind = isa->link == NO_REGISTER ? STACKWELL_RULE_RESUME :
						       STACKWELL_RULE_UNSUPPORTED;
	canvas_paint(canvas, row->start, row->end, &rule);
	/*
	 * Before Go 1.21, the frame is made first, and the next instruction saves the frame
	 * pointer.
	 */
	if (isa->id == STACKWELL_ISA_X86_64 && !before->bytes && row->bytes) {
		rule.saved[STACKWELL_TRACKED_FP] = STACKWELL_SAVED_UNCHANGED;
		canvas_paint(canvas, row->start, row->start + 1, &rule);
	}
}

/* Returns whether all of @function has been painted, whatever its frame sizes are. */
static bool paint_as_a_whole(const struct isa *isa, const struct go_function *function,
			     struct canvas *canvas)
{
	struct code_bytes code =
		code_bytes_between(&canvas->region, function->start, function->end);
	bool is_followed =
		isa->id == STACKWELL_ISA_X86_64 && code.start == function->start &&
		code.start < code.end && code.end - code.start <= MAX_SWITCHING_BYTES &&
		(is_root(function) ? enters_scheduler(function) : function->flags & GO_WRITES_SP);

	if (!is_followed && !is_root(function))
		return false;
	canvas_paint_kind(canvas, function->start, function->end,
			  is_root(function) ? STACKWELL_RULE_OUTERMOST :
					      STACKWELL_RULE_UNSUPPORTED);
	if (is_followed)
		go_x86_paint_switching(
			&code, is_root(function) || is_named(function, "runtime.clone"), canvas);
	return true;
}

/* Pairs of numbers: how the frame's size changes, in zigzag form, and for how much code. */
u64 go_paint(struct go_table *go, const struct isa *isa, const struct go_function *function,
	     struct canvas *canvas, u64 *budget)
{
	struct row row = { function->start, function->start, -1 };
	struct cursor cursor = go->cursor;

	if (paint_as_a_whole(isa, function, canvas))
		return function->end;
	cursor_seek(&cursor, function->frame_sizes);
	while (row.end < function->end && *budget >= ROW_COST) {
		u32 change = cursor_leb128(&cursor, false);
		u64 length = cursor_leb128(&cursor, false) * go->instruction_size;
		struct row before = row;

		if (!change || cursor.failed)
			break;
		*budget -= ROW_COST;
		row.start = before.end;
		row.end = row.start + MIN(length, function->end - row.start);
		row.bytes += change & 1 ? ~(change >> 1) : change >> 1;
		if (switches_stacks(function))
			paint_switching(isa, canvas, &before, &row);
		else
			paint_row(isa, function, canvas, &before, &row);
	}
	return row.end;
}
