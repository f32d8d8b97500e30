/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a sampler has met in executable mappings: their ids, and their tables. */
#ifndef STACKWELL_FILES_H
#define STACKWELL_FILES_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/xarray.h>
#include <stackwell/table.h>

/* Holds no pointer, so that a file is known again after it was let go of. */
struct file_key {
	u64 device;
	u64 inode; /* for a vDSO, the instruction set */
	u64 generation;
	u64 size;
	u64 changed;
};

struct mapped_file {
	struct hlist_node by_key;
	struct list_head uses;
	struct file_key key;
	u64 modified;
	u32 id;
	u32 idle_sweeps;
	bool is_vdso;
	u32 nr_tables;
	struct table **tables; /* NULL until the first is loaded */
	u64 table_bytes;
};

/* One mapping's hold on a file. Each has its own, so that it pins only the mount that it uses. */
struct file_use {
	struct list_head link;
	struct mapped_file *file; /* NULL if it holds nothing */
	struct inode *inode; /* NULL for a vDSO */
	struct path path;
	struct path user_path;
};

struct files {
	struct mutex lock; /* nests inside mmap_lock, so nothing faults under it */
	DECLARE_HASHTABLE(by_key, 10);
	struct xarray by_id;
	u32 last_id;
	u64 table_bytes;
	u64 max_table_bytes;
};

void sw_files_init(struct files *files, u64 max_table_bytes);
void sw_files_deinit(struct files *files);

int sw_files_use(struct files *files, struct file_use *use, struct file *file);
int sw_files_use_vdso(struct files *files, struct file_use *use, enum stackwell_isa isa, u64 size);
void sw_files_end_use(struct files *files, struct file_use *use);
/* Whether the file has not been written to since it got its id. May run in NMI. */
bool sw_file_use_is_unchanged(const struct file_use *use);
/* Forgets files that nothing has mapped for some time. */
void sw_files_sweep(struct files *files);

/* Leaves in *@opened the file to install, if one was asked for. */
int sw_files_describe(struct files *files, struct stackwell_file *request, struct file **opened);
int sw_files_load_table(struct files *files, const struct stackwell_table *request);

/* NULL if it is not loaded. @index is below nr_tables. May run in NMI. */
static inline const struct table *sw_mapped_file_table(const struct mapped_file *file, u32 index)
{
	/* Both pair with the releases in add_table(). */
	struct table **tables = smp_load_acquire(&file->tables);

	return tables ? smp_load_acquire(&tables[index]) : NULL;
}

#endif
