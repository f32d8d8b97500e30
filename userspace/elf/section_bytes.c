// SPDX-License-Identifier: GPL-2.0
#include "elf/section_bytes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

/* A sparse file can have any size at no cost to its author. */
#define MAX_SECTION_BYTES (1ULL << 30)

void section_bytes_init(struct section_bytes *section, Elf *elf, int fd, u64 file_offset, u64 size)
{
	struct stat status;

	if (!size || size > MAX_SECTION_BYTES)
		return;
	if (fd < 0) {
		section_bytes_borrow(section,
				     elf_getdata_rawchunk(elf, (s64)file_offset, size, ELF_T_BYTE));
		return;
	}
	if (fstat(fd, &status) || file_offset >= (u64)status.st_size)
		return;
	section->size = MIN(size, status.st_size - file_offset);
	section->bytes = xmalloc(section->size);
	section->is_read =
		xcalloc(section->size / SECTION_BLOCK_BYTES + 1, sizeof(*section->is_read));
	section->fd = fd;
	section->file_offset = file_offset;
}

void section_bytes_borrow(struct section_bytes *section, const Elf_Data *data)
{
	section->bytes = data ? data->d_buf : NULL;
	section->size = data ? data->d_size : 0;
}

void section_bytes_deinit(struct section_bytes *section)
{
	if (section->is_read)
		free(section->bytes);
	free(section->is_read);
}

static bool read_block(struct section_bytes *section, u64 block)
{
	u64 offset = block * SECTION_BLOCK_BYTES;
	ssize_t size = MIN(section->size - offset, SECTION_BLOCK_BYTES);

	section->is_read[block] = pread(section->fd, section->bytes + offset, size,
					section->file_offset + offset) == size;
	return section->is_read[block];
}

u64 section_bytes_fetch(struct section_bytes *section, u64 at, u64 end)
{
	for (u64 block = at / SECTION_BLOCK_BYTES; block * SECTION_BLOCK_BYTES < end; block++) {
		if (!section->is_read[block] && !read_block(section, block))
			return MAX(at, block * SECTION_BLOCK_BYTES);
	}
	return end;
}
