/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_S390_H
#define STACKWELL_ARCH_S390_H

#define ARCH_ISA isa_s390x
#define ARCH_IS_EXECUTABLE(entry) (!((entry) & (_PAGE_NOEXEC | _PAGE_INVALID)))
#define ARCH_VDSO(mm) READ_ONCE((mm)->context.vdso_base)
#define ARCH_ADDRESS_LIMIT READ_ONCE(current->mm->context.asce_limit)
#define ARCH_MAY_BE_A_GUESTS(folio) \
	(!folio_test_hugetlb(folio) && test_bit(PG_arch_1, folio_flags(folio, 0)))

#endif
