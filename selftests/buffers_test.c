// SPDX-License-Identifier: GPL-2.0
/* The module's memory: sized by the parameters, there only for samplers, and refused gently. */
#include "lib/cgroup.h"
#include "lib/test.h"

#define GROUP "stackwell-buffers"

/* A buffer up to this size need not come from vmalloc(). */
#if defined(__powerpc64__)
#define LARGEST_KMALLOC (16U << 20)
#else
#define LARGEST_KMALLOC (page_size() << 10)
#endif

static u64 buffer_bytes_for(long max_stack, long max_contexts)
{
	struct sampler sampler;
	u64 bytes;

	must(parameter_set("max_stack", max_stack));
	must(parameter_set("max_contexts", max_contexts));
	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	bytes = module_info().buffer_bytes;
	sampler_close(&sampler);
	return bytes;
}

/* The kernel's own account of what the module has allocated. */
static u64 vmalloc_bytes(void)
{
	char *areas = read_file("/proc/vmallocinfo", NULL), *rest = areas, *line;
	u64 total = 0;

	while ((line = strsep(&rest, "\n"))) {
		if (strstr(line, "[stackwell]"))
			total += strtoull(strchr(line, ' '), NULL, 10);
	}
	free(areas);
	return total;
}

MODULE_TEST(size_follows_max_stack)
{
	const long values[] = { 0, 4096, 16384, 131100, 655360 };
	u64 nr_cpus = sysconf(_SC_NPROCESSORS_ONLN), before = 0;

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		u64 bytes = buffer_bytes_for(values[i], DEFAULT_MAX_CONTEXTS);

		EXPECT_GT(bytes, before);
		EXPECT_GE(bytes, nr_cpus * values[i] * sizeof(u64));
		before = bytes;
	}
	EXPECT_LT(buffer_bytes_for(4096, DEFAULT_MAX_CONTEXTS), before / 10);
}

MODULE_TEST(size_follows_max_contexts)
{
	EXPECT_GE(buffer_bytes_for(128, 1000), buffer_bytes_for(128, 0) + 998 * sizeof(u64));
}

MODULE_TEST(buffers_last_from_the_first_sampler_to_the_last)
{
	u64 idle = vmalloc_bytes(), bytes;
	struct sampler first, last;

	must(parameter_set("max_stack", 131100));
	EXPECT_EQ(0U, module_info().buffer_bytes);
	sampler_open(&first, default_config(STACKWELL_SCOPE_CPUS));
	bytes = module_info().buffer_bytes;
	if (bytes / sysconf(_SC_NPROCESSORS_ONLN) > LARGEST_KMALLOC)
		EXPECT_GE(vmalloc_bytes(), idle + bytes / 2);

	sampler_open(&last, default_config(STACKWELL_SCOPE_CPUS));
	EXPECT_EQ(bytes, module_info().buffer_bytes);
	sampler_close(&first);
	EXPECT_EQ(bytes, module_info().buffer_bytes);
	sampler_close(&last);
	EXPECT_EQ(0U, module_info().buffer_bytes);
	EXPECT_EQ(idle, vmalloc_bytes());
}

MODULE_TEST(a_failed_allocation_is_told_once_and_leaves_nothing)
{
	u64 wanted = buffer_bytes_for(655360, DEFAULT_MAX_CONTEXTS), idle = vmalloc_bytes();
	int log = kernel_log_open(), second_look = kernel_log_open();
	struct sampler sampler;

	cgroup_create(GROUP);
	/* Some of the buffers fit, and have to be given back. */
	cgroup_limit_memory(GROUP, wanted * 3 / 4);
	cgroup_enter(GROUP, getpid());
	EXPECT_ERROR(ENOMEM, sampler_try_open(&sampler, default_config(STACKWELL_SCOPE_CPUS)));
	cgroup_enter("", getpid());
	cgroup_remove(GROUP);

	EXPECT_EQ(1, kernel_log_count(log, "stackwell"));
	EXPECT_EQ(1, kernel_log_count(second_look, text("%llu", wanted)));
	EXPECT_EQ(0U, module_info().buffer_bytes);
	EXPECT_EQ(idle, vmalloc_bytes());
	EXPECT_EQ(wanted, buffer_bytes_for(655360, DEFAULT_MAX_CONTEXTS));
}

MODULE_TEST(rings_that_cannot_be_had_leave_nothing)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_CPUS);
	u64 idle = vmalloc_bytes();
	struct sampler sampler;

	config.ring_size = 32 * MIB;
	cgroup_create(GROUP);
	cgroup_limit_memory(GROUP, 16 * MIB);
	cgroup_enter(GROUP, getpid());
	EXPECT_ERROR(ENOMEM, sampler_try_open(&sampler, config));
	cgroup_enter("", getpid());
	cgroup_remove(GROUP);
	EXPECT_EQ(idle, vmalloc_bytes());
	EXPECT_ERROR(0, parameter_set("max_stack", 1));
}

static void sample_until_killed(void *unused __attribute__((unused)))
{
	struct sampler sampler;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&sampler, clock_event(10 * MILLISECOND));
	subject_pause(0);
}

MODULE_TEST(a_killed_reader_leaves_nothing)
{
	u64 idle = vmalloc_bytes();
	struct subject reader;

	subject_fork(&reader, sample_until_killed, NULL);
	subject_await(&reader);
	EXPECT_ERROR(EWOULDBLOCK, module_unload());
	subject_kill(&reader);
	/* A snapshot of the reader itself may keep its mapped rings a moment longer. */
	while (read_number("/sys/module/stackwell/refcnt"))
		sleep_for(MILLISECOND);
	EXPECT_EQ(0U, module_info().buffer_bytes);
	EXPECT_EQ(idle, vmalloc_bytes());
}

MODULE_TEST(a_mapped_ring_keeps_its_sampler)
{
	struct sampler sampler;
	struct sample sample;

	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&sampler, tick_event());
	close(sampler.fd);
	EXPECT_ERROR(EWOULDBLOCK, module_unload());
	tick(1);
	EXPECT_TRUE(sampler_read(&sampler, &sample));
	for (u32 cpu = 0; cpu < sampler.nr_rings; cpu++)
		ring_unmap(&sampler.rings[cpu]);
	EXPECT_EQ(0U, module_info().buffer_bytes);
}

TEST_HARNESS_MAIN
