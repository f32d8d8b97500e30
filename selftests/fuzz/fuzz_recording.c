// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever a file holds, every number that the reader hands out is in range.
 *
 * An input that begins with 'S' is a file. Mutations seldom get past its checksums, so any other
 * is a series of expanded chunks, which are sealed here: each a byte of enum piece, a 16-bit size,
 * and the sections.
 */
#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "recording/format.h"
#include "recording/reader.h"

enum piece {
	PIECE_END,
	PIECE_NEW_EPOCH,
	PIECE_SAME_EPOCH,
	PIECE_JIT_NAMES,
	PIECE_COUNT
};

struct forgery {
	struct buffer file;
	u32 epoch, index;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void put_le32(struct buffer *file, u32 value)
{
	u8 bytes[4];

	store_le32(bytes, value);
	put_bytes(file, bytes, sizeof(bytes));
}

static void put_checksum(struct buffer *file, size_t size)
{
	put_le32(file, crc32(0, file->items + file->count - size, size));
}

/* The payload is one zstd block that is not compressed. */
static void add_chunk(struct forgery *forgery, enum piece piece, const u8 *raw, u32 size)
{
	static const u16 types[] = { CHUNK_END, CHUNK_EPOCH, CHUNK_EPOCH, CHUNK_JIT_NAMES };
	struct buffer payload = { 0 }, *file = &forgery->file;

	if (piece == PIECE_NEW_EPOCH) {
		forgery->epoch += forgery->index;
		forgery->index = 0;
	}
	if (piece != PIECE_SAME_EPOCH)
		put_bytes(&payload, "\x28\xb5\x2f\xfd\x00\x38", 6);
	put_le32(&payload, size << 3);
	payload.count--;
	put_bytes(&payload, raw, size);

	put_bytes(file, CHUNK_MAGIC, 4);
	put_le32(file, FORMAT_VERSION << 16 | types[piece]);
	put_le32(file, forgery->epoch);
	put_le32(file, types[piece] == CHUNK_EPOCH ? forgery->index++ : forgery->index);
	put_le32(file, payload.count);
	put_le32(file, size);
	put_le32(file, crc32(0, payload.items, payload.count));
	put_checksum(file, CHUNK_HEADER_SIZE - 4);
	put_bytes(file, payload.items, payload.count);
	vector_free(&payload);
}

static struct buffer forge(const u8 *data, size_t size)
{
	struct forgery forgery = { 0 };

	put_bytes(&forgery.file, FILE_MAGIC, 8);
	put_le32(&forgery.file, FORMAT_VERSION);
	put_checksum(&forgery.file, FILE_HEADER_SIZE - 4);
	for (size_t at = 0, length; at + 3 <= size; at += 3 + length) {
		length = MIN((size_t)(data[at + 1] | data[at + 2] << 8), size - at - 3);
		add_chunk(&forgery, data[at] % PIECE_COUNT, data + at + 3, length);
	}
	return forgery.file;
}

static void check_text(const char *text)
{
	assert(strlen(text) <= LIMIT_STRING_BYTES);
}

static void check_tables(const struct batch *batch)
{
	for (u32 i = 1; i < batch->nr_objects; i++) {
		assert(batch->objects[i].kind <= OBJECT_JIT);
		assert(batch->objects[i].build_id_size <= BUILD_ID_MAX);
		check_text(batch->objects[i].path);
	}
	for (u32 i = 1; i < batch->nr_locations; i++) {
		assert(batch->locations[i].object < batch->nr_objects);
		check_text(batch->names[i].name ? batch->names[i].name : "");
	}
	for (u32 i = 1; i < batch->nr_nodes; i++)
		assert(batch->nodes[i].parent < i &&
		       batch->nodes[i].location < batch->nr_locations);
	for (u32 i = 1; i < batch->nr_threads; i++)
		assert(memchr(batch->threads[i].comm, 0, sizeof(batch->threads[i].comm)));
}

static void check_samples(const struct batch *batch, const struct recording_info *info)
{
	for (size_t i = 0; i < batch->nr_samples; i++) {
		const struct sample *sample = &batch->samples[i];

		assert(!i || sample[-1].time <= sample->time);
		assert(MAX(sample->user_stack, sample->kernel_stack) < batch->nr_nodes);
		assert(sample->lock_location < batch->nr_locations);
		assert(sample->thread < batch->nr_threads && sample->kind <= STACKWELL_KIND_FUTEX);
		assert(MAX(sample->waker.user_stack, sample->waker.kernel_stack) < batch->nr_nodes);
		assert(sample->waker.thread < batch->nr_threads);
		for (const char *field = sample->fields; field && *field; field = next_field(field))
			check_text(field);
		if (sample->kind == STACKWELL_KIND_EVENT) {
			assert(sample->detail < info->nr_events);
			check_text(info->events[sample->detail].name);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	struct buffer file = { 0 };
	struct reader *reader;
	struct batch batch;

	if (size && data[0] == FILE_MAGIC[0])
		put_bytes(&file, data, size);
	else
		file = forge(data, size);
	if (pwrite(fd, file.items, file.count, 0) != (ssize_t)file.count)
		abort();
	vector_free(&file);
	reader = reader_open_fd(fd, "input");
	while (reader && reader_next(reader, &batch) > 0) {
		check_tables(&batch);
		check_samples(&batch, reader_info(reader));
	}
	reader_close(reader);
	return 0;
}
