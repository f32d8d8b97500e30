/* SPDX-License-Identifier: GPL-2.0 */
/* While recording: what is kept of each mapped file, shared by all copies of it. */
#ifndef SYMBOLS_FILE_NAMES_H
#define SYMBOLS_FILE_NAMES_H

#include "base/intern.h"
#include "elf/file.h"
#include "symbols/table_store.h"

struct file_names {
	struct build_id id;
	struct code_segments code;
	bool has_names;
	struct stored_table *table; /* by virtual address */

	u64 size; /* tells a stripped copy from a whole one */
	bool is_shared; /* otherwise it may have more names to give, or is damaged */
	unsigned int users;
};

struct file_cache {
	struct table_store *store;
	VECTOR(struct file_names *) files; /* those let go of last come last */
	size_t nr_unused;
	struct intern_set warned;
};

void file_cache_init(struct file_cache *cache);
void file_cache_deinit(struct file_cache *cache);
/* As namer_add_file() takes them. Returns NULL if the file is not ELF. */
struct file_names *file_cache_get(struct file_cache *cache, int fd, const char *path, int pid);
void file_cache_put(struct file_cache *cache, struct file_names *file);
/* A descriptor of a copy of this process's vDSO, or -1. */
int open_own_vdso(void);

#endif
