// SPDX-License-Identifier: GPL-2.0
#include "symbols/file_names.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/process.h"
#include "elf/debug_file.h"
#include "elf/symbols.h"

#define TABLE_MEMORY (4U << 20)
/* A compiler that runs a thousand times is read once. */
#define MAX_UNUSED 256
#define MAX_WARNED 1000

void file_cache_init(struct file_cache *cache)
{
	*cache = (struct file_cache){ .store = table_store_create(TABLE_MEMORY) };
}

static void free_file(struct file_cache *cache, struct file_names *file)
{
	table_store_remove(cache->store, file->table);
	vector_free(&file->code.list);
	free(file);
}

void file_cache_deinit(struct file_cache *cache)
{
	for (size_t i = 0; i < cache->files.count; i++)
		free_file(cache, cache->files.items[i]);
	vector_free(&cache->files);
	intern_set_free(&cache->warned);
	table_store_destroy(cache->store);
}

static bool is_first_warning(struct file_cache *cache, const char *path)
{
	size_t known = cache->warned.strings.count;

	return known < MAX_WARNED && intern(&cache->warned, path, strlen(path)) > known;
}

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

static void read_names(struct file_cache *cache, struct file_names *file, Elf *elf,
		       const char *path, int pid)
{
	struct debug_search search = { .dir = SYSTEM_DEBUG_DIR };
	struct symbol_table table = { 0 };
	struct elf_damage damage;
	Elf *debug = NULL;
	GElf_Shdr header;
	int fd = -1;

	if (!elf_file_section_of_type(elf, SHT_SYMTAB, &header))
		fd = open_debug_file(&search, elf, path, pid);
	if (fd >= 0)
		debug = elf_file_begin(fd);
	damage = elf_symbols_read(&table, elf, debug);
	if ((damage.program || damage.debug) && is_first_warning(cache, path))
		elf_damage_warn(&damage, path);
	else if (fd < 0 && search.refused && is_first_warning(cache, path))
		debug_search_warn(&search, path);
	elf_end(debug);
	if (fd >= 0)
		close(fd);

	elf_file_code_segments(elf, &file->code);
	file->has_names = symbol_table_has_names(&table);
	file->is_shared = file->id.size && !damage.program && !damage.debug && !search.refused;
	file->table = table_store_add(cache->store, &table);
	free(search.refused);
}

static struct file_names *find_copy(struct file_cache *cache, const struct build_id *id, u64 size)
{
	for (size_t i = 0; i < cache->files.count; i++) {
		struct file_names *file = cache->files.items[i];

		if (file->is_shared && file->size == size && build_id_equal(&file->id, id)) {
			cache->nr_unused -= !file->users;
			return file;
		}
	}
	return NULL;
}

struct file_names *file_cache_get(struct file_cache *cache, int fd, const char *path, int pid)
{
	struct file_names *file;
	char magic[SELFMAG];
	struct build_id id;
	struct stat status;
	Elf *elf;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	elf = elf_file_begin(fd);
	if (!elf) {
		/* Some runtimes map code in formats of their own. */
		if ((pread(fd, magic, SELFMAG, 0) < SELFMAG || !memcmp(magic, ELFMAG, SELFMAG)) &&
		    is_first_warning(cache, path))
			elf_damage_warn(&(struct elf_damage){ .program = "header" }, path);
		return NULL;
	}
	id = elf_file_build_id(elf);
	file = find_copy(cache, &id, status.st_size);
	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->id = id;
		file->size = status.st_size;
		read_names(cache, file, elf, path, pid);
		*vector_push(&cache->files) = file;
	}
	elf_end(elf);
	file->users++;
	return file;
}

static struct file_names *take_out(struct file_cache *cache, size_t index)
{
	struct file_names **files = cache->files.items, *file = files[index];

	for (cache->files.count--; index < cache->files.count; index++)
		files[index] = files[index + 1];
	return file;
}

void file_cache_put(struct file_cache *cache, struct file_names *file)
{
	size_t index = 0;

	if (--file->users)
		return;
	while (cache->files.items[index] != file)
		index++;
	take_out(cache, index);
	if (!file->is_shared) {
		free_file(cache, file);
		return;
	}
	*vector_push(&cache->files) = file;
	if (++cache->nr_unused <= MAX_UNUSED)
		return;
	for (index = 0; cache->files.items[index]->users;)
		index++;
	free_file(cache, take_out(cache, index));
	cache->nr_unused--;
}

int open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	size_t size;

	if (fd < 0)
		return -1;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	if (write(fd, header, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}
