// SPDX-License-Identifier: GPL-2.0
#include "lib/sampler.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct stackwell_config default_config(enum stackwell_scope scope)
{
	return (struct stackwell_config){
		.size = sizeof(struct stackwell_config),
		.flags = STACKWELL_FRAME_POINTERS,
		.scope = scope,
		.max_stack = parameter_get("max_stack"),
		.ring_size = 256 * KIB,
		.max_table_bytes = MIB,
	};
}

int sampler_try_open(struct sampler *sampler, struct stackwell_config config)
{
	int error;

	*sampler = (struct sampler){ .fd = device_open(), .config = config };
	error = error_of(ioctl(sampler->fd, STACKWELL_IOC_CONFIGURE, &config));
	if (!error)
		return 0;
	close(sampler->fd);
	errno = error;
	return -1;
}

void sampler_open(struct sampler *sampler, struct stackwell_config config)
{
	must(sampler_try_open(sampler, config));
}

void sampler_close(struct sampler *sampler)
{
	for (u32 cpu = 0; cpu < sampler->nr_rings; cpu++)
		ring_unmap(&sampler->rings[cpu]);
	free(sampler->rings);
	must(close(sampler->fd));
	*sampler = (struct sampler){ .fd = -1 };
}

int sampler_add_target(struct sampler *sampler, enum stackwell_target_type type, int id)
{
	struct stackwell_target target = { .size = sizeof(target), .type = type, .id = id };

	return ioctl(sampler->fd, STACKWELL_IOC_ADD_TARGET, &target);
}

int sampler_add_event(struct sampler *sampler, struct stackwell_event event)
{
	event.size = sizeof(event);
	return ioctl(sampler->fd, STACKWELL_IOC_ADD_EVENT, &event);
}

int sampler_map(struct sampler *sampler)
{
	struct stackwell_info info = { .size = sizeof(info) };

	must(ioctl(sampler->fd, STACKWELL_IOC_INFO, &info));
	sampler->nr_rings = info.nr_cpus;
	sampler->rings = allocate(info.nr_cpus * sizeof(struct ring));
	for (int cpu = 0; cpu < (int)info.nr_cpus; cpu++) {
		if (!access(text("/sys/devices/system/cpu/cpu%d", cpu), F_OK) &&
		    ring_map(&sampler->rings[cpu], sampler->fd, cpu, sampler->config.ring_size))
			return -1;
	}
	return 0;
}

void sampler_start(struct sampler *sampler, struct stackwell_event event)
{
	must(sampler_add_event(sampler, event));
	must(sampler_map(sampler));
	must(ioctl(sampler->fd, STACKWELL_IOC_START, 0));
}

void sampler_attach(struct sampler *sampler, struct stackwell_config config, pid_t pid)
{
	struct stackwell_space space = { .size = sizeof(space), .pid = pid };

	sampler_open(sampler, config);
	must(sampler_add_target(sampler, STACKWELL_TARGET_PROCESS, pid));
	must(ioctl(sampler->fd, STACKWELL_IOC_SPACE, &space));
}

void sampler_stop(struct sampler *sampler)
{
	int result;

	while ((result = ioctl(sampler->fd, STACKWELL_IOC_STOP, 0)) && errno == EAGAIN &&
	       sampler->config.flags & STACKWELL_STOP_IN_STEPS)
		sampler_drain(sampler);
	must(result);
}

static void check_against_config(const struct sample *sample, const struct stackwell_config *config)
{
	require(sample_nr_frames(sample) <= config->max_stack);
	require(sample->runtime_depth <= config->max_stack);
	require(config->flags & STACKWELL_READER_RESUMES || !sample->resume);
	require(config->flags & STACKWELL_WAKERS || sample->head.kind != STACKWELL_KIND_WAKER);
	require(config->flags & STACKWELL_CGROUPS || !sample->head.cgroup);
	require(config->flags & STACKWELL_THROTTLING || !sample->throttled_at);
	require(config->flags & STACKWELL_RUNTIMES ||
		!(sample->runtime || sample->has_thread_pointer));
}

bool sampler_read(struct sampler *sampler, struct sample *sample)
{
	for (u32 tried = 0; tried < sampler->nr_rings; tried++) {
		u32 cpu = sampler->turn++ % sampler->nr_rings;

		if (ring_read(&sampler->rings[cpu], sample)) {
			check_against_config(sample, &sampler->config);
			sample->cpu = (int)cpu;
			sampler->received++;
			return true;
		}
	}
	return false;
}

void sampler_wait(struct sampler *sampler, struct sample *sample)
{
	struct pollfd device = { .fd = sampler->fd, .events = POLLIN };

	while (!sampler_read(sampler, sample))
		must(poll(&device, 1, 10));
}

u64 sampler_drain(struct sampler *sampler)
{
	struct sample sample;
	u64 count = 0;

	while (sampler_read(sampler, &sample))
		count++;
	return count;
}

struct stackwell_stats sampler_stats(const struct sampler *sampler)
{
	struct stackwell_stats stats = { .size = sizeof(stats) };

	must(ioctl(sampler->fd, STACKWELL_IOC_STATS, &stats));
	return stats;
}

u64 stats_lost(const struct stackwell_stats *stats)
{
	u64 lost = 0;

	for (size_t cause = 0; cause < COUNT_OF(stats->lost); cause++)
		lost += stats->lost[cause];
	return lost;
}

struct stackwell_stats sampler_audit(struct sampler *sampler)
{
	struct stackwell_stats stats;

	sampler_drain(sampler);
	stats = sampler_stats(sampler);
	if (stats.taken != stats.delivered + stats_lost(&stats) ||
	    stats.delivered != sampler->received)
		fail("%llu samples taken, %llu delivered, %llu lost, %llu received", stats.taken,
		     stats.delivered, stats_lost(&stats), sampler->received);
	return stats;
}

struct stackwell_stats sampler_finish(struct sampler *sampler)
{
	struct stackwell_stats stats;

	sampler_stop(sampler);
	stats = sampler_audit(sampler);
	sampler_close(sampler);
	return stats;
}
