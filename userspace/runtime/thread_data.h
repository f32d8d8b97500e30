/* SPDX-License-Identifier: GPL-2.0 */
/* Where glibc has put a file's thread-local variables. */
#ifndef RUNTIME_THREAD_DATA_H
#define RUNTIME_THREAD_DATA_H

#include "runtime/binary.h"

/*
 * Assembles what sets @to to the address of the thread's copy, which is not to be trusted: it may
 * have none yet. Returns their size, or 0 if the file does not tell where they are.
 */
u64 assemble_thread_data(struct binary *binary, u8 to, u8 scratch);

#endif
