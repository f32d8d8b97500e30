// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>

#include "walk/probe_page.h"

#ifdef CONFIG_UPROBES

#define AFTER_SYSTEM_CALL 13

/* The kernel frees a thread's record before it forgets it, as it does a return probe's. */
static bool leave_slot(struct stackwell_registers *registers)
{
	const struct uprobe_task *task = READ_ONCE(current->utask);
	unsigned long slot, probed;

	if (get_kernel_nofault(slot, &task->xol_vaddr) ||
	    get_kernel_nofault(probed, &task->vaddr) || !slot ||
	    registers->pc - slot >= UPROBE_XOL_SLOT_BYTES || probed >= TASK_SIZE_MAX)
		return false;
	registers->pc += probed - slot;
	return true;
}

static bool is_code_of_type(struct walk_env *env, u64 address, enum stackwell_mapping_type type)
{
	struct mapping mapping;
	enum proof proof = sw_lookup(&env->mappings.lookup, address, &mapping);

	sw_lookup_end(&env->mappings.lookup);
	return proof == PROOF_OF_CODE && mapping.range.type == type;
}

/*
 * The kernel has the return address until its handler has run, and then puts it on the stack.
 * While the handler runs, the saved stack pointer is the caller's already.
 */
static void leave_trampoline(struct walk_env *env)
{
	/* On x86-64 it pushes three registers, makes a system call, pops two, and returns. */
	static const u8 pushed_at[] = {
		[1] = 8,   [2] = 16, [4] = 24, [11] = 24, [AFTER_SYSTEM_CALL] = 24,
		[15] = 16, [16] = 8
	};
	struct stackwell_registers *registers = &env->registers;
	u64 *sp = &registers->r[env->isa->sp], cfa = *sp, pc;
	u32 at = offset_in_page(registers->pc);

	if (env->isa->id == STACKWELL_ISA_X86_64 && at < ARRAY_SIZE(pushed_at))
		cfa += pushed_at[array_index_nospec(at, ARRAY_SIZE(pushed_at))];
	pc = env_displaced_return(env, cfa);
	if (!pc) {
		pc = env_displaced_return(env, *sp);
		cfa = pc ? *sp : cfa;
	}
	if (!pc && (at < AFTER_SYSTEM_CALL || cfa == *sp || !IS_ALIGNED(cfa, sizeof(pc)) ||
		    !sw_pages_read(&env->pages, cfa - sizeof(pc), &pc, sizeof(pc)) ||
		    !is_code_of_type(env, pc, STACKWELL_MAPPING_FILE)))
		return;
	registers->pc = pc;
	*sp = cfa;
}

/* Later kernels have other trampolines too, in pages that a program may read. */
void sw_probe_page_translate(struct walk_env *env)
{
	if (is_code_of_type(env, env->registers.pc, STACKWELL_MAPPING_RETURN_PROBE) &&
	    !env->mappings.lookup.is_readable && !leave_slot(&env->registers))
		leave_trampoline(env);
}

#endif
