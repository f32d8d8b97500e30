// SPDX-License-Identifier: GPL-2.0
#include "recording/chunk_input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include "base/message.h"

#define SEARCH_STEP 4096
/* How far a file that does not begin as a recording is searched for a chunk. */
#define SEARCH_WITHOUT_HEADER (4U << 20)

#define refuse(input, ...) ((input)->failed = true, (input)->quiet ? -1 : fail(__VA_ARGS__))

static size_t available(const struct chunk_input *input)
{
	return input->window.count - input->position;
}

static const u8 *here(const struct chunk_input *input)
{
	return input->window.items + input->position;
}

static void advance(struct chunk_input *input, size_t size)
{
	input->position += size;
	input->offset += size;
}

/* Returns whether @size bytes are at hand. */
static bool fill(struct chunk_input *input, size_t size)
{
	struct buffer *window = &input->window;

	if (available(input) >= size)
		return true;
	if (input->position >= available(input) && input->position) {
		memmove(window->items, here(input), available(input));
		window->count -= input->position;
		input->position = 0;
	}
	vector_reserve(window, input->position + size);
	while (available(input) < size && !input->at_end) {
		ssize_t got =
			read(input->fd, window->items + window->count, size - available(input));

		if (got > 0) {
			window->count += got;
		} else if (got < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
		} else if (!got || errno != EINTR) {
			input->at_end = true;
			if (got)
				(void)refuse(input, "cannot read %s: %m", input->name);
		}
	}
	return available(input) >= size;
}

static bool starts_with(const struct chunk_input *input, const char *magic)
{
	return available(input) >= strlen(magic) && !memcmp(here(input), magic, strlen(magic));
}

static int refuse_version(struct chunk_input *input, u32 version)
{
	return refuse(
		input,
		"%s has format version %u, and this stackwell reads version %u; open it with a later stackwell",
		input->name, version, FORMAT_VERSION);
}

int chunk_input_start(struct chunk_input *input)
{
	static const struct {
		const char *magic, *what;
	} others[] = {
		{ "PERFILE2", "a perf.data file; `perf report -i` opens it" },
		{ "2ELIFREP", "a perf.data file; `perf report -i` opens it" },
		{ "\177ELF", "a program or a library" },
		{ "\x1f\x8b", "compressed with gzip" },
	};
	bool is_complete = fill(input, FILE_HEADER_SIZE);

	if (input->failed)
		return -1;
	if (!available(input))
		return refuse(input, "%s is empty: nothing was recorded in it", input->name);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (starts_with(input, others[i].magic))
			return refuse(input, "%s is not a Stackwell recording: it is %s",
				      input->name, others[i].what);
	}
	if (!is_complete && starts_with(input, FILE_MAGIC))
		return refuse(input, "%s is cut short within its header", input->name);
	if (!starts_with(input, FILE_MAGIC) ||
	    load_le32(here(input) + 12) != crc32(0, here(input), 12)) {
		input->lacks_header = true;
		return 0;
	}
	if (load_le32(here(input) + 8) != FORMAT_VERSION)
		return refuse_version(input, load_le32(here(input) + 8));
	advance(input, FILE_HEADER_SIZE);
	return 0;
}

/* Moves on by at least a byte, to where a chunk might begin. */
static void search(struct chunk_input *input)
{
	const u8 *found;

	advance(input, 1);
	if (available(input) < CHUNK_HEADER_SIZE)
		fill(input, SEARCH_STEP);
	found = memchr(here(input), CHUNK_MAGIC[0], available(input));
	advance(input, found ? (size_t)(found - here(input)) : available(input));
}

/* Returns 1 if an intact chunk begins here, 0 if not, or -1. A whole header is at hand. */
static int examine(struct chunk_input *input, struct chunk *chunk)
{
	const u8 *header = here(input);
	u32 checksum = load_le32(header + 24);

	if (!starts_with(input, CHUNK_MAGIC) || load_le32(header + 28) != crc32(0, header, 28))
		return 0;
	if (load_le32(header + 4) >> 16 != FORMAT_VERSION)
		return refuse_version(input, load_le32(header + 4) >> 16);
	input->lacks_header = false;
	chunk->offset = input->offset;
	chunk->type = load_le32(header + 4);
	chunk->epoch = load_le32(header + 8);
	chunk->index = load_le32(header + 12);
	chunk->size = load_le32(header + 16);
	chunk->raw_size = load_le32(header + 20);
	if (MAX(chunk->size, chunk->raw_size) > LIMIT_CHUNK_BYTES)
		return refuse(input, "%s has a chunk of %u bytes; the limit is %u", input->name,
			      MAX(chunk->size, chunk->raw_size), LIMIT_CHUNK_BYTES);
	if (!fill(input, CHUNK_HEADER_SIZE + chunk->size))
		return 0;
	chunk->payload = here(input) + CHUNK_HEADER_SIZE;
	if (checksum == crc32(0, chunk->payload, chunk->size))
		return 1;
	/*
	 * If bytes are missing, the next chunk begins inside this one, so it is searched. But
	 * nested headers must not make the time quadratic.
	 */
	input->bytes_checked_in_vain += chunk->size;
	if (input->bytes_checked_in_vain > 2 * (input->offset + chunk->size))
		advance(input, chunk->size);
	return 0;
}

int chunk_input_next(struct chunk_input *input, struct chunk *chunk)
{
	chunk->follows_damage = false;
	while (fill(input, CHUNK_HEADER_SIZE)) {
		int found = examine(input, chunk);

		if (found > 0)
			advance(input, CHUNK_HEADER_SIZE + chunk->size);
		if (found)
			return found;
		if (input->lacks_header && input->offset > SEARCH_WITHOUT_HEADER)
			break;
		chunk->follows_damage = true;
		search(input);
	}
	if (input->failed)
		return -1;
	return input->lacks_header ? refuse(input, "%s is not a Stackwell recording", input->name) :
				     0;
}

bool chunk_input_has_more(struct chunk_input *input)
{
	return fill(input, 1);
}

void chunk_input_deinit(struct chunk_input *input)
{
	vector_free(&input->window);
}

bool chunk_expand(const struct chunk *chunk, ZSTD_DCtx *stream, struct buffer *raw)
{
	ZSTD_inBuffer in = { .src = chunk->payload, .size = chunk->size };
	/* The spare byte shows a payload that holds more than it states. */
	ZSTD_outBuffer out = { .size = (size_t)chunk->raw_size + 1 };

	vector_reserve(raw, out.size);
	out.dst = raw->items;
	while (in.pos < in.size && out.pos < out.size) {
		if (ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)))
			return false;
	}
	raw->count = out.pos;
	return out.pos == chunk->raw_size;
}

bool section_next(struct cursor *chunk, struct section *section)
{
	u64 nr_columns;

	if (!cursor_left(chunk))
		return false;
	*section = (struct section){ .type = get_varint(chunk) };
	section->rows = get_varint(chunk);
	nr_columns = get_varint(chunk);
	for (u64 i = 0; i < nr_columns && !chunk->failed; i++) {
		struct cursor column = get_blob(chunk, LIMIT_CHUNK_BYTES);

		if (i < MAX_COLUMNS)
			section->columns[i] = column;
	}
	return !chunk->failed;
}

bool section_failed(const struct section *section)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++) {
		if (section->columns[i].failed)
			return true;
	}
	return false;
}
