// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/ktime.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "arch/arch.h"
#include "maps/spaces.h"
#include "tasks.h"

/* Bounds what a storm of processes can pin while the reader does not sweep. */
#define MAX_SPACE_BYTES (256UL << 20)
#define IDLE_SWEEPS_TO_RETIRE 30
#define RETIRED_SWEEPS_TO_FREE 2
#define REQUEST_WAYS 16
/* A snapshot holds up the process's mmap(), so they get a tenth of the time, averaged over this. */
#define SNAPSHOT_WINDOW_NS NSEC_PER_SEC
#define SNAPSHOT_DEBT_FACTOR 10
#define LOCK_PATIENCE HZ

/* High priority, since the sampled process cannot change its mappings until the work is done. */
static struct workqueue_struct *workers;

int sw_spaces_module_init(void)
{
	workers = alloc_workqueue("stackwell", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return workers ? 0 : -ENOMEM;
}

void sw_spaces_module_exit(void)
{
	destroy_workqueue(workers);
}

static unsigned long space_bytes(const struct space *space)
{
	return sizeof(*space) + sizeof(struct mm_struct) + PAGE_SIZE +
	       space->snapshot.count * sizeof(struct code_mapping);
}

static void space_destroy(struct spaces *spaces, struct space *space)
{
	sw_snapshot_deinit(&space->snapshot, spaces->files);
	mmdrop(space->origin.mm);
	kfree(space);
	cond_resched();
}

static void retire(struct space *space)
{
	hash_del_rcu(&space->by_mm);
	space->retired = true;
	WRITE_ONCE(space->idle_sweeps, 0);
	space->grace_period = start_poll_synchronize_rcu();
}

static void charge(struct space *space, struct space *former)
{
	u64 start = space->snapshot.taken_at, spent = max(ktime_get_mono_fast_ns(), start) - start;

	space->paid_off_at =
		max(former ? former->paid_off_at : 0, start) + SNAPSHOT_DEBT_FACTOR * spent;
	if (former)
		WRITE_ONCE(former->paid_off_at, space->paid_off_at);
}

static int publish(struct spaces *spaces, struct space *space)
{
	struct space *former;
	int error;

	if (spaces->bytes + space_bytes(space) > MAX_SPACE_BYTES)
		return -ENOMEM;
	error = xa_insert(&spaces->by_id, space->id, space, GFP_SAMPLER);
	if (error)
		return error;
	spaces->bytes += space_bytes(space);

	former = sw_spaces_find(spaces, space->origin.mm);
	if (former) {
		space->origin.image = former->origin.image;
		space->was_refreshed = READ_ONCE(former->was_refreshed);
	}
	charge(space, former);
	/* Cached rules and memos hold for one space, so one that is still right stays. */
	if (former && sw_snapshots_are_equal(&former->snapshot, &space->snapshot)) {
		former->snapshot.print = space->snapshot.print;
		WRITE_ONCE(former->snapshot.taken_at, space->snapshot.taken_at);
		retire(space);
		return 0;
	}
	hash_add_rcu(spaces->by_mm, &space->by_mm, (unsigned long)space->origin.mm);
	if (former)
		retire(former);
	return 0;
}

/* Needs mmap_lock, which also keeps an older snapshot from replacing a newer one. */
static int add(struct spaces *spaces, const struct space_origin *origin, u32 id)
{
	struct space *space = kzalloc(sizeof(*space), GFP_SAMPLER);
	int error;

	if (!space)
		return -ENOMEM;
	error = sw_snapshot_init(&space->snapshot, origin->mm, origin->isa, spaces->files);
	if (error) {
		kfree(space);
		return error;
	}
	space->origin = *origin;
	space->id = id;
	mmgrab(origin->mm);
	mutex_lock(&spaces->lock);
	error = publish(spaces, space);
	mutex_unlock(&spaces->lock);
	if (error)
		space_destroy(spaces, space);
	return error;
}

/* Closing the device waits for the worker, and a process can keep its lock for ever. */
static bool lock_mappings(struct space_request *request)
{
	struct rw_semaphore *lock = &request->origin.mm->mmap_lock;
	unsigned long deadline = jiffies + LOCK_PATIENCE;

	if (request->has_mmap_lock) {
		rwsem_acquire_read(&lock->dep_map, 0, 1, _THIS_IP_);
		return true;
	}
	while (!down_read_trylock(lock)) {
		if (time_after(jiffies, deadline))
			return false;
		usleep_range(200, 400);
	}
	return true;
}

static void answer(struct work_struct *work)
{
	struct space_request *request = container_of(work, struct space_request, work);
	struct mm_struct *mm = request->origin.mm;
	struct spaces *spaces = request->spaces;
	bool locked = lock_mappings(request);

	/* If this fails, the reader finds no such space, and the next sample asks again. */
	if (locked)
		add(spaces, &request->origin, request->id);
	/* Before the unlock: no sample may take this snapshot for one of later mappings. */
	WRITE_ONCE(request->id, 0);
	if (locked)
		up_read(&mm->mmap_lock);
	wake_up_all(&spaces->answered);
	/* This may tear down the process's memory, which the next request must not wait for. */
	mmput(mm);
	atomic_set_release(&request->claimed, 0);
}

static void kick(struct irq_work *work)
{
	queue_work(workers, &container_of(work, struct space_request, kick)->work);
}

void sw_spaces_init(struct spaces *spaces, struct files *files)
{
	mutex_init(&spaces->lock);
	hash_init(spaces->by_mm);
	xa_init(&spaces->by_id);
	init_waitqueue_head(&spaces->answered);
	spaces->files = files;
	for (int i = 0; i < SPACE_REQUESTS; i++) {
		spaces->requests[i].spaces = spaces;
		/* With PREEMPT_RT, waiting for any other kind takes a grace period each. */
		spaces->requests[i].kick = IRQ_WORK_INIT_HARD(kick);
		INIT_WORK(&spaces->requests[i].work, answer);
	}
}

void sw_spaces_deinit(struct spaces *spaces)
{
	struct space *space;
	unsigned long id;

	for (int i = 0; i < SPACE_REQUESTS; i++) {
		irq_work_sync(&spaces->requests[i].kick);
		flush_work(&spaces->requests[i].work);
	}
	xa_for_each(&spaces->by_id, id, space)
		space_destroy(spaces, space);
	xa_destroy(&spaces->by_id);
}

/* 0 once they have run out. */
static u32 next_id(struct spaces *spaces)
{
	s64 id = atomic64_inc_return(&spaces->last_id);

	return id < U32_MAX ? id : 0;
}

static struct space_request *request_at(struct spaces *spaces, struct mm_struct *mm, int way)
{
	return &spaces->requests[(hash_ptr(mm, 16) + way) % SPACE_REQUESTS];
}

static u32 find_request(struct spaces *spaces, struct mm_struct *mm)
{
	for (int way = 0; way < REQUEST_WAYS; way++) {
		struct space_request *request = request_at(spaces, mm, way);
		/* Pairs with submit(). Ids are not reused, so an unchanged one vouches for @mm. */
		u32 id = smp_load_acquire(&request->id);

		if (id && smp_load_acquire(&request->origin.mm) == mm &&
		    READ_ONCE(request->id) == id)
			return id;
	}
	return 0;
}

/*
 * With @lock_now the worker is handed mmap_lock if that is free. The snapshot then shows the
 * moment of the sample, however soon the process unloads a library or exits.
 */
static u32 submit(struct spaces *spaces, const struct space_origin *origin, bool lock_now)
{
	struct mm_struct *mm = origin->mm;
	u32 id = next_id(spaces);

	for (int way = 0; id && way < REQUEST_WAYS; way++) {
		struct space_request *request = request_at(spaces, mm, way);

		if (atomic_cmpxchg(&request->claimed, 0, 1))
			continue;
		if (!mmget_not_zero(mm)) {
			atomic_set_release(&request->claimed, 0);
			break;
		}
		request->origin = *origin;
		request->has_mmap_lock = lock_now && down_read_trylock(&mm->mmap_lock);
		if (request->has_mmap_lock)
			rwsem_release(&mm->mmap_lock.dep_map, _THIS_IP_);
		smp_store_release(&request->id, id);
		irq_work_queue(&request->kick);
		return id;
	}
	return 0;
}

u32 sw_spaces_request(struct spaces *spaces, enum stackwell_isa isa)
{
	struct space_origin origin = { current->mm, sw_task_image(current), isa };
	const struct space *former = sw_spaces_find(spaces, origin.mm);
	u32 id = find_request(spaces, origin.mm);

	if (id)
		return id;
	if (former &&
	    READ_ONCE(former->paid_off_at) > ktime_get_mono_fast_ns() + SNAPSHOT_WINDOW_NS)
		return 0;
	/* A real-time kernel's semaphores must be released by the task that took them. */
	return submit(spaces, &origin, !IS_ENABLED(CONFIG_PREEMPT_RT));
}

void sw_spaces_refresh_once(struct spaces *spaces, enum stackwell_isa isa)
{
	struct space *space = sw_spaces_find(spaces, current->mm);

	if (!space || READ_ONCE(space->was_refreshed) ||
	    sw_snapshot_matches_print(&space->snapshot, current->mm))
		return;
	if (sw_spaces_request(spaces, isa))
		WRITE_ONCE(space->was_refreshed, true);
}

s64 sw_spaces_add_task(struct spaces *spaces, struct task_struct *task)
{
	struct space_origin origin = { .mm = get_task_mm(task) };
	u32 id = next_id(spaces);
	struct pt_regs *user;
	int error;

	if (!origin.mm)
		return -ESRCH;
	rcu_read_lock();
	user = sw_task_saved_user_regs(task);
	origin.isa = user ? sw_arch_user_isa(user) : ARCH_ISA.id;
	origin.image = sw_task_image(task);
	rcu_read_unlock();

	error = id ? down_read_killable(&origin.mm->mmap_lock) : -ENOSPC;
	if (!error) {
		error = add(spaces, &origin, id);
		up_read(&origin.mm->mmap_lock);
	}
	mmput(origin.mm);
	return error ?: (s64)id;
}

static bool is_requested(struct spaces *spaces, u32 id)
{
	for (int i = 0; i < SPACE_REQUESTS; i++) {
		if (READ_ONCE(spaces->requests[i].id) == id)
			return true;
	}
	return false;
}

/* Returns the first @room mappings for the caller to free, or an error. */
static struct stackwell_mapping *copy_space(struct spaces *spaces, struct stackwell_space *request,
					    u32 room)
{
	const struct space *space = xa_load(&spaces->by_id, request->id);
	struct stackwell_mapping *copy;

	if (!space)
		return ERR_PTR(-ENOENT);
	request->count = space->snapshot.count;
	request->image = space->origin.image;
	request->stack_start = space->snapshot.stack_start;
	room = min(room, request->count);
	copy = kvmalloc_array(room, sizeof(*copy), GFP_SAMPLER);
	if (!copy)
		return ERR_PTR(-ENOMEM);
	for (u32 i = 0; i < room; i++)
		copy[i] = space->snapshot.mappings[i].range;
	return copy;
}

int sw_spaces_describe(struct spaces *spaces, struct stackwell_space *request)
{
	long waited = wait_event_killable_timeout(spaces->answered,
						  !is_requested(spaces, request->id), 2 * HZ);
	struct stackwell_mapping *copy;
	u32 room = request->count;
	int error = 0;

	if (waited <= 0)
		return waited ?: -EAGAIN;
	mutex_lock(&spaces->lock);
	copy = copy_space(spaces, request, room);
	mutex_unlock(&spaces->lock);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	if (copy_to_user(u64_to_user_ptr(request->mappings), copy,
			 min(room, request->count) * sizeof(*copy)))
		error = -EFAULT;
	kvfree(copy);
	return error;
}

/* Returns whether the space can be freed. */
static bool age(struct spaces *spaces, struct space *space)
{
	struct mm_struct *mm = space->origin.mm;
	u32 idle = READ_ONCE(space->idle_sweeps);

	WRITE_ONCE(space->idle_sweeps, idle + 1);
	if (space->retired)
		return idle + 1 >= RETIRED_SWEEPS_TO_FREE &&
		       poll_state_synchronize_rcu(space->grace_period);
	if (!atomic_read(&mm->mm_users) || idle >= IDLE_SWEEPS_TO_RETIRE)
		retire(space);
	else if (!sw_snapshot_matches_print(&space->snapshot, mm) && !find_request(spaces, mm))
		submit(spaces, &space->origin, false);
	return false;
}

void sw_spaces_sweep(struct spaces *spaces)
{
	struct hlist_node *next;
	struct space *space;
	HLIST_HEAD(unwanted);
	unsigned long id;

	mutex_lock(&spaces->lock);
	xa_for_each(&spaces->by_id, id, space) {
		if (!age(spaces, space))
			continue;
		xa_erase(&spaces->by_id, id);
		spaces->bytes -= space_bytes(space);
		hlist_add_head(&space->by_mm, &unwanted);
	}
	mutex_unlock(&spaces->lock);
	/* Letting go of a file can wait for its file system. */
	hlist_for_each_entry_safe(space, next, &unwanted, by_mm)
		space_destroy(spaces, space);
}
