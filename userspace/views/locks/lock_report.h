/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a table of lock waits. */
#ifndef VIEWS_LOCKS_LOCK_REPORT_H
#define VIEWS_LOCKS_LOCK_REPORT_H

#include "views/locks/lock_table.h"
#include "views/output.h"

/* All zeros is the default. */
struct lock_layout {
	const char *separator; /* for programs; NULL for people */
	u64 max_rows; /* or 0 */
	u64 max_stacks; /* under each row, or 0 */
};

void lock_report_write(const struct lock_table *table, const struct profile *profile,
		       const struct lock_layout *layout, struct output *output);

#endif
