// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/dwarf_file.h"

#include "base/text.h"
#include "elf/file.h"

#define MAX_EXPANDED_SIZE (4ULL << 30)

bool elf_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	/* What dwz shares between files may be strings alone. */
	return elf && (elf_file_section(elf, ".debug_info", &header) ||
		       elf_file_section(elf, ".zdebug_info", &header) ||
		       elf_file_section(elf, ".debug_str", &header));
}

static bool is_needless(const char *name)
{
	static const char *const needless[] = { "loc", "mac", "pub", "gnu_pub", "frame", "names" };
	const char *part = strstr(name, "debug_");

	for (size_t i = 0; part && i < ARRAY_SIZE(needless); i++) {
		if (starts_with(part + strlen("debug_"), needless[i]))
			return true;
	}
	return false;
}

static void expand(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	size_t size;
	void *buffer = raw && data ? elf_file_expand(elf, section, MAX_EXPANDED_SIZE, &size) : NULL;

	if (!buffer)
		return;
	/* Which of the two libdw reads depends on its version. */
	raw->d_buf = data->d_buf = buffer;
	raw->d_size = data->d_size = size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

Dwarf *dwarf_file_open(Elf *elf)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		if (name && is_needless(name)) {
			/* libdw would decompress it at once. */
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		} else if (name && (header.sh_flags & SHF_COMPRESSED)) {
			expand(elf, section, &header);
		}
	}
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}
