/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_X86_H
#define STACKWELL_ARCH_X86_H

#define ARCH_ISA isa_x86_64
#define ARCH_NARROW_ISA isa_i386
#define ARCH_IS_EXECUTABLE(entry) (((entry) & (_PAGE_PRESENT | _PAGE_NX)) == _PAGE_PRESENT)
#define ARCH_THREAD_POINTER(task) READ_ONCE((task)->thread.fsbase)
#define ARCH_FREES_TABLES_BY_INTERRUPT true

/*
 * A kprobe's ip is one byte past the instruction that has yet to run. If that is a push of one
 * byte, ORC would look for the caller in the wrong word. A kretprobe's goes back into its call.
 */
#define ARCH_MEND_PROBE_REGISTERS(copy, regs, is_return) \
	((copy)->ip -= IS_ENABLED(CONFIG_UNWINDER_ORC))

#if defined(CONFIG_UNWINDER_ORC) && !defined(__CHECKER__)
#define OWN_CALL_SITE                                                         \
	(&(struct call_site){ _RET_IP_, (unsigned long)__builtin_dwarf_cfa(), \
			      READ_ONCE_NOCHECK(*(unsigned long *)__builtin_frame_address(0)) })
#endif

#endif
