// SPDX-License-Identifier: GPL-2.0
#include "recording/chunk_output.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include "base/message.h"

#define COMPRESSION_LEVEL 1
#define WINDOW_LOG 20
/* A column this long pays for a zstd block, and so an entropy table, of its own. */
#define OWN_BLOCK_BYTES 2048

static int write_all(struct chunk_output *output, const u8 *bytes, size_t size)
{
	while (size && !output->error) {
		ssize_t written = write(output->fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= written;
			output->bytes_written += written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = output->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			output->error = errno;
			/* A reader that closes its pipe has seen enough. */
			if (errno != EPIPE)
				fail("cannot write %s: %m", output->name);
		}
	}
	if (!output->error)
		return 0;
	errno = output->error;
	return -1;
}

static ZSTD_CCtx *create_stream(void)
{
	ZSTD_CCtx *stream = check_allocation(ZSTD_createCCtx());

	ZSTD_CCtx_setParameter(stream, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_windowLog, WINDOW_LOG);
	return stream;
}

void chunk_output_init(struct chunk_output *output, int fd, const char *name)
{
	u8 header[FILE_HEADER_SIZE] = FILE_MAGIC;

	*output = (struct chunk_output){
		.fd = fd,
		.name = xstrdup(name),
		.epoch_stream = create_stream(),
		.side_stream = create_stream(),
	};
	vector_reserve(&output->chunk, ZSTD_CStreamOutSize());
	store_le32(header + 8, FORMAT_VERSION);
	store_le32(header + 12, crc32(0, header, 12));
	write_all(output, header, sizeof(header));
}

void chunk_output_deinit(struct chunk_output *output)
{
	ZSTD_freeCCtx(output->epoch_stream);
	ZSTD_freeCCtx(output->side_stream);
	vector_free(&output->chunk);
	free(output->name);
}

int chunk_output_refuse(struct chunk_output *output, const char *what)
{
	if (!output->error) {
		fail("cannot write %s: more %s than the format allows", output->name, what);
		output->error = EOVERFLOW;
	}
	errno = output->error;
	return -1;
}

static void compress_bytes(struct chunk_output *output, ZSTD_CCtx *stream, const u8 *bytes,
			   size_t size, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { .src = bytes, .size = size };
	struct buffer *chunk = &output->chunk;

	output->raw_size += size;
	while (!output->error) {
		ZSTD_outBuffer out;
		size_t left;

		vector_reserve(chunk, chunk->count + ZSTD_CStreamOutSize());
		out = (ZSTD_outBuffer){ chunk->items, chunk->capacity, chunk->count };
		left = ZSTD_compressStream2(stream, &out, &in, directive);
		chunk->count = out.pos;
		if (ZSTD_isError(left)) {
			fail("cannot compress %s: %s", output->name, ZSTD_getErrorName(left));
			output->error = ENOMEM;
		} else if (in.pos == size && (directive == ZSTD_e_continue || !left)) {
			return;
		}
	}
}

static void compress_section(struct chunk_output *output, ZSTD_CCtx *stream, enum section_type type,
			     struct section_buffer *section)
{
	size_t nr_columns = MAX_COLUMNS;
	AUTO_FREE struct buffer header = { 0 };

	while (nr_columns && !section->columns[nr_columns - 1].count)
		nr_columns--;
	put_varint(&header, type);
	put_varint(&header, section->rows);
	put_varint(&header, nr_columns);
	for (size_t i = 0; i < nr_columns; i++) {
		struct buffer *column = &section->columns[i];

		put_varint(&header, column->count);
		compress_bytes(output, stream, header.items, header.count, ZSTD_e_continue);
		compress_bytes(output, stream, column->items, column->count,
			       column->count >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue);
		header.count = column->count = 0;
	}
	section->rows = 0;
}

/* Fills in the header, for which @output->chunk begins with room. */
static int seal_and_write(struct chunk_output *output, enum chunk_type type)
{
	size_t size = output->chunk.count - CHUNK_HEADER_SIZE;
	u8 *header = output->chunk.items;

	if (MAX(size, output->raw_size) > LIMIT_CHUNK_BYTES)
		return chunk_output_refuse(output, "bytes in one chunk");
	store_le32(header, load_le32((const u8 *)CHUNK_MAGIC));
	store_le32(header + 4, FORMAT_VERSION << 16 | type);
	store_le32(header + 8, output->epoch);
	store_le32(header + 12, type == CHUNK_EPOCH ? output->index++ : output->index);
	store_le32(header + 16, size);
	store_le32(header + 20, output->raw_size);
	store_le32(header + 24, crc32(0, header + CHUNK_HEADER_SIZE, size));
	store_le32(header + 28, crc32(0, header, 28));
	return write_all(output, header, output->chunk.count);
}

int chunk_output_write(struct chunk_output *output, enum chunk_type type,
		       struct section_buffer sections[SECTION_COUNT])
{
	ZSTD_CCtx *stream = type == CHUNK_EPOCH ? output->epoch_stream : output->side_stream;

	output->chunk.count = CHUNK_HEADER_SIZE;
	output->raw_size = 0;
	for (enum section_type section = SECTION_INFO; section < SECTION_COUNT; section++) {
		enum chunk_type home = section == SECTION_JIT_NAMES ? CHUNK_JIT_NAMES : CHUNK_EPOCH;

		if (home == type && sections[section].rows)
			compress_section(output, stream, section, &sections[section]);
	}
	compress_bytes(output, stream, NULL, 0, type == CHUNK_EPOCH ? ZSTD_e_flush : ZSTD_e_end);
	return seal_and_write(output, type);
}

void chunk_output_next_epoch(struct chunk_output *output)
{
	ZSTD_CCtx_reset(output->epoch_stream, ZSTD_reset_session_only);
	output->epoch += output->index;
	output->index = 0;
}

int chunk_output_end(struct chunk_output *output, u64 end_time)
{
	output->chunk.count = CHUNK_HEADER_SIZE;
	output->raw_size = 0;
	put_varint(&output->chunk, end_time);
	return seal_and_write(output, CHUNK_END);
}

size_t section_buffer_size(const struct section_buffer *section)
{
	size_t size = 0;

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		size += section->columns[i].count;
	return size;
}

void section_buffer_free(struct section_buffer *section)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		vector_free(&section->columns[i]);
}
