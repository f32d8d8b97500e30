// SPDX-License-Identifier: GPL-2.0
/* /dev/stackwell: who may use it, and the passing of arguments. */
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "device.h"
#include "maps/holds.h"
#include "maps/resident_code.h"
#include "sampler.h"

union argument {
	struct stackwell_info info;
	struct stackwell_config config;
	struct stackwell_target target;
	struct stackwell_event event;
	struct stackwell_stats stats;
	struct stackwell_space space;
	struct stackwell_file file;
	struct stackwell_table table;
	struct stackwell_recipe recipe;
	struct stackwell_release release;
	struct stackwell_copies copies;
	struct stackwell_code code;
};

/* Asked on every call, so that a descriptor which is passed on gives its holder nothing new. */
static bool may_sample(void)
{
	return capable(CAP_SYS_ADMIN);
}

/* A caller may know the structure only as far as its first @least bytes. */
static int get_argument(void *to, size_t least, size_t size, const void __user *from)
{
	u32 given;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	if (given < least)
		return -EINVAL;
	return given > PAGE_SIZE ? -E2BIG : copy_struct_from_user(to, size, from, given);
}

static int put_argument(void __user *to, const void *from, size_t size)
{
	return copy_to_user(to, from, size) ? -EFAULT : 0;
}

#define GET(argument, from) get_argument(&(argument), sizeof(argument), sizeof(argument), from)
#define PUT(to, argument) put_argument(to, &(argument), sizeof(argument))

static int read_info(struct stackwell_info *info)
{
	struct chain_limits limits = sw_parameters_read();

	if (info->reserved)
		return -EINVAL;
	*info = (struct stackwell_info){
		.size = info->size,
		.abi_version = STACKWELL_ABI_VERSION,
		.version = STACKWELL_VERSION,
		.max_stack = limits.max_stack,
		.max_contexts = limits.max_contexts,
		.nr_cpus = nr_cpu_ids,
		.buffer_bytes = sw_buffers_bytes(),
	};
	return 0;
}

static int read_stats(struct sampler *sampler, struct stackwell_stats *stats, void __user *user)
{
	const size_t least = offsetofend(struct stackwell_stats, table_bytes);
	int error = get_argument(stats, least, sizeof(*stats), user);

	if (error || stats->reserved)
		return error ?: -EINVAL;
	sw_sampler_read_stats(sampler, stats);
	return put_argument(user, stats, clamp_t(size_t, stats->size, least, sizeof(*stats)));
}

static int add_event(struct sampler *sampler, struct stackwell_event *event, void __user *user)
{
	const size_t least = offsetofend(struct stackwell_event, period);

	return get_argument(event, least, sizeof(*event), user) ?:
		       sw_sampler_add_event(sampler, event);
}

static int describe_space(struct sampler *sampler, struct stackwell_space *space)
{
	if (!space->id) {
		struct task_struct *task = sw_targets_get_task(&sampler->targets, space->pid);
		s64 id;

		if (!task)
			return -ESRCH;
		id = sw_spaces_list(&sampler->spaces, &sampler->files, task);
		put_task_struct(task);
		if (id < 0)
			return id;
		space->id = id;
	}
	return sw_spaces_describe(&sampler->spaces, space);
}

static int describe_file(struct sampler *sampler, struct stackwell_file *request, void __user *user)
{
	struct file *opened = NULL;
	int error = sw_holds_describe(&sampler->files, request, &opened);

	if (error || !opened)
		return error ?: PUT(user, *request);
	request->fd = get_unused_fd_flags(O_CLOEXEC);
	error = request->fd < 0 ? request->fd : PUT(user, *request);
	if (!error) {
		fd_install(request->fd, opened);
		return 0;
	}
	if (request->fd >= 0)
		put_unused_fd(request->fd);
	fput(opened);
	return error;
}

static int read_code(struct sampler *sampler, struct stackwell_code *request)
{
	struct task_struct *task;
	int error;

	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (!IS_ALIGNED(request->address, STACKWELL_CODE_BYTES))
		return -EINVAL;
	task = sw_targets_get_task(&sampler->targets, request->pid);
	if (!task)
		return -ESRCH;
	error = sw_resident_code_read(task, request);
	put_task_struct(task);
	return error;
}

static int sweep(struct sampler *sampler)
{
	sw_spaces_sweep(&sampler->spaces);
	sw_files_sweep(&sampler->files);
	return 0;
}

static int release_files(struct sampler *sampler, const struct stackwell_release *release)
{
	if (release->reserved)
		return -EINVAL;
	sw_holds_release(&sampler->files, release->before);
	return 0;
}

/* The calls that need a configured sampler, whether or not it runs. */
static long serve_reader(struct sampler *sampler, unsigned int command, void __user *user,
			 union argument *arg)
{
	int error;

	if (!sw_sampler_is_configured(sampler))
		return -EBADFD;
	switch (command) {
	case STACKWELL_IOC_STATS:
		return read_stats(sampler, &arg->stats, user);
	case STACKWELL_IOC_SPACE:
		error = GET(arg->space, user) ?: describe_space(sampler, &arg->space);
		return error ?: PUT(user, arg->space);
	case STACKWELL_IOC_FILE:
		return GET(arg->file, user) ?: describe_file(sampler, &arg->file, user);
	case STACKWELL_IOC_LOAD_TABLE:
		return GET(arg->table, user) ?: sw_files_load_table(&sampler->files, &arg->table);
	case STACKWELL_IOC_LOAD_RECIPE:
		if (!(sampler->config.flags & STACKWELL_RUNTIMES))
			return -EBADFD;
		/* A recipe can copy any of a process's memory. */
		if (!capable(CAP_SYS_PTRACE))
			return -EPERM;
		return GET(arg->recipe, user) ?:
						sw_files_load_recipe(&sampler->files, &arg->recipe);
	case STACKWELL_IOC_SWEEP:
		return sweep(sampler);
	case STACKWELL_IOC_RELEASE:
		return GET(arg->release, user) ?: release_files(sampler, &arg->release);
	case STACKWELL_IOC_COPIES:
		return GET(arg->copies, user) ?:
			       sw_files_ask_for_copies(&sampler->files, &arg->copies);
	case STACKWELL_IOC_CODE:
		error = GET(arg->code, user) ?: read_code(sampler, &arg->code);
		return error ?: PUT(user, arg->code);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct sampler *sampler = file->private_data;
	void __user *user = (void __user *)address;
	union argument arg;

	if (!may_sample())
		return -EPERM;
	switch (command) {
	case STACKWELL_IOC_INFO:
		return GET(arg.info, user) ?: read_info(&arg.info) ?: PUT(user, arg.info);
	case STACKWELL_IOC_CONFIGURE:
		return GET(arg.config, user) ?: sw_sampler_configure(sampler, &arg.config);
	case STACKWELL_IOC_ADD_TARGET:
		return GET(arg.target, user) ?: sw_sampler_add_target(sampler, &arg.target);
	case STACKWELL_IOC_ADD_EVENT:
		return add_event(sampler, &arg.event, user);
	case STACKWELL_IOC_START:
		return address ? -EINVAL : sw_sampler_start(sampler);
	case STACKWELL_IOC_STOP:
		return address ? -EINVAL : sw_sampler_stop(sampler);
	case STACKWELL_IOC_SWEEP:
		return address ? -EINVAL : serve_reader(sampler, command, user, &arg);
	case STACKWELL_IOC_STATS:
	case STACKWELL_IOC_SPACE:
	case STACKWELL_IOC_FILE:
	case STACKWELL_IOC_LOAD_TABLE:
	case STACKWELL_IOC_LOAD_RECIPE:
	case STACKWELL_IOC_RELEASE:
	case STACKWELL_IOC_COPIES:
	case STACKWELL_IOC_CODE:
		return serve_reader(sampler, command, user, &arg);
	default:
		return -ENOTTY;
	}
}

/* Runs under mmap_lock, so it must not wait for the sampler's lock. */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sampler *sampler = file->private_data;
	unsigned long cpu = vma->vm_pgoff;

	if (!may_sample())
		return -EPERM;
	if (!sw_sampler_is_configured(sampler))
		return -EBADFD;
	if (cpu >= nr_cpu_ids || !sampler->cpus[cpu])
		return -EINVAL;
	return sw_ring_map(&sampler->cpus[cpu]->ring, vma);
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct sampler *sampler = file->private_data;

	poll_wait(file, &sampler->readers, wait);
	if (!sw_sampler_is_configured(sampler))
		return 0;
	for (int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		if (sampler->cpus[cpu] && sw_ring_wants_reader(&sampler->cpus[cpu]->ring))
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static int device_open(struct inode *inode, struct file *file)
{
	if (!may_sample())
		return -EPERM;
	file->private_data = sw_sampler_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	sw_sampler_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "stackwell",
	.fops = &device_operations,
	.mode = 0600,
};

int sw_device_module_init(void)
{
	return misc_register(&device);
}

void sw_device_module_exit(void)
{
	misc_deregister(&device);
}
