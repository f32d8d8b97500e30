// SPDX-License-Identifier: GPL-2.0
#include "device/sampler.h"

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "base/system_file.h"
#include "device/diagnosis.h"
#include "events/fields.h"
#include "events/tasks.h"

#define USUAL_RING_SIZE (8ULL << 20)
#define LEAST_RING_SIZE (2ULL << 20)
/* It holds two of the longest chains, or a copy of a thread's whole default stack. */
#define DEEP_RING_SIZE (16ULL << 20)
#define DEEP_STACK 65536
/* A 32-bit kernel has few addresses, and maps each ring twice. */
#define ALL_RINGS_SIZE ((sizeof(void *) == 4 ? 16ULL : 256ULL) << 20)
/* Both of the module's defaults for max_waits do for this many threads. */
#define FEW_THREADS 2048
#define OWN_FLAGS                                                                   \
	(STACKWELL_READER_JOINS | STACKWELL_READER_RESUMES | STACKWELL_FEW_SPACES | \
	 STACKWELL_STOP_IN_STEPS | STACKWELL_THROTTLING | STACKWELL_MOVED_CODE |    \
	 STACKWELL_READER_TAKES_GAPS | STACKWELL_CGROUPS)

static int ask_module(const struct sampler *sampler, unsigned long command, void *argument)
{
	return ioctl(sampler->fd, command, argument);
}

int sampler_open(struct sampler *sampler)
{
	*sampler = (struct sampler){ .request = ask_module };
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

/* Idle threads keep their places, and a table that is over a quarter full begins to refuse some. */
static u32 places_for_waits(void)
{
	AUTO_FREE char *load = system_file_read("/proc/loadavg");
	const char *slash = load ? strchr(load, '/') : NULL;
	u64 threads = slash ? strtoull(slash + 1, NULL, 10) : 0;
	u32 places = 1 << 16;

	while (places < 4 * threads && places < 1 << 20)
		places *= 2;
	return threads > FEW_THREADS ? places : 0;
}

static const char *who_forbids(void)
{
	return what_hides_the_kernel() ?: "a security module";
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
		return fail("kernel locks need kernel addresses, which %s hides", who_forbids());
	default:
		return fail("the module refuses these settings: %m");
	}
}

static int configure(struct sampler *sampler, const struct sampling_options *options,
		     size_t nr_cpus)
{
	u32 max_stack = options->has_max_stack ? options->max_stack : sampler->info.max_stack;
	u64 ring_size = options->ring_size ?: default_ring_size(max_stack, nr_cpus);
	struct stackwell_config *config = &sampler->config;

	*config = (struct stackwell_config){
		.size = sizeof(*config),
		.flags = options->flags | OWN_FLAGS |
			 (options->target.no_inherit ? STACKWELL_NO_INHERIT : 0) |
			 (options->no_runtimes ? 0 : STACKWELL_RUNTIMES),
		.scope = scope_of(&options->target),
		.max_stack = max_stack,
		.ring_size = ring_size,
		.max_stack_copy = ring_size,
		.max_table_bytes = options->table_memory,
		.min_wait_ns = options->min_wait_ns,
		.max_waits = places_for_waits(),
	};
	if (!sampler->request(sampler, STACKWELL_IOC_CONFIGURE, config))
		return 0;
	if (errno == EOPNOTSUPP) {
		warning("only futexes are recorded: the tracepoints of the kernel's own locks came with Linux 5.19");
		config->flags &= ~STACKWELL_KERNEL_LOCKS;
		if (!sampler->request(sampler, STACKWELL_IOC_CONFIGURE, config))
			return 0;
	}
	if (errno != EPERM || config->flags & STACKWELL_KERNEL_LOCKS)
		return refuse_config(sampler, nr_cpus);
	config->flags |= STACKWELL_NO_KERNEL_FRAMES;
	if (sampler->request(sampler, STACKWELL_IOC_CONFIGURE, config))
		return refuse_config(sampler, nr_cpus);
	warning("no kernel frames: %s hides kernel addresses", who_forbids());
	return 0;
}

static int add_target(const struct sampler *sampler, enum stackwell_target_type type, int id)
{
	struct stackwell_target target = { .size = sizeof(target), .type = type, .id = id };

	return sampler->request(sampler, STACKWELL_IOC_ADD_TARGET, &target);
}

/* Those after the first @nr_named, which the user did not name, may have exited meanwhile. */
static int add_each(const struct sampler *sampler, enum stackwell_target_type type,
		    const id_list *ids, size_t nr_named, const char *noun)
{
	for (size_t i = 0; i < ids->count; i++) {
		if (add_target(sampler, type, ids->items[i]) && (i < nr_named || errno != ESRCH))
			return fail("cannot sample %s %d: %m", noun, ids->items[i]);
	}
	return 0;
}

static int add_processes(const struct sampler *sampler, const struct target *target)
{
	AUTO_FREE id_list found = { 0 };

	if (target->no_inherit) {
		for (size_t i = 0; i < target->pids.count; i++)
			tasks_add_threads(target->pids.items[i], &found);
		return add_each(sampler, STACKWELL_TARGET_THREAD, &found, 0, "thread");
	}
	if (add_each(sampler, STACKWELL_TARGET_PROCESS, &target->pids, target->nr_named_pids,
		     "process"))
		return -1;
	/* The module follows their forks from now on. These came since they were listed. */
	tasks_find_processes(target, &found);
	return add_each(sampler, STACKWELL_TARGET_PROCESS, &found, 0, "process");
}

static int add_cgroup(const struct sampler *sampler, const char *folder)
{
	AUTO_CLOSE int fd = cgroup_open(folder);

	if (fd >= 0 && add_target(sampler, STACKWELL_TARGET_CGROUP, fd))
		return fail("cannot sample the cgroup %s: %m", folder);
	return fd < 0 ? -1 : 0;
}

static int add_targets(const struct sampler *sampler, const struct target *target, pid_t command)
{
	if (target_is_command(target) && add_target(sampler, STACKWELL_TARGET_PROCESS, command))
		return fail("cannot sample '%s': %m", target->command[0]);
	if (add_processes(sampler, target) ||
	    add_each(sampler, STACKWELL_TARGET_THREAD, &target->tids, target->tids.count,
		     "thread") ||
	    add_each(sampler, STACKWELL_TARGET_CPU, &target->cpus, target->cpus.count, "CPU"))
		return -1;
	for (size_t i = 0; i < target->cgroup_folders.count; i++) {
		if (add_cgroup(sampler, target->cgroup_folders.items[i]))
			return -1;
	}
	return 0;
}

static const char *why_refused(const struct event *event, int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
		return "this machine does not have it, or no chosen CPU is online; see `stackwell list`";
	case EOPNOTSUPP:
		if (event->pmu && strstr(event->pmu, "probe"))
			return "name the function, as in kprobe:FUNCTION or uprobe:FILE:FUNCTION";
		return "it can be counted at most, not sampled; try `stackwell stat`";
	case ENOSPC:
		return "no debug register or counter is free";
	case EPERM:
		return "the kernel does not let even root sample it in this way";
	case EINVAL:
		if (event->spec.type == PERF_TYPE_BREAKPOINT)
			return "the CPU has no breakpoint of this length, alignment and access";
		return "the kernel takes its settings to be invalid for sampling";
	default:
		return strerror(error);
	}
}

/*
 * Returns an event that never runs and has the filter, or -1. It is on the target, since a uprobe
 * traps whatever it has an event on.
 */
static int open_filter(const struct event *event, const struct target *target, pid_t command)
{
	const id_list *tasks = target->pids.count ? &target->pids : &target->tids;
	int pid = tasks->count ? tasks->items[0] : target_is_command(target) ? command : -1;
	struct perf_event_attr attr = event_attributes(&event->spec);
	int fd = event_open(&attr, pid, pid < 0 ? sched_getcpu() : -1, 0);

	if (fd < 0)
		return fail("cannot filter %s: %m", event->name);
	if (!fields_set_filter(event, fd))
		return fd;
	close(fd);
	return -1;
}

static int add_events(struct sampler *sampler, const struct sampling_options *options,
		      pid_t command)
{
	sampler->events = options->events.list.items;
	for (size_t i = 0; i < options->sampled.count; i++) {
		const struct event *event = &sampler->events[options->sampled.items[i].event];
		struct stackwell_event spec = options->sampled.items[i].spec;
		AUTO_CLOSE int filter =
			event->filter ? open_filter(event, &options->target, command) : -1;
		int error;

		if (event->filter && filter < 0)
			return -1;
		spec.size = sizeof(spec);
		spec.flags |= event->filter ? STACKWELL_EVENT_FILTERED : 0;
		spec.filter_fd = MAX(filter, 0);
		sampler->event_of[i] = options->sampled.items[i].event;
		if (!sampler->request(sampler, STACKWELL_IOC_ADD_EVENT, &spec))
			continue;
		error = errno;
		if (error == EPERM && what_hides_the_kernel())
			return fail("cannot sample %s: %s forbids it", event->name, who_forbids());
		return fail("cannot sample %s: %s", event->name, why_refused(event, error));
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
		/* Each worker would have its own page tables for all of them. */
		madvise(start, mapped_size(sampler), MADV_DONTFORK);
		*vector_push(&sampler->rings) = (struct ring){ cpu, start, (u8 *)start + page };
	}
	return 0;
}

int sampler_set_up(struct sampler *sampler, const struct sampling_options *options, pid_t command)
{
	AUTO_FREE id_list cpus = { 0 };

	cpus_in_state("present", &cpus);
	if (configure(sampler, options, cpus.count) ||
	    add_targets(sampler, &options->target, command) ||
	    add_events(sampler, options, command))
		return -1;
	return map_rings(sampler, &cpus);
}

int sampler_start(struct sampler *sampler)
{
	if (!sampler->request(sampler, STACKWELL_IOC_START, NULL))
		return 0;
	if (errno == EOPNOTSUPP || errno == ENOENT)
		return fail("this kernel lacks the tracepoints that waits are recorded from");
	return fail("cannot start sampling: %m");
}

int sampler_stop(struct sampler *sampler)
{
	if (!sampler->request(sampler, STACKWELL_IOC_STOP, NULL))
		return 0;
	return errno == EAGAIN ? 1 : fail("cannot stop sampling: %m");
}

int sampler_read_stats(struct sampler *sampler, struct stackwell_stats *stats)
{
	*stats = (struct stackwell_stats){ .size = sizeof(*stats) };
	if (sampler->request(sampler, STACKWELL_IOC_STATS, stats))
		return fail("cannot read the count of lost samples: %m");
	return 0;
}

void sampler_sweep(struct sampler *sampler)
{
	sampler->request(sampler, STACKWELL_IOC_SWEEP, NULL);
}

void sampler_release_files(struct sampler *sampler, u64 before)
{
	struct stackwell_release release = { .size = sizeof(release), .before = before };

	sampler->request(sampler, STACKWELL_IOC_RELEASE, &release);
}

int sampler_describe_file(const struct sampler *sampler, u32 id, bool to_open,
			  struct file_description *file)
{
	struct stackwell_file request = {
		.size = sizeof(request),
		.id = id,
		.flags = to_open ? STACKWELL_FILE_OPEN : 0,
		.path = (uintptr_t)file->path,
		.path_size = sizeof(file->path),
	};
	int result;

	file->path[0] = '\0';
	result = sampler->request(sampler, STACKWELL_IOC_FILE, &request);
	file->is_vdso = !result && request.flags & STACKWELL_FILE_VDSO;
	file->is_moved = !result && request.flags & STACKWELL_FILE_MOVED;
	file->fd = result ? -1 : request.fd;
	return result;
}

int sampler_load_table(const struct sampler *sampler, u32 file, u32 index,
		       const struct table *table)
{
	struct stackwell_table request = {
		.size = sizeof(request),
		.file = file,
		.index = index,
		.nr_rows = table->nr_rows,
		.nr_rules = table->nr_rules,
		.rows = (uintptr_t)table_rows(table),
		.rules = (uintptr_t)table->rules,
	};

	return sampler->request(sampler, STACKWELL_IOC_LOAD_TABLE, &request);
}

int sampler_load_recipe(const struct sampler *sampler, u32 file, const struct recipe *recipe)
{
	struct stackwell_recipe request = {
		.size = sizeof(request),
		.file = file,
		.number = recipe->number,
		.flags = recipe->flags,
		.nr_ops = recipe->nr_ops,
		.ops = (uintptr_t)recipe->ops,
		.code_offset = recipe->code_offset,
		.code_size = recipe->code_size,
	};

	memcpy(request.entries, recipe->entries, sizeof(request.entries));
	return sampler->request(sampler, STACKWELL_IOC_LOAD_RECIPE, &request);
}

int sampler_ask_for_copies(const struct sampler *sampler, u64 image)
{
	struct stackwell_copies request = { .size = sizeof(request), .image = image };

	return sampler->request(sampler, STACKWELL_IOC_COPIES, &request);
}

int sampler_read_code(const struct sampler *sampler, u32 pid, u64 address,
		      u8 to[STACKWELL_CODE_BYTES])
{
	struct stackwell_code request = { .size = sizeof(request),
					  .pid = (s32)pid,
					  .address = address };

	if (sampler->request(sampler, STACKWELL_IOC_CODE, &request))
		return -1;
	memcpy(to, request.bytes, sizeof(request.bytes));
	return 0;
}

bool sampler_knows_file(const struct sampler *sampler, u32 id)
{
	struct stackwell_file request = { .size = sizeof(request), .id = id };

	return !sampler->request(sampler, STACKWELL_IOC_FILE, &request);
}

void sampler_close(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->rings.count; i++)
		munmap(sampler->rings.items[i].control, mapped_size(sampler));
	if (sampler->fd >= 0)
		close(sampler->fd);
}
