/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a sampler has met in executable mappings: their ids, tables and recipes. */
#ifndef STACKWELL_FILES_H
#define STACKWELL_FILES_H

#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/llist.h>
#include <linux/xarray.h>
#include <stackwell/recipe.h>
#include <stackwell/table.h>

#include "compat/compat.h"

#define FILE_HASH_BITS 12
#define SPARE_FILES 256
#define USER_GROUPS 61
#define COPIED_IMAGE_BITS 8

/* One version of a file. It holds no reference, so a file is known again after it was let go. */
struct file_key {
	const struct super_block *file_system; /* only to compare with; NULL for a vDSO */
	u64 inode; /* for a vDSO, the instruction set */
	u64 generation;
	u64 size;
	u64 modified;
	u64 changed;
	bool is_moved; /* as STACKWELL_FILE_MOVED */
};

struct mapped_file {
	struct llist_node by_key;
	struct file_key key;
	u32 id;
	u32 used_in; /* the count of sweeps */
	atomic_t *counted_in; /* or NULL */
	bool is_spare;
	bool is_retired; /* its key is to get a new id */
	u32 nr_tables;
	struct table **tables; /* NULL until the first is loaded */
	struct recipe *recipe; /* or NULL */
	u64 table_bytes; /* with the recipe's */
	struct list_head among_forgotten;

	/* What holds.c keeps. */
	pid_t seen_in; /* a process that has lately had it mapped, at this address */
	u64 seen_at;
	bool was_offered; /* a hold was taken for a sample, or the reader has opened it */
	atomic_t is_held; /* from a sample's pin until the hold ends */
	u64 wanted_at;
	struct file *pin;
	struct llist_node among_pins;
	struct hold *hold;
	struct list_head among_held;
	char *name;
	u32 callers; /* that use it without the lock */
};

struct files {
	struct llist_head by_key[1 << FILE_HASH_BITS];
	u64 hash_factors[5]; /* random, since a file's owner can choose its key */
	atomic_t counts[USER_GROUPS]; /* so that one user cannot take all the ids */
	u32 sweeps;
	u32 nr_recipes; /* that have ever been loaded, and copied images: each voids the memos */
	u64 copied_images[1 << COPIED_IMAGE_BITS]; /* by their hashes */
	bool follows_moved_code;
	u64 vdso_size[2]; /* of the native one, and of the other; 0 until it has been seen */
	/* Samples cannot allocate, so they take these. */
	struct mapped_file *spares[SPARE_FILES];
	atomic_t next_spare;
	struct llist_head pins;
	struct irq_work kick;

	struct mutex lock; /* for all below. It is never taken under mmap_lock. */
	struct xarray by_id;
	u32 last_id;
	u32 count;
	u64 table_bytes;
	u64 max_table_bytes;
	struct list_head held;
	u64 renewed_at; /* all of those, by a reader that is behind */
	struct list_head forgotten; /* to be freed after this grace period */
	unsigned long grace_period;
	struct mem_cgroup *memcg;
	struct delayed_work keeper;
};

int sw_files_init(struct files *files, const struct stackwell_config *config);
/* No sample may be in progress. */
void sw_files_deinit(struct files *files);
/* Needs the lock. Returns false if there is no memory or no id for another. */
bool sw_files_refill_spares(struct files *files);
/* Needs the lock. NULL if there is none. */
struct mapped_file *sw_files_by_id(struct files *files, u32 id);
/* Forgets the files that have not been looked up for some time. */
void sw_files_sweep(struct files *files);
int sw_files_load_table(struct files *files, const struct stackwell_table *request);
int sw_files_load_recipe(struct files *files, const struct stackwell_recipe *request);
int sw_files_ask_for_copies(struct files *files, const struct stackwell_copies *request);

/* The rest needs RCU or interrupts off, and may run in NMI. */
static inline struct file_key sw_file_key(const struct inode *inode)
{
	struct timespec64 modified = compat_inode_mtime(inode), changed = compat_inode_ctime(inode);

	return (struct file_key){
		.file_system = inode->i_sb,
		.inode = inode->i_ino,
		.generation = inode->i_generation,
		/* On a 32-bit machine, i_size_read() would wait for a writer that we interrupt. */
		.size = READ_ONCE(inode->i_size),
		.modified = (u64)modified.tv_sec * NSEC_PER_SEC + modified.tv_nsec,
		.changed = (u64)changed.tv_sec * NSEC_PER_SEC + changed.tv_nsec,
	};
}

static inline bool sw_files_want_copies(const struct files *files, u64 image)
{
	return READ_ONCE(files->copied_images[hash_64(image, COPIED_IMAGE_BITS)]) == image;
}

static inline bool sw_file_keys_are_equal(const struct file_key *a, const struct file_key *b)
{
	return a->inode == b->inode && a->changed == b->changed &&
	       a->file_system == b->file_system && a->generation == b->generation &&
	       a->size == b->size && a->modified == b->modified && a->is_moved == b->is_moved;
}

/*
 * These return NULL if there is none, or no spare. A file stays valid while @sweeps stands still.
 */
struct mapped_file *sw_files_find(struct files *files, const struct file_key *key);
struct mapped_file *sw_files_add(struct files *files, const struct file_key *key);

/* NULL if it is not loaded. @index is below nr_tables. */
static inline const struct table *sw_mapped_file_table(const struct mapped_file *file, u32 index)
{
	/* Both pair with the releases in add_table(). */
	struct table **tables = smp_load_acquire(&file->tables);

	return tables ? smp_load_acquire(&tables[index]) : NULL;
}

#endif
