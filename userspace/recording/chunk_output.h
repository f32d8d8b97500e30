/* SPDX-License-Identifier: GPL-2.0 */
/* Compresses sections into checksummed chunks, and writes those. */
#ifndef RECORDING_CHUNK_OUTPUT_H
#define RECORDING_CHUNK_OUTPUT_H

#include <zstd.h>

#include "recording/format.h"

/* The rows of a section that wait to be written. */
struct section_buffer {
	size_t rows;
	struct buffer columns[MAX_COLUMNS];
};

struct chunk_output {
	int fd;
	char *name;
	int error; /* the errno of the first failure; nothing is written after it */
	u64 bytes_written;
	u32 epoch; /* how many chunks the earlier epochs had, so that none can vanish unnoticed */
	u32 index; /* of the epoch's next chunk */
	ZSTD_CCtx *epoch_stream;
	ZSTD_CCtx *side_stream; /* for chunks that stand alone */
	struct buffer chunk;
	size_t raw_size; /* of what @chunk holds so far */
};

/* Writes the file's header. A failure is kept, and comes back from the next write. */
void chunk_output_init(struct chunk_output *output, int fd, const char *name);
void chunk_output_deinit(struct chunk_output *output);

/* Writes the sections that have rows and belong in a chunk of @type, and empties them. */
int chunk_output_write(struct chunk_output *output, enum chunk_type type,
		       struct section_buffer sections[SECTION_COUNT]);
void chunk_output_next_epoch(struct chunk_output *output);
int chunk_output_end(struct chunk_output *output, u64 end_time);
/* Reports that a limit of the format would be passed, and stops all writing. Returns -1. */
int chunk_output_refuse(struct chunk_output *output, const char *what);

size_t section_buffer_size(const struct section_buffer *section);
void section_buffer_free(struct section_buffer *section);

#endif
