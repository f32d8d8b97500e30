// SPDX-License-Identifier: GPL-2.0
#include "elf/probe_sites.h"

#include <limits.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

bool offset_of_address(Elf *elf, u64 address, u64 *offset)
{
	GElf_Phdr segment;

	for (int i = 0; i < SHRT_MAX && gelf_getphdr(elf, i, &segment); i++) {
		*offset = address - segment.p_vaddr + segment.p_offset;
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return true;
	}
	return false;
}

static const char *take_string(struct cursor *note)
{
	const char *string = (const char *)cursor_here(note);

	cursor_seek(note, note->at + strnlen(string, cursor_left(note)) + 1);
	return string;
}

/* A note has three addresses. The second is that of .stapsdt.base, which tells of prelinking. */
static void add_site(Elf *elf, struct cursor note, usdt_sites *sites)
{
	size_t word = gelf_getclass(elf) == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	u64 address = cursor_integer(&note, word);
	u64 base = cursor_integer(&note, word);
	u64 semaphore = cursor_integer(&note, word);
	struct usdt_site site = { .provider = take_string(&note) };
	GElf_Shdr header;
	u64 moved = elf_file_section(elf, ".stapsdt.base", &header) ? header.sh_addr - base : 0;

	site.name = take_string(&note);
	site.arguments = take_string(&note);
	if (!note.failed && offset_of_address(elf, address + moved, &site.offset) &&
	    (!semaphore || offset_of_address(elf, semaphore + moved, &site.semaphore)))
		*vector_push(sites) = site;
}

void usdt_sites_read(Elf *elf, usdt_sites *sites)
{
	GElf_Shdr header;
	Elf_Data *notes = elf_file_data(elf_file_section(elf, ".note.stapsdt", &header));
	size_t next = 0, owner, body;
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &owner, &body))) {
		const u8 *bytes = notes->d_buf;
		struct cursor cursor = cursor_over(bytes + body, note.n_descsz);

		cursor.big_endian = elf_file_is_big_endian(elf);
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_site(elf, cursor, sites);
	}
}
