/* SPDX-License-Identifier: GPL-2.0 */
/* Small questions about an ELF file, which may be damaged. */
#ifndef ELF_FILE_H
#define ELF_FILE_H

#include <gelf.h>

#include "base/alloc.h"
#include "base/cursor.h"

/* A sparse or compressed file can claim any size at no cost to its author. */
#define MAX_SECTION_SIZE (1ULL << 30)

struct build_id {
	u8 bytes[BUILD_ID_MAX];
	u32 size; /* 0: there is none */
};

#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX + 1)

struct code_segment {
	u64 address;
	u64 size;
	u64 offset; /* meaningless in a split debug file */
};

struct code_segments {
	VECTOR(struct code_segment) list;
};

/* Reads, and does not map: a file may shrink at any time. NULL if @fd is -1, or not ELF. */
Elf *elf_file_begin(int fd);
/*
 * All of a file's bytes, or none. Its owner can change those at any moment, so only cursors read
 * them, and never libelf; and only in a process that may die of SIGBUS.
 */
struct cursor elf_file_map_bytes(int fd);
void elf_file_unmap_bytes(struct cursor bytes);
/* For debug information, of which little is read. Closes @fd, which may be -1. */
Elf *elf_file_map(int fd);
/* The section, if it has contents; its header goes to @header. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *elf_file_section_of_type(Elf *elf, u32 type, GElf_Shdr *header);
/* The contents of a section, decompressed; or NULL. */
Elf_Data *elf_file_data(Elf_Scn *section);
/*
 * The same, to be freed, if they are compressed and come to at most @limit bytes. libelf takes
 * three times as long over zlib, and knows zstd only in some builds.
 */
u8 *elf_file_expand(Elf *elf, Elf_Scn *section, u64 limit, size_t *size);
/* Reads @data, which may be NULL, in the file's byte order. */
struct cursor elf_file_cursor(Elf *elf, const Elf_Data *data);
/* Likewise a part of the file: out of what is @mapped of it, or read if that is nothing. */
struct cursor elf_file_part(Elf *elf, struct cursor mapped, u64 offset, u64 size);
/* The value of an entry of the @dynamic section, which may be NULL; or 0. */
u64 elf_dynamic_value(Elf_Data *dynamic, s64 tag);
/* Whether their code has the same place and size, as that of a program and its debug file has. */
bool elf_files_have_same_text(Elf *a, Elf *b);
/* The loaded bytes from @address on: @size of them, or fewer where the segment ends. Or NULL. */
Elf_Data *elf_file_bytes_at(Elf *elf, u64 address, u64 size, Elf_Type type);
bool elf_file_program_header(Elf *elf, u32 type, GElf_Phdr *header);
bool elf_file_is_big_endian(Elf *elf);
/* EM_X86_64 and the like. */
unsigned int elf_file_machine(Elf *elf);
void elf_file_code_segments(Elf *elf, struct code_segments *segments);
bool code_segments_contain(const struct code_segments *segments, u64 start, u64 size);

/* In DWARF 5, the file that has what several debug files share. */
struct supplement {
	const char *path; /* NULL where there is none */
	struct build_id checksum;
	bool is_this_file;
};

struct supplement elf_file_supplement(Elf *elf);
/* A supplement has none, and is known by its checksum. */
struct build_id elf_file_build_id(Elf *elf);
struct build_id build_id_of_file(int fd);
/* From a file of bare notes, as the kernel has for itself and its modules. */
struct build_id build_id_from_notes(const char *path);
/* An id that is too long counts as none. */
struct build_id build_id_from(const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

#endif
