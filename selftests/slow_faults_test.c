// SPDX-License-Identifier: GPL-2.0
/* Every allocation and user copy failing in turn. Needs the debug kernel's fault injection. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "lib/ladder.h"
#include "lib/mappings.h"
#include "lib/recipes.h"
#include "lib/test.h"

static void set_fault_option(const char *injector, const char *option, const char *value)
{
	must(write_file(text("/sys/kernel/debug/%s/%s", injector, option), value));
}

static void prepare_injection(void)
{
	set_fault_option("failslab", "ignore-gfp-wait", "N");
	set_fault_option("failslab", "verbose", "0");
	set_fault_option("fail_page_alloc", "ignore-gfp-wait", "N");
	set_fault_option("fail_page_alloc", "ignore-gfp-highmem", "N");
	set_fault_option("fail_page_alloc", "min-order", "0");
	set_fault_option("fail_page_alloc", "verbose", "0");
	set_fault_option("fail_usercopy", "verbose", "0");
}

static int countdown;

static void fail_the_nth(int nth)
{
	const char *number = text("%d", nth);

	must(pwrite(countdown, number, strlen(number), 0));
}

/* Ends the countdown, and returns whether it had run out. */
static bool has_failed(void)
{
	char left[16] = "";

	/* The read is a user copy itself, which fails if the countdown is at 1. */
	if (pread(countdown, left, sizeof(left) - 1, 0) < 0)
		return false;
	while (pwrite(countdown, "0", 1, 0) < 0)
		continue;
	return left[0] == '0';
}

struct life {
	struct sampler sampler;
	struct stackwell_event tick;
	u64 code; /* of a file in memory: a fault in an open() of the guest's 9p root breaks it */
	struct simple_table table;
	struct simple_recipe recipe;
	struct space space;
	struct file file;
	bool is_over;
};

static int configure(struct life *life)
{
	return ioctl(life->sampler.fd, STACKWELL_IOC_CONFIGURE, &life->sampler.config);
}

static int add_target(struct life *life)
{
	if (life->sampler.config.scope == STACKWELL_SCOPE_CPUS)
		return sampler_add_target(&life->sampler, STACKWELL_TARGET_CPU, 0);
	return sampler_add_target(&life->sampler, STACKWELL_TARGET_PROCESS, getpid());
}

static int add_event(struct life *life)
{
	struct stackwell_event event = life->tick;

	event.data_size = STACKWELL_MAX_EVENT_DATA;
	if (life->sampler.config.scope == STACKWELL_SCOPE_TASKS)
		event.flags |= STACKWELL_EVENT_PER_THREAD;
	return sampler_add_event(&life->sampler, event);
}

static int make_space(struct life *life)
{
	return space_make(&life->sampler, getpid(), &life->space);
}

static u32 code_file(const struct life *life)
{
	const struct stackwell_mapping *mapping = space_find(&life->space, life->code);

	require(mapping);
	return mapping->file;
}

static int open_file(struct life *life)
{
	int result = file_get(&life->sampler, code_file(life), STACKWELL_FILE_OPEN, &life->file);

	return result ?: close(life->file.head.fd);
}

static int load_table(struct life *life)
{
	simple_table_init(&life->table, code_file(life), (struct function){ 1, 2 },
			  STACKWELL_RULE_NONE);
	return table_load(&life->sampler, &life->table.head);
}

static int load_recipe(struct life *life)
{
	toy_recipe_init(&life->recipe, code_file(life), 0);
	return recipe_load(&life->sampler, &life->recipe.head);
}

static int map_ring(struct life *life)
{
	return ring_map(life->sampler.rings, life->sampler.fd, 0, life->sampler.config.ring_size);
}

static int start(struct life *life)
{
	return ioctl(life->sampler.fd, STACKWELL_IOC_START, 0);
}

static int stop(struct life *life)
{
	return ioctl(life->sampler.fd, STACKWELL_IOC_STOP, 0);
}

static int open_device(struct life *life)
{
	life->sampler.fd = open(DEVICE_PATH, O_RDWR);
	return life->sampler.fd;
}

struct step {
	const char *name;
	int (*take)(struct life *life);
};

static const struct step steps[] = {
	{ "open", open_device },
	{ "CONFIGURE", configure },
	{ "ADD_TARGET", add_target },
	{ "ADD_EVENT", add_event },
	{ "SPACE", make_space },
	{ "FILE", open_file },
	{ "LOAD_TABLE", load_table },
	{ "LOAD_RECIPE", load_recipe },
	{ "mmap", map_ring },
	{ "START", start },
	{ "STOP", stop },
};

/* A refused call must work when it is repeated. Only a refused START ends the sampler. */
static bool step_with_a_fault(struct life *life, const struct step *step, int nth, int *refusals)
{
	bool injected;
	int error;

	fail_the_nth(nth);
	error = error_of(step->take(life));
	injected = has_failed();
	if (!error)
		return injected;
	if (!injected || (error != ENOMEM && error != EFAULT))
		fail("%s with fault %d: %s", step->name, nth, strerror(error));
	++*refusals;
	if (step->take == start)
		life->is_over = true;
	else if (step->take(life) < 0)
		fail("%s after fault %d: %s", step->name, nth, strerror(errno));
	return true;
}

/* A sampler's whole life, with the @nth of every step's faults. Returns whether any had one. */
static bool live(struct life *life, struct stackwell_config config, int nth, int *refusals)
{
	struct sample sample;
	bool injected = false;
	int ticks = 0;

	life->sampler = (struct sampler){ .config = config, .nr_rings = 1 };
	life->sampler.rings = allocate(sizeof(struct ring));
	life->is_over = false;
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		injected |= step_with_a_fault(life, &steps[i], nth, refusals);
		if (life->is_over)
			break;
		if (steps[i].take != start)
			continue;
		sampler_drain(&life->sampler);
		tick(1);
		while (sampler_read(&life->sampler, &sample))
			ticks += sample.head.kind == STACKWELL_KIND_EVENT;
		require(ticks == 1 ||
			stats_lost((struct stackwell_stats[]){ sampler_stats(&life->sampler) }));
	}
	sampler_audit(&life->sampler);
	sampler_close(&life->sampler);
	require(!module_info().buffer_bytes);
	return injected;
}

static u64 map_scratch_code(void)
{
	int file;
	long code;

	mount_scratch();
	copy_file(own_path(), SCRATCH "/code");
	file = (int)must(open(SCRATCH "/code", O_RDONLY));
	code = must(mmap(NULL, page_size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0));
	close(file);
	return code;
}

FIXTURE(faults){};

FIXTURE_VARIANT(faults)
{
	enum stackwell_scope scope;
	u32 flags;
};

FIXTURE_VARIANT_ADD(faults, cpus){ STACKWELL_SCOPE_CPUS, STACKWELL_READER_JOINS };
FIXTURE_VARIANT_ADD(faults, tasks_and_waits){
	STACKWELL_SCOPE_TASKS, STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES
};

FIXTURE_SETUP(faults)
{
	module_prepare();
	prepare_injection();
}

FIXTURE_TEARDOWN(faults)
{
}

TEST_F_TIMEOUT(faults, each_in_turn, 1200)
{
	struct life life = { .tick = tick_event(), .code = map_scratch_code() };
	struct stackwell_config config;
	int nth = 1, refusals = 0;

	must(parameter_set("max_stack", 100));
	config = default_config(variant->scope);
	config.flags = variant->flags | STACKWELL_RUNTIMES;
	config.ring_size = 4 * page_size();
	config.min_wait_ns = SECOND;
	run_on_cpu(0);
	/* Or the faults would go to this program's own page faults. */
	must(mlockall(MCL_CURRENT | MCL_FUTURE));
	countdown = (int)must(open("/proc/thread-self/fail-nth", O_RDWR));
	while (live(&life, config, nth, &refusals))
		nth++;
	TH_LOG("%d calls refused; the longest had %d places to fail", refusals, nth - 1);
	EXPECT_GT(refusals, 20);
}

/* A worker is named after the queue that it served last. Returns how many there are. */
static int make_workers_fail(const char *setting)
{
	int count = 0;
	glob_t names;

	require(!glob("/proc/[0-9]*/comm", 0, NULL, &names));
	for (size_t i = 0; i < names.gl_pathc; i++) {
		char name[64] = "", *path = names.gl_pathv[i];
		int fd = open(path, O_RDONLY);

		if (read(fd, name, sizeof(name) - 1) > 0 && strstr(name, "kworker/") &&
		    (strstr(name, "stackwell") || setting[0] == '0')) {
			*strrchr(path, '/') = '\0';
			count += !write_file(text("%s/make-it-fail", path), setting);
		}
		close(fd);
	}
	globfree(&names);
	return count;
}

TEST(files_can_be_opened_though_the_keeper_gets_no_memory)
{
	struct sampler sampler;
	struct sample sample;
	struct file file;
	int marked = 0;

	module_prepare();
	prepare_injection();
	set_fault_option("failslab", "task-filter", "Y");
	set_fault_option("failslab", "times", "-1");
	set_fault_option("failslab", "probability", "30");
	for (int round = 0; round < 20; round++) {
		struct ladder ladder;

		ladder_start(&ladder, 10);
		sampler_open(&sampler, default_config(STACKWELL_SCOPE_TASKS));
		must(sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, ladder.process.pid));
		sampler_start(&sampler, user_clock_event(10 * MILLISECOND));
		ladder_wait(&ladder, &sampler, &sample);
		must(file_get(&sampler, STACKWELL_FRAME_FILE(sample.head.ip), STACKWELL_FILE_OPEN,
			      &file));
		must(close(file.head.fd));
		ladder_expect_whole(&ladder, &sampler, 1);
		sampler_finish(&sampler);
		subject_kill(&ladder.process);
		marked += make_workers_fail("1");
	}
	set_fault_option("failslab", "probability", "0");
	make_workers_fail("0");
	EXPECT_GT(marked, 0);
}

TEST_HARNESS_MAIN
