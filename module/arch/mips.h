/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_MIPS_H
#define STACKWELL_ARCH_MIPS_H

/* Release 6 has other branches, and may free page tables without an interrupt to other CPUs. */
#ifdef CONFIG_CPU_MIPSR6
#error "Stackwell has no unwinder for release 6 of MIPS."
#endif

#define ARCH_ISA isa_mips64
/* Older processors execute any page that they can read. There a read-only one passes for code. */
#define ARCH_IS_EXECUTABLE(entry) (!((entry) & (cpu_has_rixi ? _PAGE_NO_EXEC : _PAGE_WRITE)))
/* The kernel's own answer is the number of the last one, or of the last that was traced. */
#define ARCH_SYSTEM_CALL(task, user) (mips_is_in_system_call(user) ? (long)(user)->regs[2] : -1)
#define ARCH_FREES_UPPER_TABLES_AT_ONCE true
#define ARCH_LACKS_FRAME_RECORDS true
#define ARCH_LACKS_TRACEPOINT_REGISTERS true
#define ARCH_LACKS_WORK_INTERRUPT true
#define ARCH_INTERRUPT_IS_PENDING (read_c0_cause() & read_c0_status() & CAUSEF_IP)
/* The kernel's mapping of a page could then have other bytes than the program's. */
#define ARCH_OBSTACLE (cpu_has_dc_aliases ? "this processor's data cache has aliases" : NULL)

static inline bool mips_is_in_system_call(const struct pt_regs *user)
{
	return (user->cp0_cause & CAUSEF_EXCCODE) >> CAUSEB_EXCCODE == EXCCODE_SYS;
}

#endif
