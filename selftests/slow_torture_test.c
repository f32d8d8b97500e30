// SPDX-License-Identifier: GPL-2.0
/*
 * Everything at once, for the debug kernel to judge: the guest's gate fails on any report of its.
 * The test itself checks every record, every sum, and every chain of two programs that it knows.
 *
 * STACKWELL_TORTURE_SECONDS sets the length, and STACKWELL_TORTURE_SEED the choices.
 *
 * guest: nodes=2
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "lib/cgroup.h"
#include "lib/kernel_symbols.h"
#include "lib/ladder.h"
#include "lib/mappings.h"
#include "lib/probes.h"
#include "lib/recipes.h"
#include "lib/storms.h"
#include "lib/test.h"
#include "lib/toy_jit.h"
#include "lib/wrong_reader.h"

#define DEFAULT_SECONDS 1200
#define ROUND_SECONDS 60
#define LOADS_PER_ROUND 50
#define LOADS_IN_A_STORM 4
#define NR_SAMPLERS 8
#define GROUP "stackwell-torture"
#define BRIEF_GROUP GROUP "/brief"

enum tally {
	SAMPLERS_AUDITED,
	SAMPLERS_KILLED,
	SAMPLES_TAKEN,
	SAMPLES_LOST,
	SAMPLES_OF_WAITS,
	SAMPLES_OF_WAKERS,
	SAMPLES_OF_PROBES,
	SAMPLES_WITH_DATA,
	SAMPLES_OF_BRIEF_CGROUPS,
	SAMPLES_IN_INTERRUPTS,
	SAMPLES_OF_BREAKPOINTS,
	STACK_COPIES,
	KNOWN_CHAINS_WHOLE,
	KNOWN_CHAINS_SWAPPED_OUT,
	TABLES_LOADED,
	RECIPES_LOADED,
	SAMPLES_OF_RUNTIMES,
	SAMPLES_OF_NAMED_CODE,
	WRONG_READERS,
	PARAMETER_WRITES,
	SPELLS_OF_DEFERRING,
	CPUS_CYCLED,
	UNLOADS_REFUSED,
	LOADS,
	STORM_ROUNDS,
	SERVER_LOADS,
	PROGRAMS_PROBED,
	PAGES_HIDDEN,
	NR_TALLIES
};

static const char *const tally_names[NR_TALLIES] = {
	"samplers audited",
	"samplers killed",
	"samples taken",
	"samples lost",
	"samples of waits",
	"samples of wakers",
	"samples of probes",
	"samples with data",
	"samples of brief cgroups",
	"samples in interrupts",
	"samples of breakpoints",
	"stack copies",
	"known chains whole",
	"known chains swapped out",
	"tables loaded",
	"recipes loaded",
	"samples of runtimes",
	"samples of named code",
	"wrong readers",
	"parameter writes",
	"spells of deferring every walk",
	"CPUs off and on",
	"unloads refused",
	"loads and unloads",
	"storm rounds",
	"server loads run",
	"programs run under probes",
	"pages hidden by NUMA balancing",
};

/* Shared by all the processes. */
static struct {
	u64 tallies[NR_TALLIES];
	volatile bool readers_rest;
	volatile bool storms_rest;
	volatile bool storms_pause;
} * shared;

static struct ladder resident, swapped;
static struct subject toy_jit;
static struct stackwell_event events[32];
static u32 nr_events;
static pid_t storm_pids[3];

static void count(enum tally tally, u64 amount)
{
	__atomic_add_fetch(&shared->tallies[tally], amount, __ATOMIC_RELAXED);
}

static void list_events(void)
{
	const char *const tracepoints[] = {
		"irq/softirq_entry",
		"timer/hrtimer_expire_entry",
		"sched/sched_switch",
		"sched/sched_wakeup",
		"sched/sched_process_exit",
		"task/task_rename",
		"lock/contention_begin",
		"mmap_lock/mmap_lock_acquire_returned",
		"workqueue/workqueue_queue_work",
		"kmem/mm_page_free",
		"tlb/tlb_flush", /* fires in the middle of a change of address space */
	};

	probes_define(events);
	nr_events = NR_PROBES;
	for (size_t i = 0; i < COUNT_OF(tracepoints); i++)
		events[nr_events++] = tracepoint_event(tracepoints[i]);
	events[nr_events++] = software_event(PERF_COUNT_SW_PAGE_FAULTS, 3);
	events[nr_events++] = software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	events[nr_events++] = software_event(PERF_COUNT_SW_CPU_MIGRATIONS, 1);
	events[nr_events++] = software_event(PERF_COUNT_SW_TASK_CLOCK, 7 * MILLISECOND);
	/* On x86 the handler of a breakpoint in the kernel runs as an NMI's does. */
	kernel_symbols_load();
	events[nr_events++] = write_breakpoint_event(kernel_symbol_address("jiffies_64"));
	events[nr_events++] = write_breakpoint_event(kernel_symbol_address("total_forks"));
}

static struct stackwell_config random_config(u64 *seed)
{
	struct stackwell_config config = default_config(random_below(seed, 3));

	config.flags = random_flags(seed, NR_CONFIG_FLAGS);
	if (config.flags & STACKWELL_KERNEL_LOCKS)
		config.flags &= ~STACKWELL_NO_KERNEL_FRAMES;
	config.flags |= random_below(seed, 2) ? STACKWELL_FRAME_POINTERS : 0;
	config.flags |= random_below(seed, 3) ? 0 : STACKWELL_RUNTIMES;
	config.flags |= random_below(seed, 3) ? 0 : STACKWELL_WAKERS;
	config.flags |= random_below(seed, 2) ? 0 : STACKWELL_CGROUPS;
	config.max_stack >>= random_below(seed, 2) * random_below(seed, 16);
	config.ring_size = page_size() << random_below(seed, 9);
	config.max_stack_copy = random_below(seed, 2) * random_below(seed, 256 * KIB);
	config.max_waits = 16 << random_below(seed, 6);
	config.min_wait_ns = random_below(seed, 3) * MILLISECOND;
	return config;
}

static void add_random_targets(struct sampler *sampler, u64 *seed)
{
	const pid_t pids[] = { resident.process.pid, swapped.process.pid, storm_pids[0],
			       storm_pids[1], storm_pids[2] };
	int group;

	if (sampler->config.scope == STACKWELL_SCOPE_COMMAND) {
		must(sampler_add_target(sampler, STACKWELL_TARGET_PROCESS, storm_pids[0]));
	} else if (sampler->config.scope == STACKWELL_SCOPE_TASKS) {
		do
			must(sampler_add_target(sampler, random_below(seed, 2),
						pids[random_below(seed, COUNT_OF(pids))]));
		while (random_below(seed, 2));
	} else if (!random_below(seed, 3)) {
		must(sampler_add_target(sampler, STACKWELL_TARGET_CPU, (int)random_below(seed, 2)));
	} else if (random_below(seed, 2)) {
		group = (int)must(open(cgroup_path(GROUP), O_RDONLY));
		must(sampler_add_target(sampler, STACKWELL_TARGET_CGROUP, group));
		close(group);
	}
}

struct reader {
	struct sampler sampler;
	u32 breakpoints; /* a bit for each event that is one */
	u32 probes; /* likewise */
	u64 seed;
};

/* Returns 0 or an errno. It waits while the sampler's only CPU is offline. */
static int add_event(struct sampler *sampler, struct stackwell_event event)
{
	u64 patience = now() + 60 * SECOND;
	int error;

	while ((error = error_of(sampler_add_event(sampler, event))) == ENODEV && now() < patience)
		sleep_for(50 * MILLISECOND);
	return error;
}

/* The storms are the same program, so they get this recipe too. */
static void name_the_toy_jit(struct reader *reader)
{
	struct sampler *sampler = &reader->sampler;
	const struct stackwell_mapping *code;
	struct jit_recipe recipe;
	struct space space;

	if (sampler->config.scope == STACKWELL_SCOPE_TASKS)
		must(sampler_add_target(sampler, STACKWELL_TARGET_PROCESS, toy_jit.pid));
	if (space_make(sampler, toy_jit.pid, &space) || space.head.count > COUNT_OF(space.mappings))
		return;
	code = space_find(&space, (uintptr_t)jit_code);
	if (!code)
		return;
	jit_recipe_init(&recipe, code);
	if (random_below(&reader->seed, 2))
		jit_recipe_spoil(&recipe, &reader->seed);
	count(RECIPES_LOADED, !recipe_load(sampler, &recipe.head));
}

static void start_random_sampler(struct reader *reader)
{
	u64 *seed = &reader->seed;
	int error, added = 0;

	/* The parameter may be lowered in between. */
	while ((error = error_of(sampler_try_open(&reader->sampler, random_config(seed)))))
		require(error == E2BIG);
	add_random_targets(&reader->sampler, seed);
	if (reader->sampler.config.flags & STACKWELL_RUNTIMES && random_below(seed, 3))
		name_the_toy_jit(reader);
	while (added < 4 && random_below(seed, 3)) {
		u32 choice = random_below(seed, nr_events);
		struct stackwell_event event = events[choice];

		event_vary(&event, reader->sampler.config.scope, seed);
		error = add_event(&reader->sampler, event);
		if (event.filter_fd)
			close((int)event.filter_fd);
		/* A CPU has only four breakpoints. */
		if (error && (error != ENOSPC || event.type != PERF_TYPE_BREAKPOINT))
			fail("event %u:%llu was refused: %s", event.type, event.config,
			     strerror(error));
		if (error)
			continue;
		reader->probes |= (u32)(choice < NR_PROBES) << added;
		reader->breakpoints |= (u32)(event.type == PERF_TYPE_BREAKPOINT) << added++;
	}
	error = add_event(&reader->sampler,
			  clock_event((2 + random_below(seed, 20)) * MILLISECOND));
	require(!error);
	must(sampler_map(&reader->sampler));
	must(ioctl(reader->sampler.fd, STACKWELL_IOC_START, 0));
}

/* Asks what the sample's ids mean, as a reader does, and answers with lies. */
static void look_up(struct reader *reader, const struct sample *sample)
{
	const struct stackwell_mapping *mapping;
	struct simple_table table;
	struct simple_recipe recipe;
	struct space space;
	struct file file;

	if (!sample->head.space || space_get(&reader->sampler, sample->head.space, &space) ||
	    !space.head.count || space.head.count > COUNT_OF(space.mappings))
		return;
	mapping = &space.mappings[random_below(&reader->seed, space.head.count)];
	if (!file_get(&reader->sampler, mapping->file, STACKWELL_FILE_OPEN, &file))
		close(file.head.fd);
	simple_table_init(&table, mapping->file, (struct function){ 0x1200, 0x9000 }, 0);
	table.rules[1] = random_rule(&reader->seed);
	table.head.index =
		(mapping->offset >> STACKWELL_TABLE_SHIFT) + random_below(&reader->seed, 2);
	count(TABLES_LOADED, !table_load(&reader->sampler, &table.head));
	random_recipe_init(&recipe, mapping->file, &reader->seed);
	count(RECIPES_LOADED, !recipe_load(&reader->sampler, &recipe.head));
}

static void judge(struct reader *reader, const struct sample *sample)
{
	const struct stackwell_sample *head = &sample->head;
	const struct ladder *ladder = head->pid == (u32)swapped.process.pid ? &swapped : &resident;

	count(SAMPLES_OF_WAITS,
	      head->kind != STACKWELL_KIND_EVENT && head->kind != STACKWELL_KIND_WAKER);
	count(SAMPLES_OF_WAKERS, head->kind == STACKWELL_KIND_WAKER);
	count(SAMPLES_OF_PROBES,
	      head->kind == STACKWELL_KIND_EVENT && reader->probes >> head->detail & 1);
	count(SAMPLES_WITH_DATA, !!sample->data);
	count(SAMPLES_OF_BRIEF_CGROUPS, sample->cgroup && !strcmp(sample->cgroup, "/" BRIEF_GROUP));
	count(SAMPLES_OF_BREAKPOINTS,
	      head->kind == STACKWELL_KIND_EVENT && reader->breakpoints >> head->detail & 1);
	count(STACK_COPIES, !!(head->flags & STACKWELL_SAMPLE_STACK_COPY));
	for (u32 i = 0; i < head->nr_kernel; i++)
		count(SAMPLES_IN_INTERRUPTS, sample->kernel[i] == STACKWELL_MARKER_INTERRUPT);

	if (reader->sampler.config.flags & STACKWELL_FRAME_POINTERS &&
	    ladder_is_spinning(ladder, sample)) {
		ladder_check(ladder, sample);
		count(KNOWN_CHAINS_WHOLE, head->user_end == STACKWELL_END_WHOLE);
		count(KNOWN_CHAINS_SWAPPED_OUT,
		      ladder == &swapped && head->user_end == STACKWELL_END_UNREADABLE);
	}
	count(SAMPLES_OF_RUNTIMES, !!sample->runtime);
	count(SAMPLES_OF_NAMED_CODE,
	      sample->user_length && word_is_described(user_frame(sample, 0)));
	/* The storms have inherited the toy. */
	for (size_t i = 0; sample->runtime && i < COUNT_OF(storm_pids); i++) {
		if (head->pid == (u32)storm_pids[i] && sample->runtime->number == TOY_NUMBER)
			toy_check(sample);
	}
	if (!random_below(&reader->seed, 16))
		look_up(reader, sample);
}

static void read_for_a_while(void *seed)
{
	struct reader reader = { .seed = *(u64 *)seed };
	struct stackwell_stats stats;
	struct sample sample;
	u64 end;

	start_random_sampler(&reader);
	end = now() + random_below(&reader.seed, 4000) * MILLISECOND;
	while (now() < end) {
		while (now() < end && sampler_read(&reader.sampler, &sample))
			judge(&reader, &sample);
		if (!random_below(&reader.seed, 4))
			must(ioctl(reader.sampler.fd, STACKWELL_IOC_SWEEP, 0));
		sleep_for(random_below(&reader.seed, 100) * MILLISECOND);
	}
	sampler_stop(&reader.sampler);
	while (sampler_read(&reader.sampler, &sample))
		judge(&reader, &sample);
	stats = sampler_audit(&reader.sampler);
	count(SAMPLES_TAKEN, stats.taken);
	count(SAMPLES_LOST, stats_lost(&stats));
	count(SAMPLERS_AUDITED, 1);
}

static void run_a_sampler(u64 *seed)
{
	struct subject reader;
	int status;

	subject_fork(&reader, read_for_a_while, &(u64){ random_next(seed) });
	if (!random_below(seed, 3)) {
		sleep_for((random_below(seed, 4000) >> random_below(seed, 5)) * MILLISECOND);
		must(kill(reader.pid, SIGKILL));
	}
	must(waitpid(reader.pid, &status, 0));
	close(reader.channel);
	require(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
	count(SAMPLERS_KILLED, !!status);
}

static void be_a_wrong_reader(u64 *seed)
{
	make_wrong_calls(seed, 100, &(struct call_counts){ 0 });
	count(WRONG_READERS, 1);
	sleep_for(200 * MILLISECOND);
}

static void write_parameters(u64 *seed)
{
	int error = error_of(random_below(seed, 2) ?
				     parameter_set("max_stack", 4000 + random_below(seed, 30000)) :
				     parameter_set("max_contexts", 1 + random_below(seed, 10)));

	require(!error || error == EBUSY);
	must(parameter_set("max_cpu_percent", 5 + random_below(seed, 46)));
	count(PARAMETER_WRITES, 2);
	sleep_for(100 * MILLISECOND);
}

static void defer_for_a_while(u64 *seed)
{
	sleep_for(random_below(seed, 6000) * MILLISECOND);
	must(parameter_set("always_defer", true));
	sleep_for(random_below(seed, 3000) * MILLISECOND);
	must(parameter_set("always_defer", false));
	count(SPELLS_OF_DEFERRING, 1);
}

static void cycle_a_cpu(u64 *seed)
{
	int cpu = last_cpu();

	sleep_for(random_below(seed, 6000) * MILLISECOND);
	must(set_cpu_online(cpu, false));
	sleep_for(random_below(seed, 3) * 100 * MILLISECOND);
	must(set_cpu_online(cpu, true));
	count(CPUS_CYCLED, 1);
}

static void unload_while_held(u64 *seed)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_CPUS);
	struct sampler sampler;
	struct ring ring;

	config.max_stack = 0;
	config.ring_size = page_size();
	sampler_open(&sampler, config);
	require(error_of(module_unload()) == EWOULDBLOCK);
	must(ring_map(&ring, sampler.fd, 0, config.ring_size));
	close(sampler.fd);
	require(error_of(module_unload()) == EWOULDBLOCK);
	ring_unmap(&ring);
	count(UNLOADS_REFUSED, 2);
	sleep_for(random_below(seed, 2000) * MILLISECOND);
}

static void swap_out(u64 *seed)
{
	swap_out_stack(swapped.process.pid);
	sleep_for(random_below(seed, 2000) * MILLISECOND);
}

/* In turn, since all at once would leave the readers of a slow guest no time. */
static void run_a_load(u64 *seed)
{
	void (*const loads[])(u64 * seed) = { storm_of_servers, storm_of_plugins, storm_of_mounts };

	loads[shared->tallies[SERVER_LOADS] % COUNT_OF(loads)](seed);
	count(SERVER_LOADS, 1);
}

static void run_under_probes(u64 *seed)
{
	storm_of_probes(seed);
	count(PROGRAMS_PROBED, 1);
	sleep_for(random_below(seed, 4000) * MILLISECOND);
}

static void exit_in_a_cgroup(void *group)
{
	cgroup_enter(group, getpid());
}

/* It is removed while its process is still on its way out. */
static void run_in_a_brief_cgroup(u64 *seed)
{
	struct subject job;

	cgroup_create(BRIEF_GROUP);
	subject_fork(&job, exit_in_a_cgroup, BRIEF_GROUP);
	subject_join(&job);
	cgroup_remove(BRIEF_GROUP);
	sleep_for(random_below(seed, 1000) * MILLISECOND);
}

static u64 pages_hidden_by_balancing(void)
{
	const char name[] = "numa_pte_updates ";
	char *counters = read_file("/proc/vmstat", NULL), *line = strstr(counters, name);
	u64 pages;

	require(line);
	pages = strtoull(line + strlen(name), NULL, 10);
	free(counters);
	return pages;
}

/* Repeats its act until it is told to rest. */
struct actor {
	void (*act)(u64 *seed);
	const volatile bool *rest;
	u64 seed;
	struct subject process;
};

static void perform(void *argument)
{
	struct actor *actor = argument;

	while (!*actor->rest) {
		while (shared->storms_pause)
			sleep_for(200 * MILLISECOND);
		actor->act(&actor->seed);
		count(STORM_ROUNDS, actor->rest == &shared->storms_rest);
	}
}

static void start_actors(struct actor *actors, size_t nr_actors, const volatile bool *rest,
			 u64 *seed)
{
	for (struct actor *actor = actors; actor < actors + nr_actors; actor++) {
		actor->rest = rest;
		actor->seed = random_next(seed);
		subject_fork(&actor->process, perform, actor);
	}
}

static void join_actors(struct actor *actors, size_t nr_actors, volatile bool *rest)
{
	*rest = true;
	for (size_t i = 0; i < nr_actors; i++)
		subject_join(&actors[i].process);
	*rest = false;
}

static void run_readers_until(u64 end, u64 *seed)
{
	struct actor actors[5 + NR_SAMPLERS] = { { .act = be_a_wrong_reader },
						 { .act = write_parameters },
						 { .act = defer_for_a_while },
						 { .act = cycle_a_cpu },
						 { .act = unload_while_held } };

	for (size_t i = COUNT_OF(actors) - NR_SAMPLERS; i < COUNT_OF(actors); i++)
		actors[i].act = run_a_sampler;
	start_actors(actors, COUNT_OF(actors), &shared->readers_rest, seed);
	while (now() < end)
		sleep_for(100 * MILLISECOND);
	join_actors(actors, COUNT_OF(actors), &shared->readers_rest);
	while (module_info().buffer_bytes)
		sleep_for(10 * MILLISECOND);
}

static char *read_module(size_t *size)
{
	struct utsname system;

	must(uname(&system));
	return read_file(text("/lib/modules/%s/extra/stackwell.ko", system.release), size);
}

/* From memory: a thousand runs of modprobe would take most of the time. */
static void reload(u64 *seed)
{
	static char *image;
	static size_t size;

	if (!image)
		image = read_module(&size);
	/* A worker may hold the module a moment longer than its last reader. */
	while (error_of(module_unload()) == EWOULDBLOCK)
		sleep_for(MILLISECOND);
	must(syscall(SYS_init_module, image, size,
		     text("max_stack=%u", 4000 + random_below(seed, 30000))));
	count(LOADS, 1);
}

static void reload_right_after_sampling(u64 *seed)
{
	struct reader reader = { .seed = random_next(seed) };

	must(parameter_set("always_defer", random_below(seed, 2)));
	start_random_sampler(&reader);
	sleep_for(20 * MILLISECOND);
	sampler_close(&reader.sampler);
	reload(seed);
}

static void signal_the_ladders(int signal)
{
	must(kill(resident.process.pid, signal));
	must(kill(swapped.process.pid, signal));
}

static void reload_many_times(u64 *seed)
{
	shared->storms_pause = true;
	signal_the_ladders(SIGSTOP);
	for (int i = LOADS_IN_A_STORM; i < LOADS_PER_ROUND; i++)
		reload(seed);
	signal_the_ladders(SIGCONT);
	shared->storms_pause = false;
	for (int i = 0; i < LOADS_IN_A_STORM; i++)
		reload_right_after_sampling(seed);
}

static u64 setting(const char *name, u64 otherwise)
{
	return getenv(name) ? strtoull(getenv(name), NULL, 10) : otherwise;
}

FIXTURE(torture){};

FIXTURE_SETUP(torture)
{
	module_prepare();
	shared = map_memory(sizeof(*shared), MAP_SHARED);
	swap_begin();
	cgroup_create(GROUP);
	ladder_start_from(&resident, sibling_path("ladder-bare"), 300);
	ladder_start_from(&swapped, sibling_path("ladder-bare"), 3000);
	cgroup_enter(GROUP, resident.process.pid);
	toy_build(300);
	subject_fork(&toy_jit, jit_run_for_ever, NULL);
	list_events();
}

FIXTURE_TEARDOWN(torture)
{
	subject_kill(&resident.process);
	subject_kill(&swapped.process);
	subject_kill(&toy_jit);
	cgroup_remove(GROUP);
	swap_end();
	probes_remove();
}

TEST_F_TIMEOUT(torture, everything_at_once, 24 * 3600)
{
	u64 seconds = setting("STACKWELL_TORTURE_SECONDS", DEFAULT_SECONDS);
	u64 seed = setting("STACKWELL_TORTURE_SEED", 1), start = now();
	u64 rounds = (seconds + ROUND_SECONDS - 1) / ROUND_SECONDS;
	u64 hidden_before = pages_hidden_by_balancing();
	struct actor storms[] = { { .act = storm_of_processes },   { .act = storm_of_mappings },
				  { .act = storm_of_wild_frames }, { .act = swap_out },
				  { .act = run_a_load },	   { .act = run_under_probes },
				  { .act = run_in_a_brief_cgroup } };

	TH_LOG("seed %llu, %llu seconds", seed, seconds);
	start_actors(storms, COUNT_OF(storms), &shared->storms_rest, &seed);
	for (size_t i = 0; i < COUNT_OF(storm_pids); i++)
		storm_pids[i] = storms[i].process.pid;
	cgroup_enter(GROUP, storm_pids[1]);

	for (u64 round = 1; round <= rounds; round++) {
		u64 end = start + seconds * SECOND * round / rounds;
		u64 least;

		reload_many_times(&seed);
		least = now() + seconds * SECOND / rounds / 2;
		run_readers_until(end > least ? end : least, &seed);
		TH_LOG("round %llu of %llu ended after %llu s", round, rounds,
		       (now() - start) / SECOND);
	}
	join_actors(storms, COUNT_OF(storms), &shared->storms_rest);
	count(PAGES_HIDDEN, pages_hidden_by_balancing() - hidden_before);

	/* One that is zero was not tested. */
	for (int tally = 0; tally < NR_TALLIES; tally++) {
		TH_LOG("%10llu %s", shared->tallies[tally], tally_names[tally]);
		EXPECT_GT(shared->tallies[tally], 0U);
	}
}

TEST_HARNESS_MAIN
