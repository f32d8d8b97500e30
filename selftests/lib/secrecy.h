/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_SECRECY_H
#define SELFTESTS_SECRECY_H

/* Requires that this process can sample user stacks, but learns no kernel address by any way. */
void require_no_kernel_addresses(void);

#endif
