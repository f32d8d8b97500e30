/* SPDX-License-Identifier: GPL-2.0 */
/* A part of a file, read a block at a time as it is needed. Not mapped: the file may shrink. */
#ifndef ELF_SECTION_BYTES_H
#define ELF_SECTION_BYTES_H

#include <libelf.h>

#include "base/cursor.h"

#define SECTION_BLOCK_BYTES 4096

/* All zeros is an empty one. Set @address and @big_endian yourself. */
struct section_bytes {
	u64 address;
	bool big_endian;
	u8 *bytes;
	u64 size;
	bool *is_read; /* for each block; NULL where @bytes are libelf's, and all there */
	int fd;
	u64 file_offset;
};

/* @fd is @elf's, and must stay open. Given -1, libelf reads the whole part at once. */
void section_bytes_init(struct section_bytes *section, Elf *elf, int fd, u64 file_offset, u64 size);
/* For what libelf has read already. @data may be NULL. */
void section_bytes_borrow(struct section_bytes *section, const Elf_Data *data);
void section_bytes_deinit(struct section_bytes *section);

/* Reads the bytes from @at on. Returns @end, or less if those before it cannot all be read. */
u64 section_bytes_fetch(struct section_bytes *section, u64 at, u64 end);

/*
 * A cursor at @offset that ends after @size bytes, or where no more can be read. Its positions
 * are offsets in the section.
 */
static inline struct cursor section_bytes_at(struct section_bytes *section, u64 offset, u64 size)
{
	u64 at = MIN(offset, section->size), end = at + MIN(size, section->size - at);
	u64 block = at / SECTION_BLOCK_BYTES;

	if (section->is_read && (end / SECTION_BLOCK_BYTES != block || !section->is_read[block]))
		end = section_bytes_fetch(section, at, end);
	return (struct cursor){
		.bytes = section->bytes, .size = end, .at = at, .big_endian = section->big_endian
	};
}

#endif
