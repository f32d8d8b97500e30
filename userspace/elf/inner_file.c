// SPDX-License-Identifier: GPL-2.0
#include "elf/inner_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "elf/file.h"

#define SMALLEST_PAGE 4096
#define MAX_INNER_SIZE (512ULL << 20)

#define ZIP_MAGIC "PK\3\4"
#define ZIP_SIZES_AT 26 /* of the name and of the padding, which follow the header */
#define ZIP_HEADER_SIZE 30
#define MAX_ZIP_HEADER (ZIP_HEADER_SIZE + 2ULL * UINT16_MAX)

u64 inner_file_before(int fd, u64 offset)
{
	char magic[SELFMAG];

	for (u64 at = (MAX(offset, 1) - 1) & -(u64)SMALLEST_PAGE;
	     at && offset - at < MAX_INNER_SIZE; at -= SMALLEST_PAGE) {
		if (pread(fd, magic, SELFMAG, (off_t)at) == SELFMAG &&
		    !memcmp(magic, ELFMAG, SELFMAG))
			return at;
	}
	return 0;
}

/* As far as the part of it that has been copied to @fd can tell. */
static u64 claimed_size(int fd)
{
	Elf *elf = elf_file_begin(fd);
	GElf_Ehdr file;
	GElf_Phdr segment;
	GElf_Shdr header;
	u64 size;

	if (!gelf_getehdr(elf, &file))
		return 0;
	size = file.e_shoff + (u64)file.e_shnum * file.e_shentsize;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		size = MAX(size, segment.p_offset + segment.p_filesz);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS)
			size = MAX(size, header.sh_offset + header.sh_size);
	}
	elf_end(elf);
	return MIN(size, MAX_INNER_SIZE);
}

int inner_file_copy(int fd, u64 at)
{
	int copy = memfd_create("inner", MFD_CLOEXEC);
	off_t next = (off_t)at;

	for (u64 size = SMALLEST_PAGE; copy >= 0 && next - at < size; size = claimed_size(copy)) {
		if (sendfile(copy, fd, &next, at + size - next) <= 0)
			break;
	}
	return copy;
}

void inner_file_name(int fd, u64 at, char name[INNER_FILE_NAME_SIZE])
{
	size_t size = MIN(at, MAX_ZIP_HEADER);
	AUTO_FREE char *bytes = xmalloc(size);

	snprintf(name, INNER_FILE_NAME_SIZE, "@%#llx", at);
	if (pread(fd, bytes, size, (off_t)(at - size)) != (ssize_t)size)
		return;
	for (size_t back = ZIP_HEADER_SIZE; back <= size; back++) {
		const char *header = bytes + size - back;
		struct cursor sizes =
			cursor_over((const u8 *)header + ZIP_SIZES_AT, 2 * sizeof(u16));
		size_t length = cursor_integer(&sizes, sizeof(u16));

		if (!memcmp(header, ZIP_MAGIC, strlen(ZIP_MAGIC)) && length &&
		    ZIP_HEADER_SIZE + length + cursor_integer(&sizes, sizeof(u16)) == back) {
			snprintf(name, INNER_FILE_NAME_SIZE, "!/%.*s", (int)length,
				 header + ZIP_HEADER_SIZE);
			return;
		}
	}
}
