// SPDX-License-Identifier: GPL-2.0
#include "elf/frame_section.h"

#include <dwarf.h>
#include <stdint.h>

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0xf0
/* More than any tool puts before an entry's instructions, or before the index. */
#define MAX_HEADER_BYTES 128
/* Four numbers of 32 bits, and a zero for the size of its augmentation. */
#define USUAL_FDE_BYTES 17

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

static u64 wrap_address(const struct frame_section *section, u64 address)
{
	return section->address_size == 4 ? (u32)address : address;
}

/* @origin is the address of the cursor's position 0. */
static u64 read_address(const struct frame_section *section, struct cursor *cursor, u8 encoding,
			u64 origin)
{
	u64 here = origin + cursor->at, address = read_number(section, cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		address += here;
	else if (encoding & ENCODING_BASE)
		cursor->failed = true;
	return wrap_address(section, address);
}

u64 frame_section_read_address(const struct frame_section *section, struct cursor *cursor,
			       u8 encoding)
{
	return read_address(section, cursor, encoding, section->address);
}

/* How both kinds of entry begin. */
struct entry {
	struct cursor header; /* at what follows */
	u64 end;
	bool is_cie;
	u64 cie_offset; /* of an FDE */
};

/* Returns false at the terminator, and where the length is wrong. */
static bool read_entry(struct frame_section *section, u64 offset, struct entry *entry)
{
	struct cursor header = cursor_part(&section->entries, offset, MAX_HEADER_BYTES);
	u64 length = cursor_integer(&header, 4), body, id;
	bool is_wide = length == UINT32_MAX;

	if (is_wide)
		length = cursor_integer(&header, 8);
	body = header.at;
	if (header.failed || !length || length > section->entries.size - body)
		return false;
	entry->end = body + length;
	header.size = MIN(header.size, entry->end);
	id = is_wide ? cursor_integer(&header, 8) : cursor_integer(&header, 4);
	entry->is_cie = id == (section->kind == EH_FRAME ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
	entry->cie_offset = section->kind == EH_FRAME ? body - id : id;
	entry->header = header;
	return true;
}

/* Returns whether the header was sound, and has room for @skipped more bytes. */
static bool find_instructions(const struct entry *entry, u64 skipped, struct instructions *found)
{
	u64 left = entry->end - entry->header.at;

	*found = (struct instructions){ entry->header.at + skipped, left - skipped };
	return !entry->header.failed && skipped <= left;
}

/* Each of the @letters says what comes next in @data. Returns whether all was understood. */
static bool read_augmentation(const struct frame_section *section, const char *letters,
			      struct cursor data, struct cie *cie)
{
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			cie->address_encoding = cursor_integer(&data, 1);
			break;
		case 'P':
			read_number(section, &data, cursor_integer(&data, 1));
			break;
		case 'L':
			cursor_integer(&data, 1);
			break;
		case 'S':
			cie->is_signal_frame = true;
			break;
		case 'B': /* arm64: the key that signs return addresses */
		case 'G': /* arm64: the stack is tagged */
			break;
		default:
			return cie->has_augmentation_data && !data.failed;
		}
	}
	return !data.failed;
}

static bool read_cie(struct frame_section *section, u64 offset, struct cie *cie)
{
	struct entry entry;
	struct cursor *header = &entry.header;
	const char *letters;
	u64 data_size;
	u8 version;

	*cie = (struct cie){ .address_encoding = DW_EH_PE_absptr };
	if (!read_entry(section, offset, &entry) || !entry.is_cie)
		return false;
	version = cursor_integer(header, 1);
	letters = (const char *)header->bytes + header->at;
	while (cursor_integer(header, 1))
		continue;
	if (header->failed || (version != 1 && version != 3 && version != 4))
		return false;
	/* The sizes of an address and of a segment selector. */
	if (version == 4 &&
	    (cursor_integer(header, 1) != section->address_size || cursor_integer(header, 1)))
		return false;
	cie->code_alignment = cursor_leb128(header, false);
	cie->data_alignment = cursor_leb128(header, true);
	cie->return_column =
		version == 1 ? cursor_integer(header, 1) : cursor_leb128(header, false);
	cie->has_augmentation_data = *letters == 'z';
	data_size = cie->has_augmentation_data ? cursor_leb128(header, false) : 0;
	if (!find_instructions(&entry, data_size, &cie->instructions))
		return false;
	header->size = MIN(header->size, cie->instructions.offset);
	return read_augmentation(section, letters + cie->has_augmentation_data, *header, cie);
}

static u32 number_cie(struct frame_section *section, u64 offset)
{
	u32 *number = map_slot(&section->cie_numbers, offset, 0);

	if (!*number) {
		struct cie *cie = vector_push(&section->cies);

		cie->is_sound = read_cie(section, offset, cie);
		*number = section->cies.count;
	}
	return *number - 1;
}

static bool is_for_code(const struct frame_section *section, const struct fde_range *fde)
{
	/* Linkers leave the entries of discarded functions at address 0. */
	return fde->start && fde->start < fde->end &&
	       code_segments_contain(&section->code, fde->start, fde->end - fde->start);
}

/* Nearly all have one form, and the last one's CIE. This reads those in a sixth of the time. */
static bool read_usual_fde(struct frame_section *section, u64 *offset, struct fde_range *fde)
{
	struct cursor header = cursor_part(&section->entries, *offset, USUAL_FDE_BYTES);
	u64 at = *offset, end, first;

	if (cursor_left(&header) < USUAL_FDE_BYTES || !section->usual_cie)
		return false;
	end = at + 4 + cursor_integer(&header, 4);
	if (at + 4 - cursor_integer(&header, 4) != section->usual_cie - 1)
		return false;
	fde->start = wrap_address(section, section->address + at + 8 +
						   sign_extend(cursor_integer(&header, 4), 32));
	fde->end = fde->start + sign_extend(cursor_integer(&header, 4), 32);
	first = at + USUAL_FDE_BYTES;
	if (cursor_integer(&header, 1) || first > end || end > section->entries.size)
		return false;
	fde->instructions = (struct instructions){ first, end - first };
	fde->cie = section->usual_cie_number;
	*offset = end;
	return true;
}

static __attribute__((noinline)) bool read_any_fde(struct frame_section *section, u64 *offset,
						   struct fde_range *fde)
{
	const struct cie *cie;
	struct entry entry;
	u64 data_size;

	if (!read_entry(section, *offset, &entry)) {
		*offset = section->entries.size;
		return false;
	}
	*offset = entry.end;
	if (entry.is_cie || entry.cie_offset >= section->entries.size)
		return false;
	fde->cie = number_cie(section, entry.cie_offset);
	cie = &section->cies.items[fde->cie];
	fde->start = frame_section_read_address(section, &entry.header, cie->address_encoding);
	fde->end = fde->start + read_number(section, &entry.header, cie->address_encoding);
	data_size = cie->has_augmentation_data ? cursor_leb128(&entry.header, false) : 0;
	if (section->kind == EH_FRAME && cie->is_sound && cie->has_augmentation_data &&
	    !data_size && cie->address_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
		section->usual_cie = entry.cie_offset + 1;
		section->usual_cie_number = fde->cie;
	}
	return cie->is_sound && find_instructions(&entry, data_size, &fde->instructions);
}

bool frame_section_read_fde(struct frame_section *section, u64 *offset, struct fde_range *fde)
{
	return (read_usual_fde(section, offset, fde) || read_any_fde(section, offset, fde)) &&
	       is_for_code(section, fde);
}

u64 frame_section_read_index(struct frame_section *section, u64 number, u64 *offset)
{
	struct cursor row =
		cursor_part(&section->index, number * FRAME_INDEX_ROW_BYTES, FRAME_INDEX_ROW_BYTES);
	u64 start = section->index_base + sign_extend(cursor_integer(&row, 4), 32);
	u64 entry = section->index_base + sign_extend(cursor_integer(&row, 4), 32);

	*offset = wrap_address(section, entry) - section->address;
	return wrap_address(section, start);
}

/* What .eh_frame_hdr says before its table. */
struct index_header {
	u64 address;
	u64 entries_address;
	u64 table_offset; /* in the file */
	u64 table_size; /* 0 if there is none, or not in the one form that linkers write */
};

static bool read_index_header(const struct frame_section *section, Elf *elf,
			      struct index_header *header)
{
	u8 address_encoding, count_encoding, table_encoding;
	struct cursor cursor;
	GElf_Phdr segment;
	Elf_Data *data;
	u64 count;

	if (!elf_file_program_header(elf, PT_GNU_EH_FRAME, &segment))
		return false;
	data = elf_file_bytes_at(elf, segment.p_vaddr, MIN(segment.p_filesz, MAX_HEADER_BYTES),
				 ELF_T_BYTE);
	cursor = elf_file_cursor(elf, data);
	if (cursor_integer(&cursor, 1) != 1)
		return false;
	address_encoding = cursor_integer(&cursor, 1);
	count_encoding = cursor_integer(&cursor, 1);
	table_encoding = cursor_integer(&cursor, 1);
	*header = (struct index_header){ .address = segment.p_vaddr };
	header->entries_address = read_address(section, &cursor, address_encoding, segment.p_vaddr);
	if (cursor.failed)
		return false;
	count = read_number(section, &cursor, count_encoding);
	header->table_offset = segment.p_offset + cursor.at;
	if (!cursor.failed && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= (segment.p_filesz - cursor.at) / FRAME_INDEX_ROW_BYTES)
		header->table_size = count * FRAME_INDEX_ROW_BYTES;
	return true;
}

static void open_eh_frame(struct frame_section *section, Elf *elf, struct cursor file)
{
	struct cursor *entries = &section->entries;
	struct index_header index;
	GElf_Shdr header;
	Elf_Scn *found = elf_file_section(elf, ".eh_frame", &header);
	bool has_index;

	/* A split debug file has sections, and program headers that point to other bytes. */
	if (!found && elf_file_section(elf, ".shstrtab", &header))
		return;
	has_index = read_index_header(section, elf, &index);
	if (found) {
		section->address = header.sh_addr;
		if (header.sh_flags & SHF_COMPRESSED)
			*entries = elf_file_cursor(elf, elf_file_data(found));
		else
			*entries = elf_file_part(elf, file, header.sh_offset, header.sh_size);
	} else if (has_index) {
		section->address = index.entries_address;
		*entries = elf_file_cursor(
			elf, elf_file_bytes_at(elf, section->address, -1, ELF_T_BYTE));
	}
	if (has_index && index.entries_address == section->address) {
		section->index_base = index.address;
		section->index = elf_file_part(elf, file, index.table_offset, index.table_size);
	}
}

static void open_debug_frame(struct frame_section *section, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *found = elf_file_section(elf, ".debug_frame", &header);

	if (!found) {
		found = elf_file_section(elf, ".zdebug_frame", &header);
		/* This fails, harmlessly, if it has been done before. */
		if (found)
			elf_compress_gnu(found, 0, 0);
	}
	section->expanded = elf_file_expand(elf, found, MAX_SECTION_SIZE, &section->entries.size);
	if (section->expanded)
		section->entries.bytes = section->expanded;
	else
		section->entries = elf_file_cursor(elf, elf_file_data(found));
}

void frame_section_init(struct frame_section *section, enum frame_section_kind kind, Elf *elf,
			struct cursor file)
{
	*section = (struct frame_section){
		.kind = kind,
		.address_size = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8,
		.entries.big_endian = elf_file_is_big_endian(elf),
	};
	elf_file_code_segments(elf, &section->code);
	if (kind == EH_FRAME)
		open_eh_frame(section, elf, file);
	else
		open_debug_frame(section, elf);
}

void frame_section_deinit(struct frame_section *section)
{
	vector_free(&section->code.list);
	free(section->expanded);
	vector_free(&section->cies);
	map_free(&section->cie_numbers);
}
