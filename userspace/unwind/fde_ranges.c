// SPDX-License-Identifier: GPL-2.0
#include "unwind/fde_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/sort.h"
#include "symbols/cursor.h"
#include "symbols/elf_file.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0xf0

/* libdw splits a section into entries, but leaves their addresses encoded. */
struct frame_section {
	Elf *elf;
	Elf_Data *data;
	u64 address;
	bool is_debug_frame;
	bool big_endian;
	size_t address_size;
	struct map encodings; /* a CIE's offset -> 1 + the encoding of its FDEs' addresses */
};

static struct cursor cursor_over(const struct frame_section *section, const u8 *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes, .size = size, .big_endian = section->big_endian };
}

static u64 read_number(const struct frame_section *section, struct cursor *cursor, u8 encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return cursor_integer(cursor, section->address_size);
	case DW_EH_PE_uleb128:
		return cursor_leb128(cursor, false);
	case DW_EH_PE_sleb128:
		return cursor_leb128(cursor, true);
	case DW_EH_PE_udata2:
		return cursor_integer(cursor, 2);
	case DW_EH_PE_sdata2:
		return sign_extend(cursor_integer(cursor, 2), 16);
	case DW_EH_PE_udata4:
		return cursor_integer(cursor, 4);
	case DW_EH_PE_sdata4:
		return sign_extend(cursor_integer(cursor, 4), 32);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_integer(cursor, 8);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* @here is the address of the field itself. */
static u64 read_address(const struct frame_section *section, struct cursor *cursor, u8 encoding,
			u64 here)
{
	u64 address = read_number(section, cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		address += here;
	else if (encoding & ENCODING_BASE)
		cursor->failed = true;
	return section->address_size == 4 ? (u32)address : address;
}

static int next_entry(const struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi((const unsigned char *)elf_getident(section->elf, NULL),
			      section->data, !section->is_debug_frame, offset, next, entry);
}

static u8 read_fde_encoding(const struct frame_section *section, Dwarf_Off cie_offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor cursor;
	Dwarf_Off next;

	if (cie_offset >= section->data->d_size || next_entry(section, cie_offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;

	cursor =
		cursor_over(section, entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
		u8 encoding;

		if (*letter != 'R' && *letter != 'P' && *letter != 'L')
			continue;
		encoding = cursor_integer(&cursor, 1);
		if (*letter == 'P')
			read_number(section, &cursor, encoding);
		if (*letter == 'R')
			return cursor.failed ? DW_EH_PE_omit : encoding;
	}
	return DW_EH_PE_absptr;
}

static bool read_range(struct frame_section *section, const Dwarf_FDE *fde, struct fde_range *range)
{
	struct cursor cursor = cursor_over(section, fde->start, fde->end - fde->start);
	u64 here = section->address + (fde->start - (const u8 *)section->data->d_buf);
	u32 *encoding = map_slot(&section->encodings, fde->CIE_pointer, 0);

	if (!*encoding)
		*encoding = 1 + read_fde_encoding(section, fde->CIE_pointer);
	range->start = read_address(section, &cursor, *encoding - 1, here);
	range->end = range->start + read_number(section, &cursor, *encoding - 1);
	range->entry_size = cursor.size;
	range->in_debug_frame = section->is_debug_frame;
	/* Linkers leave the entries of discarded functions at address 0. */
	return !cursor.failed && range->start && range->start < range->end;
}

/* Merges the sorted @added into @ranges. Where two overlap, the one known earlier stays. */
static void merge(struct fde_ranges *ranges, struct fde_ranges *added)
{
	size_t kept = 0;

	for (size_t i = 0; i < added->list.count; i++) {
		struct fde_range range = added->list.items[i];
		size_t next = fde_ranges_search(ranges, range.start);

		if (next < ranges->list.count && ranges->list.items[next].start < range.end)
			continue;
		if (!kept || added->list.items[kept - 1].end <= range.start)
			added->list.items[kept++] = range;
	}
	added->list.count = kept;
	for (size_t i = 0; i < ranges->list.count; i++)
		*vector_push(&added->list) = ranges->list.items[i];
	sort_by_address(added->list.items, added->list.count, sizeof(struct fde_range));
	vector_free(&ranges->list);
	*ranges = *added;
}

static void add_section(struct fde_ranges *ranges, struct frame_section *section)
{
	struct code_segments code = { 0 };
	struct fde_ranges added = { 0 };

	if (!section->data)
		return;
	elf_file_code_segments(section->elf, &code);
	for (Dwarf_Off offset = 0, next = 0; offset < section->data->d_size; offset = next) {
		Dwarf_CFI_Entry entry;
		struct fde_range range;
		int status = next_entry(section, offset, &next, &entry);

		/* After an error, @next has moved on if the entry's length could be read. */
		if (status > 0 || next <= offset)
			break;
		if (!status && !dwarf_cfi_cie_p(&entry) &&
		    read_range(section, &entry.fde, &range) &&
		    code_segments_contain(&code, range.start, range.end - range.start))
			*vector_push(&added.list) = range;
	}
	sort_by_address(added.list.items, added.list.count, sizeof(struct fde_range));
	merge(ranges, &added);
	map_free(&section->encodings);
	vector_free(&code.list);
}

static void find_eh_frame_by_program_header(struct frame_section *section)
{
	const size_t pointer_at = 4; /* after a version and three encodings */
	struct cursor cursor;
	GElf_Phdr header;
	Elf_Data *index;
	u8 encoding;

	if (!elf_file_program_header(section->elf, PT_GNU_EH_FRAME, &header))
		return;
	index = elf_file_bytes_at(section->elf, header.p_vaddr, MIN(header.p_filesz, 16),
				  ELF_T_BYTE);
	if (!index)
		return;
	cursor = cursor_over(section, index->d_buf, index->d_size);
	if (cursor_integer(&cursor, 1) != 1)
		return;
	encoding = cursor_integer(&cursor, 1);
	cursor_seek(&cursor, pointer_at);
	section->address = read_address(section, &cursor, encoding, header.p_vaddr + pointer_at);
	if (!cursor.failed)
		section->data = elf_file_bytes_at(section->elf, section->address, -1, ELF_T_BYTE);
}

static Elf_Data *debug_frame_data(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, ".debug_frame", &header);

	if (!section) {
		section = elf_file_section(elf, ".zdebug_frame", &header);
		/* This fails, harmlessly, if libdw has been here first. */
		if (section)
			elf_compress_gnu(section, 0, 0);
	}
	return elf_file_data(section);
}

void fde_ranges_add(struct fde_ranges *ranges, Elf *elf)
{
	struct frame_section section = {
		.elf = elf,
		.big_endian = elf_file_is_big_endian(elf),
		.address_size = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8,
	};
	GElf_Shdr header;

	section.data = elf_file_data(elf_file_section(elf, ".eh_frame", &header));
	if (section.data)
		section.address = header.sh_addr;
	/* A split debug file has sections, and program headers that point to other bytes. */
	else if (!elf_file_section(elf, ".shstrtab", &header))
		find_eh_frame_by_program_header(&section);
	add_section(ranges, &section);

	section.data = debug_frame_data(elf);
	section.address = 0;
	section.is_debug_frame = true;
	add_section(ranges, &section);
}

size_t fde_ranges_search(const struct fde_ranges *ranges, u64 address)
{
	size_t begun = count_up_to_address(ranges->list.items, ranges->list.count,
					   sizeof(struct fde_range), address);

	return begun && ranges->list.items[begun - 1].end > address ? begun - 1 : begun;
}
