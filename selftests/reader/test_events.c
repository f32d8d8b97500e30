// SPDX-License-Identifier: GPL-2.0
/* Spellings that need neither tracefs nor sysfs. The values are those of `perf stat -vv`. */
#include "harness.h"

#include "events/sampling.h"

#define USER STACKWELL_EVENT_EXCLUDE_USER
#define KERNEL STACKWELL_EVENT_EXCLUDE_KERNEL
#define HV STACKWELL_EVENT_EXCLUDE_HV

static const struct {
	const char *text;
	struct stackwell_event spec;
} spellings[] = {
	{ "cycles", { .type = 0, .config = 0 } },
	{ "branch-instructions:u", { .type = 0, .config = 4, .flags = KERNEL | HV } },
	{ "cs:k", { .type = 1, .config = 3, .flags = USER | HV } },
	{ "faults:ukI", { .type = 1, .config = 2, .flags = HV | STACKWELL_EVENT_EXCLUDE_IDLE } },
	{ "cycles:G", { .flags = STACKWELL_EVENT_EXCLUDE_HOST } },
	{ "L1-dcache-load-misses", { .type = 3, .config = 0x10000 } },
	{ "dTLB-stores", { .type = 3, .config = 0x103 } },
	{ "LLC-prefetch-misses", { .type = 3, .config = 0x10202 } },
	{ "L1-dcache-misses", { .type = 3, .config = 0x10000 } },
	{ "LLC-misses", { .type = 3, .config = 0x10002 } },
	{ "dTLB-misses", { .type = 3, .config = 0x10003 } },
	{ "l1d-loads", { .type = 3, .config = 0 } },
	{ "l1-i", { .type = 3, .config = 1 } },
	{ "L2-miss-write", { .type = 3, .config = 0x10102 } },
	{ "Data-TLB-speculative-read-access", { .type = 3, .config = 0x203 } },
	{ "branch-misses", { .type = 0, .config = 5 } },
	{ "branch-load-misses", { .type = 3, .config = 0x10005 } },
	{ "cs:W", { .type = 1, .config = 3 } },
	{ "cs:Su", { .type = 1, .config = 3, .flags = KERNEL | HV } },
	{ "cs/percore=1, period = 7/", { .type = 1, .config = 3, .period = 7 } },
	{ "r1a8:u", { .type = 4, .config = 0x1a8, .flags = KERNEL | HV } },
	{ "ref-cycles", { .type = 0, .config = 9 } },
	{ "dummy", { .type = 1, .config = 9 } },
	{ "bpf-output", { .type = 1, .config = 10 } },
	{ "cpu-clock/period=500/u", { .type = 1, .period = 500, .flags = KERNEL | HV } },
	{ "task-clock/freq=99/",
	  { .type = 1, .config = 1, .period = 99, .flags = STACKWELL_EVENT_FREQUENCY } },
	{ "mem:0x1000", { .type = 5, .bp_type = 3, .config1 = 0x1000, .config2 = 4 } },
	{ "mem:0x1000:x", { .type = 5, .bp_type = 4, .config1 = 0x1000, .config2 = sizeof(long) } },
	{ "mem:4096/8:w:k",
	  { .type = 5, .bp_type = 2, .config1 = 0x1000, .config2 = 8, .flags = USER | HV } },
};

TEST(each_spelling_of_one_list_gives_perfs_event)
{
	struct event_list events = { 0 };
	char list[1024], *end = list;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		end = stpcpy(stpcpy(end, i ? "," : ""), spellings[i].text);
	ASSERT_EQ(0, event_list_parse(&events, list));
	ASSERT_EQ(ARRAY_SIZE(spellings), events.list.count);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct stackwell_event expected = spellings[i].spec;

		expected.size = sizeof(expected);
		EXPECT_STREQ(spellings[i].text, events.list.items[i].name);
		EXPECT_EQ(0, memcmp(&expected, &events.list.items[i].spec, sizeof(expected)))
		TH_LOG("%s", spellings[i].text);
	}
}

TEST(a_comma_between_slashes_parts_terms)
{
	struct event_list events = { 0 };

	ASSERT_EQ(0, event_list_parse(&events, "mem:8/8,cs/period=2,name=mine/,faults"));
	ASSERT_EQ(3, events.list.count);
	EXPECT_STREQ("mine", events.list.items[1].name);
	EXPECT_EQ(2, events.list.items[1].spec.period);
}

TEST(spaces_are_dropped_and_quotes_keep_a_name_whole)
{
	struct event_list events = { 0 };

	ASSERT_EQ(0, event_list_parse(&events, " cs , faults/name='a,b/{c}'/u, cycles:De"));
	ASSERT_EQ(3, events.list.count);
	EXPECT_STREQ("cs", events.list.items[0].name);
	EXPECT_STREQ("a,b/{c}", events.list.items[1].name);
	EXPECT_EQ(KERNEL | HV, events.list.items[1].spec.flags);
	EXPECT_TRUE(events.list.items[2].is_pinned && events.list.items[2].is_exclusive);
}

TEST(an_event_that_never_fires_is_not_sampled)
{
	static const char *const lists[] = { "dummy:u", "cs,bpf-output", "cs/config=9,name=mine/" };
	static char *command[] = { "true", NULL };
	FILE *real_stderr = stderr;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct sampling_options options = { 0 };
		char message[256] = "";
		int result;

		ASSERT_EQ(0, event_list_parse(&options.events, lists[i]));
		stderr = fmemopen(message, sizeof(message), "w");
		result = sampling_options_finish(&options, command);
		fclose(stderr);
		stderr = real_stderr;
		EXPECT_EQ(-1, result);
		EXPECT_NE(NULL, strstr(message, "never fires"));
	}
}

TEST_HARNESS_MAIN
