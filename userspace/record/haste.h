/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Raises the draining thread's priority while large copies of stacks arrive. Where it shares a CPU
 * with the program, a few of those fill a ring within one time slice.
 */
#ifndef RECORD_HASTE_H
#define RECORD_HASTE_H

/* Does nothing without CAP_SYS_NICE. */
void haste_begin(void);
/* Ends it, unless haste_begin() has been called since the last sweep. */
void haste_sweep(void);
void haste_end(void);

#endif
