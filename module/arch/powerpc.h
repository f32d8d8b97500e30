/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_POWERPC_H
#define STACKWELL_ARCH_POWERPC_H

#define ARCH_ISA isa_ppc64
#define ARCH_IS_EXECUTABLE(entry) (_PAGE_EXEC & (entry))

/* task_pt_regs() is NULL until the first exec. */
#define ARCH_SAVED_USER_REGS(stack) ((struct pt_regs *)((stack) + THREAD_SIZE) - 1)

#endif
