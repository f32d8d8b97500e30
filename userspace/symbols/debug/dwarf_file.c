// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/dwarf_file.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/text.h"
#include "elf/file.h"

#define HUGE_PAGE (2UL << 20)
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

/* libelf takes three times as long over zlib, and knows zstd only in some builds. */
static void expand(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	GElf_Chdr compression;
	void *buffer;

	if (!raw || !data || !gelf_getchdr(section, &compression) ||
	    compression.ch_size > MAX_EXPANDED_SIZE)
		return;
	buffer = allocate_section(compression.ch_size);
	if (!buffer || !decompress(compression.ch_type, (char *)data->d_buf + skipped,
				   data->d_size - skipped, buffer, compression.ch_size)) {
		free(buffer);
		return;
	}
	/* Which of the two libdw reads depends on its version. */
	raw->d_buf = data->d_buf = buffer;
	raw->d_size = data->d_size = compression.ch_size;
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
