// SPDX-License-Identifier: GPL-2.0
/*
 * Contends locks from known functions for known times. Only for tests.
 *
 * Write "SCENARIO MILLISECONDS" to /sys/kernel/debug/stackwell_test. A kernel thread takes the
 * scenario's lock, and the writer waits for it in want_SCENARIO(). The thread lets go that long
 * after it has seen the writer wait, or when "release" is written. A read then gives the
 * nanoseconds that the writer waited. For a spinning lock, bind the writer to one CPU.
 *
 * Beside it, stackwell_probed lists the tracepoints that have a probe.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#define MAX_SPIN_MS 1000
#define MAX_ARRIVAL_NS (5 * NSEC_PER_SEC)

struct round {
	const struct scenario *scenario;
	unsigned int milliseconds;
	struct task_struct *waiter;
	int waiter_cpu;
	bool waiter_is_coming;
	struct completion is_held;
	struct completion is_over;
};

struct scenario {
	const char *name;
	void (*hold)(struct round *round);
	void (*want)(struct round *round);
	unsigned int min_cpus; /* more than one for a spinning lock */
};

static DEFINE_MUTEX(test_mutex);
static DECLARE_RWSEM(test_rwsem);
static DEFINE_RT_MUTEX(test_rt_mutex);
DEFINE_STATIC_PERCPU_RWSEM(test_percpu_rwsem);
static struct semaphore test_semaphore = __SEMAPHORE_INITIALIZER(test_semaphore, 1);
static struct mutex *heap_mutex;

static DECLARE_COMPLETION(released);
static atomic_t is_busy;
static u64 waited_ns;
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0)
#define kthread_complete_and_exit complete_and_exit
#endif

static struct dentry *control, *probed;

static void sleep_holding(struct round *round)
{
	complete(&round->is_held);
	while (!completion_done(&released) &&
	       (!READ_ONCE(round->waiter_is_coming) || !task_state_index(round->waiter))) {
		/* A mutex's waiter spins while its holder runs, and a lone CPU must not idle. */
		if (num_online_cpus() > 1)
			usleep_range(200, 400);
		else
			yield();
	}
	wait_for_completion_timeout(&released, msecs_to_jiffies(round->milliseconds));
}

/* The barrier keeps the release from being a tail call. */
#define HOLDER(name, lock, unlock)                   \
	static void hold_##name(struct round *round) \
	{                                            \
		lock;                                \
		sleep_holding(round);                \
		unlock;                              \
		barrier();                           \
	}

/* The clock is read after the call, so that is never a tail call and this frame stays. */
#define WANTER(name, lock, unlock)                            \
	static noinline void want_##name(struct round *round) \
	{                                                     \
		u64 start = ktime_get_ns();                   \
                                                              \
		lock;                                         \
		waited_ns = ktime_get_ns() - start;           \
		unlock;                                       \
	}

HOLDER(mutex, mutex_lock(&test_mutex), mutex_unlock(&test_mutex))
WANTER(mutex, mutex_lock(&test_mutex), mutex_unlock(&test_mutex))
HOLDER(heap_mutex, mutex_lock(heap_mutex), mutex_unlock(heap_mutex))
WANTER(heap_mutex, mutex_lock(heap_mutex), mutex_unlock(heap_mutex))
HOLDER(rwsem, down_write(&test_rwsem), up_write(&test_rwsem))
WANTER(rwsem_read, down_read(&test_rwsem), up_read(&test_rwsem))
WANTER(rwsem_write, down_write(&test_rwsem), up_write(&test_rwsem))
HOLDER(rt_mutex, rt_mutex_lock(&test_rt_mutex), rt_mutex_unlock(&test_rt_mutex))
WANTER(rt_mutex, rt_mutex_lock(&test_rt_mutex), rt_mutex_unlock(&test_rt_mutex))
HOLDER(percpu, percpu_down_write(&test_percpu_rwsem), percpu_up_write(&test_percpu_rwsem))
WANTER(percpu_read, percpu_down_read(&test_percpu_rwsem), percpu_up_read(&test_percpu_rwsem))
WANTER(percpu_write, percpu_down_write(&test_percpu_rwsem), percpu_up_write(&test_percpu_rwsem))
HOLDER(semaphore, down(&test_semaphore), up(&test_semaphore))
WANTER(semaphore, down(&test_semaphore), up(&test_semaphore))

/* Its holder stays until the writer has given up. */
static void hold_for_timeout(struct round *round)
{
	down(&test_semaphore);
	complete(&round->is_held);
	wait_for_completion(&released);
	up(&test_semaphore);
}

static noinline void want_timeout(struct round *round)
{
	u64 start = ktime_get_ns();

	if (!down_timeout(&test_semaphore, msecs_to_jiffies(round->milliseconds)))
		up(&test_semaphore);
	waited_ns = ktime_get_ns() - start;
}

/* The holder of a spinning lock looks inside it for the waiter, so its layout must be known. */
#if defined(CONFIG_QUEUED_RWLOCKS) && defined(CONFIG_QUEUED_SPINLOCKS) && \
	!defined(CONFIG_PREEMPT_RT) && !defined(CONFIG_PPC)
#define HAS_SPINNING_LOCKS

static DEFINE_RWLOCK(test_rwlock);
static DEFINE_RWLOCK(test_interrupt_rwlock);
static DEFINE_SPINLOCK(test_spinlock);

#define spin_until(condition, limit_ns)                           \
	do {                                                      \
		u64 deadline = ktime_get_ns() + (limit_ns);       \
                                                                  \
		while (!(condition) && ktime_get_ns() < deadline) \
			cpu_relax();                              \
	} while (0)

static void spin_with_waiter(const struct round *round, rwlock_t *lock)
{
	spin_until(arch_spin_is_locked(&lock->raw_lock.wait_lock), MAX_ARRIVAL_NS);
	spin_until(false, round->milliseconds * NSEC_PER_MSEC);
}

static void hold_rwlock(struct round *round)
{
	write_lock(&test_rwlock);
	complete(&round->is_held);
	spin_with_waiter(round, &test_rwlock);
	write_unlock(&test_rwlock);
}

WANTER(rwlock_read, read_lock(&test_rwlock), read_unlock(&test_rwlock))
WANTER(rwlock_write, write_lock(&test_rwlock), write_unlock(&test_rwlock))
WANTER(nested, write_lock(&test_rwlock), write_unlock(&test_rwlock))

static noinline void want_in_interrupt(void *unused)
{
	/*
	 * A real-time kernel could not do this, and lockdep would stop checking once it had said
	 * so.
	 */
	lockdep_off();
	write_lock(&test_interrupt_rwlock);
	write_unlock(&test_interrupt_rwlock);
	lockdep_on();
}

/* Interrupts the waiter with a wait for another lock. */
static void hold_nested(struct round *round)
{
	static call_single_data_t interrupt = { .func = want_in_interrupt };

	write_lock(&test_rwlock);
	complete(&round->is_held);
	spin_with_waiter(round, &test_rwlock);
	write_lock_irq(&test_interrupt_rwlock);
	smp_call_function_single_async(round->waiter_cpu, &interrupt);
	spin_with_waiter(round, &test_interrupt_rwlock);
	write_unlock_irq(&test_interrupt_rwlock);
	write_unlock(&test_rwlock);
}

static void wait_first(void *unused)
{
	spin_lock(&test_spinlock);
	spin_unlock(&test_spinlock);
}

static bool spinlock_has(u32 bits)
{
	return atomic_read(&test_spinlock.rlock.raw_lock.val) & bits;
}

/* A spinlock's first waiter passes no tracepoint, so a third CPU takes that place. */
static void hold_spinlock(struct round *round)
{
	static call_single_data_t interrupt = { .func = wait_first };
	int cpu;

	spin_lock_irq(&test_spinlock);
	for_each_online_cpu(cpu) {
		if (cpu != round->waiter_cpu && cpu != smp_processor_id())
			break;
	}
	smp_call_function_single_async(cpu, &interrupt);
	spin_until(spinlock_has(_Q_PENDING_MASK), MAX_ARRIVAL_NS);
	complete(&round->is_held);
	spin_until(spinlock_has(_Q_TAIL_MASK), MAX_ARRIVAL_NS);
	spin_until(false, round->milliseconds * NSEC_PER_MSEC);
	spin_unlock_irq(&test_spinlock);
}

WANTER(spinlock, spin_lock_irq(&test_spinlock), spin_unlock_irq(&test_spinlock))
#endif

static const struct scenario scenarios[] = {
	{ "mutex", hold_mutex, want_mutex, 1 },
	{ "heap_mutex", hold_heap_mutex, want_heap_mutex, 1 },
	{ "rwsem_read", hold_rwsem, want_rwsem_read, 1 },
	{ "rwsem_write", hold_rwsem, want_rwsem_write, 1 },
	{ "rt_mutex", hold_rt_mutex, want_rt_mutex, 1 },
	{ "percpu_read", hold_percpu, want_percpu_read, 1 },
	{ "percpu_write", hold_percpu, want_percpu_write, 1 },
	{ "semaphore", hold_semaphore, want_semaphore, 1 },
	{ "timeout", hold_for_timeout, want_timeout, 1 },
#ifdef HAS_SPINNING_LOCKS
	{ "rwlock_read", hold_rwlock, want_rwlock_read, 2 },
	{ "rwlock_write", hold_rwlock, want_rwlock_write, 2 },
	{ "nested", hold_nested, want_nested, 2 },
	{ "spinlock", hold_spinlock, want_spinlock, 3 },
#endif
};

static int run_holder(void *argument)
{
	struct round *round = argument;

	round->scenario->hold(round);
	kthread_complete_and_exit(&round->is_over, 0);
}

static int play(const struct scenario *scenario, unsigned int milliseconds)
{
	struct round round = {
		.scenario = scenario,
		.milliseconds = milliseconds,
		.waiter = current,
		.waiter_cpu = raw_smp_processor_id(),
	};
	bool spins = scenario->min_cpus > 1;
	struct task_struct *holder;

	if (num_online_cpus() < scenario->min_cpus)
		return -EOPNOTSUPP;
	if (spins && (current->nr_cpus_allowed != 1 || milliseconds > MAX_SPIN_MS))
		return -EINVAL;
	init_completion(&round.is_held);
	init_completion(&round.is_over);
	reinit_completion(&released);
	holder = kthread_create(run_holder, &round, "lock_holder");
	if (IS_ERR(holder))
		return PTR_ERR(holder);
	if (spins)
		kthread_bind(holder, cpumask_any_but(cpu_online_mask, round.waiter_cpu));
	wake_up_process(holder);
	wait_for_completion(&round.is_held);
	WRITE_ONCE(round.waiter_is_coming, true);
	scenario->want(&round);
	complete_all(&released);
	wait_for_completion(&round.is_over);
	return 0;
}

static ssize_t control_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char text[48] = "", name[16];
	unsigned int milliseconds;
	int error = -EINVAL;

	if (size >= sizeof(text) || copy_from_user(text, from, size))
		return -EINVAL;
	if (sysfs_streq(text, "release")) {
		complete_all(&released);
		return size;
	}
	if (sscanf(text, "%15s %u", name, &milliseconds) != 2)
		return -EINVAL;
	if (atomic_xchg(&is_busy, 1))
		return -EBUSY;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(name, scenarios[i].name))
			error = play(&scenarios[i], milliseconds);
	}
	atomic_set_release(&is_busy, 0);
	return error ? error : size;
}

static ssize_t control_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	char text[24];

	return simple_read_from_buffer(to, size, at, text,
				       scnprintf(text, sizeof(text), "%llu\n", waited_ns));
}

static const struct file_operations control_operations = {
	.owner = THIS_MODULE,
	.read = control_read,
	.write = control_write,
};

static void show_if_probed(struct tracepoint *tracepoint, void *file)
{
	if (rcu_access_pointer(tracepoint->funcs))
		seq_printf(file, "%s\n", tracepoint->name);
}

static int probed_show(struct seq_file *file, void *unused)
{
	for_each_kernel_tracepoint(show_if_probed, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(probed);

static int __init stackwell_test_init(void)
{
	heap_mutex = kmalloc(sizeof(*heap_mutex), GFP_KERNEL);
	if (!heap_mutex)
		return -ENOMEM;
	mutex_init(heap_mutex);
	control = debugfs_create_file("stackwell_test", 0600, NULL, NULL, &control_operations);
	probed = debugfs_create_file("stackwell_probed", 0400, NULL, NULL, &probed_fops);
	return 0;
}

static void __exit stackwell_test_exit(void)
{
	debugfs_remove(control);
	debugfs_remove(probed);
	kfree(heap_mutex);
	/* The last writer's grace period still refers to the per-CPU semaphore. */
	rcu_barrier();
}

module_init(stackwell_test_init);
module_exit(stackwell_test_exit);
MODULE_DESCRIPTION("Contends locks and lists probes for Stackwell's tests");
MODULE_LICENSE("GPL");
