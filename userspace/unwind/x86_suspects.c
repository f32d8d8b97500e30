// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_suspects.h"

#include <string.h>

#include "unwind/x86_gaps.h"
#include "unwind/x86_harmless.h"

#define STEPS_OF_SUBROUTINES 16384

/* True of nearly all that have an empty entry, and much cheaper than a trace. */
static bool leaves_stack_alone(const struct isa *isa, const struct code_bytes *function,
			       const struct canvas *canvas)
{
	return x86_is_harmless(function->bytes, function->end - function->start,
			       canvas->region.end - function->start, isa->word);
}

static void follow_from_entry(const struct isa *isa, const struct code_bytes *function,
			      enum x86_evidence evidence, struct canvas *canvas)
{
	struct x86_paths paths;

	x86_paths_init(&paths, isa, function, &canvas->region);
	if (x86_paths_suppose_entry(&paths, 0, evidence) && paths.has_dispatch)
		x86_gap_find_functions(&paths);
	x86_paths_paint(&paths, canvas);
	x86_paths_deinit(&paths);
}

/*
 * An interpreter's handlers share one frame, which its entry describes. The functions among them,
 * which lead into that frame or are called from it, have their own.
 */
static void find_inner_functions(const struct isa *isa, const struct code_bytes *interpreter,
				 struct canvas *canvas)
{
	struct stackwell_rule rule = canvas_rule_at(canvas, MAX(interpreter->start, canvas->start));
	struct x86_paths paths;

	if (rule.kind != STACKWELL_RULE_OFFSET || rule.cfa_register != isa->sp)
		return;
	x86_paths_init(&paths, isa, interpreter, &canvas->region);
	x86_gap_find_functions(&paths);
	x86_paths_paint(&paths, canvas);
	x86_paths_deinit(&paths);
}

/* OpenSSL keeps a frame's address in rax while it calls a subroutine. */
static void keep_base_over_calls(const struct isa *isa, const struct code_bytes *function,
				 struct canvas *canvas)
{
	struct x86_callees callees = { .isa = isa,
				       .region = &canvas->region,
				       .steps_left = STEPS_OF_SUBROUTINES };

	for (u64 address = function->start, next; address < MIN(function->end, canvas->end);
	     address = next) {
		struct x86_instruction instruction = x86_decode_in(isa, function, address);
		struct stackwell_rule rule;

		next = address + instruction.length;
		if (function->bytes[address - function->start] != X86_DIRECT_CALL)
			continue;
		rule = canvas_rule_at(canvas, next - 1);
		if (rule.kind != STACKWELL_RULE_OFFSET || isa_tracks(isa, rule.cfa_register))
			continue;
		rule.kind = STACKWELL_RULE_KEPT_REGISTER;
		for (int reg = 0; reg < X86_REGISTERS; reg++) {
			if (x86_dwarf_number(isa, reg) == rule.cfa_register &&
			    x86_callee_keeps(&callees, next + instruction.value, reg))
				canvas_paint(canvas, address, next, &rule);
		}
	}
	x86_callees_deinit(&callees);
}

/* OCaml with frame pointers does not say that it has popped its own before it leaves. */
static void mend_epilogues(const struct isa *isa, const struct code_bytes *function,
			   struct canvas *canvas)
{
	const struct stackwell_rule at_entry = rule_at_entry(isa);
	bool has_popped = false;

	for (u64 address = function->start; address < function->end;) {
		struct x86_instruction instruction = x86_decode_in(isa, function, address);

		if (has_popped && instruction.action >= X86_JUMP &&
		    instruction.action <= X86_RETURN)
			canvas_paint(canvas, address, address + instruction.length, &at_entry);
		has_popped = instruction.action == X86_POP && instruction.reg == X86_BP;
		address += instruction.length;
	}
}

unsigned int x86_suspect_code(const struct code_bytes *function, const struct canvas *canvas)
{
	static const u8 retpoline[] = { X86_DIRECT_CALL, 7, 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8 };
	static const u8 prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	struct stackwell_rule rule;

	if (function->end - function->start < sizeof(retpoline))
		return 0;
	if (!memcmp(function->bytes, retpoline, sizeof(retpoline)))
		return SUSPECT_IDIOM;
	if (memcmp(function->bytes, prologue, sizeof(prologue)) != 0)
		return 0;
	rule = canvas_rule_at(canvas, function->start + sizeof(prologue));
	return rule.kind == STACKWELL_RULE_OFFSET && rule.cfa_register == isa_x86_64.sp &&
			       rule.saved[STACKWELL_TRACKED_FP] == STACKWELL_SAVED_UNCHANGED ?
		       SUSPECT_EPILOGUES :
		       0;
}

void x86_suspect_correct(const struct isa *isa, const struct code_bytes *function,
			 unsigned int suspicions, struct canvas *canvas)
{
	if (suspicions & SUSPECT_SWITCH)
		follow_from_entry(isa, function, X86_CERTAIN, canvas);
	else if (suspicions & SUSPECT_ROWS && !leaves_stack_alone(isa, function, canvas))
		follow_from_entry(isa, function, X86_EVIDENT, canvas);
	if (suspicions & SUSPECT_EPILOGUES)
		mend_epilogues(isa, function, canvas);
	if (suspicions & SUSPECT_EXTENT)
		find_inner_functions(isa, function, canvas);
	if (suspicions & SUSPECT_BASE)
		keep_base_over_calls(isa, function, canvas);
}
