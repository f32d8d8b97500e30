/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_ARCH_RISCV_H
#define STACKWELL_ARCH_RISCV_H

#define ARCH_ISA isa_riscv64
#define ARCH_IS_EXECUTABLE(entry) (_PAGE_EXEC & (entry))
#define ARCH_FREES_TABLES_BY_INTERRUPT true

#endif
