/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of an .eh_frame or .debug_frame, which may be damaged. */
#ifndef ELF_FRAME_SECTION_H
#define ELF_FRAME_SECTION_H

#include "base/cursor.h"
#include "base/map.h"
#include "elf/file.h"

/* Where an entry's call frame instructions are in its section. */
struct instructions {
	u32 offset;
	u32 size;
};

/* A common information entry: what the entries of many functions share. */
struct cie {
	u64 code_alignment;
	s64 data_alignment;
	u64 return_column;
	struct instructions instructions;
	u8 address_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	bool is_sound;
};

/* What a frame description entry covers: as a rule, one function. */
struct fde_range {
	u64 start; /* virtual addresses, as in the file's program headers */
	u64 end;
	struct instructions instructions;
	u32 cie; /* an index in its section's @cies */
};

enum frame_section_kind {
	EH_FRAME,
	DEBUG_FRAME,
	NR_FRAME_SECTION_KINDS
};

struct frame_section {
	enum frame_section_kind kind;
	u8 address_size;
	u64 address;
	struct cursor entries;
	u8 *expanded; /* those, if they are its own */
	struct cursor index; /* the sorted table of .eh_frame_hdr; may be empty */
	u64 index_base; /* what its addresses are relative to */
	struct code_segments code;
	VECTOR(struct cie) cies; /* those met so far */
	struct map cie_numbers; /* offset -> 1 + index in @cies */
	u64 usual_cie; /* 1 + the offset of the latest whose entries have the usual form, or 0 */
	u32 usual_cie_number;
};

/* A section that @elf lacks is empty. @file has all of @elf's bytes, or none: then libelf reads. */
void frame_section_init(struct frame_section *section, enum frame_section_kind kind, Elf *elf,
			struct cursor file);
void frame_section_deinit(struct frame_section *section);

/*
 * Returns whether the entry at *@offset is a sound FDE for some of the file's code. Moves *@offset
 * to the next entry, or to the section's end.
 */
bool frame_section_read_fde(struct frame_section *section, u64 *offset, struct fde_range *fde);
/* Reads an address that has one of the DW_EH_PE_* encodings, from a cursor over the entries. */
u64 frame_section_read_address(const struct frame_section *section, struct cursor *cursor,
			       u8 encoding);

/* In the index, each function has its first address and its FDE's, as 32-bit numbers. */
#define FRAME_INDEX_ROW_BYTES 8

/* Returns the first address of the index's function @number, and says where its FDE is. */
u64 frame_section_read_index(struct frame_section *section, u64 number, u64 *offset);

#endif
