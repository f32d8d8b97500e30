// SPDX-License-Identifier: GPL-2.0
/* Commits the bug that its parameter names, to show that the debug kernel catches it. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

static char *bug = "";
module_param(bug, charp, 0);

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

/* Inlined into the init function, it would have no name by the time of the scan for leaks. */
static noinline char *allocate(void)
{
	char *block = kzalloc(64, GFP_KERNEL);

	OPTIMIZER_HIDE_VAR(block);
	return block;
}

static void use_after_free(void)
{
	char *block = allocate();

	kfree(block);
	READ_ONCE(*block);
}

static void shift_too_far(void)
{
	int bits = 40;

	OPTIMIZER_HIDE_VAR(bits);
	pr_info("%d\n", 1 << bits);
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	lock_both(&first, &second);
	lock_both(&second, &first);
}

static void sleep_while_atomic(void)
{
	preempt_disable();
	kfree(allocate());
	preempt_enable();
}

/* Several blocks, since a stale pointer on some stack can hide one. */
static void leak(void)
{
	for (int i = 0; i < 16; i++)
		allocate();
}

static int __init planted_init(void)
{
	if (!strcmp(bug, "use_after_free"))
		use_after_free();
	else if (!strcmp(bug, "shift_too_far"))
		shift_too_far();
	else if (!strcmp(bug, "invert_locks"))
		invert_locks();
	else if (!strcmp(bug, "sleep_while_atomic"))
		sleep_while_atomic();
	else if (!strcmp(bug, "leak"))
		leak();
	return 0;
}
module_init(planted_init);

MODULE_DESCRIPTION("Planted bugs");
MODULE_LICENSE("GPL");
