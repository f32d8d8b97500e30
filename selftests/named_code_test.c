// SPDX-License-Identifier: GPL-2.0
/* Recipes that name the frames of generated code, and describe objects by their parts. */
#include <sys/mman.h>

#include "lib/test.h"
#include "lib/toy_jit.h"

#define HEIGHT 20
#define MAX_HEIGHT 3000
#define POSITIONS (1ULL << STACKWELL_POSITION_BITS)
/* That one description may have. */
#define MAX_PARTS 128

struct description {
	u64 word; /* at position 0 */
	u64 fields[JIT_STAMP + 1];
	u64 parts[MAX_PARTS];
	u32 nr_parts;
	u32 times;
};

FIXTURE(named_code)
{
	struct stackwell_config config;
	struct sampler sampler;
	struct jit_recipe recipe;
	struct sample sample;
	jit_function *code;
};

/* All that the ring has brought. */
static struct description descriptions[1024];
static u32 nr_descriptions;

static u64 word_of_key(u64 key)
{
	return STACKWELL_FRAME_DESCRIBED | key >> 24 << STACKWELL_POSITION_BITS;
}

static struct description *find_description(u64 word)
{
	for (u32 i = 0; i < nr_descriptions; i++) {
		if (descriptions[i].word == word - word % POSITIONS)
			return &descriptions[i];
	}
	return NULL;
}

static const struct description *described(u64 word)
{
	require(word_is_described(word) && find_description(word));
	return find_description(word);
}

static void take_description(const struct stackwell_segment *object)
{
	struct description *known = find_description(word_of_key(object->address));

	if (!known) {
		require(nr_descriptions < COUNT_OF(descriptions));
		known = &descriptions[nr_descriptions++];
	}
	*known = (struct description){ word_of_key(object->address), .times = known->times + 1 };
	for (const struct stackwell_field *field = (const void *)(object + 1);
	     (const void *)field < (const void *)segment_after(object);
	     field = field_after(field)) {
		if (field->tag == STACKWELL_TAG_OF_PARTS) {
			require(field->size <= sizeof(known->parts));
			memcpy(known->parts, field + 1, field->size);
			known->nr_parts = field->size / sizeof(u64);
		} else {
			require(field->tag <= JIT_STAMP && field->size == sizeof(u64));
			known->fields[field->tag] = *(const u64 *)(field + 1);
		}
	}
}

static void take_descriptions(const struct sample *sample)
{
	const struct stackwell_segment *object = sample->objects;

	for (u32 i = 0; i < sample->nr_objects; i++, object = segment_after(object))
		take_description(object);
}

static void attach(FIXTURE_DATA(named_code) * self)
{
	struct space space;

	sampler_attach(&self->sampler, self->config, getpid());
	must(space_make(&self->sampler, getpid(), &space));
	jit_recipe_init(&self->recipe, space_find(&space, (uintptr_t)jit_code));
}

static void reattach(FIXTURE_DATA(named_code) * self)
{
	sampler_close(&self->sampler);
	attach(self);
}

/* Without a @code, the sample is of none that is generated. */
static void take_sample(FIXTURE_DATA(named_code) * self, jit_function *code, u64 height)
{
	for (int tries = 0; tries < 20; tries++) {
		sleep_for(tries * MILLISECOND);
		if (code)
			jit_tick(code, height);
		else
			tick(1);
		sampler_wait(&self->sampler, &self->sample);
		take_descriptions(&self->sample);
		if (!was_cut_for_time(&self->sample) &&
		    (!self->sample.runtime ||
		     self->sample.runtime->end != STACKWELL_END_UNDER_LOCK))
			return;
	}
	fail("every walk was cut short");
}

/* The first sample shows the module which runtime the thread is in. */
static void start(FIXTURE_DATA(named_code) * self)
{
	must(recipe_load(&self->sampler, &self->recipe.head));
	sampler_start(&self->sampler, tick_event());
	take_sample(self, NULL, 0);
	require(self->sample.runtime);
}

static bool is_method(u64 word, const struct jit_method *method, u64 position)
{
	const u64 *fields = described(word)->fields;

	return word % POSITIONS == position % POSITIONS && !fields[JIT_SITE] &&
	       fields[JIT_ADDRESS] == (uintptr_t)method && fields[JIT_STAMP] == method->stamp;
}

static const struct description *describe_thread(FIXTURE_DATA(named_code) * self,
						 struct jit_method *method)
{
	jit.thread = (uintptr_t)method;
	take_sample(self, NULL, 0);
	require(self->sample.runtime_depth == 1);
	return described(word_of_key(self->sample.runtime_from_root->key));
}

static void give_parts(struct jit_method *method, u32 first, u32 count)
{
	method->first_part = (uintptr_t)&jit.methods[first];
	method->nr_parts = count;
}

FIXTURE_SETUP(named_code)
{
	module_prepare();
	/* What has been sent is a matter of each ring. */
	run_on_cpu(0);
	jit_reset();
	self->code = jit_generate();
	self->config = default_config(STACKWELL_SCOPE_TASKS);
	self->config.flags |= STACKWELL_RUNTIMES | STACKWELL_NO_KERNEL_FRAMES;
	self->config.max_stack = MAX_HEIGHT + 100;
	attach(self);
}

FIXTURE_TEARDOWN(named_code)
{
	sampler_close(&self->sampler);
}

TEST_F(named_code, parts_are_described_two_levels_down)
{
	const struct description *object;

	for (u32 i = 0; i < 4; i++)
		give_parts(&jit.methods[i], i + 1, 2);
	start(self);
	object = describe_thread(self, &jit.methods[0]);
	for (u32 level = 1; level <= 2; level++) {
		ASSERT_EQ(2U, object->nr_parts);
		EXPECT_TRUE(is_method(object->parts[0], &jit.methods[level], 0));
		EXPECT_TRUE(is_method(object->parts[1], &jit.methods[level + 1], 1));
		object = described(object->parts[0]);
	}
	EXPECT_EQ(2U, object->nr_parts);
	EXPECT_TRUE(is_zero(object->parts, sizeof(object->parts)));
}

TEST_F(named_code, parts_that_are_cut_short_end_with_a_zero)
{
	const struct description *object;

	start(self);
	/* The thread's own frame takes a place too. */
	for (u32 count = MAX_PARTS - 2; count <= MAX_PARTS + 1; count++) {
		u32 kept = count < MAX_PARTS ? count : MAX_PARTS - 2;

		jit.methods[0].stamp++;
		give_parts(&jit.methods[0], 1, count);
		object = describe_thread(self, &jit.methods[0]);
		ASSERT_EQ(kept + (kept < count), object->nr_parts);
		EXPECT_TRUE(is_method(object->parts[kept - 1], &jit.methods[kept], kept - 1));
		EXPECT_EQ(0U, object->parts[kept]);
	}
	jit.methods[0] = (struct jit_method){ .unreadable_part = 8 };
	give_parts(&jit.methods[0], 1, 2);
	object = describe_thread(self, &jit.methods[0]);
	EXPECT_EQ(3U, object->nr_parts);
	EXPECT_EQ(0U, object->parts[2]);
}

TEST_F(named_code, what_identifying_emits_is_no_part)
{
	jit_entry(&self->recipe, STACKWELL_ENTRY_IDENTIFY)[6] = OP(EMIT, .a = 1);
	give_parts(&jit.methods[0], 1, 3);
	start(self);
	EXPECT_EQ(3U, describe_thread(self, &jit.methods[0])->nr_parts);
	for (u32 i = 0; i < 3; i++)
		EXPECT_TRUE(is_method(descriptions[0].parts[i], &jit.methods[1 + i], i));
	EXPECT_EQ(4U, nr_descriptions);
}

TEST_F(named_code, an_object_lasts_as_long_as_the_loads_after_a_forget)
{
	struct stackwell_op *op = jit_entry(&self->recipe, STACKWELL_ENTRY_IDENTIFY);
	u64 first;

	*op++ = OP(LOAD, .a = 4, .c = 8, .value = (uintptr_t)&jit.note);
	*op++ = OP(TRY_LOAD, .a = 8, .c = 8);
	*op++ = OP(MIX, .a = 3, .b = 4);
	*op = OP(FORGET);
	start(self);
	first = describe_thread(self, &jit.methods[0])->word;
	jit.note = 5;
	EXPECT_EQ(first, describe_thread(self, &jit.methods[0])->word);
	jit.methods[0].stamp++;
	EXPECT_EQ(5U, describe_thread(self, &jit.methods[0])->fields[JIT_NOTE]);
}

/* Returns the end of a second chain whose one position is the r7 that @op leaves. r8 is 67. */
static int compute(FIXTURE_DATA(named_code) * self, struct stackwell_op op, u64 *result)
{
	struct stackwell_op *next;

	reattach(self);
	next = jit_entry(&self->recipe, STACKWELL_ENTRY_NEXT);
	op.a = 7;
	*next++ = OP(ADD, .a = 7, .value = -2);
	*next++ = OP(ADD, .a = 8, .value = 67);
	*next++ = op;
	*next++ = OP(EMIT, .c = 7);
	*next = OP(END, .value = STACKWELL_END_WHOLE);
	start(self);
	*result = self->sample.runtime_depth ? self->sample.runtime_from_root->position : 0;
	return self->sample.runtime->end;
}

TEST_F(named_code, shifts_and_peeks)
{
	u8 *page = map_memory(2 * page_size(), MAP_PRIVATE), *end = page + page_size();
	struct {
		struct stackwell_op op;
		u64 result;
	} cases[] = {
		{ OP(PEEK, .value = (uintptr_t)end - 8), 0 },
		{ OP(PEEK, .value = (uintptr_t)end - 11), 0 },
		{ OP(PEEK, .value = (uintptr_t)end - 3), 0 },
		{ OP(PEEK, .value = -3), 0 },
		{ OP(SHIFT_LEFT, .b = 7, .value = 62), 1ULL << 63 },
		{ OP(SHIFT_LEFT, .b = 7, .c = 8, .value = 1), -32ULL },
		{ OP(SHIFT_RIGHT, .b = 7, .c = 8, .value = -4), 1 },
		{ OP(SHIFT_RIGHT, .b = 7, .value = 64), -2ULL },
	};
	u64 result;

	for (int i = 0; i < 16; i++)
		end[i - 16] = "0123456789abcdef"[i];
	memcpy(&cases[0].result, "89abcdef", 8);
	memcpy(&cases[1].result, "56789abc", 8);
	memcpy(&cases[2].result, "def", 3);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		EXPECT_EQ(STACKWELL_END_WHOLE, compute(self, cases[i].op, &result));
		EXPECT_EQ(cases[i].result, result)
		TH_LOG("in case %zu", i);
	}
	EXPECT_EQ(STACKWELL_END_UNKNOWN_REGISTER, compute(self, OP(REGISTER), &result));
}

#ifdef HAS_TOY_JIT

static bool is_site(const FIXTURE_DATA(named_code) * self, u64 word, u32 height)
{
	const u64 *fields = described(word)->fields;
	uintptr_t offset = (uintptr_t)(height ? jit_return : jit_leaf) - (uintptr_t)jit_code;
	u64 site = height ? STACKWELL_SITE_RETURN : STACKWELL_SITE_INTERRUPTED;

	if (self->code == jit_code)
		site |= (self->recipe.head.code_offset + offset) << STACKWELL_SITE_OFFSET_SHIFT;
	return !(word % POSITIONS) && fields[JIT_ADDRESS] == (uintptr_t)self->code + offset &&
	       fields[JIT_SITE] == site && fields[JIT_STAMP] == jit.code.stamp;
}

/* Takes a sample, and requires each generated frame to be what the toy says that it is. */
static void require_exact(FIXTURE_DATA(named_code) * self, u32 height)
{
	const struct sample *sample = &self->sample;

	take_sample(self, self->code, height);
	require(sample->user_length > height + 2);
	for (u32 i = 0; i <= height; i++) {
		if (jit.emitted && i >= jit.lowest_emitted && (!i || !jit.frame_bytes))
			require(is_method(user_frame(sample, i), (void *)(uintptr_t)jit.emitted,
					  i + jit.note));
		else
			require(is_site(self, user_frame(sample, i), i));
	}
	/* The second is reached only if the frame pointer has been restored. */
	for (u32 i = height + 1; i <= height + 2; i++)
		require(user_frame(sample, i) >> STACKWELL_RUNTIME_NUMBER_SHIFT ==
			(STACKWELL_FRAME_IN_RUNTIME >> STACKWELL_RUNTIME_NUMBER_SHIFT |
			 JIT_NUMBER));
}

TEST_F(named_code, frames_are_exact_through_every_change)
{
	u64 seed = 1;

	start(self);
	for (int round = 0; round < 150; round++) {
		u64 *settings[] = { &jit.code.stamp, &jit.note, &jit.lowest_emitted,
				    &jit.methods[0].stamp };
		u32 change = random_below(&seed, 8);

		if (change < COUNT_OF(settings))
			*settings[change] = random_below(&seed, 60);
		else if (change == 4)
			jit.frame_bytes ^= JIT_FRAME_BYTES;
		else if (change == 5)
			jit.emitted ^= (uintptr_t)jit.methods;
		require_exact(self, 100 + 7 * (round / 10 % 3));
	}
}

TEST_F(named_code, code_in_the_file_counts_only_within_its_bounds)
{
	self->code = jit_code;
	start(self);
	require_exact(self, HEIGHT);

	reattach(self);
	self->recipe.head.code_size = (uintptr_t)jit_return - (uintptr_t)jit_code;
	start(self);
	take_sample(self, jit_code, HEIGHT);
	EXPECT_FALSE(word_is_described(user_frame(&self->sample, 0)));
	EXPECT_NE(STACKWELL_END_WHOLE, self->sample.head.user_end);
}

TEST_F(named_code, a_site_is_described_once_until_it_changes_or_grows_old)
{
	const struct stackwell_sample *head = &self->sample.head;

	jit.frame_bytes = JIT_FRAME_BYTES;
	jit.note = 9;
	give_parts(&jit.code, 0, 1);
	start(self);
	for (int i = 0; i < 4; i++)
		require_exact(self, HEIGHT);
	EXPECT_LE(head->header.size - sizeof(*head), 64U);
	ASSERT_EQ(3U, nr_descriptions);
	EXPECT_EQ(9U, described(user_frame(&self->sample, 1))->fields[JIT_NOTE]);
	EXPECT_TRUE(is_method(described(user_frame(&self->sample, 1))->parts[0], jit.methods, 0));

	for (int i = 0; i < STACKWELL_DESCRIPTION_SWEEPS; i++) {
		must(ioctl(self->sampler.fd, STACKWELL_IOC_SWEEP, 0));
		require_exact(self, HEIGHT);
	}
	for (u32 i = 0; i < nr_descriptions; i++)
		EXPECT_EQ(2U, descriptions[i].times);
	jit.code.stamp++;
	require_exact(self, HEIGHT);
	EXPECT_EQ(5U, nr_descriptions);
}

TEST_F(named_code, the_root_of_a_deep_recursion_is_described_at_first_sight)
{
	jit.emitted = (uintptr_t)jit.methods;
	jit.lowest_emitted = MAX_HEIGHT;
	jit.note = POSITIONS - 1;
	start(self);
	require_exact(self, MAX_HEIGHT);
}

TEST_F(named_code, what_a_lost_sample_saw_first_is_described_later)
{
	self->config.ring_size = 16 * KIB > page_size() ? 16 * KIB : page_size();
	reattach(self);
	give_parts(&jit.code, 0, 8);
	start(self);
	for (int round = 0; round < 3; round++) {
		u64 lost = stats_lost((struct stackwell_stats[]){ sampler_stats(&self->sampler) });

		for (u32 i = 0;
		     stats_lost((struct stackwell_stats[]){ sampler_stats(&self->sampler) }) ==
		     lost;
		     i++)
			jit_tick(self->code, HEIGHT + i % 2);
		jit.code.stamp++;
		jit.methods[7].stamp++;
		for (int i = 0; i < round; i++)
			jit_tick(self->code, HEIGHT);
		while (sampler_read(&self->sampler, &self->sample))
			take_descriptions(&self->sample);
		require_exact(self, HEIGHT);
		EXPECT_TRUE(is_method(described(user_frame(&self->sample, HEIGHT))->parts[7],
				      &jit.methods[7], 7));
	}
}

TEST_F(named_code, what_found_no_room_is_described_later)
{
	self->config.ring_size = 16 * KIB > page_size() ? 16 * KIB : page_size();
	reattach(self);
	/* The frames near the root have more parts than half of a small ring holds. */
	give_parts(&jit.methods[0], 1, 120);
	jit.emitted = (uintptr_t)jit.methods;
	jit.lowest_emitted = HEIGHT;
	start(self);
	for (int i = 0; i < 5; i++)
		take_sample(self, self->code, HEIGHT);
	require_exact(self, HEIGHT);
	for (u32 i = 0; i < 120; i++)
		EXPECT_TRUE(is_method(described(user_frame(&self->sample, HEIGHT))->parts[i],
				      &jit.methods[1 + i], i));
}

TEST_F(named_code, only_the_interrupted_frame_has_registers)
{
#ifdef __x86_64__
	const u64 second_argument = 4;
#else
	const u64 second_argument = 1;
#endif

	jit_entry(&self->recipe, STACKWELL_ENTRY_CODE)[0] =
		OP(REGISTER, .a = 13, .value = second_argument);
	jit.emitted = (uintptr_t)jit.methods;
	start(self);
	take_sample(self, self->code, HEIGHT);
	ASSERT_EQ(2U, self->sample.user_length);
	EXPECT_TRUE(is_method(user_frame(&self->sample, 0), jit.methods, (uintptr_t)jit_name));
	EXPECT_EQ(STACKWELL_END_RUNTIME_CHANGING, self->sample.head.user_end);
}

TEST_F(named_code, a_wrong_frame_size_or_object_gives_a_reason)
{
	const u64 sizes[] = { 1, 4, 1ULL << 31, ~7U };

	start(self);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		jit.frame_bytes = sizes[i];
		take_sample(self, self->code, HEIGHT);
		EXPECT_EQ(2U, self->sample.user_length);
		EXPECT_EQ(STACKWELL_END_UNREADABLE, self->sample.head.user_end);
	}
	jit.frame_bytes = 0;
	jit.emitted = -8ULL;
	jit.lowest_emitted = 3;
	take_sample(self, self->code, HEIGHT);
	EXPECT_EQ(4U, self->sample.user_length);
	EXPECT_EQ(STACKWELL_END_UNREADABLE, self->sample.head.user_end);
}

/* Reading a record checks its form. */
TEST_F(named_code, spoilt_recipes_do_no_harm)
{
	u64 seed = 1, named = 0;

	for (u32 i = 0; i < JIT_METHODS; i++)
		give_parts(&jit.methods[i], 0, i % 8 ? 3 : JIT_METHODS);
	jit.code = jit.methods[1];
	jit.emitted = jit.thread = (uintptr_t)jit.methods;
	jit.lowest_emitted = HEIGHT / 2;
	for (int round = 0; round < 30; round++) {
		reattach(self);
		jit_recipe_spoil(&self->recipe, &seed);
		must(recipe_load(&self->sampler, &self->recipe.head));
		sampler_start(&self->sampler, tick_event());
		for (int i = 0; i < 4; i++) {
			jit.frame_bytes = i / 2 ? JIT_FRAME_BYTES : 0;
			jit_tick(jit_code, HEIGHT);
			sampler_wait(&self->sampler, &self->sample);
			named += self->sample.user_length &&
				 word_is_described(user_frame(&self->sample, 0));
		}
	}
	EXPECT_GT(named, 0U);
}

#endif

TEST_HARNESS_MAIN
