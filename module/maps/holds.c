// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/namei.h>
#include <linux/pid_namespace.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "maps/holds.h"
#include "maps/mm_lock.h"
#include "tasks.h"

#define HOLD_NS NSEC_PER_SEC
#define KEEPER_PERIOD (HZ / 10)

/* Letting go can wait for a frozen file system, so each hold does that in works of its own. */
struct hold {
	struct kref users;
	struct file *pin;
	struct path path;
	struct path user_path; /* on an overlay mount, not the same */
	struct work_struct unpin;
	struct work_struct free;
};

struct last_mm_user {
	struct mm_struct *mm;
	struct work_struct put;
};

static struct workqueue_struct *workers;

int sw_holds_module_init(void)
{
	workers = alloc_workqueue("stackwell", WQ_UNBOUND | WQ_HIGHPRI, WQ_MAX_ACTIVE);
	return workers ? 0 : -ENOMEM;
}

void sw_holds_module_exit(void)
{
	destroy_workqueue(workers);
}

static void free_hold(struct work_struct *work)
{
	struct hold *hold = container_of(work, struct hold, free);

	path_put(&hold->path);
	path_put(&hold->user_path);
	kfree(hold);
}

static void free_hold_later(struct kref *users)
{
	queue_work(workers, &container_of(users, struct hold, users)->free);
}

/* fput() would leave the file to a worker that all of the kernel shares. */
static void unpin(struct work_struct *work)
{
	struct hold *hold = container_of(work, struct hold, unpin);

	compat_fput_now(hold->pin);
	kref_put(&hold->users, free_hold_later);
}

static void put_mm(struct work_struct *work)
{
	struct last_mm_user *user = container_of(work, struct last_mm_user, put);

	mmput(user->mm);
	kfree(user);
}

void sw_holds_put_mm(struct mm_struct *mm)
{
	struct last_mm_user *user = kmalloc(sizeof(*user), GFP_KERNEL | __GFP_NOFAIL);

	user->mm = mm;
	INIT_WORK(&user->put, put_mm);
	queue_work(workers, &user->put);
}

static bool is_inode_of(const struct mapped_file *file, const struct inode *inode)
{
	return inode->i_sb == file->key.file_system && inode->i_ino == file->key.inode &&
	       inode->i_generation == file->key.generation && S_ISREG(inode->i_mode);
}

bool sw_holds_pin(struct files *files, struct mapped_file *file, struct file *open)
{
	if (atomic_xchg(&file->is_held, true))
		return false;
	file->pin = open && compat_file_get_unless_freed(open) ? open : NULL;
	llist_add(&file->among_pins, &files->pins);
	irq_work_queue(&files->kick);
	return true;
}

/* Returns a reference to what is now mapped where @file was last seen, or NULL. */
static struct file *get_where_last_seen(const struct mapped_file *file, bool may_wait)
{
	struct file *open = NULL;
	struct mm_struct *mm;

	rcu_read_lock();
	mm = sw_task_grab_mm(
		pid_task(find_pid_ns(READ_ONCE(file->seen_in), &init_pid_ns), PIDTYPE_PID));
	rcu_read_unlock();
	if (!mm)
		return NULL;
	if (!sw_mm_lock_if_alive(mm, may_wait)) {
		struct vm_area_struct *vma = compat_vma_at(mm, READ_ONCE(file->seen_at));

		open = vma && vma->vm_file ? get_file(vma->vm_file) : NULL;
		sw_mm_unlock(mm);
	}
	mmdrop(mm);
	return open;
}

/* As seen from the root of the current task. */
static void save_name(struct mapped_file *file, const struct path *path)
{
	char *buffer = kmalloc(PATH_MAX, GFP_SAMPLER);
	char *name = buffer ? d_path(path, buffer, PATH_MAX) : NULL;

	name = kstrdup(IS_ERR(name) ? "(name too long)" : name, GFP_SAMPLER);
	if (name)
		swap(name, file->name);
	kfree(name);
	kfree(buffer);
}

/* Takes over the reference to @open, which may be NULL or another file. */
static bool begin_hold(struct files *files, struct mapped_file *file, struct file *open)
{
	/* Its memory may have gone to a file that is still being opened. */
	const struct inode *inode = open && smp_load_acquire(&open->f_mode) & FMODE_OPENED ?
					    READ_ONCE(open->f_inode) :
					    NULL;
	bool is_right = inode && is_inode_of(file, inode);
	struct hold *hold = is_right ? kmalloc(sizeof(*hold), GFP_SAMPLER) : NULL;

	if (is_right && !file->name)
		save_name(file, compat_file_user_path(open));
	if (!hold) {
		if (open)
			fput(open);
		return false;
	}
	*hold = (struct hold){ KREF_INIT(2), open, open->f_path, *compat_file_user_path(open) };
	path_get(&hold->path);
	path_get(&hold->user_path);
	INIT_WORK(&hold->unpin, unpin);
	INIT_WORK(&hold->free, free_hold);
	queue_work(workers, &hold->unpin);
	file->hold = hold;
	list_add(&file->among_held, &files->held);
	return true;
}

static void turn_pins_into_holds(struct files *files)
{
	struct mapped_file *file, *next;

	lockdep_assert_held(&files->lock);
	llist_for_each_entry_safe(file, next, llist_del_all(&files->pins), among_pins) {
		struct file *pin = xchg(&file->pin, NULL);

		if (!begin_hold(files, file, pin ?: get_where_last_seen(file, false)))
			atomic_set_release(&file->is_held, false);
	}
}

void sw_holds_end(struct files *files, struct mapped_file *file)
{
	if (!file->hold)
		turn_pins_into_holds(files);
	if (!file->hold)
		return;
	kref_put(&file->hold->users, free_hold_later);
	file->hold = NULL;
	list_del(&file->among_held);
	atomic_set_release(&file->is_held, false);
}

static void end_holds(struct files *files, u64 wanted_before)
{
	struct mapped_file *file, *next;

	mutex_lock(&files->lock);
	turn_pins_into_holds(files);
	list_for_each_entry_safe(file, next, &files->held, among_held) {
		if (READ_ONCE(file->wanted_at) < wanted_before)
			sw_holds_end(files, file);
	}
	if (!sw_files_refill_spares(files) || !list_empty(&files->held))
		queue_delayed_work(workers, &files->keeper, KEEPER_PERIOD);
	mutex_unlock(&files->lock);
}

void sw_holds_release(struct files *files, u64 wanted_before)
{
	WRITE_ONCE(files->renewed_at, ktime_get_mono_fast_ns());
	end_holds(files, wanted_before);
}

static void keep(struct work_struct *work)
{
	struct files *files = container_of(work, struct files, keeper.work);
	struct mem_cgroup *own = compat_charge_to(files->memcg);
	u64 expired = max_t(u64, ktime_get_mono_fast_ns(), HOLD_NS) - HOLD_NS;

	end_holds(files, READ_ONCE(files->renewed_at) < expired ? expired : 0);
	compat_charge_to(own);
}

static void kick_keeper(struct irq_work *work)
{
	mod_delayed_work(workers, &container_of(work, struct files, kick)->keeper, 0);
}

void sw_holds_init(struct files *files)
{
	INIT_LIST_HEAD(&files->held);
	INIT_DELAYED_WORK(&files->keeper, keep);
	files->kick = IRQ_WORK_INIT_HARD(kick_keeper);
}

/* Asks what /proc/PID/map_files does: the right to trace, and to read the file itself. */
static struct file *open_for_caller(const struct mapped_file *file, const struct path *path)
{
	int error = capable(CAP_SYS_PTRACE) ? compat_path_permission(path, MAY_READ | MAY_OPEN) :
					      -EPERM;
	struct file_key now;
	struct file *opened;

	if (error)
		return ERR_PTR(error);
	/* O_NONBLOCK: the file's owner could hold a lease on it. */
	opened = dentry_open(path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	if (IS_ERR(opened))
		return opened;
	/* Not by ctime, which a mere unlink or rename changes. */
	now = sw_file_key(file_inode(opened));
	if (now.size == file->key.size && now.modified == file->key.modified)
		return opened;
	fput(opened);
	return ERR_PTR(-ESTALE);
}

/* Returns NULL if the name is now another file's, or none's. */
static struct file *open_by_name(const struct mapped_file *file, const char *name)
{
	struct file *opened = NULL;
	struct path path;

	if (!kern_path(name, LOOKUP_NO_SYMLINKS, &path)) {
		if (d_is_reg(path.dentry) && is_inode_of(file, d_real_inode(path.dentry)))
			opened = open_for_caller(file, &path);
		path_put(&path);
	}
	return opened;
}

/* Returns a copy of the name, or NULL. *@hold has a reference, or is NULL. */
static char *find_file(struct files *files, struct mapped_file *file, bool to_open,
		       struct hold **hold)
{
	struct file *open = NULL;
	char *name;

	if (to_open || !READ_ONCE(file->name)) {
		sw_holds_renew(file, ktime_get_mono_fast_ns());
		if (!READ_ONCE(file->pin) && !READ_ONCE(file->hold))
			open = get_where_last_seen(file, true);
	}
	mutex_lock(&files->lock);
	turn_pins_into_holds(files);
	if (open) {
		sw_holds_pin(files, file, open);
		fput(open);
		turn_pins_into_holds(files);
	}
	*hold = file->hold;
	if (*hold) {
		kref_get(&(*hold)->users);
		save_name(file, &(*hold)->user_path);
	}
	name = kstrdup(file->name, GFP_SAMPLER);
	mutex_unlock(&files->lock);
	return name;
}

static int copy_name(const struct stackwell_file *request, const char *name)
{
	size_t size = strlen(name) + 1;

	if (!request->path_size)
		return 0;
	if (size > request->path_size)
		return -ENAMETOOLONG;
	return copy_to_user(u64_to_user_ptr(request->path), name, size) ? -EFAULT : 0;
}

static int describe(struct files *files, struct mapped_file *file, struct stackwell_file *request,
		    struct file **opened)
{
	bool to_open = request->flags & STACKWELL_FILE_OPEN;
	struct hold *hold;
	char *name;
	int error;

	request->fd = -1;
	request->file_size = file->key.size;
	request->flags = file->key.file_system ? 0 : STACKWELL_FILE_VDSO;
	request->flags |= file->key.is_moved ? STACKWELL_FILE_MOVED : 0;
	if (!file->key.file_system)
		return copy_name(request, "[vdso]");
	name = find_file(files, file, to_open, &hold);
	error = name ? copy_name(request, name) : hold || READ_ONCE(file->name) ? -ENOMEM : -ESTALE;
	if (!error && to_open) {
		*opened = hold ? open_for_caller(file, &hold->path) : open_by_name(file, name);
		error = *opened ? PTR_ERR_OR_ZERO(*opened) : -ESTALE;
		WRITE_ONCE(file->was_offered, true);
	}
	/* Its next sample makes a new id, which comes with a new hold. */
	if (error == -ESTALE && !hold)
		WRITE_ONCE(file->is_retired, true);
	if (hold)
		kref_put(&hold->users, free_hold_later);
	kfree(name);
	return error;
}

int sw_holds_describe(struct files *files, struct stackwell_file *request, struct file **opened)
{
	struct mapped_file *file;
	int error;

	if (request->reserved ||
	    request->flags & ~(STACKWELL_FILE_OPEN | STACKWELL_FILE_VDSO | STACKWELL_FILE_MOVED))
		return -EINVAL;
	mutex_lock(&files->lock);
	file = sw_files_by_id(files, request->id);
	if (file)
		file->callers++;
	mutex_unlock(&files->lock);
	if (!file)
		return -ENOENT;
	error = describe(files, file, request, opened);
	mutex_lock(&files->lock);
	file->callers--;
	mutex_unlock(&files->lock);
	return error;
}
