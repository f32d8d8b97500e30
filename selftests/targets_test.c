// SPDX-License-Identifier: GPL-2.0
/* Each kind of target gets exactly its own samples. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "lib/cgroup.h"
#include "lib/test.h"

#define GROUP "stackwell-targets"

/* Who was sampled, and where. */
struct census {
	struct {
		u32 pid;
		u32 tid;
		int cpu;
	} samples[256];
	int total;
};

static struct census finish_and_count(struct sampler *sampler)
{
	struct census census = { 0 };
	struct stackwell_stats stats;
	struct sample sample;

	sampler_stop(sampler);
	while (sampler_read(sampler, &sample)) {
		require(census.total < (int)COUNT_OF(census.samples));
		census.samples[census.total].pid = sample.head.pid;
		census.samples[census.total].tid = sample.head.tid;
		census.samples[census.total++].cpu = sample.cpu;
	}
	stats = sampler_audit(sampler);
	require(!stats_lost(&stats));
	sampler_close(sampler);
	return census;
}

static int count_thread(const struct census *census, long pid, long tid)
{
	int count = 0;

	for (int i = 0; i < census->total; i++)
		count += census->samples[i].pid == (u32)pid && census->samples[i].tid == (u32)tid;
	return count;
}

static int count_process(const struct census *census, long pid)
{
	return count_thread(census, pid, pid);
}

static int count_on_cpu(const struct census *census, long pid, int cpu)
{
	int count = 0;

	for (int i = 0; i < census->total; i++)
		count += census->samples[i].pid == (u32)pid && census->samples[i].cpu == cpu;
	return count;
}

static void start_ticker(struct subject *ticker)
{
	subject_fork(ticker, tick_on_demand, NULL);
	subject_await(ticker);
}

static void *tick_in_thread(void *tid)
{
	tick(TICKS);
	*(pid_t *)tid = gettid();
	return NULL;
}

static void tick_in_process(void *unused __attribute__((unused)))
{
	tick(TICKS);
}

/* Ticks in a new thread, in a new process and in itself. Reports the ids of the first two. */
static void tick_in_a_family(void)
{
	struct subject child;
	pthread_t thread;
	pid_t tid;

	require(!pthread_create(&thread, NULL, tick_in_thread, &tid));
	pthread_join(thread, NULL);
	subject_fork(&child, tick_in_process, NULL);
	subject_join(&child);
	tick(TICKS);
	subject_report(tid);
	subject_report(child.pid);
}

static pthread_barrier_t barrier;

static void *be_an_elder_thread(void *unused __attribute__((unused)))
{
	subject_report(gettid());
	pthread_barrier_wait(&barrier);
	tick(TICKS);
	return NULL;
}

/* Has a second thread before it is sampled, and reports its id. */
static void be_a_running_process(void *unused __attribute__((unused)))
{
	pthread_t elder;

	pthread_barrier_init(&barrier, NULL, 2);
	require(!pthread_create(&elder, NULL, be_an_elder_thread, NULL));
	subject_pause(0);
	pthread_barrier_wait(&barrier);
	pthread_join(elder, NULL);
	tick_in_a_family();
}

struct family {
	struct subject head;
	long elder;
	long thread;
	long child;
};

static void family_start(struct family *family)
{
	subject_fork(&family->head, be_a_running_process, NULL);
	/* In either order, one of the two reports is 0. */
	family->elder = subject_await(&family->head);
	family->elder += subject_await(&family->head);
}

static void family_run(struct family *family)
{
	family->thread = subject_step(&family->head);
	family->child = subject_await(&family->head);
	subject_join(&family->head);
}

/* Runs the family, and a bystander, under a sampler with one target. */
static struct census sample_family(struct family *family, enum stackwell_target_type type, long id)
{
	struct sampler sampler;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_TASKS));
	must(sampler_add_target(&sampler, type, (int)id));
	sampler_start(&sampler, tick_event());
	family_run(family);
	tick(TICKS);
	return finish_and_count(&sampler);
}

MODULE_TEST(a_process_has_its_threads_and_all_that_is_born_later)
{
	struct family family;
	struct census census;

	family_start(&family);
	census = sample_family(&family, STACKWELL_TARGET_PROCESS, family.head.pid);
	EXPECT_EQ(TICKS, count_process(&census, family.head.pid));
	EXPECT_EQ(TICKS, count_thread(&census, family.head.pid, family.elder));
	EXPECT_EQ(TICKS, count_thread(&census, family.head.pid, family.thread));
	EXPECT_EQ(TICKS, count_process(&census, family.child));
	EXPECT_EQ(4 * TICKS, census.total);
}

MODULE_TEST(a_thread_does_not_have_its_siblings)
{
	struct family family;
	struct census census;

	family_start(&family);
	census = sample_family(&family, STACKWELL_TARGET_THREAD, family.elder);
	EXPECT_EQ(TICKS, count_thread(&census, family.head.pid, family.elder));
	EXPECT_EQ(TICKS, census.total);
}

MODULE_TEST(a_thread_has_what_it_starts)
{
	struct family family;
	struct census census;

	family_start(&family);
	census = sample_family(&family, STACKWELL_TARGET_THREAD, family.head.pid);
	EXPECT_EQ(TICKS, count_thread(&census, family.head.pid, family.thread));
	EXPECT_EQ(TICKS, count_process(&census, family.child));
	EXPECT_EQ(3 * TICKS, census.total);
}

static struct stackwell_config without_inheritance(enum stackwell_scope scope)
{
	struct stackwell_config config = default_config(scope);

	config.flags |= STACKWELL_NO_INHERIT;
	return config;
}

MODULE_TEST(without_inheritance_a_thread_has_nothing_that_it_starts)
{
	struct sampler sampler;
	struct family family;
	struct census census;

	family_start(&family);
	sampler_open(&sampler, without_inheritance(STACKWELL_SCOPE_TASKS));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_THREAD, family.head.pid));
	sampler_start(&sampler, tick_event());
	family_run(&family);
	census = finish_and_count(&sampler);
	EXPECT_EQ(TICKS, count_process(&census, family.head.pid));
	EXPECT_EQ(TICKS, census.total);
}

MODULE_TEST(targets_add_up_and_count_once)
{
	struct subject first, second;
	struct sampler sampler;
	struct census census;

	start_ticker(&first);
	start_ticker(&second);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), first.pid);
	must(sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, second.pid));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_THREAD, first.pid));
	sampler_start(&sampler, tick_event());
	subject_step(&first);
	subject_step(&second);
	census = finish_and_count(&sampler);
	EXPECT_EQ(TICKS, count_process(&census, first.pid));
	EXPECT_EQ(TICKS, count_process(&census, second.pid));
}

static void tick_and_exec(void *unused __attribute__((unused)))
{
	subject_pause(0);
	tick(TICKS);
	subject_pause(0);
	must(execl(own_path(), "targets_test", "--tick-twice", NULL));
}

static void run_until_exec(struct subject *command, struct sampler *sampler,
			   struct stackwell_config config)
{
	subject_fork(command, tick_and_exec, NULL);
	subject_await(command);
	sampler_open(sampler, config);
	must(sampler_add_target(sampler, STACKWELL_TARGET_PROCESS, command->pid));
	sampler_start(sampler, tick_event());
	subject_step(command);
}

MODULE_TEST(a_command_is_sampled_from_its_exec)
{
	struct subject command;
	struct sampler sampler;
	struct census census;

	run_until_exec(&command, &sampler, default_config(STACKWELL_SCOPE_COMMAND));
	EXPECT_EQ(0U, sampler_stats(&sampler).taken);
	subject_resume(&command);
	subject_join(&command);
	tick(TICKS);
	census = finish_and_count(&sampler);
	/* The exec itself renames the task, which may count as a tick. */
	EXPECT_GE(count_process(&census, command.pid), TICKS);
	EXPECT_LE(count_process(&census, command.pid), TICKS + 1);
	EXPECT_EQ(TICKS, census.total - count_process(&census, command.pid));
}

MODULE_TEST(without_inheritance_a_command_has_no_children)
{
	struct subject command;
	struct sampler sampler;
	struct census census;

	run_until_exec(&command, &sampler, without_inheritance(STACKWELL_SCOPE_COMMAND));
	subject_resume(&command);
	subject_join(&command);
	census = finish_and_count(&sampler);
	EXPECT_GE(count_process(&census, command.pid), TICKS);
	EXPECT_EQ(census.total, count_process(&census, command.pid));
}

static void tick_on(int cpu, int times)
{
	run_on_cpu(cpu);
	tick(times);
}

#ifdef ONE_CPU
MODULE_TEST(the_only_cpu_can_be_a_target)
{
	struct sampler sampler;
	struct census census;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_CPU, 0));
	sampler_start(&sampler, tick_event());
	tick_on(0, 3);
	census = finish_and_count(&sampler);
	EXPECT_EQ(3, count_on_cpu(&census, getpid(), 0));
}
#else
MODULE_TEST(all_cpus_have_a_ring_each)
{
	struct sampler sampler;
	struct census census;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&sampler, tick_event());
	tick_on(0, 3);
	tick_on(last_cpu(), 4);
	census = finish_and_count(&sampler);
	EXPECT_EQ(3, count_on_cpu(&census, getpid(), 0));
	EXPECT_EQ(4, count_on_cpu(&census, getpid(), last_cpu()));
}

MODULE_TEST(a_cpu_list_leaves_out_the_others)
{
	struct sampler sampler;
	struct census census;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	must(sampler_add_target(&sampler, STACKWELL_TARGET_CPU, last_cpu()));
	sampler_start(&sampler, tick_event());
	tick_on(0, 3);
	tick_on(last_cpu(), 4);
	census = finish_and_count(&sampler);
	EXPECT_EQ(4, count_on_cpu(&census, getpid(), last_cpu()));
	EXPECT_EQ(4, count_process(&census, getpid()));
}
#endif

static void add_group(struct sampler *sampler, const char *group)
{
	int fd = (int)must(open(cgroup_path(group), O_RDONLY));

	must(sampler_add_target(sampler, STACKWELL_TARGET_CGROUP, fd));
	close(fd);
}

MODULE_TEST(a_cgroup_has_whoever_is_in_it_or_below_it)
{
	struct subject member, visitor;
	struct sampler sampler;
	struct census census;

	start_ticker(&member);
	start_ticker(&visitor);
	cgroup_create(GROUP);
	cgroup_create(GROUP "/below");
	cgroup_enter(GROUP, member.pid);
	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	add_group(&sampler, GROUP);
	sampler_start(&sampler, tick_event());

	subject_step(&member);
	subject_step(&visitor);
	cgroup_enter(GROUP "/below", visitor.pid);
	subject_step(&visitor);
	cgroup_enter("", visitor.pid);
	subject_step(&visitor);

	/* The group may go while it is still a target. */
	subject_kill(&member);
	cgroup_remove(GROUP "/below");
	cgroup_remove(GROUP);
	tick(TICKS);
	census = finish_and_count(&sampler);
	EXPECT_EQ(TICKS, count_process(&census, member.pid));
	EXPECT_EQ(TICKS, count_process(&census, visitor.pid));
	EXPECT_EQ(2 * TICKS, census.total);
}

MODULE_TEST(several_cgroups_have_whoever_is_in_any)
{
	const char *const groups[] = { GROUP "-1", GROUP "-2", GROUP "-3" };
	struct sampler sampler;

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		cgroup_create(groups[i]);
	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	for (int i = 0; i < STACKWELL_MAX_CGROUP_TARGETS; i++)
		add_group(&sampler, groups[i ? 0 : 2]);
	EXPECT_ERROR(ENOSPC, sampler_add_target(&sampler, STACKWELL_TARGET_CGROUP, 0));
	sampler_start(&sampler, tick_event());
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		cgroup_enter(groups[i], getpid());
		tick(1 << i);
		cgroup_enter("", getpid());
		cgroup_remove(groups[i]);
	}
	EXPECT_EQ(1 + 4, finish_and_count(&sampler).total);
}

/* Takes a sample in @group, which is removed before the ring is read. */
static const char *cgroup_of_tick(struct sampler *sampler, const char *group)
{
	struct sample sample;
	struct stat status;

	cgroup_create(group);
	must(stat(cgroup_path(group), &status));
	cgroup_enter(group, getpid());
	tick(1);
	cgroup_enter("", getpid());
	cgroup_remove(group);
	require(sampler_read(sampler, &sample) && sample.cgroup);
	/* A 32-bit kernel has only the lower half in the inode's number. */
	require((unsigned long)sample.head.cgroup == status.st_ino);
	return sample.cgroup;
}

MODULE_TEST(a_sample_has_the_path_of_its_cgroup_or_as_much_as_fits)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	char group[2 * STACKWELL_MAX_CGROUP_PATH] = "";
	struct sampler sampler;
	struct sample sample;

	config.flags |= STACKWELL_CGROUPS;
	sampler_attach(&sampler, config, getpid());
	sampler_start(&sampler, tick_event());
	tick(1);
	ASSERT_TRUE(sampler_read(&sampler, &sample));
	EXPECT_STREQ("/", sample.cgroup);
	for (int i = 0; i < STACKWELL_NR_CGROUP_PLACES / 4; i++) {
		snprintf(group, sizeof(group), "/%s-%d", GROUP, i);
		EXPECT_STREQ(group, cgroup_of_tick(&sampler, group));
	}

	/* 1,000 bytes, and then the most that fit, and one more. */
	for (size_t at = 0; at < 1000; at += 250) {
		sprintf(group + at, "/%0249d", 0);
		cgroup_create(group);
	}
	sprintf(group + 1000, "/%022d", 0);
	EXPECT_STREQ(group, cgroup_of_tick(&sampler, group));
	sprintf(group + 1000, "/%023d", 0);
	EXPECT_EQ(1000, strlen(cgroup_of_tick(&sampler, group)));
	for (size_t at = 1000; at; at -= 250) {
		group[at] = '\0';
		cgroup_remove(group);
	}
	sampler_finish(&sampler);
}

#ifndef ONE_CPU
/* The module gives a CPU its events some time after it has come online. */
static void wait_until_sampled_on(struct sampler *sampler, int cpu)
{
	struct sample sample;

	sampler_drain(sampler);
	do {
		tick_on(cpu, 1);
		sleep_for(MILLISECOND);
	} while (!sampler_read(sampler, &sample) || sample.cpu != cpu);
	sampler_drain(sampler);
}

MODULE_TEST(cpus_may_go_and_come)
{
	struct sampler early, late, own;
	int cpu = last_cpu();

	run_on_cpu(0);
	sampler_open(&early, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&early, tick_event());
	sampler_attach(&own, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&own, tick_event());
	must(set_cpu_online(cpu, false));
	sampler_open(&late, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&late, tick_event());
	must(set_cpu_online(cpu, true));
	wait_until_sampled_on(&early, cpu);
	wait_until_sampled_on(&late, cpu);
	wait_until_sampled_on(&own, cpu);

	sampler_drain(&early);
	sampler_drain(&late);
	tick_on(cpu, 4);
	for (struct sampler **each = (struct sampler *[]){ &early, &late, &own, NULL }; *each;
	     each++) {
		struct census census = finish_and_count(*each);

		EXPECT_EQ(4, count_on_cpu(&census, getpid(), cpu));
	}
}
#endif

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--tick-twice")) {
		tick(TICKS);
		run_in_child(tick_in_process, NULL);
		_exit(0);
	}
	return test_harness_run(argc, argv);
}
