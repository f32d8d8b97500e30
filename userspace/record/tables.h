/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Supplies unwind tables: the one that a sample lacks at once, and those of queued files between
 * drains. Samples touch a small part of a large file, so a missing table queues nothing.
 */
#ifndef RECORD_TABLES_H
#define RECORD_TABLES_H

#include "record/code_files.h"

struct tables {
	struct code_files *files;
	bool module_wants_them; /* it does not where it follows frame pointers only */
	bool is_full;
	VECTOR(struct code_file *) queue;
};

/* NULL if the file is gone. Valid until code_files_sweep(). */
const struct table *tables_get(struct tables *tables, u32 id, u32 index,
			       const struct origin *origin);
void tables_queue_space(struct tables *tables, const struct space *space,
			const struct origin *origin);
/* Queues @program, and the C library, dynamic linker and vDSO that it most likely has. */
void tables_queue_program(struct tables *tables, const char *program);
/* Works off the queue for about @ns. */
void tables_work(struct tables *tables, u64 ns);
void tables_free(struct tables *tables);

#endif
