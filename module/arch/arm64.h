/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_ARM64_H
#define STACKWELL_ARCH_ARM64_H

#define ARCH_ISA isa_arm64
#define ARCH_NARROW_ISA isa_arm
#define ARCH_IS_EXECUTABLE(entry) (((entry) & (PTE_VALID | PTE_UXN)) == PTE_VALID)
#define ARCH_MAY_BE_A_GUESTS(folio) (!is_kernel_in_hyp_mode() && folio_maybe_dma_pinned(folio))

/* A program sets the register itself. In the middle of a switch it is the next thread's. */
#define ARCH_THREAD_POINTER(task)                                  \
	((task) == current && !in_nmi() ? read_sysreg(tpidr_el0) : \
					  READ_ONCE((task)->thread.uw.tp_value))

#endif
