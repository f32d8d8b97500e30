/* SPDX-License-Identifier: GPL-2.0 */
/* What a sampler knows of spaces and files, and the tables that it is given for them. */
#ifndef SELFTESTS_MAPPINGS_H
#define SELFTESTS_MAPPINGS_H

#include <limits.h>

#include "lib/program.h"
#include "lib/sampler.h"

struct space {
	struct stackwell_space head;
	struct stackwell_mapping mappings[160];
};

struct file {
	struct stackwell_file head;
	char path[PATH_MAX];
};

/* These return 0, or -1 with errno set. */
int space_get(const struct sampler *sampler, u32 id, struct space *space);
int space_make(const struct sampler *sampler, pid_t pid, struct space *space);
int file_get(const struct sampler *sampler, u32 id, u32 flags, struct file *file);

/* NULL if there is none. */
const struct stackwell_mapping *space_find(const struct space *space, u64 address);
/* The id of the file that the process has mapped by this name. */
u32 file_id_of(const struct sampler *sampler, pid_t pid, const char *path);

/* A first table that follows frame pointers everywhere, but for @kind of rule in one function. */
struct simple_table {
	struct stackwell_table head;
	struct stackwell_row rows[3];
	struct stackwell_rule rules[2];
};

void simple_table_init(struct simple_table *table, u32 file, struct function function,
		       enum stackwell_rule_kind kind);
/* One that passes validation, with offsets that often land on the stack. */
struct stackwell_rule random_rule(u64 *seed);
int table_load(const struct sampler *sampler, const struct stackwell_table *table);

#endif
