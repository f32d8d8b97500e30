// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever a ring holds, the recorder stays within it, rebuilds each chain as the ABI says, and
 * writes a file that opens with all the samples that it took. An input is the ring's bytes.
 */
#include <assert.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/ring_decoder.h"
#include "reader/fake_device.h"
#include "record/drain.h"
#include "recording/reader.h"

#define MAX_SIZE (1U << 20)

typedef VECTOR(u64) word_list;

/* They follow the drain, which lasts from one input to the next. */
static struct ring_decoder decoder;
static word_list expected_chains[STACKWELL_NR_SLOTS + 1];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_chain(word_list *expected, const struct ring_sample *sample,
			const struct user_chain *chain)
{
	const u64 *fresh = sample->kernel + sample->header->nr_kernel;
	u32 markers = 0;

	if (sample->registers)
		return;
	assert(sample->header->keep <= expected->count);
	expected->count = sample->header->keep;
	for (u32 i = sample->header->nr_user; i > 0; i--)
		*vector_push(expected) = fresh[i - 1];
	assert(chain->words.count == expected->count);
	for (size_t i = 0; i < expected->count; i++) {
		assert(chain->words.items[i] == expected->items[i]);
		markers += word_is_marker(expected->items[i]);
	}
	assert(chain->nr_markers == markers);
}

static void check_segments(const struct ring_sample *sample)
{
	const struct stackwell_segment *segment;
	const u8 *next = sample->segments;

	assert(next <= sample->end);
	while ((segment = ring_next_segment(&next, sample->end)))
		assert((const u8 *)(segment + 1) + segment->size <= sample->end);
}

/* Returns how many samples come before the end, or before a malformed record. */
static u64 check_decoder(const u8 *bytes, size_t size, size_t *sound_size)
{
	struct ring_sample sample;
	u64 count = 0;

	*sound_size = 0;
	for (u32 step; (step = ring_decode(&decoder, bytes, size, &sample)); size -= step) {
		assert(step <= size);
		bytes += step;
		*sound_size += step;
		if (!sample.header)
			continue;
		assert(sample.end == bytes);
		check_chain(&expected_chains[sample.slot], &sample, &decoder.chains[sample.slot]);
		check_segments(&sample);
		count += sample.header->kind != STACKWELL_KIND_WAKER;
	}
	return count;
}

struct emptying {
	struct stackwell_sample sample;
	struct stackwell_segment segment;
	struct stackwell_runtime runtime;
};

/* Writes a sample that empties each slot which an earlier input has filled. Returns their size. */
static size_t empty_the_slots(struct emptying *to)
{
	size_t count = 0;

	for (u32 slot = 0; slot < STACKWELL_NR_SLOTS; slot++) {
		if (decoder.chains[slot].words.count || decoder.runtime_chains[slot].words.count)
			to[count++] = (struct emptying){
				.sample = { .header = { sizeof(*to), STACKWELL_RECORD_SAMPLE,
							sizeof(to->sample) },
					    .slot = slot },
				.segment = { 0, sizeof(to->runtime), STACKWELL_SEGMENT_RUNTIME },
				.runtime.slot = slot,
			};
	}
	return count * sizeof(*to);
}

static void open_recording(struct sink *sink, int fd)
{
	struct recording_event events[STACKWELL_MAX_EVENTS];
	struct recording_info info = { .events = events, .nr_events = ARRAY_SIZE(events) };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = (struct recording_event){ .name = "event" };
	if (sink_open(sink, fd, "output", &info))
		abort();
}

/* These take longer to make than an input takes, and the tables of the one file stay too. */
static struct fake_device *fake;
static struct catalog catalog;
static struct sink sink;
static struct record_summary summary;
static struct drain *drain;

static void add_interpreter(u32 file, enum language language)
{
	const struct interpreter facts = { .language = language,
					   .minor = 12,
					   .has_anchors = language == LANGUAGE_PYTHON,
					   .loop = { { 0x100, 0x100 } } };
	struct recipe *recipe = xmalloc(recipe_size(1));

	*recipe = (struct recipe){ .nr_ops = 1 };
	recipe->ops[0] = (struct stackwell_op){ .code = STACKWELL_OP_END };
	runtimes_add(&catalog.files.runtimes, file, &facts, recipe);
}

/* File 1 is this program, and the one space has its beginning at address 0. */
static void set_up(void)
{
	fake = fake_device_create();
	fake->sampler.config.flags = STACKWELL_OFF_CPU | STACKWELL_WAKERS;
	fake->sampler.config.max_stack = 100;
	fake->mappings[fake->nr_mappings++] = (struct stackwell_mapping){
		.end = 1 << 20,
		.file = fake_add_file(fake, "/proc/self/exe"),
	};
	catalog_init(&catalog, &fake->sampler);
	add_interpreter(2, LANGUAGE_PYTHON);
	add_interpreter(3, LANGUAGE_RUBY);
	sink_init(&sink, kernel_names_create("/dev/null", NULL), &catalog.images);
	/* So large that it never wraps. */
	fake->sampler.config.ring_size = 1ULL << 62;
	drain = drain_create(&fake->sampler, &catalog, &sink, &summary);
}

static u64 record(int fd, const u8 *bytes, size_t size, size_t sound_size)
{
	static u64 tail;
	u64 before = summary.samples;
	int more;

	if (!fake)
		set_up();
	fake->control = (struct stackwell_ring){ .head = tail + size };
	fake->ring.data = (const u8 *)((uintptr_t)bytes - tail);
	tail += sound_size;
	open_recording(&sink, fd);
	drain_begin(drain);
	/* What came before a malformed record still goes to the file. */
	while ((more = drain_continue(drain)) > 0 || drain_has_waiting(drain)) {
		if (more <= 0)
			files_wait(&catalog.files);
	}
	drain_end_epoch(drain);
	for (size_t i = 0; i < catalog.images.list.count; i++)
		catalog.images.list.items[i].is_dropped = true;
	if (sink_close(&sink, 0))
		abort();
	return summary.samples - before;
}

static u64 count_samples(int fd)
{
	struct reader *reader = lseek(fd, 0, SEEK_SET) ? NULL : reader_open_fd(fd, "output");
	struct batch batch;
	u64 count = 0;

	assert(reader);
	while (reader_next(reader, &batch) > 0)
		count += batch.nr_samples;
	reader_close(reader);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct emptying emptying[STACKWELL_NR_SLOTS];
	size_t first = empty_the_slots(emptying), used = first + MIN(size, MAX_SIZE), sound_size;
	u8 *aligned = memcpy(xmalloc(used), emptying, first);
	int fd = memfd_create("recording", 0);
	u64 decoded, taken, written;

	memcpy(aligned + first, data, used - first);
	decoded = check_decoder(aligned, used, &sound_size);
	taken = record(fd, aligned, used, sound_size);
	written = count_samples(fd);
	/*
	 * A sleep and the waits for a CPU and a quota after it are one record, and three samples.
	 */
	assert(decoded <= taken && taken <= 3 * decoded && written == taken);
	free(aligned);
	return 0;
}
