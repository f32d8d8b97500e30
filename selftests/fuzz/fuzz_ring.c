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

#include "record/drain.h"
#include "recording/reader.h"

#define RING_SIZE (1U << 20)

typedef VECTOR(u64) word_list;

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
static u64 check_decoder(const u8 *bytes, size_t size)
{
	word_list expected[STACKWELL_NR_SLOTS + 1] = { 0 };
	struct ring_decoder decoder = { 0 };
	struct ring_sample sample;
	u64 count = 0;

	for (u32 step; (step = ring_decode(&decoder, bytes, size, &sample)); size -= step) {
		assert(step <= size);
		bytes += step;
		if (!sample.header)
			continue;
		assert(sample.end == bytes);
		check_chain(&expected[sample.slot], &sample, &decoder.chains[sample.slot]);
		check_segments(&sample);
		count++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		vector_free(&expected[i]);
	ring_decoder_free(&decoder);
	return count;
}

static struct writer *create_writer(int fd)
{
	struct recording_event events[STACKWELL_MAX_EVENTS];
	struct recording_info info = { .events = events, .nr_events = ARRAY_SIZE(events) };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = (struct recording_event){ .name = "event" };
	return writer_create(fd, "output", &info);
}

/* Making one takes longer than all the rest. */
static struct namer *shared_namer(void)
{
	static struct namer *namer;

	if (!namer)
		namer = namer_create(&(struct namer_options){ .kallsyms = "/dev/null" });
	namer_next_epoch(namer);
	return namer;
}

/* With no device, every space and file is one that the module has forgotten. */
static u64 record(int fd, const u8 *bytes, size_t size)
{
	struct stackwell_ring control = { .head = size };
	struct ring ring = { .control = &control, .data = bytes };
	struct sampler sampler = {
		.fd = -1,
		.info.max_contexts = 8,
		.config = { .flags = STACKWELL_OFF_CPU, .max_stack = 100, .ring_size = RING_SIZE },
		.rings = { .items = &ring, .count = 1 },
	};
	struct namer *namer = shared_namer();
	struct drain *drain = drain_create(&sampler, namer);
	struct writer *writer = create_writer(fd);
	u64 count;

	stacks_next_epoch(&drain->stacks, writer);
	while (drain_records(drain, 0, size) > 0)
		drain_sweep(drain);
	if (writer_finish(writer, 0))
		abort();
	count = drain->summary.samples;
	drain_destroy(drain);
	return count;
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
	size_t used = MIN(size, RING_SIZE - 1);
	u8 *aligned = memcpy(xmalloc(used), data, used);
	int fd = memfd_create("recording", 0);
	u64 decoded = check_decoder(aligned, used), taken = record(fd, aligned, used);
	u64 written = count_samples(fd);

	/* A sleep and the wait for a CPU after it are one record, and two samples. */
	assert(decoded <= taken && taken <= 2 * decoded && written == taken);
	free(aligned);
	return 0;
}
