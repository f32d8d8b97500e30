// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/stackwell.h>

#include "parameters.h"

struct parameter {
	unsigned int *value;
	unsigned int least;
	unsigned int most;
	bool sizes_buffers;
};

static DEFINE_MUTEX(limits_lock);
static struct chain_limits limits = { .max_stack = DEFAULT_MAX_STACK, .max_contexts = 8 };
static unsigned int holders;
unsigned int sw_max_cpu_percent __read_mostly = 25;

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	unsigned int value;
	int error = 0;

	if (kstrtouint(text, 10, &value) || value < parameter->least || value > parameter->most)
		return -EINVAL;
	mutex_lock(&limits_lock);
	if (parameter->sizes_buffers && holders)
		error = -EBUSY;
	else
		WRITE_ONCE(*parameter->value, value);
	mutex_unlock(&limits_lock);
	return error;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;

	return sprintf(text, "%u\n", READ_ONCE(*parameter->value));
}

static const struct kernel_param_ops parameter_ops = { .set = parameter_set, .get = parameter_get };

static struct parameter stack = { &limits.max_stack, 0, STACKWELL_MAX_STACK_LIMIT, true };
module_param_cb(max_stack, &parameter_ops, &stack, 0644);
MODULE_PARM_DESC(max_stack, "Most frames in a chain, 0 to 655360 (default 32768)");

static struct parameter contexts = { &limits.max_contexts, 0, STACKWELL_MAX_CONTEXTS_LIMIT, true };
module_param_cb(max_contexts, &parameter_ops, &contexts, 0644);
MODULE_PARM_DESC(max_contexts, "Most context markers in a chain, 0 to 1000 (default 8)");

static struct parameter percent = { &sw_max_cpu_percent, 1, 100, false };
module_param_cb(max_cpu_percent, &parameter_ops, &percent, 0644);
MODULE_PARM_DESC(max_cpu_percent, "Most of a CPU's time spent on samples, 1 to 100 (default 25)");

#ifdef STACKWELL_TESTING
bool sw_always_defer __read_mostly;
module_param_named(always_defer, sw_always_defer, bool, 0644);
MODULE_PARM_DESC(always_defer, "Walk every user stack in an interrupt of its own, as after an NMI");
#endif

static struct chain_limits add_holders(int count)
{
	struct chain_limits now;

	mutex_lock(&limits_lock);
	holders += count;
	now = limits;
	mutex_unlock(&limits_lock);
	return now;
}

struct chain_limits sw_parameters_read(void)
{
	return add_holders(0);
}

struct chain_limits sw_parameters_hold(void)
{
	return add_holders(1);
}

void sw_parameters_release(void)
{
	add_holders(-1);
}
