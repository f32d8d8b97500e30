/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the reader gets at a file after its process has gone. A sample pins the open file. A worker,
 * the keeper, swaps that for a hold on its path, which keeps no lock or right to write alive, and
 * ends the hold a second after it was last wanted. Then the file is sought where it was last seen,
 * and by its name.
 */
#ifndef STACKWELL_HOLDS_H
#define STACKWELL_HOLDS_H

#include "maps/files.h"

int sw_holds_module_init(void);
void sw_holds_module_exit(void);
void sw_holds_init(struct files *files);

/* Renews the hold on @file. Returns false if there is none. May run in NMI. */
static inline bool sw_holds_renew(struct mapped_file *file, u64 now)
{
	WRITE_ONCE(file->wanted_at, now);
	return atomic_read(&file->is_held);
}

/*
 * Begins one, if @open proves to be that file. Its memory must last the call. Given NULL, the
 * keeper looks where the file was last seen. Returns false if nothing was begun. May run in NMI.
 */
bool sw_holds_pin(struct files *files, struct mapped_file *file, struct file *open);
/* Needs the lock. Never waits for a file system. */
void sw_holds_end(struct files *files, struct mapped_file *file);
/* mmput() by a worker: the last one closes every mapping, which can wait for a file system. */
void sw_holds_put_mm(struct mm_struct *mm);
void sw_holds_release(struct files *files, u64 wanted_before);
/* Leaves in *@opened the file to install, if one was asked for. */
int sw_holds_describe(struct files *files, struct stackwell_file *request, struct file **opened);

#endif
