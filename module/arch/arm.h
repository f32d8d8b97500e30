/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_ARM_H
#define STACKWELL_ARCH_ARM_H

#include <linux/pgtable.h>

/* Before ARMv7, a cache can give the kernel's mapping of a page other bytes than the program's. */
#if __LINUX_ARM_ARCH__ < 7 || !defined(CONFIG_ARM_UNWIND) || defined(CONFIG_THUMB2_KERNEL)
#error "Stackwell needs an arm kernel for ARMv7, with CONFIG_UNWINDER_ARM and without CONFIG_THUMB2_KERNEL."
#endif

#define ARCH_ISA isa_arm
#define ARCH_IS_EXECUTABLE(entry) (((entry) & (L_PTE_VALID | L_PTE_XN)) == L_PTE_VALID)
#define ARCH_LACKS_FRAME_RECORDS true
/* A walk that is put off would wait for the next tick, and hold up its program till then. */
#define ARCH_OBSTACLE (num_possible_cpus() == 1 ? "with one CPU, irq_work has no interrupt" : NULL)
#ifndef CONFIG_VDSO
#define ARCH_VDSO(mm) 0UL
#endif
/* A kretprobe saves no more than r0 to r11 and the pc. */
#define ARCH_MEND_PROBE_REGISTERS(copy, regs, is_return)                   \
	do {                                                               \
		if (is_return) {                                           \
			(copy)->ARM_sp = (unsigned long)&(regs)->ARM_cpsr; \
			(copy)->ARM_lr = (copy)->ARM_pc;                   \
			(copy)->ARM_cpsr = SVC_MODE | PSR_I_BIT;           \
		}                                                          \
	} while (0)
/* After an interrupt or a fault, the kernel still has the number of the last one. */
#define ARCH_SYSTEM_CALL(task, user) ((user)->ARM_ORIG_r0 == -1 ? -1 : syscall_get_nr(task, user))
/* A last table can be in high memory, and without LPAE it is freed at once. */
#define ARCH_FIND_PMD arm_find_pmd

/* With LPAE, RCU frees the middle tables. Without, they are part of the top one. */
static inline pmd_t *arm_find_pmd(unsigned long address)
{
	pud_t *pudp = pud_offset(p4d_offset(pgd_offset(current->mm, address), address), address);
#ifdef CONFIG_ARM_LPAE
	pud_t pud = READ_ONCE(*pudp);

	return pud_none(pud) || pud_bad(pud) ? NULL : pmd_offset(&pud, address);
#else
	return pmd_offset(pudp, address);
#endif
}

#endif
