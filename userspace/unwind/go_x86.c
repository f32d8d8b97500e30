// SPDX-License-Identifier: GPL-2.0
/*
 * Most of them keep a frame pointer. Before Go 1.21 systemstack() and asmcgocall() do not, and the
 * latter's goes stale when a callback moves the goroutine's stack. Their rules find the way back
 * as their own code does.
 */
#include "unwind/go_x86.h"

#include "unwind/idioms.h"
#include "unwind/x86_paths.h"

#define DWARF_DX 1

/* The 32-bit operand that follows the first @pattern, which has @size bytes. */
static bool find_operand(const struct code_bytes *function, const char *pattern, u64 size,
			 s32 *operand)
{
	u64 address = code_find(function, pattern);

	*operand = (s32)code_bytes_at(function, address + size);
	return address != function->end;
}

/* It loads g from fs:[constant] or fs:[rcx], and compares that with m->curg. */
static bool find_system_stack(const struct code_bytes *function, struct stackwell_rule *rule)
{
	s32 in_tls, in_thread;

	if (!find_operand(function, "48 3b 83", 3, &in_thread) || in_thread != (s16)in_thread ||
	    (!find_operand(function, "64 48 8b 04 25", 5, &in_tls) &&
	     !find_operand(function, "48 c7 c1 ?? ?? ?? ?? 64 48 8b 01", 3, &in_tls)))
		return false;
	*rule = rule_at_entry(&isa_x86_64);
	rule->kind = STACKWELL_RULE_GO_SYSTEM_STACK;
	rule->cfa_offset = in_tls;
	rule->addend = (s16)in_thread;
	return true;
}

/*
 * asmcgocall() has the old stack pointer in rdx, until "sub rdi, rdx; mov [rsp + n], rdi" has saved
 * the depth. The next change of the stack pointer leads back.
 */
static void paint_c_call(const struct x86_paths *paths, const struct code_bytes *function,
			 struct canvas *canvas)
{
	u64 copy = code_find(function, "48 89 e2"), save = code_find(function, "48 29 d7 48 89");
	const struct x86_node *at_copy = x86_paths_node(paths, copy - function->start), *node;
	struct stackwell_rule by_dx, by_depth;

	if (!at_copy || save == function->end)
		return;
	by_dx = by_depth = x86_paths_rule(paths, at_copy);
	by_dx.kind = STACKWELL_RULE_OTHER_STACK;
	by_dx.cfa_register = DWARF_DX;
	by_dx.cfa_offset = at_copy->state.depth;
	by_depth.kind = STACKWELL_RULE_GO_C_CALL;
	by_depth.cfa_register = isa_x86_64.sp;
	by_depth.cfa_offset = (s32)x86_decode_in(&isa_x86_64, function, save + 3).value;
	by_depth.addend = (s16)at_copy->state.depth;
	for (u64 address = copy; (node = x86_paths_node(paths, address - function->start));
	     address += node->length) {
		struct x86_instruction instruction = x86_code_at(&paths->code, node->offset);

		if (node->state.is_elsewhere)
			canvas_paint(canvas, address, address + node->length,
				     address > save + 3 ? &by_depth : &by_dx);
		if (address > save && instruction.written & 1 << X86_SP)
			return;
	}
}

void go_x86_paint_switching(const struct code_bytes *function, bool is_root, struct canvas *canvas)
{
	struct stackwell_rule when_lost = { .kind = STACKWELL_RULE_UNSUPPORTED };
	struct x86_paths paths;

	if (code_begins_with(function, "48 8b 7c 24 08")) /* systemstack() without a frame */
		find_system_stack(function, &when_lost);
	x86_paths_init(&paths, &isa_x86_64, function, function);
	x86_paths_suppose_entry(&paths, 0, X86_CERTAIN);
	for (size_t i = 0; i < paths.nodes.count; i++) {
		const struct x86_node *node = &paths.nodes.items[i];
		struct stackwell_rule rule = x86_paths_rule(&paths, node);
		u64 address = function->start + node->offset;

		if (is_root && node->state.is_elsewhere)
			rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_OUTERMOST };
		else if (rule.kind == STACKWELL_RULE_UNSUPPORTED)
			rule = when_lost;
		canvas_paint(canvas, address, address + node->length, &rule);
	}
	paint_c_call(&paths, function, canvas);
	x86_paths_deinit(&paths);
}
