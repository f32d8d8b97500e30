// SPDX-License-Identifier: GPL-2.0
/* What is written is what is read, whatever part of the file is left. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "harness.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define NR_OBJECTS 4
#define JIT_RUN 77
#define JIT_BYTES 256

/* A sample's time is its index here, scrambled; its digest has the rest but wakers, fields and
 * threads' names and cgroups. */
struct written {
	u64 digest;
	u32 epoch;
	size_t file_size; /* once it was flushed */
};

struct history {
	VECTOR(struct written) samples;
	u64 lost;
	u8 *file;
	size_t size;
};

struct reading {
	size_t nr_samples;
	size_t nr_wrong;
	u64 missing_epochs; /* a bit for each that lacks a sample */
	u64 lost;
	bool has_warned;
};

static const struct recording_event events[] = { { "cycles", false }, { "cpu-clock", true } };
static const struct recording_info info = { .events = events, .nr_events = ARRAY_SIZE(events) };
static const struct object objects[NR_OBJECTS] = {
	{ .kind = OBJECT_FILE, .path = "/bin/a", .build_id = { 1, 2 }, .build_id_size = 2 },
	{ .kind = OBJECT_FILE, .path = "/bin/a", .base = 4096, .has_names = true },
	{ .kind = OBJECT_KERNEL, .path = "[kernel]", .base = 0xffffffff81000000 },
	{ .kind = OBJECT_UNKNOWN, .path = "" },
};
static const char *const names[] = { NULL, "", "main", "\xff\n;" };

static u64 random_bits(void)
{
	static u64 state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state ^ state >> 32;
}

/* Small numbers repeat, and the others have all their bits. */
static u64 random_field(void)
{
	return random_bits() % 4 ? random_bits() % 3 : random_bits();
}

static u64 mix(u64 digest, u64 value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return (digest ^ digest >> 31) + 1;
}

static u64 mix_text(u64 digest, const char *text)
{
	for (digest = mix(digest, !text); text && *text; text++)
		digest = mix(digest, (u8)*text);
	return digest;
}

static u64 mix_frame(u64 digest, const struct object *object, const struct location *location,
		     const struct function_name *name)
{
	const u64 fields[] = { object->kind,	    object->base,      object->build_id_size,
			       object->build_id[1], object->has_names, location->offset,
			       location->is_return, name->start,       name->is_locking };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		digest = mix(digest, fields[i]);
	return mix_text(mix_text(digest, object->path), name->name);
}

static u64 mix_sample(u64 digest, const struct sample *s, const struct thread *thread)
{
	const u64 fields[] = { s->weight, s->address,	 s->cpu,      s->detail,   s->flags,
			       s->kind,	  s->kernel_end, s->user_end, thread->pid, thread->tid };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		digest = mix(digest, fields[i]);
	return mix_text(digest, thread->comm);
}

static u32 write_location(struct writer *writer, u64 *digest)
{
	const struct object *object = &objects[random_bits() % NR_OBJECTS];
	struct location location = { writer_object(writer, object), random_bits() % 2,
				     random_field() };
	struct function_name name = { names[location.offset % ARRAY_SIZE(names)],
				      location.offset & ~15ULL, location.offset % 3 == 0 };
	u32 number = writer_location(writer, &location);

	writer_name(writer, number, &name);
	*digest = mix_frame(*digest, object, &location, &name);
	return number;
}

static u32 write_stack(struct writer *writer, u64 *digest)
{
	u32 locations[6], depth = random_bits() % ARRAY_SIZE(locations), node = 0;

	for (u32 i = 0; i < depth; i++)
		locations[i] = write_location(writer, digest);
	while (depth)
		node = writer_node(writer, node, locations[--depth]);
	*digest = mix(*digest, 0);
	return node;
}

static u64 write_sample(struct writer *writer, u64 index)
{
	struct thread thread = { random_field(), random_field(), "sixteen letters.", NULL, NULL };
	struct sample sample = {
		.time = index ^ 5,
		.weight = random_field(),
		.address = random_field(),
		.cpu = random_field(),
		.flags = random_field(),
		.kind = random_field() % (STACKWELL_KIND_FUTEX + 1),
		.kernel_end = random_field() % STACKWELL_END_COUNT,
		.user_end = random_field() % STACKWELL_END_COUNT,
	};
	u64 digest = 0;

	thread.comm[random_field() % sizeof(thread.comm)] = '\0';
	sample.thread = writer_thread(writer, &thread);
	sample.detail = sample.kind ? random_field() : random_bits() % ARRAY_SIZE(events);
	sample.user_stack = write_stack(writer, &digest);
	sample.kernel_stack = write_stack(writer, &digest);
	sample.lock_location = random_bits() % 4 ? 0 : write_location(writer, &digest);
	writer_sample(writer, &sample);
	return mix_sample(digest, &sample, &thread);
}

static struct history make_history(u32 nr_epochs, u32 flushes_each, u32 samples_each)
{
	int fd = memfd_create("recording", 0);
	struct writer *writer = writer_create(fd, "memory", &info);
	struct history history = { 0 };

	for (u32 flush = 0; flush < nr_epochs * flushes_each; flush++) {
		size_t first = history.samples.count;
		struct losses losses = { 0 };

		if (flush && flush % flushes_each == 0)
			writer_next_epoch(writer, 0);
		for (size_t i = first; i < first + samples_each; i++)
			*vector_push(&history.samples) =
				(struct written){ write_sample(writer, i), flush / flushes_each,
						  0 };
		losses.lost[flush % STACKWELL_LOST_COUNT] = flush;
		writer_losses(writer, &losses);
		history.lost += flush;
		writer_flush(writer);
		for (size_t i = first; i < history.samples.count; i++)
			history.samples.items[i].file_size = writer_bytes_written(writer);
	}
	writer_finish(writer, 1);
	history.size = lseek(fd, 0, SEEK_END);
	history.file = mmap(NULL, history.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return history;
}

static u64 mix_location(u64 digest, const struct batch *batch, u32 number)
{
	const struct location *location = &batch->locations[number];

	return mix_frame(digest, &batch->objects[location->object], location,
			 &batch->names[number]);
}

static u64 digest_of(const struct batch *batch, const struct sample *sample)
{
	const u32 stacks[] = { sample->user_stack, sample->kernel_stack };
	u64 digest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		for (u32 node = stacks[i]; node; node = batch->nodes[node].parent)
			digest = mix_location(digest, batch, batch->nodes[node].location);
		digest = mix(digest, 0);
	}
	if (sample->lock_location)
		digest = mix_location(digest, batch, sample->lock_location);
	return mix_sample(digest, sample, &batch->threads[sample->thread]);
}

static void compare_batch(const struct history *history, const struct batch *batch, bool *seen,
			  struct reading *reading)
{
	for (size_t i = 0; i < batch->nr_samples; i++) {
		const struct sample *sample = &batch->samples[i];
		u64 index = sample->time ^ 5;

		if (index >= history->samples.count || seen[index] ||
		    (i && sample[-1].time > sample->time) ||
		    history->samples.items[index].digest != digest_of(batch, sample))
			reading->nr_wrong++;
		else
			seen[index] = true;
	}
	reading->nr_samples += batch->nr_samples;
	for (size_t i = 0; i < STACKWELL_LOST_COUNT; i++)
		reading->lost += batch->losses.lost[i];
}

/* Reads the file without its bytes from @gap up to @rest. */
static struct reading read_back(const struct history *history, size_t gap, size_t rest)
{
	bool *seen = xcalloc(history->samples.count, sizeof(*seen));
	int fd = memfd_create("recording", 0);
	FILE *real_stderr = stderr;
	struct reading reading = { 0 };
	struct reader *reader;
	struct batch batch;

	if (pwrite(fd, history->file, gap, 0) < 0 ||
	    pwrite(fd, history->file + rest, history->size - rest, gap) < 0)
		abort();
	stderr = fmemopen(NULL, 4096, "w");
	reader = reader_open_fd(fd, "memory");
	while (reader && reader_next(reader, &batch) > 0)
		compare_batch(history, &batch, seen, &reading);
	reader_close(reader);
	reading.has_warned = ftell(stderr);
	fclose(stderr);
	stderr = real_stderr;
	for (size_t i = 0; i < history->samples.count; i++)
		reading.missing_epochs |= (u64)!seen[i] << history->samples.items[i].epoch;
	free(seen);
	return reading;
}

TEST(what_is_written_comes_back)
{
	struct history history = make_history(5, 4, 1000);
	struct reading reading = read_back(&history, 0, 0);

	EXPECT_EQ(20000, reading.nr_samples);
	EXPECT_EQ(0, reading.nr_wrong);
	EXPECT_EQ(history.lost, reading.lost);
	EXPECT_FALSE(reading.has_warned);
	vector_free(&history.samples);
}

TEST(a_file_cut_anywhere_keeps_all_that_was_flushed)
{
	struct history history = make_history(2, 2, 2);

	for (size_t size = 0, flushed = 0; size < history.size; size++) {
		struct reading reading = read_back(&history, size, history.size);

		while (flushed < history.samples.count &&
		       history.samples.items[flushed].file_size <= size)
			flushed++;
		ASSERT_EQ(flushed, reading.nr_samples);
		ASSERT_EQ(0, reading.nr_wrong);
		ASSERT_TRUE(reading.has_warned);
	}
	vector_free(&history.samples);
}

static bool costs_at_most_one_epoch(struct reading reading)
{
	return !reading.nr_wrong && reading.has_warned &&
	       __builtin_popcountll(reading.missing_epochs) <= 1;
}

TEST(a_changed_or_missing_byte_costs_at_most_one_epoch)
{
	struct history history = make_history(3, 2, 1);

	for (size_t at = 0; at < history.size; at++) {
		ASSERT_TRUE(costs_at_most_one_epoch(read_back(&history, at, at + 1)));
		history.file[at] ^= 1 << at % 8;
		ASSERT_TRUE(costs_at_most_one_epoch(read_back(&history, 0, 0)));
		history.file[at] ^= 1 << at % 8;
	}
	vector_free(&history.samples);
}

TEST(a_chunk_that_is_gone_without_trace_is_noticed)
{
	struct history history = make_history(3, 3, 1);

	for (size_t i = 1; i < history.samples.count; i++)
		EXPECT_TRUE(costs_at_most_one_epoch(
			read_back(&history, history.samples.items[i - 1].file_size,
				  history.samples.items[i].file_size)));
	vector_free(&history.samples);
}

TEST(a_failed_write_stays_failed_and_leaves_a_readable_file)
{
	int fd = memfd_create("recording", 0);
	struct writer *writer = writer_create(fd, "memory", &info);
	struct history history = { 0 };
	struct reading reading;
	struct rlimit unlimited;

	getrlimit(RLIMIT_FSIZE, &unlimited);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, unlimited.rlim_max });
	do {
		u64 digest = write_sample(writer, history.samples.count);

		*vector_push(&history.samples) = (struct written){ .digest = digest };
	} while (!writer_flush(writer));
	setrlimit(RLIMIT_FSIZE, &unlimited);
	EXPECT_EQ(-1, writer_finish(writer, 1));
	EXPECT_EQ(EFBIG, errno);

	history.size = lseek(fd, 0, SEEK_END);
	history.file = mmap(NULL, history.size, PROT_READ, MAP_SHARED, fd, 0);
	reading = read_back(&history, 0, 0);
	EXPECT_EQ(history.samples.count - 1, reading.nr_samples);
	EXPECT_EQ(0, reading.nr_wrong);
	EXPECT_TRUE(reading.has_warned);
	vector_free(&history.samples);
}

TEST(an_epoch_fills_with_time_and_with_stacks)
{
	struct writer *writer = writer_create(memfd_create("recording", 0), "memory", &info);
	u32 location = writer_location(writer, &(struct location){ 0 }), node = 0;

	EXPECT_TRUE(writer_epoch_is_full(writer, 60 * NSEC_PER_SEC));
	while (!writer_epoch_is_full(writer, 0) && node < 8 * STACKWELL_MAX_STACK_LIMIT)
		node = writer_node(writer, node, location);
	EXPECT_GT(node, 2 * STACKWELL_MAX_STACK_LIMIT);
	EXPECT_TRUE(writer_epoch_is_full(writer, 0));
	EXPECT_EQ(0, writer_next_epoch(writer, 0));
	EXPECT_FALSE(writer_epoch_is_full(writer, 0));
	EXPECT_EQ(0, writer_finish(writer, 0));
}

struct generated {
	u64 start, size, since;
	char name[8];
};

static const char *name_by_search(const struct generated *code, size_t count, u64 address, u64 time)
{
	const struct generated *best = NULL;

	for (const struct generated *c = code; c < code + count; c++) {
		if (address - c->start < c->size && c->since <= time &&
		    (!best || c->since >= best->since))
			best = c;
	}
	return best ? best->name : "none";
}

static void write_generated_stacks(struct writer *writer, u64 nr_samples)
{
	const struct object run = { .kind = OBJECT_JIT, .path = "[jit]", .base = JIT_RUN };

	for (u64 i = 1; i <= nr_samples; i++) {
		struct sample sample = { .time = random_bits() % 1000 };

		for (int depth = 0; depth < 3; depth++) {
			struct location location = { writer_object(writer, &run), depth < 2,
						     1 + random_bits() % 16 * JIT_BYTES / 16 };

			sample.user_stack = writer_node(writer, sample.user_stack,
							writer_location(writer, &location));
		}
		writer_sample(writer, &sample);
		if (i % 100 == 0)
			i % 500 ? writer_flush(writer) : writer_next_epoch(writer, 0);
	}
}

TEST(generated_code_has_the_name_of_its_time_even_if_that_comes_last)
{
	int fd = memfd_create("recording", 0);
	struct writer *writer = writer_create(fd, "memory", &info);
	struct generated code[60];
	size_t nr_frames = 0;
	struct reader *reader;
	struct batch batch;

	write_generated_stacks(writer, 2000);
	for (struct generated *c = code; c < code + ARRAY_SIZE(code); c++) {
		*c = (struct generated){ random_bits() % JIT_BYTES, random_bits() % 64,
					 random_bits() % 10 * 100, "" };
		snprintf(c->name, sizeof(c->name), "f%d", (u8)(c - code));
		writer_jit_name(writer, JIT_RUN, c->start, c->size, c->since, c->name);
		writer_jit_name(writer, JIT_RUN + 1, c->start, c->size, c->since, "another run's");
	}
	ASSERT_EQ(0, writer_finish(writer, 1000));
	lseek(fd, 0, SEEK_SET);
	reader = reader_open_fd(fd, "memory");
	while (reader_next(reader, &batch) > 0) {
		for (const struct sample *s = batch.samples; s != batch.samples + batch.nr_samples;
		     s++) {
			for (u32 n = s->user_stack; n; n = batch.nodes[n].parent, nr_frames++) {
				const struct location *at =
					&batch.locations[batch.nodes[n].location];

				ASSERT_STREQ(name_by_search(code, ARRAY_SIZE(code),
							    at->offset - at->is_return, s->time),
					     batch.names[batch.nodes[n].location].name ?: "none");
			}
		}
	}
	EXPECT_EQ(3 * 2000, nr_frames);
	reader_close(reader);
}

TEST_HARNESS_MAIN
