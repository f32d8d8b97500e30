// SPDX-License-Identifier: GPL-2.0
#include "capture/sampler.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "capture/diagnosis.h"

#define USUAL_RING_SIZE (8ULL << 20)
#define LEAST_RING_SIZE (2ULL << 20)
/* It holds two of the longest chains, or a copy of a thread's whole default stack. */
#define DEEP_RING_SIZE (16ULL << 20)
#define DEEP_STACK 65536
#define ALL_RINGS_SIZE (256ULL << 20)

int sampler_open(struct sampler *sampler)
{
	*sampler = (struct sampler){ 0 };
	sampler->fd = device_open(&sampler->info);
	return sampler->fd < 0 ? -1 : 0;
}

static u64 default_ring_size(u32 max_stack, size_t nr_cpus)
{
	u64 size = max_stack > DEEP_STACK ? DEEP_RING_SIZE : USUAL_RING_SIZE;

	while (size > LEAST_RING_SIZE && size * nr_cpus > ALL_RINGS_SIZE)
		size /= 2;
	while (size < 2 * sizeof(u64) * max_stack)
		size *= 2;
	return size;
}

static enum stackwell_scope scope_of(const struct target *target)
{
	if (target_is_command(target))
		return STACKWELL_SCOPE_COMMAND;
	return target->pids.count || target->tids.count ? STACKWELL_SCOPE_TASKS :
							  STACKWELL_SCOPE_CPUS;
}

static int refuse_config(const struct sampler *sampler, size_t nr_cpus)
{
	const struct stackwell_config *config = &sampler->config;

	switch (errno) {
	case E2BIG:
		return fail(
			"--max-stack %u is more than the module's %u; raise that with `echo %u | sudo tee " MAX_STACK_PARAMETER
			"`",
			config->max_stack, sampler->info.max_stack, config->max_stack);
	case ENOMEM:
		return fail(
			"no kernel memory for %zu rings of %llu KiB and stacks of %u frames; lower -m or max_stack",
			nr_cpus, config->ring_size >> 10, sampler->info.max_stack);
	case EPERM:
		return fail(
			"kernel locks need kernel addresses, which lockdown or a lack of CAP_SYSLOG hides");
	default:
		return fail("the module refuses these settings: %m");
	}
}

static int configure(struct sampler *sampler, const struct capture_options *options, size_t nr_cpus)
{
	u32 max_stack = options->has_max_stack ? options->max_stack : sampler->info.max_stack;
	u64 ring_size = options->ring_size ?: default_ring_size(max_stack, nr_cpus);
	struct stackwell_config *config = &sampler->config;

	*config = (struct stackwell_config){
		.size = sizeof(*config),
		.flags = options->flags | STACKWELL_READER_KEEPS_BLOCKS,
		.scope = scope_of(&options->target),
		.max_stack = max_stack,
		.ring_size = ring_size,
		.max_stack_copy = ring_size,
		.max_table_bytes = options->table_memory,
		.min_wait_ns = options->min_wait_ns,
	};
	if (!ioctl(sampler->fd, STACKWELL_IOC_CONFIGURE, config))
		return 0;
	if (errno != EPERM || config->flags & STACKWELL_KERNEL_LOCKS)
		return refuse_config(sampler, nr_cpus);
	config->flags |= STACKWELL_NO_KERNEL_FRAMES;
	if (ioctl(sampler->fd, STACKWELL_IOC_CONFIGURE, config))
		return refuse_config(sampler, nr_cpus);
	warning("no kernel frames: lockdown or a lack of CAP_SYSLOG hides kernel addresses");
	return 0;
}

static int add_target(const struct sampler *sampler, enum stackwell_target_type type, int id)
{
	struct stackwell_target target = { .size = sizeof(target), .type = type, .id = id };

	return ioctl(sampler->fd, STACKWELL_IOC_ADD_TARGET, &target);
}

static int add_each(const struct sampler *sampler, enum stackwell_target_type type,
		    const id_list *ids, const char *noun)
{
	for (size_t i = 0; i < ids->count; i++) {
		if (add_target(sampler, type, ids->items[i]))
			return fail("cannot sample %s %d: %m", noun, ids->items[i]);
	}
	return 0;
}

static int add_cgroup(const struct sampler *sampler, const struct target *target)
{
	int fd = target_open_cgroup(target), result = 0;

	if (fd < 0)
		return -1;
	if (add_target(sampler, STACKWELL_TARGET_CGROUP, fd))
		result = fail("cannot sample the cgroup '%s': %m", target->cgroup);
	close(fd);
	return result;
}

static int add_targets(const struct sampler *sampler, const struct target *target, pid_t command)
{
	if (target_is_command(target) && add_target(sampler, STACKWELL_TARGET_PROCESS, command))
		return fail("cannot sample '%s': %m", target->command[0]);
	if (add_each(sampler, STACKWELL_TARGET_PROCESS, &target->pids, "process") ||
	    add_each(sampler, STACKWELL_TARGET_THREAD, &target->tids, "thread") ||
	    add_each(sampler, STACKWELL_TARGET_CPU, &target->cpus, "CPU"))
		return -1;
	return target->cgroup ? add_cgroup(sampler, target) : 0;
}

static const char *why_refused(const struct event *event, int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
		return "this machine does not have it, or no chosen CPU is online; see `stackwell list`";
	case EOPNOTSUPP:
		return "it can be counted at most, not sampled; try `stackwell stat`";
	case ENOSPC:
		return "no debug register or counter is free";
	case EPERM:
		return "lockdown or a lack of CAP_SYSLOG forbids it";
	case EINVAL:
		if (event->spec.type == PERF_TYPE_BREAKPOINT)
			return "the CPU has no breakpoint of this length, alignment and access";
		return "the kernel takes its settings to be invalid for sampling";
	default:
		return strerror(error);
	}
}

static int add_events(const struct sampler *sampler, const struct event_list *events)
{
	for (size_t i = 0; i < events->list.count; i++) {
		const struct event *event = &events->list.items[i];
		struct stackwell_event spec = event->spec;

		spec.size = sizeof(spec);
		if (ioctl(sampler->fd, STACKWELL_IOC_ADD_EVENT, &spec))
			return fail("cannot sample %s: %s", event->name, why_refused(event, errno));
	}
	return 0;
}

static size_t mapped_size(const struct sampler *sampler)
{
	return sysconf(_SC_PAGESIZE) + 2 * sampler->config.ring_size;
}

static int map_rings(struct sampler *sampler, const id_list *cpus)
{
	off_t page = sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < cpus->count; i++) {
		int cpu = cpus->items[i];
		void *start = mmap(NULL, mapped_size(sampler), PROT_READ | PROT_WRITE, MAP_SHARED,
				   sampler->fd, cpu * page);

		if (start == MAP_FAILED)
			return fail("cannot map the ring of CPU %d: %m", cpu);
		*vector_push(&sampler->rings) = (struct ring){ cpu, start, (u8 *)start + page };
	}
	return 0;
}

int sampler_set_up(struct sampler *sampler, const struct capture_options *options, pid_t command)
{
	id_list cpus = { 0 };
	bool failed;

	cpus_in_state("present", &cpus);
	failed = configure(sampler, options, cpus.count) ||
		 add_targets(sampler, &options->target, command) ||
		 add_events(sampler, &options->events) || map_rings(sampler, &cpus);
	vector_free(&cpus);
	return failed ? -1 : 0;
}

int sampler_start(struct sampler *sampler)
{
	if (!ioctl(sampler->fd, STACKWELL_IOC_START, 0))
		return 0;
	if (errno == EOPNOTSUPP || errno == ENOENT)
		return fail("this kernel lacks the tracepoints that waits are recorded from");
	return fail("cannot start sampling: %m");
}

int sampler_stop(struct sampler *sampler)
{
	return ioctl(sampler->fd, STACKWELL_IOC_STOP, 0) ? fail("cannot stop sampling: %m") : 0;
}

int sampler_read_stats(struct sampler *sampler, struct stackwell_stats *stats)
{
	*stats = (struct stackwell_stats){ .size = sizeof(*stats) };
	if (ioctl(sampler->fd, STACKWELL_IOC_STATS, stats))
		return fail("cannot read the count of lost samples: %m");
	return 0;
}

void sampler_sweep(struct sampler *sampler)
{
	ioctl(sampler->fd, STACKWELL_IOC_SWEEP, 0);
}

void sampler_close(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->rings.count; i++)
		munmap(sampler->rings.items[i].control, mapped_size(sampler));
	vector_free(&sampler->rings);
	if (sampler->fd >= 0)
		close(sampler->fd);
	sampler->fd = -1;
}
