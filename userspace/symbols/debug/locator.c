// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/locator.h"

#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "base/message.h"
#include "base/safe_open.h"
#include "elf/debug_file.h"
#include "symbols/debug/dwarf_file.h"
#include "symbols/file_symbols.h"
#include "symbols/kernel/kallsyms.h"

#define MAX_INDEXED_ENTRIES 100000

/* The search for the files of one object. */
struct hunt {
	struct locator *locator;
	const char *name; /* of the object, for messages; or NULL */
	struct build_id id;
	struct debug_search search;
	struct located found;
};

static bool has_symbols(Elf *elf)
{
	GElf_Shdr header;

	return elf && elf_file_section_of_type(elf, SHT_SYMTAB, &header);
}

/* Whether it is a program and not a split debug file, which has sections but no code. */
static bool has_code(Elf *elf)
{
	GElf_Shdr header;

	return elf_file_section(elf, ".text", &header) ||
	       !elf_file_section(elf, ".shstrtab", &header);
}

static bool is_done(const struct hunt *hunt)
{
	return elf_has_dwarf(hunt->found.program) || elf_has_dwarf(hunt->found.debug);
}

static int worth(Elf *elf)
{
	return !elf ? 0 : 1 + has_symbols(elf) + 2 * elf_has_dwarf(elf);
}

/* Takes over @fd, which may be -1, and keeps the file if it says more than those so far. */
static void consider(struct hunt *hunt, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = fd < 0 ? NULL : realpath(link, NULL);
	Elf *elf = elf_file_map(fd);
	struct build_id id = elf ? elf_file_build_id(elf) : hunt->id;
	Elf **place = elf && has_code(elf) ? &hunt->found.program : &hunt->found.debug;

	if (build_id_equal(&id, &hunt->id) && worth(elf) > worth(*place) &&
	    elf_files_have_same_text(elf, hunt->found.program)) {
		Elf *worse = *place;

		*place = elf;
		elf = worse;
		if (place == &hunt->found.program) {
			free(hunt->found.program_path);
			hunt->found.program_path = path ? xstrdup(path) : NULL;
		}
		hunt->search.program = hunt->found.program;
		if (elf_has_dwarf(*place)) {
			free(hunt->found.debug_path);
			hunt->found.debug_path = path;
			path = NULL;
		}
	}
	elf_end(elf);
}

/* Considers the file at @path, unless the hunt is done. Frees @path. */
static void try_path(struct hunt *hunt, char *path)
{
	if (!is_done(hunt))
		consider(hunt, hunt->id.size ?
				       debug_file_open_matching(&hunt->search, path, &hunt->id) :
				       safe_open(hunt->search.root, path, true));
	free(path);
}

static void try_directory(struct hunt *hunt, const char *dir, const char *path)
{
	hunt->search.dir = dir;
	if (!is_done(hunt) && path && hunt->found.program)
		consider(hunt, debug_file_open(&hunt->search, hunt->found.program, path));
	if (!is_done(hunt))
		consider(hunt, debug_file_open_by_id(&hunt->search, &hunt->id, ".debug"));
	if (!is_done(hunt))
		consider(hunt, debug_file_open_by_id(&hunt->search, &hunt->id, ""));
}

static void index_file(struct locator *locator, const char *path)
{
	AUTO_CLOSE int fd = safe_open(AT_FDCWD, path, true);
	struct build_id id = build_id_of_file(fd);

	if (id.size)
		*vector_push(&locator->index) = (struct indexed_file){ id, xstrdup(path) };
}

static void index_directories(struct locator *locator)
{
	char *roots[RESOLVER_MAX_DEBUG_DIRS + 1] = { NULL };
	size_t entries = 0;
	FTS *walk;

	locator->is_indexed = true;
	memcpy(roots, locator->options->debug_dirs,
	       locator->options->nr_debug_dirs * sizeof(roots[0]));
	walk = roots[0] ? fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL) : NULL;
	if (!walk)
		return;
	for (FTSENT *entry; entries < MAX_INDEXED_ENTRIES && (entry = fts_read(walk)); entries++) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(locator, entry->fts_path);
		else if (entry->fts_level && entry->fts_info == FTS_D &&
			 !strcmp(entry->fts_name, ".build-id"))
			fts_set(walk, entry, FTS_SKIP);
	}
	fts_close(walk);
}

/* Whether the indexed files that would do for the hunt disagree on its functions. */
static bool is_ambiguous(const struct hunt *hunt)
{
	const struct locator *locator = hunt->locator;
	const char *first = NULL;
	u64 first_digest = 0;

	for (size_t i = 0; hunt->name && i < locator->index.count; i++) {
		const struct indexed_file *file = &locator->index.items[i];
		Elf *elf;
		u64 digest;

		if (!build_id_equal(&file->id, &hunt->id))
			continue;
		elf = elf_file_map(safe_open(AT_FDCWD, file->path, true));
		digest = elf && elf_files_have_same_text(elf, hunt->found.program) ?
				 elf_symbols_digest(elf) :
				 0;
		elf_end(elf);
		if (digest && first && digest != first_digest) {
			warning("ignoring %s and %s: both have the build-id of %s, but their functions differ; name the right one %s.debug",
				first, file->path, hunt->name, basename(hunt->name));
			return true;
		}
		if (digest) {
			first = file->path;
			first_digest = digest;
		}
	}
	return false;
}

static void try_index(struct hunt *hunt)
{
	struct locator *locator = hunt->locator;

	if (is_done(hunt) || !hunt->id.size)
		return;
	if (!locator->is_indexed)
		index_directories(locator);
	if (is_ambiguous(hunt))
		return;
	for (size_t i = 0; i < locator->index.count; i++) {
		if (build_id_equal(&locator->index.items[i].id, &hunt->id))
			try_path(hunt, xstrdup(locator->index.items[i].path));
	}
}

/* Links in a copy of a file system mean places in the copy. */
static void try_symfs(struct hunt *hunt, const char *path)
{
	const char *symfs = hunt->locator->options->symfs;

	hunt->search.root = symfs ? safe_open_directory(AT_FDCWD, symfs) : -1;
	if (hunt->search.root >= 0) {
		if (path)
			try_path(hunt, xstrdup(path));
		try_directory(hunt, SYSTEM_DEBUG_DIR, path);
		close(hunt->search.root);
	}
	hunt->search.root = AT_FDCWD;
}

static void try_servers(struct hunt *hunt, const char *path)
{
	int fd = debuginfod_fetch(&hunt->id);

	consider(hunt, fd);
	if (path && hunt->id.size && !is_done(hunt) && !has_symbols(hunt->found.debug))
		debuginfod_report_miss(path, fd >= 0);
}

/* @path is NULL for what was not mapped from a file. */
static void try_everywhere(struct hunt *hunt, const char *path)
{
	const struct resolver_options *options = hunt->locator->options;

	try_symfs(hunt, path);
	if (path && (hunt->id.size || !options->symfs))
		try_path(hunt, xstrdup(path));
	for (unsigned int i = 0; i < options->nr_debug_dirs; i++) {
		const char *dir = options->debug_dirs[i];

		if (path && (hunt->id.size || !hunt->found.program))
			try_path(hunt, xasprintf("%s/%s", dir, basename(path)));
		if (path && hunt->id.size)
			try_path(hunt, xasprintf("%s/%s.debug", dir, basename(path)));
		try_directory(hunt, dir, path);
	}
	try_directory(hunt, SYSTEM_DEBUG_DIR, path);
	try_index(hunt);
	if (!is_done(hunt))
		try_servers(hunt, path);
}

struct located locator_find(struct locator *locator, const struct object *object)
{
	const struct resolver_options *options = locator->options;
	struct hunt hunt = {
		.locator = locator,
		.name = object->path,
		.id = build_id_from(object->build_id, object->build_id_size),
		.search.root = AT_FDCWD,
	};
	bool is_file = object->kind == OBJECT_FILE && object->path[0] == '/';

	if (options->vmlinux && is_kernel_image(object)) {
		try_path(&hunt, xstrdup(options->vmlinux));
		if (!hunt.found.program && !hunt.found.debug)
			warning("ignoring %s: its build-id is not the recorded kernel's",
				options->vmlinux);
		free(hunt.search.refused);
		hunt.search.refused = NULL;
	}
	try_everywhere(&hunt, is_file ? object->path : NULL);
	/* That this machine has other files is no news, unless its files were asked for. */
	if (hunt.search.refused && !is_done(&hunt) && !has_symbols(hunt.found.debug) &&
	    (options->lines || options->inlines || options->symfs ||
	     strcmp(hunt.search.refused, object->path) != 0))
		debug_search_warn(&hunt.search, object->path);
	free(hunt.search.refused);
	return hunt.found;
}

Elf *locator_find_shared(struct locator *locator, const char *debug_path, const char *name,
			 const struct build_id *id)
{
	struct hunt hunt = { .locator = locator, .id = *id, .search.root = AT_FDCWD };
	const char *slash = debug_path ? strrchr(debug_path, '/') : NULL;

	if (!id->size)
		return NULL;
	if (name[0] != '/' && slash)
		try_path(&hunt, xasprintf("%.*s/%s", (int)(slash - debug_path), debug_path, name));
	try_everywhere(&hunt, name[0] == '/' ? name : NULL);
	free(hunt.search.refused);
	free(hunt.found.program_path);
	free(hunt.found.debug_path);
	if (!elf_has_dwarf(hunt.found.debug)) {
		elf_end(hunt.found.debug);
		return hunt.found.program;
	}
	elf_end(hunt.found.program);
	return hunt.found.debug;
}
