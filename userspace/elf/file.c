// SPDX-License-Identifier: GPL-2.0
#include "elf/file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdio.h>
#include <linux/stackwell.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define MAX_MAPPED_SIZE (1ULL << STACKWELL_FRAME_OFFSET_BITS)
#define MAX_PROGRAM_HEADERS 1024
#define COMPRESSED_BY_ZSTD 2
#define HUGE_PAGE (2UL << 20)

static Elf *begin(int fd, Elf_Cmd command)
{
	GElf_Ehdr header;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = fd < 0 ? NULL : elf_begin(fd, command, NULL);
	if (elf && elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header))
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *elf_file_begin(int fd)
{
	return begin(fd, ELF_C_READ);
}

Elf *elf_file_map(int fd)
{
	Elf *elf = begin(fd, ELF_C_READ_MMAP_PRIVATE);

	if (elf)
		elf_cntl(elf, ELF_C_FDREAD);
	if (fd >= 0)
		close(fd);
	return elf;
}

static Elf_Scn *find_section(Elf *elf, const char *name, bool may_be_empty, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found;

		if (!gelf_getshdr(section, header) ||
		    (header->sh_type == SHT_NOBITS && !may_be_empty))
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	return find_section(elf, name, false, header);
}

Elf_Scn *elf_file_section_of_type(Elf *elf, u32 type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

Elf_Data *elf_file_data(Elf_Scn *section)
{
	GElf_Chdr compression;
	GElf_Shdr header;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED) {
		if (!gelf_getchdr(section, &compression) ||
		    compression.ch_size > MAX_SECTION_SIZE || elf_compress(section, 0, 0) < 0)
			return NULL;
	}
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

struct cursor elf_file_map_bytes(int fd)
{
	struct stat status;
	size_t size = fstat(fd, &status) ? 0 : MIN((u64)status.st_size, MAX_MAPPED_SIZE);
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	return bytes == MAP_FAILED ? cursor_over(NULL, 0) : cursor_over(bytes, size);
}

void elf_file_unmap_bytes(struct cursor bytes)
{
	if (bytes.size)
		munmap((void *)bytes.bytes, bytes.size);
}

/* Returns whether the @size bytes came to exactly @wanted. */
static bool decompress(u32 type, const void *from, size_t size, void *to, size_t wanted)
{
	struct libdeflate_decompressor *inflater;
	bool is_done;

	if (type == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(to, wanted, from, size) == wanted;
	inflater = type == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor() : NULL;
	is_done = inflater && !libdeflate_zlib_decompress(inflater, from, size, to, wanted, NULL);
	libdeflate_free_decompressor(inflater);
	return is_done;
}

/* Faulting in hundreds of megabytes by small pages would take as long as expanding them. */
static void *allocate_section(size_t size)
{
	void *buffer;

	if (size < 2 * HUGE_PAGE)
		return malloc(size);
	if (posix_memalign(&buffer, HUGE_PAGE, size))
		return NULL;
	madvise(buffer, size, MADV_HUGEPAGE);
	return buffer;
}

u8 *elf_file_expand(Elf *elf, Elf_Scn *section, u64 limit, size_t *size)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr compression;
	GElf_Shdr header;
	Elf_Data *raw;
	u8 *bytes;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > limit ||
	    !gelf_getchdr(section, &compression) || compression.ch_size > limit)
		return NULL;
	raw = elf_rawdata(section, NULL);
	bytes = raw && raw->d_size > skipped ? allocate_section(compression.ch_size) : NULL;
	if (bytes && decompress(compression.ch_type, (u8 *)raw->d_buf + skipped,
				raw->d_size - skipped, bytes, compression.ch_size)) {
		*size = compression.ch_size;
		return bytes;
	}
	free(bytes);
	return NULL;
}

struct cursor elf_file_cursor(Elf *elf, const Elf_Data *data)
{
	return (struct cursor){ .bytes = data ? data->d_buf : NULL,
				.size = data ? data->d_size : 0,
				.big_endian = elf_file_is_big_endian(elf) };
}

struct cursor elf_file_part(Elf *elf, struct cursor mapped, u64 offset, u64 size)
{
	struct cursor part = elf_file_cursor(elf, NULL);

	if (!size || size > MAX_SECTION_SIZE)
		return part;
	if (!mapped.size)
		return elf_file_cursor(elf,
				       elf_getdata_rawchunk(elf, (s64)offset, size, ELF_T_BYTE));
	mapped = cursor_part(&mapped, offset, size);
	part.bytes = cursor_here(&mapped);
	part.size = cursor_left(&mapped);
	return part;
}

u64 elf_dynamic_value(Elf_Data *dynamic, s64 tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

bool elf_files_have_same_text(Elf *a, Elf *b)
{
	GElf_Shdr first, second;

	return !find_section(a, ".text", true, &first) ||
	       !find_section(b, ".text", true, &second) ||
	       (first.sh_addr == second.sh_addr && first.sh_size == second.sh_size);
}

static bool program_header_at(Elf *elf, int index, GElf_Phdr *header)
{
	return index < MAX_PROGRAM_HEADERS && gelf_getphdr(elf, index, header);
}

Elf_Data *elf_file_bytes_at(Elf *elf, u64 address, u64 size, Elf_Type type)
{
	GElf_Phdr load;

	for (int i = 0; program_header_at(elf, i, &load); i++) {
		u64 skipped = address - load.p_vaddr;

		if (load.p_type != PT_LOAD || skipped >= load.p_filesz)
			continue;
		size = MIN(size, load.p_filesz - skipped);
		if (!size || size > MAX_SECTION_SIZE)
			return NULL;
		return elf_getdata_rawchunk(elf, (s64)(load.p_offset + skipped), size, type);
	}
	return NULL;
}

bool elf_file_program_header(Elf *elf, u32 type, GElf_Phdr *header)
{
	for (int i = 0; program_header_at(elf, i, header); i++) {
		if (header->p_type == type)
			return true;
	}
	return false;
}

bool elf_file_is_big_endian(Elf *elf)
{
	const char *ident = elf_getident(elf, NULL);

	return ident && ident[EI_DATA] == ELFDATA2MSB;
}

unsigned int elf_file_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

void elf_file_code_segments(Elf *elf, struct code_segments *segments)
{
	GElf_Phdr load;

	for (int i = 0; program_header_at(elf, i, &load); i++) {
		if (load.p_type == PT_LOAD && (load.p_flags & PF_X) &&
		    load.p_vaddr + load.p_memsz > load.p_vaddr)
			*vector_push(&segments->list) =
				(struct code_segment){ load.p_vaddr, load.p_memsz, load.p_offset };
	}
}

bool code_segments_contain(const struct code_segments *segments, u64 start, u64 size)
{
	for (size_t i = 0; i < segments->list.count; i++) {
		const struct code_segment *segment = &segments->list.items[i];
		u64 skipped = start - segment->address;

		if (skipped < segment->size && size <= segment->size - skipped)
			return true;
	}
	return false;
}

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { 0 };

	if (size && size <= BUILD_ID_MAX) {
		memcpy(id.bytes, bytes, size);
		id.size = size;
	}
	return id;
}

struct supplement elf_file_supplement(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".debug_sup", &header));
	struct cursor cursor = elf_file_cursor(elf, data);
	struct supplement supplement = { 0 };
	u64 size;

	cursor_seek(&cursor, sizeof(u16)); /* past the version */
	supplement.is_this_file = cursor_integer(&cursor, 1);
	supplement.path = (const char *)cursor_here(&cursor);
	while (cursor_integer(&cursor, 1))
		continue;
	size = cursor_leb128(&cursor, false);
	if (cursor.failed || size > cursor_left(&cursor))
		return (struct supplement){ 0 };
	supplement.checksum = build_id_from(cursor_here(&cursor), size);
	return supplement;
}

struct build_id elf_file_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	struct supplement supplement =
		size > 0 ? (struct supplement){ 0 } : elf_file_supplement(elf);

	return supplement.is_this_file ? supplement.checksum : build_id_from(bytes, MAX(size, 0));
}

struct build_id build_id_of_file(int fd)
{
	struct build_id id = { 0 };
	Elf *elf = elf_file_begin(fd);

	if (elf)
		id = elf_file_build_id(elf);
	elf_end(elf);
	return id;
}

struct build_id build_id_from_notes(const char *path)
{
	FILE *file = fopen(path, "re");
	u8 notes[4096];
	size_t size = file ? fread(notes, 1, sizeof(notes), file) : 0;
	GElf_Nhdr note;

	if (file)
		fclose(file);
	for (u64 at = 0; at + sizeof(note) <= size;) {
		u64 name = at + sizeof(note), content;

		memcpy(&note, notes + at, sizeof(note));
		content = name + ((note.n_namesz + 3ULL) & ~3ULL);
		at = content + ((note.n_descsz + 3ULL) & ~3ULL);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return build_id_from(notes + content, note.n_descsz);
	}
	return (struct build_id){ 0 };
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}
