// SPDX-License-Identifier: GPL-2.0
/*
 * Events on a machine with two kinds of core, which no emulator has. Each case gets a /sys of its
 * own, and perf_event_open() is answered here, by the rules of the kernel's perf_init_event().
 */
#include "harness.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "cli/options/options.h"
#include "events/pmu.h"
#include "views/stat_table.h"

#define BIG_TYPE PERF_TYPE_RAW
#define LITTLE_TYPE 10
#define UNCORE_TYPE 11
#define FIRST_LITTLE_CPU 2
#define ON(type, config) ((u64)(type) << PERF_PMU_TYPE_SHIFT | (config))

/* A task runs for 1000 ns, 600 of them on big cores. These count 3 a nanosecond, little ones 1. */
#define WHOLE_NS 1000
#define BIG_NS 600
#define BIG_RATE 3

static bool refuses_type_in_config;
static bool counts_no_guests;
static u64 events_taking_turns = 1;
static struct {
	struct perf_event_attr attr;
	u64 late_configs[NR_LATE_CONFIGS];
} last_opened;

/* The type of the PMU that takes the event, or 0. Little cores have no cache events. */
static u32 pmu_for(const struct perf_event_attr *attr, int cpu)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	u32 type = is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	u32 local = cpu >= FIRST_LITTLE_CPU ? LITTLE_TYPE : BIG_TYPE;

	if (is_generic && refuses_type_in_config)
		return type ? 0 : local;
	if (type >= UNCORE_TYPE)
		return cpu < 0 ? 0 : type;
	type = type ?: BIG_TYPE;
	if (type == LITTLE_TYPE && attr->type == PERF_TYPE_HW_CACHE)
		return 0;
	return cpu < 0 || type == local ? type : 0;
}

/* The reader makes no other call through this function here. */
long syscall(long sysno, ...)
{
	const struct perf_event_attr *attr;
	u64 running = WHOLE_NS;
	va_list arguments;
	int cpu, fd;
	u32 type;

	va_start(arguments, sysno);
	attr = va_arg(arguments, const struct perf_event_attr *);
	(void)va_arg(arguments, int);
	cpu = va_arg(arguments, int);
	va_end(arguments);
	type = pmu_for(attr, cpu);
	if (!type || (counts_no_guests && !attr->exclude_guest)) {
		errno = type ? EOPNOTSUPP : ENOENT;
		return -1;
	}
	last_opened.attr = *attr;
	if (attr->size >= PERF_ATTR_SIZE_VER7 + sizeof(last_opened.late_configs))
		memcpy(last_opened.late_configs, (const u8 *)attr + PERF_ATTR_SIZE_VER7,
		       sizeof(last_opened.late_configs));
	if (cpu < 0)
		running = type == BIG_TYPE ? BIG_NS : WHOLE_NS - BIG_NS;
	running /= events_taking_turns;
	fd = memfd_create("counter", 0);
	if (pwrite(fd, (u64[]){ running * (type == BIG_TYPE ? BIG_RATE : 1), WHOLE_NS, running },
		   3 * sizeof(u64), 0) < 0)
		abort();
	return fd;
}

static void put(const char *path, const char *text)
{
	char *folder = xstrdup(path);
	FILE *file;

	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(folder, 0755);
	}
	free(folder);
	file = fopen(path, "we");
	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

static void map_to_root(const char *path, unsigned int id)
{
	char *line = xasprintf("0 %u 1", id);

	put(path, line);
	free(line);
}

FIXTURE(hybrid)
{
	struct sampling_options options;
	char messages[1024];
	char counts[256];
	FILE *real_stderr;
};

FIXTURE_SETUP(hybrid)
{
	unsigned int uid = getuid(), gid = getgid();

	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNS));
	put("/proc/self/setgroups", "deny");
	map_to_root("/proc/self/uid_map", uid);
	map_to_root("/proc/self/gid_map", gid);
	ASSERT_EQ(0, mount("none", "/sys", "tmpfs", 0, NULL));
	put("/sys/devices/system/cpu/present", "0-4\n");
	put("/sys/devices/system/cpu/online", "0-4\n");
	put(PMU_FOLDER "/big/type", "4\n");
	put(PMU_FOLDER "/big/cpus", "0-1\n");
	put(PMU_FOLDER "/big/events/ticks", "config=0x3c\n");
	put(PMU_FOLDER "/little/type", "10\n");
	put(PMU_FOLDER "/little/cpus", "2-4\n");
	put(PMU_FOLDER "/big/format/event", "config:0-7\n");
	put(PMU_FOLDER "/big/format/core", "config1:0-3\n");
	put(PMU_FOLDER "/big/format/filter", "config3:4-7\n");
	put(PMU_FOLDER "/big/events/by_core", "event=1,core=?\n");
	put(PMU_FOLDER "/big/events/slots", "event=2\n");
	put(PMU_FOLDER "/little/events/slots", "config=3\n");
	put(PMU_FOLDER "/uncore_imc_0/type", "11\n");
	put(PMU_FOLDER "/uncore_imc_0/cpumask", "0\n");
	put(PMU_FOLDER "/uncore_imc_0/events/reads", "config=4\n");
	put(PMU_FOLDER "/uncore_imc_1/type", "12\n");
	put(PMU_FOLDER "/uncore_imc_1/cpumask", "0,2\n");
	put(PMU_FOLDER "/uncore_imc_1/events/reads", "config=4\n");
	put(PMU_FOLDER "/uncore_imc_free_0/type", "13\n");
}

FIXTURE_TEARDOWN(hybrid)
{
}

static void give(const struct cli_option *table, int letter, const char *argument)
{
	for (; letter && table->help; table++) {
		if (table->letter == letter && option_take(table, argument))
			abort();
	}
}

static void begin(FIXTURE_DATA(hybrid) * self, const char *events, int option, const char *argument)
{
	the_sampling = (struct sampling_options){ 0 };
	self->messages[0] = '\0';
	self->real_stderr = stderr;
	stderr = fmemopen(self->messages, sizeof(self->messages), "w");
	if (events && take_events(events))
		abort();
	give(target_table, option, argument);
	give(sampling_table, option, argument);
	self->options = the_sampling;
}

static void end(FIXTURE_DATA(hybrid) * self)
{
	fclose(stderr);
	stderr = self->real_stderr;
}

static char *command[] = { "true", NULL };

/* The target is a command unless @option names another. */
static int sample(FIXTURE_DATA(hybrid) * self, const char *events, int option, const char *argument)
{
	int result;

	begin(self, events, option, argument);
	result = sampling_options_finish(&self->options, command);
	end(self);
	return result;
}

/* What `stat -x,` prints. */
static const char *count(FIXTURE_DATA(hybrid) * self, const char *event, int option,
			 const char *argument)
{
	FILE *out = fmemopen(self->counts, sizeof(self->counts), "w");
	struct target *target = &self->options.target;
	struct counter counter;

	begin(self, event, option, argument);
	if (target_finish(target, command) ||
	    counter_open(&counter, self->options.events.list.items, target, getpid(), EVERY_CPU) ||
	    counter_read(&counter))
		abort();
	end(self);
	stat_table_print(&(struct stat_table){ .counters = &counter,
					       .nr_counters = 1,
					       .elapsed_ns = WHOLE_NS,
					       .separator = "," },
			 out);
	fclose(out);
	return self->counts;
}

TEST_F(hybrid, a_cores_event_is_sampled_on_each_kind_under_one_name)
{
	static const struct {
		u32 event, type;
		u64 config;
	} expected[] = {
		{ 0, PERF_TYPE_HARDWARE, ON(BIG_TYPE, PERF_COUNT_HW_CACHE_MISSES) },
		{ 0, PERF_TYPE_HARDWARE, ON(LITTLE_TYPE, PERF_COUNT_HW_CACHE_MISSES) },
		{ 1, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
		{ 2, BIG_TYPE, 0xc0 },
		{ 2, LITTLE_TYPE, 0xc0 },
		{ 3, BIG_TYPE, 0x3c },
	};

	ASSERT_EQ(0, sample(self, "cache-misses:u,cs:u,rc0:u,big/ticks/u", 'c', "77"));
	EXPECT_STREQ("", self->messages);
	EXPECT_EQ(4, self->options.events.list.count);
	ASSERT_EQ(ARRAY_SIZE(expected), self->options.sampled.count);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct sampled_event *found = &self->options.sampled.items[i];

		EXPECT_EQ(expected[i].event, found->event);
		EXPECT_EQ(expected[i].type, found->spec.type);
		EXPECT_EQ(expected[i].config, found->spec.config);
		EXPECT_EQ(77, found->spec.period);
		EXPECT_TRUE(found->spec.flags & STACKWELL_EVENT_EXCLUDE_KERNEL);
	}
}

TEST_F(hybrid, a_kind_without_a_chosen_cpu_is_not_asked_for)
{
	ASSERT_EQ(0, sample(self, "cycles", 'C', "3"));
	ASSERT_EQ(1, self->options.sampled.count);
	EXPECT_EQ(ON(LITTLE_TYPE, 0), self->options.sampled.items[0].spec.config);
}

TEST_F(hybrid, a_kind_without_an_online_cpu_is_not_asked_for)
{
	put("/sys/devices/system/cpu/online", "0-1\n");
	ASSERT_EQ(0, sample(self, "cycles", 'a', NULL));
	ASSERT_EQ(1, self->options.sampled.count);
	EXPECT_EQ(0, self->options.sampled.items[0].spec.config);
}

TEST_F(hybrid, the_default_is_a_clock_where_cores_differ)
{
	ASSERT_EQ(0, sample(self, NULL, 0, NULL));
	EXPECT_STREQ("cpu-clock", self->options.events.list.items[0].name);
}

TEST_F(hybrid, the_default_is_cycles_where_all_cores_are_alike)
{
	put(PMU_FOLDER "/little/cpus", "\n");
	ASSERT_EQ(0, sample(self, NULL, 0, NULL));
	EXPECT_STREQ("cycles", self->options.events.list.items[0].name);
	counts_no_guests = true;
	ASSERT_EQ(0, sample(self, NULL, 0, NULL));
	EXPECT_STREQ("cycles", self->options.events.list.items[0].name);
	EXPECT_TRUE(self->options.sampled.items[0].spec.flags & STACKWELL_EVENT_EXCLUDE_GUEST);
}

TEST_F(hybrid, parts_count_towards_the_limit_on_events)
{
	char list[256] = "r1", *at = list + strlen(list);

	for (int i = 1; i < STACKWELL_MAX_EVENTS / 2; i++)
		at = stpcpy(at, ",r1");
	EXPECT_EQ(0, sample(self, list, 0, NULL));
	stpcpy(at, ",cs");
	EXPECT_EQ(-1, sample(self, list, 0, NULL));
	EXPECT_NE(NULL, strstr(self->messages, "once for each kind of core"));
}

TEST_F(hybrid, counts_are_summed_and_scaled_only_for_taking_turns)
{
	EXPECT_STREQ("2200,,cycles,1000,100.00,,\n", count(self, "cycles", 0, NULL));
	EXPECT_STREQ("9000,,cycles,5000,100.00,,\n", count(self, "cycles", 'a', NULL));
	EXPECT_STREQ("4000,,r3c,2000,100.00,,\n", count(self, "r3c", 'C', "1-2"));
	events_taking_turns = 2;
	EXPECT_STREQ("2200,,cycles,500,50.00,,\n", count(self, "cycles", 0, NULL));
	EXPECT_STREQ("6000,,big/ticks/,1000,50.00,,\n", count(self, "big/ticks/", 'a', NULL));
}

TEST_F(hybrid, time_on_a_kind_without_the_event_does_not_inflate_its_count)
{
	EXPECT_STREQ("1800,,big/ticks/,600,60.00,,\n", count(self, "big/ticks/", 0, NULL));
	EXPECT_STREQ("", self->messages);
	EXPECT_STREQ("1800,,LLC-loads,600,60.00,,\n", count(self, "LLC-loads", 0, NULL));
	EXPECT_NE(NULL, strstr(self->messages, "leaves out what runs on the cores of little"));
	EXPECT_STREQ("<not supported>,,LLC-loads,0,100.00,,\n", count(self, "LLC-loads", 'C', "3"));
}

TEST_F(hybrid, a_kernel_that_refuses_the_type_gets_the_plain_event)
{
	refuses_type_in_config = true;
	EXPECT_STREQ("9000,,cycles,5000,100.00,,\n", count(self, "cycles", 'a', NULL));
	EXPECT_STREQ("", self->messages);
	EXPECT_STREQ("1800,,cycles,600,60.00,,\n", count(self, "cycles", 0, NULL));
	EXPECT_NE(NULL, strstr(self->messages, "only one kind of core"));
	ASSERT_EQ(0, sample(self, "cycles", 0, NULL));
	ASSERT_EQ(1, self->options.sampled.count);
	EXPECT_EQ(0, self->options.sampled.items[0].spec.config);
	EXPECT_NE(NULL, strstr(self->messages, "only one kind of core"));
}

TEST_F(hybrid, a_pmu_takes_generic_and_raw_names_and_aliases_in_any_case)
{
	static const struct {
		const char *text;
		u32 type;
		u64 config, config1;
	} spellings[] = {
		{ "big/cycles/", PERF_TYPE_HARDWARE, ON(BIG_TYPE, 0), 0 },
		{ "little/branch-misses/u", PERF_TYPE_HARDWARE, ON(LITTLE_TYPE, 5), 0 },
		{ "big/L1-dcache-loads/", PERF_TYPE_HW_CACHE, ON(BIG_TYPE, 0), 0 },
		{ "little/r3c/", LITTLE_TYPE, 0x3c, 0 },
		{ "big/TICKS/", BIG_TYPE, 0x3c, 0 },
		{ "big/event=ticks/", BIG_TYPE, 0x3c, 0 },
		{ "big/by_core,core=5/", BIG_TYPE, 1, 5 },
		{ "by_core/core=5/", BIG_TYPE, 1, 5 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const struct stackwell_event *spec;

		ASSERT_EQ(0, sample(self, spellings[i].text, 0, NULL));
		ASSERT_EQ(1, self->options.sampled.count);
		spec = &self->options.sampled.items[0].spec;
		EXPECT_EQ(spellings[i].type, spec->type);
		EXPECT_EQ(spellings[i].config, spec->config);
		EXPECT_EQ(spellings[i].config1, spec->config1);
	}
}

TEST_F(hybrid, an_alias_with_an_open_term_needs_its_value)
{
	begin(self, NULL, 0, NULL);
	EXPECT_EQ(-1, take_events("big/by_core/"));
	EXPECT_EQ(-1, take_events("uncore_imc_0/cycles/"));
	end(self);
	EXPECT_NE(NULL, strstr(self->messages, "needs a value for 'core'"));
}

TEST_F(hybrid, a_name_of_several_pmus_is_their_sum)
{
	EXPECT_STREQ("3000,,uncore_imc/reads/,3000,100.00,,\n",
		     count(self, "uncore_imc/reads/", 'a', NULL));
	EXPECT_STREQ("3000,,imc/reads/,3000,100.00,,\n", count(self, "imc/reads/", 'a', NULL));
	EXPECT_STREQ("3000,,reads,3000,100.00,,\n", count(self, "reads", 'a', NULL));
	EXPECT_STREQ("2000,,imc_1/reads/,2000,100.00,,\n", count(self, "imc_1/reads/", 'a', NULL));
	EXPECT_STREQ("2200,,slots,1000,100.00,,\n", count(self, "slots", 0, NULL));
	EXPECT_EQ(3, last_opened.attr.config);
}

TEST_F(hybrid, what_cannot_follow_a_command_is_counted_for_the_machine)
{
	EXPECT_STREQ("1000,,imc_0/reads/,1000,100.00,,\n", count(self, "imc_0/reads/", 0, NULL));
	EXPECT_FALSE((bool)last_opened.attr.enable_on_exec);
	EXPECT_NE(NULL, strstr(self->messages, "for the whole machine"));
}

TEST_F(hybrid, what_only_a_counter_can_have_reaches_the_kernel)
{
	count(self, "big/filter=3,config4=9/De", 0, NULL);
	EXPECT_EQ(0x30, last_opened.late_configs[0]);
	EXPECT_EQ(9, last_opened.late_configs[1]);
	EXPECT_TRUE(last_opened.attr.pinned && last_opened.attr.exclusive);
	EXPECT_EQ(-1, sample(self, "big/filter=3/", 0, NULL));
	EXPECT_NE(NULL, strstr(self->messages, "`stackwell stat` takes them"));
}

TEST_F(hybrid, guests_are_left_out_where_the_pmu_insists)
{
	counts_no_guests = true;
	EXPECT_STREQ("2200,,cycles,1000,100.00,,\n", count(self, "cycles", 0, NULL));
	EXPECT_STREQ("1800,,big/ticks/,600,60.00,,\n", count(self, "big/ticks/", 0, NULL));
	EXPECT_STREQ("<not supported>,,cycles:G,0,100.00,,\n", count(self, "cycles:G", 0, NULL));
	ASSERT_EQ(0, sample(self, "cycles", 0, NULL));
	EXPECT_TRUE(self->options.sampled.items[0].spec.flags & STACKWELL_EVENT_EXCLUDE_GUEST);
}

TEST_HARNESS_MAIN
