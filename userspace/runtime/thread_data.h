/* SPDX-License-Identifier: GPL-2.0 */
/* Where glibc has put a file's thread-local variables, and the values of a thread's keys. */
#ifndef RUNTIME_THREAD_DATA_H
#define RUNTIME_THREAD_DATA_H

#include "runtime/binary.h"

/*
 * Assembles what sets @to to the address of the thread's copy, which is not to be trusted: it may
 * have none yet. Returns their size, or 0 if the file does not tell where they are.
 */
u64 assemble_thread_data(struct binary *binary, u8 to, u8 scratch);

/* A slot ends with its key's value. */
#define KEY_SLOTS_BYTES 0x200
#define KEY_SLOT_BYTES 16

/* Assembles what sets @pthread, and @slot to that of the first key; or ends the chain as absent. */
void assemble_key_slots(unsigned int machine, u8 slot, u8 pthread, u8 scratch);

#endif
