// SPDX-License-Identifier: GPL-2.0
/* Recipes: which are accepted, what comes of a sound one, and that no other does harm. */
#include <linux/capability.h>
#include <sys/mman.h>

#include "lib/mappings.h"
#include "lib/recipes.h"
#include "lib/test.h"

#define DEPTH 10

FIXTURE(recipes)
{
	struct stackwell_config config;
	struct sampler sampler;
	struct simple_recipe recipe;
	struct sample sample;
};

/* Opens a sampler on this process, and prepares the toy's recipe for this program. */
static void attach(FIXTURE_DATA(recipes) * self)
{
	const struct stackwell_mapping *code;
	struct space space;

	sampler_attach(&self->sampler, self->config, getpid());
	must(space_make(&self->sampler, getpid(), &space));
	code = space_find(&space, (uintptr_t)attach);
	toy_recipe_init(&self->recipe, code->file, code->start - code->offset);
}

static void reattach(FIXTURE_DATA(recipes) * self)
{
	sampler_close(&self->sampler);
	attach(self);
}

static void start(FIXTURE_DATA(recipes) * self)
{
	must(recipe_load(&self->sampler, &self->recipe.head));
	sampler_start(&self->sampler, tick_event());
}

/* At a tracepoint, a walk is brief unless an earlier one has shown that to be too little. */
static bool was_hurried(const struct sample *sample)
{
	if (was_cut_for_time(sample) || sample->head.user_end == STACKWELL_END_UNDER_LOCK)
		return true;
	require(sample->runtime);
	return sample->runtime->end == STACKWELL_END_UNDER_LOCK;
}

/* Returns the end of the runtime's part. */
static int take_sample(FIXTURE_DATA(recipes) * self)
{
	for (int tries = 0; tries < 20; tries++) {
		sleep_for(tries * MILLISECOND);
		tick_and_stay(tries * MILLISECOND);
		sampler_wait(&self->sampler, &self->sample);
		if (!was_hurried(&self->sample))
			return self->sample.runtime->end;
	}
	fail("every walk was cut short");
}

static void require_whole(FIXTURE_DATA(recipes) * self)
{
	require(take_sample(self) == STACKWELL_END_WHOLE);
	toy_check(&self->sample);
}

/* Of the function that the frame at @depth is in. NULL if the sample has none. */
static const struct stackwell_field *find_field(const struct sample *sample, u32 depth, u8 tag)
{
	const struct stackwell_segment *object = sample->objects;
	const struct stackwell_field *field = NULL;

	for (u32 i = 0; i < sample->nr_objects; i++, object = segment_after(object)) {
		if (object->address != sample->runtime_from_root[depth].key)
			continue;
		for (field = (const void *)(object + 1);
		     (const void *)field < (const void *)segment_after(object);
		     field = field_after(field)) {
			if (field->tag == tag)
				return field;
		}
	}
	return NULL;
}

static bool is_described(const struct sample *sample, u32 depth)
{
	const struct toy_function *function = &toy.functions[depth % TOY_FUNCTIONS];
	const struct stackwell_field *stamp = find_field(sample, depth, TOY_STAMP);
	const struct stackwell_field *name = find_field(sample, depth, TOY_NAME);

	return stamp && *(const u64 *)(stamp + 1) == function->stamp && name &&
	       name->size == function->name_size &&
	       !memcmp((const u8 *)(name + 1) + name->skipped, (void *)(uintptr_t)function->name,
		       name->size);
}

static u32 count_tagged_words(const struct sample *sample)
{
	u32 count = 0;

	for (u32 i = 0; i < sample->user_length; i++) {
		u64 word = user_frame(sample, i);

		if (frame_is_in_file(word) || is_marker(word) ||
		    !(word & STACKWELL_FRAME_IN_RUNTIME))
			continue;
		require((word - STACKWELL_FRAME_IN_RUNTIME) >> STACKWELL_RUNTIME_NUMBER_SHIFT ==
			TOY_NUMBER);
		count++;
	}
	return count;
}

FIXTURE_SETUP(recipes)
{
	module_prepare();
	/* What has been sent is a matter of each ring. */
	run_on_cpu(0);
	toy_build(DEPTH);
	self->config = default_config(STACKWELL_SCOPE_TASKS);
	self->config.flags |= STACKWELL_RUNTIMES | STACKWELL_NO_KERNEL_FRAMES;
	self->config.max_stack = TOY_MAX_DEPTH;
	attach(self);
}

FIXTURE_TEARDOWN(recipes)
{
	sampler_close(&self->sampler);
}

/* Loads the recipe with one field changed. */
#define EXPECT_REFUSED(error, field, value)                                          \
	do {                                                                         \
		struct simple_recipe kept = self->recipe;                            \
                                                                                     \
		self->recipe.field = (value);                                        \
		EXPECT_ERROR(error, recipe_load(&self->sampler, &self->recipe.head)) \
		TH_LOG("for %s = %s", #field, #value);                               \
		self->recipe = kept;                                                 \
	} while (0)

TEST_F(recipes, malformed_ones_are_refused)
{
	const struct stackwell_op invalid[] = {
		OP(COUNT, .a = 1),
		OP(ADD, .a = STACKWELL_RECIPE_REGISTERS),
		OP(ADD, .a = 1, .b = STACKWELL_RECIPE_REGISTERS),
		OP(EMIT, .c = STACKWELL_RECIPE_REGISTERS),
		OP(LOAD, .a = 1, .c = 0),
		OP(LOAD, .a = 1, .c = 3),
		OP(TRY_LOAD, .a = 1, .c = 16),
		OP(JUMP_IF_EQUAL, .target = TOY_OPS),
		OP(JUMP_IF_UNEQUAL, .target = TOY_OPS),
		OP(JUMP_IF_BELOW, .target = ~0U),
		OP(END, .value = STACKWELL_END_COUNT),
		OP(END, .value = -1),
		OP(COPY, .target = 256),
		OP(PUT, .target = 256),
		/* These would write to r0. */
		OP(LOAD, .c = 8),
		OP(TRY_LOAD, .c = 8),
		OP(ADD),
		OP(SUBTRACT),
		OP(MULTIPLY),
		OP(AND),
		OP(SHIFT_RIGHT),
		OP(SHIFT_LEFT),
		OP(PEEK),
		OP(REGISTER),
		OP(MIX),
		OP(MIX_BYTES),
	};

	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		EXPECT_REFUSED(EINVAL, ops[TOY_ENDLESS_LOOP], invalid[i]);
	for (int entry = 0; entry < STACKWELL_ENTRY_COUNT; entry++)
		EXPECT_REFUSED(EINVAL, head.entries[entry], TOY_OPS);
	EXPECT_REFUSED(EINVAL, ops[TOY_OPS - 1], OP(JUMP_IF_EQUAL));
	EXPECT_REFUSED(EINVAL, head.number, STACKWELL_RECIPE_NUMBERS);
	EXPECT_REFUSED(EINVAL, head.flags, STACKWELL_RECIPE_NAMES_CODE << 1);
	EXPECT_REFUSED(EINVAL, head.nr_ops, 0);
	EXPECT_REFUSED(EINVAL, head.nr_ops, STACKWELL_MAX_RECIPE_OPS + 1);
	EXPECT_REFUSED(EINVAL, head.nr_ops, 1U << 28);
	EXPECT_REFUSED(EFAULT, head.ops, 0);
	EXPECT_REFUSED(EFAULT, head.ops, -4096ULL);
	EXPECT_REFUSED(ENOENT, head.file, 0);
	EXPECT_REFUSED(ENOENT, head.file, STACKWELL_MAX_FILE_ID);
	EXPECT_EQ(0U, sampler_stats(&self->sampler).table_bytes);

	EXPECT_ERROR(0, recipe_load(&self->sampler, &self->recipe.head));
	EXPECT_ERROR(EEXIST, recipe_load(&self->sampler, &self->recipe.head));
}

TEST_F(recipes, count_against_the_cap_of_tables)
{
	must(recipe_load(&self->sampler, &self->recipe.head));
	self->config.max_table_bytes = sampler_stats(&self->sampler).table_bytes - 1;
	EXPECT_GE(self->config.max_table_bytes, sizeof(self->recipe.ops));
	reattach(self);
	EXPECT_ERROR(EDQUOT, recipe_load(&self->sampler, &self->recipe.head));
}

TEST_F(recipes, need_the_right_to_read_memory)
{
	drop_capability(CAP_SYS_PTRACE);
	EXPECT_ERROR(EPERM, recipe_load(&self->sampler, &self->recipe.head));
}

TEST_F(recipes, a_sampler_without_the_flag_sees_nothing_of_them)
{
	struct sampler with_flag;
	struct sample sample;

	start(self);
	with_flag = self->sampler;
	self->config.flags &= ~STACKWELL_RUNTIMES;
	attach(self);
	EXPECT_ERROR(EBADFD, recipe_load(&self->sampler, &self->recipe.head));
	sampler_start(&self->sampler, tick_event());
	for (int i = 0; i < 3; i++) {
		tick(1);
		sampler_wait(&with_flag, &sample);
		EXPECT_TRUE(was_cut_for_time(&sample) || count_tagged_words(&sample));
		sampler_wait(&self->sampler, &sample);
		EXPECT_EQ(0U, count_tagged_words(&sample));
		EXPECT_EQ(sizeof(sample.head) + sample.head.nr_user * sizeof(u64),
			  sample.head.header.size);
	}
	sampler_finish(&with_flag);
}

TEST_F(recipes, the_chain_is_exact_through_every_change)
{
	u64 seed = 1;

	start(self);
	for (int round = 0; round < 100; round++) {
		u32 depth = round ? random_below(&seed, 300) : 0;

		toy_build(depth);
		toy.frames[random_below(&seed, 300)].position = random_next(&seed);
		require_whole(self);
		ASSERT_EQ(depth, self->sample.runtime_depth);
	}
}

TEST_F(recipes, a_steady_chain_adds_little_to_a_record)
{
	const struct stackwell_sample *head = &self->sample.head;

	toy_build(1000);
	start(self);
	require_whole(self);
	for (int i = 0; i < 5; i++) {
		toy.frames[999].position += i % 2;
		require_whole(self);
		EXPECT_LE(head->header.size - sizeof(*head) - head->nr_user * sizeof(u64), 64U);
	}
}

TEST_F(recipes, the_chain_is_cut_at_max_stack)
{
	self->config.max_stack = 100;
	reattach(self);
	start(self);
	for (u32 depth = 99; depth <= 102; depth++) {
		toy_build(depth);
		EXPECT_EQ(depth > 100 ? STACKWELL_END_MAX_STACK : STACKWELL_END_WHOLE,
			  take_sample(self));
		EXPECT_EQ(depth > 100 ? 100 : depth, toy_check(&self->sample));
	}
	toy_build(DEPTH);
	toy.frames[0].caller = toy.top;
	EXPECT_EQ(STACKWELL_END_MAX_STACK, take_sample(self));
	EXPECT_EQ(100U, toy_check(&self->sample));
}

TEST_F(recipes, an_object_is_described_once_until_it_changes_or_grows_old)
{
	u32 descriptions = 0;
	u64 key;

	start(self);
	require_whole(self);
	EXPECT_EQ((u32)TOY_FUNCTIONS, self->sample.nr_objects);
	for (u32 depth = 0; depth < DEPTH; depth++)
		EXPECT_TRUE(is_described(&self->sample, depth));
	require_whole(self);
	EXPECT_EQ(0U, self->sample.nr_objects);

	key = self->sample.runtime_from_root[1].key;
	toy.functions[1].stamp++;
	require_whole(self);
	EXPECT_NE(key, self->sample.runtime_from_root[1].key);
	EXPECT_EQ(1U, self->sample.nr_objects);
	EXPECT_TRUE(is_described(&self->sample, 1));

	for (int i = 0; i < STACKWELL_DESCRIPTION_SWEEPS; i++) {
		must(ioctl(self->sampler.fd, STACKWELL_IOC_SWEEP, 0));
		require_whole(self);
		descriptions += self->sample.nr_objects;
	}
	EXPECT_EQ((u32)TOY_FUNCTIONS, descriptions);
}

TEST_F(recipes, a_name_whose_page_is_missing_is_tried_again_for_a_while)
{
	char *untouched = map_memory(page_size(), MAP_PRIVATE);
	u32 tries = 0;

	toy.functions[0].name = (uintptr_t)untouched;
	start(self);
	require_whole(self);
	EXPECT_EQ((u32)TOY_FUNCTIONS, self->sample.nr_objects);
	EXPECT_FALSE(is_described(&self->sample, 0));
	*(volatile char *)untouched = 'x';
	require_whole(self);
	EXPECT_TRUE(is_described(&self->sample, 0));

	munmap(untouched, page_size());
	toy.functions[0].stamp++;
	for (int i = 0; i < 100; i++) {
		require_whole(self);
		tries += self->sample.nr_objects;
	}
	EXPECT_GT(tries, 16U);
	EXPECT_LT(tries, 64U);
}

TEST_F(recipes, an_endless_loop_ends)
{
	for (int entry = 0; entry < STACKWELL_ENTRY_CODE; entry++) {
		reattach(self);
		self->recipe.head.entries[entry] = TOY_ENDLESS_LOOP;
		start(self);
		/* Frames without descriptions only lack their names. */
		if (entry == STACKWELL_ENTRY_DESCRIBE) {
			require_whole(self);
		} else {
			EXPECT_EQ(STACKWELL_END_TIME_LIMIT, take_sample(self));
			EXPECT_LE(toy_check(&self->sample), 1U);
		}
		EXPECT_EQ(0U, self->sample.nr_objects);
	}
	/* Each run ends, but none emits a frame. */
	reattach(self);
	self->recipe.ops[TOY_NEXT] = OP(GO_ON);
	start(self);
	EXPECT_EQ(STACKWELL_END_TIME_LIMIT, take_sample(self));
}

#if defined(__x86_64__)
/* The C library's syscall() makes no frame, which hides that of tick(). */
static __attribute__((noinline)) void tick_in_a_frame(int times)
{
	tick(times);
	__asm__ volatile("");
}

TEST_F(recipes, an_endless_step_from_generated_code_ends)
{
	/* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
	const u8 code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
	void *page = memcpy(map_memory(page_size(), MAP_PRIVATE), code, sizeof(code));
	void (*call)(int, void (*)(int)) = page;

	must(mprotect(page, page_size(), PROT_READ | PROT_EXEC));
	self->recipe.head.flags = STACKWELL_RECIPE_STEPS_CODE;
	self->recipe.head.entries[STACKWELL_ENTRY_CODE] = TOY_ENDLESS_LOOP;
	start(self);
	require_whole(self);
	call(1, tick_in_a_frame);
	sampler_wait(&self->sampler, &self->sample);
	EXPECT_EQ(STACKWELL_END_TIME_LIMIT, self->sample.head.user_end);
	EXPECT_EQ((uintptr_t)page + 6, self->sample.user_from_root[0]);
}
#endif

static u64 some_kernel_address(void)
{
	struct sampler sampler;
	struct sample sample;
	u64 address;

	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&sampler, tick_event());
	tick(1);
	sampler_wait(&sampler, &sample);
	require(sample.head.nr_kernel);
	address = sample.kernel[0] & -page_size();
	sampler_finish(&sampler);
	/* On s390x, the same address may be one of this program's. */
	return msync((void *)(uintptr_t)address, 1, MS_ASYNC) ? address : 8;
}

TEST_F(recipes, wild_addresses_give_a_reason_and_no_bytes)
{
	void *unmapped = map_memory(page_size(), MAP_PRIVATE);
	const u64 wild[] = { some_kernel_address(),    (uintptr_t)unmapped, 8, 1ULL << 63, -8ULL,
			     (uintptr_t)toy.frames + 4 };

	start(self);
	must(munmap(unmapped, page_size()));
	for (size_t i = 0; i < COUNT_OF(wild); i++) {
		toy_build(DEPTH);
		toy.frames[4].caller = wild[i];
		EXPECT_EQ(STACKWELL_END_UNREADABLE, take_sample(self));
		EXPECT_EQ(DEPTH - 4U, toy_check(&self->sample));

		toy.frames[4].function = wild[i];
		EXPECT_EQ(STACKWELL_END_UNREADABLE, take_sample(self));
		EXPECT_EQ(DEPTH - 5U, toy_check(&self->sample));

		/* A name need not be aligned, so the last is wild by its size. */
		toy_build(DEPTH);
		toy.functions[0] =
			(struct toy_function){ 2 + i, wild[i], wild[i] % 8 ? ~0ULL : 16 };
		require_whole(self);
		EXPECT_NE(NULL, find_field(&self->sample, 0, TOY_STAMP));
		EXPECT_EQ(NULL, find_field(&self->sample, 0, TOY_NAME));
	}
}

/* Returns a page of zeros that is a frame's function, and that the module has come to know. */
static volatile char *known_page(FIXTURE_DATA(recipes) * self)
{
	volatile char *page = map_memory(page_size(), MAP_PRIVATE);

	*page = 0;
	toy.frames[0].function = (uintptr_t)page;
	start(self);
	for (int i = 0; i < 3; i++)
		require(take_sample(self) == STACKWELL_END_WHOLE);
	return page;
}

TEST_F(recipes, checking_an_object_brings_in_no_page)
{
	void *page = (void *)known_page(self);
	u8 is_resident;

	must(madvise(page, page_size(), MADV_DONTNEED));
	EXPECT_EQ(STACKWELL_END_UNREADABLE, take_sample(self));
	must(mincore(page, page_size(), &is_resident));
	EXPECT_EQ(0, is_resident & 1);
}

/* The kernel's page of zeros is mapped by its frame number, as a device's memory is. */
TEST_F(recipes, an_object_is_not_checked_in_what_has_replaced_its_memory)
{
	volatile char *page = known_page(self);

	require(mmap((void *)page, page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		     -1, 0) == page);
	require(!*page);
	EXPECT_EQ(STACKWELL_END_UNREADABLE, take_sample(self));
}

TEST_F(recipes, spare_registers_and_vain_loads_hold_nothing)
{
	struct stackwell_op *op = &self->recipe.ops[TOY_NEXT];

	*op++ = OP(TRY_LOAD, .a = 1, .c = sizeof(u64), .value = some_kernel_address());
	for (u8 spare = STACKWELL_RECIPE_BASE + 1; spare < STACKWELL_RECIPE_REGISTERS; spare++)
		*op++ = OP(ADD, .a = 1, .b = 1, .c = spare);
	*op++ = OP(EMIT, .c = 1);
	*op = OP(END, .value = STACKWELL_END_WHOLE);
	start(self);
	EXPECT_EQ(STACKWELL_END_WHOLE, take_sample(self));
	ASSERT_EQ(1U, self->sample.runtime_depth);
	EXPECT_TRUE(is_zero(self->sample.runtime_from_root, sizeof(struct runtime_frame)));
}

/* Fills the ring with chains of @depth, and empties it. Returns how many of them did not fit. */
static u32 overfill_ring(FIXTURE_DATA(recipes) * self, u32 depth)
{
	struct stackwell_stats stats = sampler_stats(&self->sampler);
	u64 lost = stats_lost(&stats);
	u32 cut = 0;

	toy_build(depth);
	while (stats_lost(&stats) == lost) {
		/* At a new position of the root, the whole chain has to be sent. */
		toy.frames[0].position++;
		toy.functions[0].stamp++;
		tick(1);
		stats = sampler_stats(&self->sampler);
	}
	while (sampler_read(&self->sampler, &self->sample)) {
		bool is_cut;

		if (was_hurried(&self->sample))
			continue;
		is_cut = self->sample.runtime->end == STACKWELL_END_RING_FULL;
		require(self->sample.runtime_depth == (is_cut ? 0 : depth));
		cut += is_cut;
	}
	return cut;
}

TEST_F(recipes, a_full_ring_spoils_no_later_chain)
{
	u32 cut = 0;

	self->config.ring_size = 16 * KIB > page_size() ? 16 * KIB : page_size();
	reattach(self);
	start(self);
	/* At some depths, the whole chains leave no room even for a sample that is cut. */
	for (u32 depth = 300; depth > 200 && !cut; depth -= 25)
		cut = overfill_ring(self, depth);
	EXPECT_GT(cut, 0U);
	require_whole(self);
	EXPECT_TRUE(is_described(&self->sample, 0));
	sampler_stop(&self->sampler);
	sampler_audit(&self->sampler);
}

TEST_HARNESS_MAIN
