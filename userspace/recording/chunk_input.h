/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the intact chunks of a file, passing over damage. */
#ifndef RECORDING_CHUNK_INPUT_H
#define RECORDING_CHUNK_INPUT_H

#include <zstd.h>

#include "recording/format.h"

struct chunk {
	u64 offset; /* in the file */
	bool follows_damage;
	u16 type;
	u32 epoch;
	u32 index;
	u32 raw_size;
	const u8 *payload; /* valid until the next chunk is read */
	u32 size;
};

/* Set @fd and @name, and the rest to zero. It reads past a chunk only to get over damage. */
struct chunk_input {
	int fd;
	const char *name;
	bool quiet;
	bool at_end;
	bool failed;
	bool lacks_header; /* neither a header nor a chunk has yet shown it to be a recording */
	struct buffer window;
	size_t position; /* in @window */
	u64 offset; /* of @position in the file */
	u64 bytes_checked_in_vain;
};

/* Reads the file's header. Returns 0, or -1 after saying what the file is instead. */
int chunk_input_start(struct chunk_input *input);
/* Returns 1, 0 at the end of the file, or -1. */
int chunk_input_next(struct chunk_input *input, struct chunk *chunk);
/* Whether the file goes on. */
bool chunk_input_has_more(struct chunk_input *input);
void chunk_input_deinit(struct chunk_input *input);

/* Returns false unless the payload expands to just the size that the chunk states. */
bool chunk_expand(const struct chunk *chunk, ZSTD_DCtx *stream, struct buffer *raw);

/* A section of an expanded chunk. Columns that the file does not have are empty. */
struct section {
	u64 type;
	u64 rows;
	struct cursor columns[MAX_COLUMNS];
};

/* Returns false at the end, and where @chunk fails. */
bool section_next(struct cursor *chunk, struct section *section);
bool section_failed(const struct section *section);

#endif
