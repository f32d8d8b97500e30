// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "maps/holds.h"

/* Long enough that a compiler's tables outlast the pauses of a build, and any space its files. */
#define IDLE_SWEEPS_TO_FORGET 60
#define MAX_FILES 65536
#define MAX_FILES_OF_USER (MAX_FILES / 4)

static struct llist_head *bucket_of(struct files *files, const struct file_key *key)
{
	const u64 *factor = files->hash_factors;
	u64 sum = factor[0] * key->inode + factor[1] * key->generation + factor[2] * key->size +
		  factor[3] * key->modified + factor[4] * key->changed;

	return &files->by_key[sum >> (64 - FILE_HASH_BITS)];
}

struct mapped_file *sw_files_find(struct files *files, const struct file_key *key)
{
	struct llist_node *node = READ_ONCE(bucket_of(files, key)->first);

	RCU_LOCKDEP_WARN(!rcu_read_lock_any_held(), "a file could be freed");
	for (; node; node = READ_ONCE(node->next)) {
		struct mapped_file *file = container_of(node, struct mapped_file, by_key);

		if (sw_file_keys_are_equal(&file->key, key) && !READ_ONCE(file->is_retired))
			return file;
	}
	return NULL;
}

/* Two CPUs may add one key at once. That makes two ids, of which one soon falls idle. */
struct mapped_file *sw_files_add(struct files *files, const struct file_key *key)
{
	u32 user = __kuid_val(current_uid());
	atomic_t *count = user ? &files->counts[user % USER_GROUPS] : NULL;
	struct mapped_file *file;

	if (count && atomic_read(count) >= MAX_FILES_OF_USER)
		return NULL;
	file = xchg(&files->spares[(u32)atomic_fetch_inc(&files->next_spare) % SPARE_FILES], NULL);
	irq_work_queue(&files->kick);
	if (!file)
		return NULL;
	if (count)
		atomic_inc(count);
	file->counted_in = count;
	file->key = *key;
	file->nr_tables =
		DIV_ROUND_UP(min(key->size, 1ULL << STACKWELL_FRAME_OFFSET_BITS), TABLE_SPAN);
	file->used_in = READ_ONCE(files->sweeps);
	llist_add(&file->by_key, bucket_of(files, key));
	/* Pairs with sw_files_by_id(). */
	smp_store_release(&file->is_spare, false);
	return file;
}

struct mapped_file *sw_files_by_id(struct files *files, u32 id)
{
	struct mapped_file *file = xa_load(&files->by_id, id);

	lockdep_assert_held(&files->lock);
	return file && !smp_load_acquire(&file->is_spare) ? file : NULL;
}

bool sw_files_refill_spares(struct files *files)
{
	u32 first = atomic_read(&files->next_spare);

	lockdep_assert_held(&files->lock);
	for (u32 i = 0; i < SPARE_FILES; i++) {
		struct mapped_file **slot = &files->spares[(first + i) % SPARE_FILES], *file;

		if (READ_ONCE(*slot))
			continue;
		if (files->last_id == STACKWELL_MAX_FILE_ID || files->count == MAX_FILES)
			return false;
		file = kzalloc(sizeof(*file), GFP_SAMPLER);
		if (!file || xa_insert(&files->by_id, files->last_id + 1, file, GFP_SAMPLER)) {
			kfree(file);
			return false;
		}
		file->id = ++files->last_id;
		file->is_spare = true;
		files->count++;
		/* Pairs with sw_files_add(). */
		smp_store_release(slot, file);
	}
	return true;
}

static void free_file(struct files *files, struct mapped_file *file)
{
	sw_holds_end(files, file);
	for (u32 i = 0; file->tables && i < file->nr_tables; i++)
		kvfree(file->tables[i]);
	kvfree(file->tables);
	kvfree(file->recipe);
	files->table_bytes -= file->table_bytes;
	files->count--;
	if (file->counted_in)
		atomic_dec(file->counted_in);
	kfree(file->name);
	kfree(file);
	cond_resched();
}

static void free_forgotten(struct files *files)
{
	struct mapped_file *file, *next;

	list_for_each_entry_safe(file, next, &files->forgotten, among_forgotten)
		free_file(files, file);
	INIT_LIST_HEAD(&files->forgotten);
}

/* Samples only ever add at the front. */
static void unlink_from_bucket(struct llist_head *bucket, struct llist_node *node)
{
	struct llist_node *before = cmpxchg(&bucket->first, node, node->next);

	if (before == node)
		return;
	while (READ_ONCE(before->next) != node)
		before = READ_ONCE(before->next);
	WRITE_ONCE(before->next, node->next);
}

void sw_files_sweep(struct files *files)
{
	struct mapped_file *file;
	unsigned long id;

	mutex_lock(&files->lock);
	if (!list_empty(&files->forgotten))
		cond_synchronize_rcu(files->grace_period);
	free_forgotten(files);
	xa_for_each(&files->by_id, id, file) {
		if (!sw_files_by_id(files, id) || file->callers ||
		    files->sweeps - READ_ONCE(file->used_in) < IDLE_SWEEPS_TO_FORGET)
			continue;
		unlink_from_bucket(bucket_of(files, &file->key), &file->by_key);
		xa_erase(&files->by_id, id);
		list_add(&file->among_forgotten, &files->forgotten);
	}
	/* A sample that sees the new count finds none of those, and trusts no memo that has one. */
	smp_store_release(&files->sweeps, files->sweeps + 1);
	if (!list_empty(&files->forgotten))
		files->grace_period = compat_begin_grace_period();
	mutex_unlock(&files->lock);
}

/* On failure, sw_files_deinit() undoes what was done. */
int sw_files_init(struct files *files, const struct stackwell_config *config)
{
	bool has_spares;

	memset(files, 0, sizeof(*files));
	get_random_bytes(files->hash_factors, sizeof(files->hash_factors));
	mutex_init(&files->lock);
	xa_init_flags(&files->by_id, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&files->forgotten);
	files->max_table_bytes = min(config->max_table_bytes, MAPPABLE_BYTES / 8);
	files->follows_moved_code = config->flags & STACKWELL_MOVED_CODE;
	files->memcg = get_mem_cgroup_from_mm(current->mm);
	sw_holds_init(files);
	mutex_lock(&files->lock);
	has_spares = sw_files_refill_spares(files);
	mutex_unlock(&files->lock);
	return has_spares ? 0 : -ENOMEM;
}

void sw_files_deinit(struct files *files)
{
	struct mapped_file *file;
	unsigned long id;

	irq_work_sync(&files->kick);
	cancel_delayed_work_sync(&files->keeper);
	mutex_lock(&files->lock);
	free_forgotten(files);
	xa_for_each(&files->by_id, id, file)
		free_file(files, file);
	mutex_unlock(&files->lock);
	xa_destroy(&files->by_id);
	mem_cgroup_put(files->memcg);
}

static int add_table(struct files *files, const struct stackwell_table *request,
		     struct table *table)
{
	struct mapped_file *file = sw_files_by_id(files, request->file);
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

static int add_recipe(struct files *files, u32 id, struct recipe *recipe)
{
	struct mapped_file *file = sw_files_by_id(files, id);
	u64 bytes = recipe_size(STACKWELL_MAX_RECIPE_OPS);

	if (!file)
		return -ENOENT;
	if (file->recipe)
		return -EEXIST;
	if (bytes > files->max_table_bytes - files->table_bytes)
		return -EDQUOT;
	recipe->ordinal = files->nr_recipes;
	/* This pairs with env_recipe_of(), and the next with prepare_env(). */
	smp_store_release(&file->recipe, recipe);
	smp_store_release(&files->nr_recipes, files->nr_recipes + 1);
	file->table_bytes += bytes;
	files->table_bytes += bytes;
	return 0;
}

int sw_files_load_recipe(struct files *files, const struct stackwell_recipe *request)
{
	struct recipe *recipe;
	int error;

	if (!request->nr_ops || request->nr_ops > STACKWELL_MAX_RECIPE_OPS)
		return -EINVAL;
	recipe = kvzalloc(recipe_size(STACKWELL_MAX_RECIPE_OPS), GFP_SAMPLER);
	if (!recipe)
		return -ENOMEM;
	*recipe = (struct recipe){ request->nr_ops, request->number, request->flags };
	memcpy(recipe->entries, request->entries, sizeof(recipe->entries));
	recipe->code_offset = request->code_offset;
	recipe->code_size = request->code_size;
	if (copy_from_user(recipe->ops, u64_to_user_ptr(request->ops),
			   recipe->nr_ops * sizeof(*recipe->ops))) {
		error = -EFAULT;
	} else if (!recipe_is_valid(recipe)) {
		error = -EINVAL;
	} else {
		mutex_lock(&files->lock);
		error = add_recipe(files, request->file, recipe);
		mutex_unlock(&files->lock);
	}
	if (error)
		kvfree(recipe);
	return error;
}

int sw_files_ask_for_copies(struct files *files, const struct stackwell_copies *request)
{
	if (request->reserved || !request->image)
		return -EINVAL;
	mutex_lock(&files->lock);
	if (!sw_files_want_copies(files, request->image)) {
		WRITE_ONCE(files->copied_images[hash_64(request->image, COPIED_IMAGE_BITS)],
			   request->image);
		/* Pairs with prepare_env(). */
		smp_store_release(&files->nr_recipes, files->nr_recipes + 1);
	}
	mutex_unlock(&files->lock);
	return 0;
}
