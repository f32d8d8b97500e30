/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads another process's code for the reader. Every system call for that brings in a missing page,
 * which a userfaultfd or a file system can hold up for ever.
 */
#ifndef STACKWELL_RESIDENT_CODE_H
#define STACKWELL_RESIDENT_CODE_H

#include <linux/sched.h>
#include <linux/stackwell.h>

/* Fills in @request's bytes from @task's process. Waits for nothing but its mmap_lock. */
int sw_resident_code_read(struct task_struct *task, struct stackwell_code *request);

#endif
