// SPDX-License-Identifier: GPL-2.0
/* Unwind tables: what is accepted, whose they are, and what happens without them. */
#include "lib/ladder.h"
#include "lib/mappings.h"
#include "lib/test.h"

#define DEPTH 30

FIXTURE(tables)
{
	struct ladder ladder;
	struct stackwell_config config;
	struct sampler sampler;
	struct simple_table table;
};

/* Opens a sampler on the ladder, and prepares a table with @kind of rule for work(). */
static void attach(FIXTURE_DATA(tables) * self, enum stackwell_rule_kind kind)
{
	pid_t pid = self->ladder.process.pid;
	char *path = strdup(sibling_path("ladder-bare"));

	sampler_attach(&self->sampler, self->config, pid);
	simple_table_init(&self->table, file_id_of(&self->sampler, pid, path), self->ladder.work,
			  kind);
	free(path);
}

static void start_with_table(FIXTURE_DATA(tables) * self, enum stackwell_rule_kind kind)
{
	attach(self, kind);
	must(table_load(&self->sampler, &self->table.head));
	sampler_start(&self->sampler, user_clock_event(2 * MILLISECOND));
}

static void require_end_at_work(const struct ladder *ladder, struct sampler *sampler, u8 end)
{
	struct sample sample;

	ladder_wait(ladder, sampler, &sample);
	ladder_check_frames(ladder, &sample);
	require(function_has(&ladder->work, user_frame(&sample, sample.user_length - 1)));
	require(sample.head.user_end == end);
}

FIXTURE_SETUP(tables)
{
	module_prepare();
	self->config = default_config(STACKWELL_SCOPE_TASKS);
	self->config.flags = 0;
	ladder_start(&self->ladder, DEPTH);
}

FIXTURE_TEARDOWN(tables)
{
	subject_kill(&self->ladder.process);
	sampler_close(&self->sampler);
}

TEST_F(tables, the_rule_at_each_address_decides)
{
	const u8 ends[][2] = {
		{ STACKWELL_RULE_OUTERMOST, STACKWELL_END_WHOLE },
		{ STACKWELL_RULE_NONE, STACKWELL_END_NO_UNWIND_INFO },
		{ STACKWELL_RULE_UNSUPPORTED, STACKWELL_END_UNSUPPORTED_RULE },
		/* Its register, number 0, is long forgotten. */
		{ STACKWELL_RULE_OFFSET, STACKWELL_END_UNKNOWN_REGISTER },
	};

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		start_with_table(self, ends[i][0]);
		require_end_at_work(&self->ladder, &self->sampler, ends[i][1]);
		sampler_finish(&self->sampler);
	}
	start_with_table(self, STACKWELL_RULE_FRAME_POINTER);
	ladder_expect_whole(&self->ladder, &self->sampler, 10);
}

TEST_F(tables, a_signal_frame_takes_a_context)
{
	struct sample sample;
	u32 i = 0;

	must(parameter_set("max_contexts", 1));
	start_with_table(self, STACKWELL_RULE_SIGNAL);
	require_end_at_work(&self->ladder, &self->sampler, STACKWELL_END_MAX_CONTEXTS);
	sampler_finish(&self->sampler);

	must(parameter_set("max_contexts", 2));
	start_with_table(self, STACKWELL_RULE_SIGNAL);
	ladder_wait(&self->ladder, &self->sampler, &sample);
	while (!function_has(&self->ladder.work, user_frame(&sample, i)))
		i++;
	EXPECT_EQ(STACKWELL_MARKER_SIGNAL, user_frame(&sample, i + 1));
}

TEST_F(tables, are_private_to_their_sampler)
{
	struct sampler truthful, lying;
	struct sample sample;

	start_with_table(self, STACKWELL_RULE_FRAME_POINTER);
	truthful = self->sampler;
	start_with_table(self, STACKWELL_RULE_OUTERMOST);
	lying = self->sampler;
	attach(self, STACKWELL_RULE_NONE);
	sampler_start(&self->sampler, user_clock_event(2 * MILLISECOND));

	for (int i = 0; i < 5; i++) {
		require_end_at_work(&self->ladder, &lying, STACKWELL_END_WHOLE);
		ladder_expect_whole(&self->ladder, &truthful, 1);
		ladder_wait(&self->ladder, &self->sampler, &sample);
		ASSERT_EQ(STACKWELL_END_TABLE_NOT_READY, sample.head.user_end);
	}
	EXPECT_EQ(0U, sampler_stats(&self->sampler).table_bytes);
	sampler_finish(&lying);
	sampler_finish(&truthful);
}

TEST_F(tables, without_one_the_frame_pointer_is_not_trusted)
{
	struct sample sample;
	u64 loaded_at;

	attach(self, STACKWELL_RULE_FRAME_POINTER);
	sampler_start(&self->sampler, user_clock_event(2 * MILLISECOND));
	ladder_wait(&self->ladder, &self->sampler, &sample);
	EXPECT_FALSE(sample.head.flags & STACKWELL_SAMPLE_STACK_COPY);
	EXPECT_EQ(STACKWELL_END_TABLE_NOT_READY, sample.head.user_end);
	EXPECT_EQ(1U, sample.user_length);

	must(table_load(&self->sampler, &self->table.head));
	loaded_at = now();
	do
		ladder_wait(&self->ladder, &self->sampler, &sample);
	while (sample.head.time <= loaded_at);
	EXPECT_EQ(STACKWELL_END_WHOLE, sample.head.user_end);
	ladder_check(&self->ladder, &sample);
}

TEST_F(tables, without_one_the_stack_is_copied_up_to_the_cap)
{
	struct sample sample;
	struct space space;

	subject_kill(&self->ladder.process);
	ladder_start(&self->ladder, 2000);
	self->config.max_stack_copy = 32 * KIB;
	attach(self, STACKWELL_RULE_FRAME_POINTER);
	sampler_start(&self->sampler, user_clock_event(10 * MILLISECOND));
	ladder_wait(&self->ladder, &self->sampler, &sample);
	ASSERT_TRUE(sample.head.flags & STACKWELL_SAMPLE_STACK_COPY);
	EXPECT_GE(sample.copied_bytes, 28 * KIB);
	EXPECT_LE(sample.copied_bytes, 32 * KIB);
	must(space_get(&self->sampler, sample.head.space, &space));
	ASSERT_NE(NULL, space_find(&space, sample.registers->pc));
	EXPECT_EQ(self->table.head.file, space_find(&space, sample.registers->pc)->file);
}

/* Elsewhere a frame record leaves the stack pointer in doubt, so no join is offered. */
#if defined(__x86_64__)
#define LEVELS 2000
#define LEVEL_BYTES 256

static volatile u64 spins;

/* The C library has no table here, so a sample in it is a copy. */
static __attribute__((noinline, noipa)) void sample_below(struct sampler *sampler,
							  struct sample *sample, int levels)
{
	static char zeros[MIB];
	volatile char room[LEVEL_BYTES];

	if (levels)
		sample_below(sampler, sample, levels - 1);
	for (int turn = 0; !levels && (turn < 20 || !sample->join); turn++) {
		for (int i = 0; i < 100000; i++)
			spins++;
		spins += !memchr(zeros, (int)(spins | 1), sizeof(zeros));
		while (sampler_read(sampler, sample) && (turn < 19 || !sample->join))
			continue;
	}
	room[0] = 0;
	spins += room[0];
}

static __attribute__((noinline, noipa)) void resume_below(struct sampler *sampler,
							  struct sample *sample,
							  const struct function *self, int levels)
{
	volatile char room[LEVEL_BYTES];

	if (levels)
		resume_below(sampler, sample, self, levels - 1);
	else
		sampler_drain(sampler);
	while (!levels && !(sampler_read(sampler, sample) && !was_cut_for_time(sample) &&
			    function_has(self, sample->head.ip))) {
		for (int i = 0; i < 100000; i++)
			spins++;
	}
	room[0] = 0;
	spins += room[0];
}

MODULE_TEST(a_copy_ends_where_the_callers_are_known)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	char *self = realpath("/proc/self/exe", NULL);
	const struct stackwell_mapping *code;
	struct function caller;
	struct simple_table table;
	struct sample sample = { 0 };
	struct sampler sampler;
	struct space space;

	config.flags = STACKWELL_READER_JOINS;
	config.ring_size = config.max_stack_copy = 4 * MIB;
	run_on_cpu(0);
	sampler_attach(&sampler, config, getpid());
	must(space_make(&sampler, getpid(), &space));
	code = space_find(&space, (uintptr_t)sample_below);
	caller.start = (uintptr_t)__builtin_return_address(0) - code->start + code->offset - 1;
	caller.end = caller.start + 1;
	simple_table_init(&table, file_id_of(&sampler, getpid(), self), caller,
			  STACKWELL_RULE_OUTERMOST);
	must(table_load(&sampler, &table.head));
	sampler_start(&sampler, user_clock_event(10 * MILLISECOND));
	sample_below(&sampler, &sample, LEVELS);

	EXPECT_LT(sample.copied_bytes, (u64)LEVELS * LEVEL_BYTES / 4);
	EXPECT_GT(sample.join->keep, LEVELS * 3U / 4);
	EXPECT_EQ(STACKWELL_END_WHOLE, sample.join->end);
	EXPECT_EQ(sample.join->pc - code->start + code->offset,
		  STACKWELL_FRAME_OFFSET(
			  sampler.rings[0].chains[sample.join->slot].words[sample.join->keep - 1]));
	EXPECT_LT(sample.join_sp - sample.registers->r[7], sample.copied_bytes);
	sampler_finish(&sampler);
	free(self);
}

/* Only this program has a table, so the walk gets as far as the C library's call of main(). */
MODULE_TEST(a_copy_begins_where_the_walk_got_stuck)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct function climber = find_function(own_path(), "resume_below");
	struct simple_table table;
	struct sampler sampler;
	struct sample sample;
	struct space space;
	u32 levels = 0;

	config.flags = STACKWELL_READER_RESUMES;
	config.ring_size = config.max_stack_copy = 4 * MIB;
	sampler_attach(&sampler, config, getpid());
	simple_table_init(&table, file_id_of(&sampler, getpid(), own_path()), climber,
			  STACKWELL_RULE_FRAME_POINTER);
	must(table_load(&sampler, &table.head));
	sampler_start(&sampler, user_clock_event(10 * MILLISECOND));
	resume_below(&sampler, &sample, &climber, LEVELS);

	ASSERT_NE(NULL, sample.resume);
	EXPECT_EQ(STACKWELL_END_TABLE_NOT_READY, sample.head.user_end);
	for (u32 i = 0; i < sample.user_length; i++) {
		levels += function_has(&climber, user_frame(&sample, i));
		ASSERT_EQ(table.head.file, STACKWELL_FRAME_FILE(user_frame(&sample, i)));
	}
	/* At the function's ends, the frame pointer is its caller's. */
	EXPECT_GE(levels, (u32)LEVELS);
	EXPECT_LE(levels, LEVELS + 1U);
	EXPECT_GT(sample.resume_sp, (uintptr_t)&sample);
	EXPECT_GT(sample.copied_bytes, 0U);
	EXPECT_LT(sample.copied_bytes, (u64)LEVELS * LEVEL_BYTES / 4);
	must(space_get(&sampler, sample.head.space, &space));
	ASSERT_NE(NULL, space_find(&space, sample.resume->pc));
	EXPECT_NE(table.head.file, space_find(&space, sample.resume->pc)->file);
	sampler_finish(&sampler);
}
#endif

/* Loads the table with one field changed. */
#define EXPECT_REFUSED(error, field, value)                                        \
	do {                                                                       \
		struct simple_table kept = self->table;                            \
                                                                                   \
		self->table.field = (value);                                       \
		EXPECT_ERROR(error, table_load(&self->sampler, &self->table.head)) \
		TH_LOG("for %s = %s", #field, #value);                             \
		self->table = kept;                                                \
	} while (0)

TEST_F(tables, malformed_ones_are_refused)
{
	attach(self, STACKWELL_RULE_OFFSET);
	self->table.rules[1].saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_IN_REGISTER;
	EXPECT_REFUSED(ENOENT, head.file, 0);
	EXPECT_REFUSED(ENOENT, head.file, STACKWELL_MAX_FILE_ID);
	EXPECT_REFUSED(EINVAL, head.index, ~0U);
	EXPECT_REFUSED(EINVAL, head.reserved, 1);
	EXPECT_REFUSED(EINVAL, head.nr_rows, 0);
	EXPECT_REFUSED(EINVAL, head.nr_rows, 65537);
	EXPECT_REFUSED(EINVAL, head.nr_rows, 1U << 30);
	EXPECT_REFUSED(EINVAL, head.nr_rules, 0);
	EXPECT_REFUSED(EINVAL, head.nr_rules, ~0U);
	EXPECT_REFUSED(EFAULT, head.rows, 0);
	EXPECT_REFUSED(EFAULT, head.rules, -4096ULL);
	EXPECT_REFUSED(EINVAL, rows[0].offset, 1);
	EXPECT_REFUSED(EINVAL, rows[2].offset, self->table.rows[1].offset);
	EXPECT_REFUSED(EINVAL, rows[2].rule, 2);
	EXPECT_REFUSED(EINVAL, rules[1].kind, STACKWELL_RULE_COUNT);
	EXPECT_REFUSED(EINVAL, rules[1].cfa_register, STACKWELL_NR_REGISTERS);
	EXPECT_REFUSED(EINVAL, rules[1].other_register, STACKWELL_NR_REGISTERS);
	EXPECT_REFUSED(EINVAL, rules[1].saved[STACKWELL_TRACKED_AUX], STACKWELL_SAVED_COUNT);
	EXPECT_REFUSED(EINVAL, rules[1].where[STACKWELL_TRACKED_RA], STACKWELL_NR_REGISTERS);
	EXPECT_REFUSED(EINVAL, rules[1].where[STACKWELL_TRACKED_RA], -1);
	EXPECT_EQ(0U, sampler_stats(&self->sampler).table_bytes);

	EXPECT_ERROR(0, table_load(&self->sampler, &self->table.head));
	EXPECT_ERROR(EEXIST, table_load(&self->sampler, &self->table.head));
}

TEST_F(tables, stop_at_the_cap)
{
	u64 bytes;

	attach(self, STACKWELL_RULE_NONE);
	must(table_load(&self->sampler, &self->table.head));
	bytes = sampler_stats(&self->sampler).table_bytes;
	EXPECT_GE(bytes, sizeof(self->table.rows) + sizeof(self->table.rules));
	sampler_close(&self->sampler);

	self->config.max_table_bytes = bytes - 1;
	attach(self, STACKWELL_RULE_NONE);
	EXPECT_ERROR(EDQUOT, table_load(&self->sampler, &self->table.head));
	EXPECT_EQ(0U, sampler_stats(&self->sampler).table_bytes);
	sampler_close(&self->sampler);

	self->config.max_table_bytes = bytes;
	attach(self, STACKWELL_RULE_NONE);
	EXPECT_ERROR(0, table_load(&self->sampler, &self->table.head));
}

/* Valid rules, all of them lies. The sanitizers of the debug kernel are the other judge. */
TEST_F(tables, random_rules_end_with_a_reason)
{
	u64 seed = 1;

	for (int round = 0; round < 8; round++) {
		struct sample sample;

		attach(self, STACKWELL_RULE_NONE);
		self->table.rules[round % 2] = random_rule(&seed);
		must(table_load(&self->sampler, &self->table.head));
		sampler_start(&self->sampler, user_clock_event(2 * MILLISECOND));
		ladder_wait(&self->ladder, &self->sampler, &sample);
		EXPECT_NE(STACKWELL_END_ABSENT, sample.head.user_end);
		EXPECT_EQ(sample.head.ip, user_frame(&sample, 0));
		sampler_finish(&self->sampler);
	}
	attach(self, STACKWELL_RULE_NONE);
}

TEST_HARNESS_MAIN
