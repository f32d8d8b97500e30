// SPDX-License-Identifier: GPL-2.0
#include "symbols/file_names.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "symbols/file_symbols.h"

#define DELETED " (deleted)"

/* Under the process's own root first, where a container keeps its debug files. */
static int open_debug_file(struct debug_search *search, Elf *elf, const char *path, int pid)
{
	int fd = -1;

	search->root = pid ? process_open_root(process_proc_number(pid)) : -1;
	if (search->root >= 0) {
		fd = debug_file_open(search, elf, path);
		close(search->root);
	}
	search->root = AT_FDCWD;
	return fd >= 0 ? fd : debug_file_open(search, elf, path);
}

static void read_symbols(struct symbol_table *symbols, Elf *elf, struct cursor bytes,
			 const char *path, int pid)
{
	struct debug_search search = { .dir = SYSTEM_DEBUG_DIR };
	struct elf_damage damage;
	Elf *debug;
	GElf_Shdr header;
	AUTO_CLOSE int fd = -1;

	if (!elf_file_section_of_type(elf, SHT_SYMTAB, &header))
		fd = open_debug_file(&search, elf, path, pid);
	debug = elf_file_begin(fd);
	damage = elf_symbols_read(symbols, elf, bytes, debug);
	if (damage.program || damage.debug)
		elf_damage_warn(&damage, path);
	else if (fd < 0 && search.refused)
		debug_search_warn(&search, path);
	elf_end(debug);
	free(search.refused);
}

Elf *file_names_read(struct file_names *names, int fd, const char *path, int pid)
{
	char magic[SELFMAG];
	struct cursor bytes;
	struct stat status;
	Elf *elf;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	elf = elf_file_begin(fd);
	if (!elf) {
		/* Some runtimes map code in formats of their own. */
		if (pread(fd, magic, SELFMAG, 0) < SELFMAG || !memcmp(magic, ELFMAG, SELFMAG))
			elf_damage_warn(&(struct elf_damage){ .program = "header" }, path);
		return NULL;
	}
	names->id = elf_file_build_id(elf);
	elf_file_code_segments(elf, &names->code);
	bytes = elf_file_map_bytes(fd);
	read_symbols(&names->symbols, elf, bytes, path, pid);
	elf_file_unmap_bytes(bytes);
	return elf;
}

void file_names_free(struct file_names *names)
{
	vector_free(&names->code.list);
	symbol_table_free(&names->symbols);
}

#define vectors_equal(a, b)        \
	((a).count == (b).count && \
	 (!(a).count || !memcmp((a).items, (b).items, (a).count * sizeof((a).items[0]))))

bool file_names_equal(const struct file_names *a, const struct file_names *b)
{
	return build_id_equal(&a->id, &b->id) && vectors_equal(a->code.list, b->code.list) &&
	       vectors_equal(a->symbols.spans.list, b->symbols.spans.list) &&
	       vectors_equal(a->symbols.names, b->symbols.names);
}

/* An offset that is in no segment counts as the first's. */
u64 file_names_base(const struct file_names *names, u64 offset)
{
	for (size_t i = names->code.list.count; i--;) {
		const struct code_segment *segment = &names->code.list.items[i];

		if (!i || offset - segment->offset < segment->size)
			return segment->address - segment->offset;
	}
	return 0;
}

bool file_names_find(const struct symbol_table *symbols, u64 base, u64 offset,
		     struct function_name *name)
{
	struct symbol symbol;

	if (!symbol_table_find(symbols, offset + base, &symbol))
		return false;
	*name = (struct function_name){ symbol.name, symbol.start - base, false };
	return true;
}

char *name_when_mapped(const char *path)
{
	size_t length = strlen(path);

	return xstrndup(path, ends_with(path, length, DELETED) ? length - strlen(DELETED) : length);
}

int file_of_bytes(const void *bytes, size_t size)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}

int open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;
	return file_of_bytes(header,
			     header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}
