// SPDX-License-Identifier: GPL-2.0
/* A reader that breaks the protocol gets an errno, and harms only its own sampler. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "lib/mappings.h"
#include "lib/recipes.h"
#include "lib/test.h"
#include "lib/wrong_reader.h"

static void attach_to_self(struct sampler *sampler)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.flags |= STACKWELL_RUNTIMES;
	sampler_attach(sampler, config, getpid());
}

#define FIRST_STATS_SIZE 128

/* Starts the sampler, which must have come to no harm. */
static void require_it_works(struct sampler *sampler)
{
	sampler_start(sampler, tick_event());
	tick(3);
	require(sampler_finish(sampler).delivered == 3);
}

MODULE_TEST(unknown_calls)
{
	int fd = device_open();
	char byte;

	EXPECT_ERROR(ENOTTY, ioctl(fd, STACKWELL_IOC(NR_IOCTLS), 0));
	EXPECT_ERROR(ENOTTY, ioctl(fd, STACKWELL_IOC(-1), 0));
	EXPECT_ERROR(ENOTTY, ioctl(fd, STACKWELL_IOC_INFO ^ 1 << _IOC_TYPESHIFT, 0));
	EXPECT_ERROR(EINVAL, read(fd, &byte, 1));
	EXPECT_ERROR(EINVAL, write(fd, "x", 1));
}

MODULE_TEST(sizes_and_pointers)
{
	u32 *argument = map_memory(2 * page_size(), MAP_PRIVATE);
	u32 *at_the_edge = argument + page_size() / sizeof(u32) - 1;
	struct sampler sampler;
	int unconfigured = device_open();

	must(mprotect(at_the_edge + 1, page_size(), PROT_NONE));
	attach_to_self(&sampler);
	for (int number = 0; number < NR_IOCTLS; number++) {
		unsigned long request = STACKWELL_IOC(number);
		int fd = request == STACKWELL_IOC_CONFIGURE ? unconfigured : sampler.fd;
		u32 size = ioctl_argument_size(number);

		if (!size)
			continue;
		EXPECT_ERROR(EFAULT, ioctl(fd, request, NULL));
		EXPECT_ERROR(EFAULT, ioctl(fd, request, -4096L));
		*at_the_edge = size;
		EXPECT_ERROR(EFAULT, ioctl(fd, request, at_the_edge));
		memset(argument, 0, page_size());
		EXPECT_ERROR(EINVAL, ioctl(fd, request, argument));
		*argument = (request == STACKWELL_IOC_STATS ? FIRST_STATS_SIZE : size) - 1;
		if (request == STACKWELL_IOC_ADD_EVENT)
			*argument = FIRST_EVENT_SIZE - 1;
		EXPECT_ERROR(EINVAL, ioctl(fd, request, argument));
		*argument = ~0U;
		EXPECT_ERROR(E2BIG, ioctl(fd, request, argument));
		*argument = size + 8;
		((u8 *)argument)[size + 7] = 1;
		EXPECT_ERROR(E2BIG, ioctl(fd, request, argument));
	}
	require_it_works(&sampler);
}

MODULE_TEST(a_longer_argument_from_a_later_reader_is_taken)
{
	struct {
		struct stackwell_info info;
		u64 later[4];
	} longer = { .info.size = sizeof(longer) };

	EXPECT_ERROR(0, ioctl(device_open(), STACKWELL_IOC_INFO, &longer));
	EXPECT_EQ((u32)STACKWELL_ABI_VERSION, longer.info.abi_version);
	EXPECT_TRUE(is_zero(longer.later, sizeof(longer.later)));
	EXPECT_TRUE(is_zero(longer.info.version + strlen(longer.info.version),
			    sizeof(longer.info.version) - strlen(longer.info.version)));
}

MODULE_TEST(an_earlier_readers_stats_are_not_overrun)
{
	struct stackwell_stats stats = { .size = FIRST_STATS_SIZE, .escaped_programs = 77 };
	struct sampler sampler;

	attach_to_self(&sampler);
	sampler_start(&sampler, tick_event());
	tick(3);
	must(ioctl(sampler.fd, STACKWELL_IOC_STATS, &stats));
	EXPECT_EQ(3U, stats.taken);
	EXPECT_EQ(77U, stats.escaped_programs);
}

MODULE_TEST(calls_out_of_order)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler = { .fd = device_open(), .config = config };
	struct space space;

	EXPECT_ERROR(EBADFD, sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, getpid()));
	EXPECT_ERROR(EBADFD, sampler_add_event(&sampler, tick_event()));
	EXPECT_ERROR(EBADFD, space_make(&sampler, getpid(), &space));
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_START, 0));
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_STOP, 0));
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_SWEEP, 0));
	EXPECT_ERROR(EBADFD, mmap(NULL, page_size() + config.ring_size, PROT_READ, MAP_SHARED,
				  sampler.fd, 0));

	must(ioctl(sampler.fd, STACKWELL_IOC_CONFIGURE, &config));
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_CONFIGURE, &config));
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_STOP, 0));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, getpid()));
	must(sampler_add_event(&sampler, software_event(PERF_COUNT_SW_DUMMY, 1)));
	EXPECT_ERROR(EBADFD, sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, getppid()));

	sampler_start(&sampler, tick_event());
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_START, 0));
	tick(1);
	sampler_stop(&sampler);
	EXPECT_ERROR(EBADFD, ioctl(sampler.fd, STACKWELL_IOC_STOP, 0));
	EXPECT_EQ(1U, sampler_audit(&sampler).delivered);
}

#define EXPECT_BAD_CONFIG(field, value)                                                   \
	do {                                                                              \
		struct stackwell_config config = sampler.config;                          \
                                                                                          \
		config.field = (value);                                                   \
		EXPECT_ERROR(EINVAL, ioctl(sampler.fd, STACKWELL_IOC_CONFIGURE, &config)) \
		TH_LOG("for %s = %s", #field, #value);                                    \
	} while (0)

MODULE_TEST(bad_configurations)
{
	struct sampler sampler = { .fd = device_open() };

	sampler.config = default_config(STACKWELL_SCOPE_TASKS);
	EXPECT_BAD_CONFIG(flags, 1U << NR_CONFIG_FLAGS);
	EXPECT_BAD_CONFIG(flags, 1U << 31);
	EXPECT_BAD_CONFIG(scope, STACKWELL_SCOPE_COMMAND + 1);
	EXPECT_BAD_CONFIG(reserved, 1);
	EXPECT_BAD_CONFIG(max_waits, 8);
	EXPECT_BAD_CONFIG(max_waits, 100);
	EXPECT_BAD_CONFIG(max_waits, 1U << 31);
	EXPECT_BAD_CONFIG(ring_size, 0);
	EXPECT_BAD_CONFIG(ring_size, page_size() / 2);
	EXPECT_BAD_CONFIG(ring_size, 3 * page_size());
	EXPECT_BAD_CONFIG(ring_size, 2048 * MIB);
	EXPECT_BAD_CONFIG(ring_size, 1ULL << 63);
	EXPECT_EQ(0U, module_info().buffer_bytes);

	must(ioctl(sampler.fd, STACKWELL_IOC_CONFIGURE, &sampler.config));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, getpid()));
	require_it_works(&sampler);
}

MODULE_TEST(bad_targets)
{
	struct stackwell_target reserved = { sizeof(reserved), STACKWELL_TARGET_CPU, 0, 1 };
	struct sampler tasks, cpus;

	attach_to_self(&tasks);
	sampler_open(&cpus, default_config(STACKWELL_SCOPE_CPUS));
	for (int type = STACKWELL_TARGET_PROCESS; type <= STACKWELL_TARGET_THREAD; type++) {
		EXPECT_ERROR(ESRCH, sampler_add_target(&tasks, type, INT_MAX));
		EXPECT_ERROR(ESRCH, sampler_add_target(&tasks, type, 0));
		EXPECT_ERROR(ESRCH, sampler_add_target(&tasks, type, -1));
		EXPECT_ERROR(EINVAL, sampler_add_target(&cpus, type, getpid()));
	}
	EXPECT_ERROR(EINVAL, sampler_add_target(&tasks, STACKWELL_TARGET_CGROUP + 1, 0));
	EXPECT_ERROR(EINVAL, sampler_add_target(&cpus, STACKWELL_TARGET_CPU, -1));
	EXPECT_ERROR(EINVAL,
		     sampler_add_target(&cpus, STACKWELL_TARGET_CPU, (int)module_info().nr_cpus));
	EXPECT_ERROR(EBADF, sampler_add_target(&cpus, STACKWELL_TARGET_CGROUP, -1));
	EXPECT_ERROR(EBADF, sampler_add_target(&cpus, STACKWELL_TARGET_CGROUP, cpus.fd));
	EXPECT_ERROR(EINVAL, ioctl(cpus.fd, STACKWELL_IOC_ADD_TARGET, &reserved));
	require_it_works(&tasks);
}

/* The system call checks these for perf. For a kernel counter, only the module can. */
MODULE_TEST(bad_events)
{
	const u64 rates[] = { 0, 100001, 1ULL << 32, ~0ULL };
	struct stackwell_event event = clock_event(SECOND);
	struct sampler sampler;

	attach_to_self(&sampler);
	EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, clock_event(0)));
	EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, clock_event(1ULL << 63)));
	event.flags = STACKWELL_EVENT_PER_THREAD << 1;
	EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, event));
	event.flags = STACKWELL_EVENT_FREQUENCY;
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		event.period = rates[i];
		EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, event))
		TH_LOG("for %llu Hz", rates[i]);
	}
	event = clock_event(SECOND);
	event.type = INT_MAX;
	EXPECT_ERROR(refusal_of_pmu_event(ENOENT), sampler_add_event(&sampler, event));
	require_it_works(&sampler);
}

MODULE_TEST(too_many_events)
{
	struct sampler sampler;

	attach_to_self(&sampler);
	for (int i = 0; i < STACKWELL_MAX_EVENTS; i++)
		must(sampler_add_event(&sampler, clock_event(SECOND)));
	EXPECT_ERROR(ENOSPC, sampler_add_event(&sampler, clock_event(SECOND)));
}

MODULE_TEST(unknown_ids)
{
	struct sampler sampler;
	struct space space;
	struct file file;

	attach_to_self(&sampler);
	EXPECT_ERROR(ENOENT, space_get(&sampler, ~0U, &space));
	EXPECT_ERROR(ESRCH, space_make(&sampler, INT_MAX, &space));
	EXPECT_ERROR(ENOENT, file_get(&sampler, 0, 0, &file));
	EXPECT_ERROR(ENOENT, file_get(&sampler, ~0U, 0, &file));
	EXPECT_ERROR(EINVAL, file_get(&sampler, file_id_of(&sampler, getpid(), own_path()),
				      1U << 31, &file));
}

MODULE_TEST(a_descriptor_that_cannot_be_told_is_not_left_open)
{
	struct file *file = map_memory(sizeof(*file), MAP_PRIVATE);
	struct sampler sampler;
	int free_descriptor;

	attach_to_self(&sampler);
	must(file_get(&sampler, file_id_of(&sampler, getpid(), own_path()), STACKWELL_FILE_OPEN,
		      file));
	free_descriptor = file->head.fd;
	close(free_descriptor);
	file->head.path = (uintptr_t)(char[PATH_MAX]){ 0 };
	must(mprotect(file, sizeof(*file), PROT_READ));
	EXPECT_ERROR(EFAULT, ioctl(sampler.fd, STACKWELL_IOC_FILE, &file->head));
	EXPECT_ERROR(EBADF, fcntl(free_descriptor, F_GETFD));
}

MODULE_TEST(odd_mappings)
{
	struct sampler sampler;
	size_t page = page_size(), ring, right;
	void *mapped;

	attach_to_self(&sampler);
	ring = sampler.config.ring_size;
	right = page + ring;
	for (const size_t *size = (size_t[]){ page, ring, right + page, page + 3 * ring, 0 }; *size;
	     size++)
		EXPECT_ERROR(EINVAL, mmap(NULL, *size, PROT_READ, MAP_SHARED, sampler.fd, 0));
	EXPECT_ERROR(EINVAL, mmap(NULL, right, PROT_READ | PROT_WRITE, MAP_PRIVATE, sampler.fd, 0));
	EXPECT_NE(0, error_of(mmap(NULL, right, PROT_READ, MAP_SHARED, sampler.fd,
				   (off_t)(module_info().nr_cpus * page))));
	/* CPU 0 again, if the number were cut to 32 bits. */
	EXPECT_NE(0, error_of(mmap(NULL, right, PROT_READ, MAP_SHARED, sampler.fd,
				   (off_t)page << 32)));

	mapped = mmap(NULL, right, PROT_READ, MAP_SHARED, sampler.fd, 0);
	ASSERT_NE(MAP_FAILED, mapped);
	EXPECT_ERROR(EFAULT, mremap(mapped, right, 4 * right, MREMAP_MAYMOVE));
	must(munmap(mapped, right));
	require_it_works(&sampler);
}

MODULE_TEST(a_scribbled_ring_costs_only_its_own_samples)
{
	const u64 lies[] = {
		1, 8, -8ULL, -1ULL, 1ULL << 63, 1ULL << 32, 256 * KIB, -256 * KIB + 8
	};
	struct sampler victim, bystander;
	struct simple_recipe recipe;
	struct stackwell_stats stats;
	struct stackwell_ring *ring;

	run_on_cpu(0);
	attach_to_self(&victim);
	attach_to_self(&bystander);
	sampler_start(&victim, tick_event());
	sampler_start(&bystander, tick_event());
	ring = victim.rings[0].control;
	toy_build(100);
	toy_recipe_init(&recipe, file_id_of(&victim, getpid(), own_path()), 0);
	must(recipe_load(&victim, &recipe.head));
	for (size_t i = 0; i < COUNT_OF(lies); i++) {
		u64 head = ring->head;

		memset(ring, 0xa5, page_size() + victim.config.ring_size);
		ring->tail = head + lies[i];
		ring->head = lies[i];
		tick(2);
	}
	sampler_stop(&victim);
	stats = sampler_stats(&victim);
	EXPECT_EQ(2 * COUNT_OF(lies), stats.taken);
	EXPECT_EQ(stats.taken, stats.delivered + stats_lost(&stats));
	EXPECT_EQ(2 * COUNT_OF(lies), sampler_finish(&bystander).delivered);
}

struct meddler {
	struct sampler sampler;
	u64 seed;
	u32 loaded;
};

/* Until the descriptor is no longer the device's. */
static void *load_recipes_and_sweep(void *argument)
{
	struct meddler *meddler = argument;
	struct simple_recipe recipe;

	do {
		random_recipe_init(&recipe, 1 + random_below(&meddler->seed, 6), &meddler->seed);
		meddler->loaded += !recipe_load(&meddler->sampler, &recipe.head);
		sleep_for(MILLISECOND);
	} while (error_of(ioctl(meddler->sampler.fd, STACKWELL_IOC_SWEEP, 0)) != ENOTTY);
	return NULL;
}

MODULE_TEST(recipes_race_with_samples_sweeps_and_closing)
{
	int null = (int)must(open("/dev/null", O_RDONLY));
	u32 loaded = 0, with_runtime = 0;

	must(parameter_set("max_stack", 200));
	toy_build(100);
	for (u64 round = 0; round < 12; round++) {
		struct meddler meddlers[2];
		pthread_t threads[COUNT_OF(meddlers)];
		struct sampler sampler;
		struct sample sample;

		attach_to_self(&sampler);
		sampler_start(&sampler, tick_event());
		for (size_t i = 0; i < COUNT_OF(meddlers); i++) {
			meddlers[i] = (struct meddler){ sampler, 1 + 2 * round + i, 0 };
			require(!pthread_create(&threads[i], NULL, load_recipes_and_sweep,
						&meddlers[i]));
		}
		for (int i = 0; i < 30; i++) {
			tick(1);
			sampler_wait(&sampler, &sample);
			with_runtime += !!sample.runtime;
			if (sample.runtime && sample.runtime->number == TOY_NUMBER)
				toy_check(&sample);
			sleep_for(MILLISECOND);
		}
		for (u32 cpu = 0; cpu < sampler.nr_rings; cpu++)
			ring_unmap(&sampler.rings[cpu]);
		must(dup2(null, sampler.fd));
		for (size_t i = 0; i < COUNT_OF(meddlers); i++) {
			require(!pthread_join(threads[i], NULL));
			loaded += meddlers[i].loaded;
		}
		sampler_close(&sampler);
	}
	EXPECT_GT(loaded, 0U);
	EXPECT_GT(with_runtime, 0U);
	EXPECT_EQ(0U, module_info().buffer_bytes);
}

MODULE_TEST(random_calls)
{
	struct call_counts counts = { 0 };
	u64 seed = 1;

	must(parameter_set("max_cpu_percent", DEFAULT_MAX_CPU_PERCENT));
	must(parameter_set("max_stack", 100));
	toy_build(50);
	for (int round = 0; round < 12; round++)
		make_wrong_calls(&seed, 150, &counts);
	/* Otherwise the calls were too wrong, or too right, to test anything. */
	for (int number = 0; number < NR_IOCTLS; number++) {
		EXPECT_GT(counts.accepted[number], 0U)
		TH_LOG("for ioctl %d", number);
		EXPECT_GT(counts.refused[number], 0U)
		TH_LOG("for ioctl %d", number);
	}
	EXPECT_EQ(0U, module_info().buffer_bytes);
}

TEST_HARNESS_MAIN
