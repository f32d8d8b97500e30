// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/jhash.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "compat/compat.h"
#include "maps/files.h"

/* Long enough that a compiler's tables outlast the pauses of a build. */
#define IDLE_SWEEPS_TO_FORGET 30

static u64 nanoseconds(struct timespec64 time)
{
	return (u64)time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

void sw_files_init(struct files *files, u64 max_table_bytes)
{
	mutex_init(&files->lock);
	hash_init(files->by_key);
	xa_init(&files->by_id);
	files->max_table_bytes = max_table_bytes;
}

static void forget(struct files *files, struct mapped_file *file)
{
	hash_del(&file->by_key);
	xa_erase(&files->by_id, file->id);
	for (u32 i = 0; file->tables && i < file->nr_tables; i++)
		kvfree(file->tables[i]);
	kvfree(file->tables);
	files->table_bytes -= file->table_bytes;
	kfree(file);
	cond_resched();
}

void sw_files_deinit(struct files *files)
{
	struct mapped_file *file;
	unsigned long id;

	xa_for_each(&files->by_id, id, file)
		forget(files, file);
	xa_destroy(&files->by_id);
}

/* A use ends only after the last walk that could see it, so an unused file has no readers. */
void sw_files_sweep(struct files *files)
{
	struct mapped_file *file;
	unsigned long id;

	mutex_lock(&files->lock);
	xa_for_each(&files->by_id, id, file) {
		if (list_empty(&file->uses) && ++file->idle_sweeps > IDLE_SWEEPS_TO_FORGET)
			forget(files, file);
	}
	mutex_unlock(&files->lock);
}

static struct mapped_file *find_or_add(struct files *files, const struct file_key *key,
				       const struct inode *inode)
{
	u32 hash = jhash(key, sizeof(*key), 0);
	struct mapped_file *file;

	hash_for_each_possible(files->by_key, file, by_key, hash) {
		if (!memcmp(&file->key, key, sizeof(*key)))
			return file;
	}
	if (files->last_id == STACKWELL_MAX_FILE_ID)
		return NULL;
	file = kzalloc(sizeof(*file), GFP_SAMPLER);
	if (!file)
		return NULL;
	file->id = ++files->last_id;
	if (xa_insert(&files->by_id, file->id, file, GFP_SAMPLER)) {
		kfree(file);
		return NULL;
	}
	file->key = *key;
	file->is_vdso = !inode;
	file->modified = inode ? nanoseconds(compat_inode_mtime(inode)) : 0;
	file->nr_tables =
		DIV_ROUND_UP(min(key->size, 1ULL << STACKWELL_FRAME_OFFSET_BITS), TABLE_SPAN);
	INIT_LIST_HEAD(&file->uses);
	hash_add(files->by_key, &file->by_key, hash);
	return file;
}

static int begin_use(struct files *files, struct file_use *use, const struct file_key *key)
{
	mutex_lock(&files->lock);
	use->file = find_or_add(files, key, use->inode);
	if (use->file) {
		use->file->idle_sweeps = 0;
		list_add(&use->link, &use->file->uses);
	}
	mutex_unlock(&files->lock);
	return use->file ? 0 : -ENOMEM;
}

static void unpin(struct file_use *use)
{
	if (!use->inode)
		return;
	/* The inode first: it must not outlast the mounts, which keep its file system. */
	iput(use->inode);
	path_put(&use->path);
	path_put(&use->user_path);
}

/* Holding the open file itself would keep its locks, and its claim to write, alive too. */
int sw_files_use(struct files *files, struct file_use *use, struct file *file)
{
	struct inode *inode = file_inode(file);
	struct file_key key = {
		.device = inode->i_sb->s_dev,
		.inode = inode->i_ino,
		.generation = inode->i_generation,
		.size = i_size_read(inode),
		.changed = nanoseconds(compat_inode_ctime(inode)),
	};
	int error;

	use->inode = inode;
	use->path = file->f_path;
	use->user_path = *compat_file_user_path(file);
	ihold(inode);
	path_get(&use->path);
	path_get(&use->user_path);
	error = begin_use(files, use, &key);
	if (error)
		unpin(use);
	return error;
}

int sw_files_use_vdso(struct files *files, struct file_use *use, enum stackwell_isa isa, u64 size)
{
	return begin_use(files, use, &(struct file_key){ .inode = isa, .size = size });
}

void sw_files_end_use(struct files *files, struct file_use *use)
{
	if (!use->file)
		return;
	mutex_lock(&files->lock);
	list_del(&use->link);
	mutex_unlock(&files->lock);
	unpin(use);
}

/* Not by ctime, which a mere unlink or rename changes. */
static bool has_contents_of(const struct inode *inode, u64 size, u64 modified)
{
	return i_size_read(inode) == size && nanoseconds(compat_inode_mtime(inode)) == modified;
}

bool sw_file_use_is_unchanged(const struct file_use *use)
{
	return has_contents_of(use->inode, use->file->key.size, use->file->modified);
}

static int copy_text(const struct stackwell_file *request, const char *text)
{
	size_t size = strlen(text) + 1;

	if (!request->path_size)
		return 0;
	if (size > request->path_size)
		return -ENAMETOOLONG;
	return copy_to_user(u64_to_user_ptr(request->path), text, size) ? -EFAULT : 0;
}

static int copy_path(const struct stackwell_file *request, const struct path *path)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *text;
	int error;

	if (!buffer)
		return -ENOMEM;
	text = d_path(path, buffer, PATH_MAX);
	error = copy_text(request, IS_ERR(text) ? "(name too long)" : text);
	kfree(buffer);
	return error;
}

/* Asks what /proc/PID/map_files does: the right to trace, and to read the file itself. */
static int open_for_caller(const struct path *path, u64 size, u64 modified, struct file **opened)
{
	struct file *file;
	int error;

	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	error = path_permission(path, MAY_READ | MAY_OPEN);
	if (error)
		return error;
	/* O_NONBLOCK: the file's owner could hold a lease on it. */
	file = dentry_open(path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	if (IS_ERR(file))
		return PTR_ERR(file);
	/* On an overlay mount the path may lead to a newer copy than the mapped one. */
	if (!has_contents_of(file_inode(file), size, modified)) {
		fput(file);
		return -ESTALE;
	}
	*opened = file;
	return 0;
}

int sw_files_describe(struct files *files, struct stackwell_file *request, struct file **opened)
{
	bool wants_file = request->flags & STACKWELL_FILE_OPEN;
	struct mapped_file *file;
	struct file_use use = {};
	u64 modified = 0;
	int error;

	if (request->reserved || request->flags & ~(STACKWELL_FILE_OPEN | STACKWELL_FILE_VDSO))
		return -EINVAL;
	mutex_lock(&files->lock);
	file = xa_load(&files->by_id, request->id);
	if (file && !list_empty(&file->uses)) {
		use = *list_first_entry(&file->uses, struct file_use, link);
		request->file_size = file->key.size;
		modified = file->modified;
	}
	if (use.inode) {
		path_get(&use.path);
		path_get(&use.user_path);
	}
	mutex_unlock(&files->lock);
	if (!use.file)
		return -ENOENT;

	request->fd = -1;
	request->flags = use.inode ? 0 : STACKWELL_FILE_VDSO;
	if (!use.inode)
		return copy_text(request, "[vdso]");
	error = copy_path(request, &use.user_path);
	if (!error && wants_file)
		error = open_for_caller(&use.path, request->file_size, modified, opened);
	path_put(&use.path);
	path_put(&use.user_path);
	return error;
}

static int add_table(struct files *files, const struct stackwell_table *request,
		     struct table *table)
{
	struct mapped_file *file = xa_load(&files->by_id, request->file);
	u64 bytes = table_size(table->nr_rows, table->nr_rules);
	struct table **tables;

	if (!file)
		return -ENOENT;
	if (request->index >= file->nr_tables)
		return -EINVAL;
	tables = file->tables;
	if (tables && tables[request->index])
		return -EEXIST;
	if (!tables)
		bytes += file->nr_tables * sizeof(*tables);
	if (bytes > files->max_table_bytes - files->table_bytes)
		return -EDQUOT;
	if (!tables) {
		tables = kvcalloc(file->nr_tables, sizeof(*tables), GFP_SAMPLER);
		if (!tables)
			return -ENOMEM;
		/* This and the next pair with sw_mapped_file_table(). */
		smp_store_release(&file->tables, tables);
	}
	smp_store_release(&tables[request->index], table);
	file->table_bytes += bytes;
	files->table_bytes += bytes;
	return 0;
}

int sw_files_load_table(struct files *files, const struct stackwell_table *request)
{
	struct table *table;
	int error;

	if (request->reserved || !table_counts_are_valid(request->nr_rows, request->nr_rules))
		return -EINVAL;
	table = kvmalloc(table_size(request->nr_rows, request->nr_rules), GFP_SAMPLER);
	if (!table)
		return -ENOMEM;
	table->nr_rows = request->nr_rows;
	table->nr_rules = request->nr_rules;
	if (copy_from_user(table->rules, u64_to_user_ptr(request->rules),
			   table->nr_rules * sizeof(struct stackwell_rule)) ||
	    copy_from_user(table_rows(table), u64_to_user_ptr(request->rows),
			   table->nr_rows * sizeof(struct stackwell_row))) {
		error = -EFAULT;
	} else if (!table_is_valid(table)) {
		error = -EINVAL;
	} else {
		mutex_lock(&files->lock);
		error = add_table(files, request, table);
		mutex_unlock(&files->lock);
	}
	if (error)
		kvfree(table);
	return error;
}
