// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/debug_object.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/message.h"
#include "elf/symbols.h"
#include "symbols/debug/dwarf_file.h"

struct debug_object {
	struct locator *locator;
	char *path;
	struct located files;
	bool has_warned;
	bool is_refused;

	bool has_read_symbols;
	struct symbol_table symbols;

	bool has_read_dwarf;
	struct dwarf_file own;
	struct dwarf_file shared;
	Elf *shared_elf;
	struct source_index *index; /* or NULL */
};

struct debug_object *debug_object_create(struct locator *locator, const struct object *object)
{
	struct debug_object *debug = xcalloc(1, sizeof(*debug));

	debug->locator = locator;
	debug->path = xstrdup(object->path);
	debug->files = locator_find(locator, object);
	return debug;
}

void debug_object_destroy(struct debug_object *debug)
{
	source_index_destroy(debug->index);
	dwarf_file_close(&debug->own);
	dwarf_file_close(&debug->shared);
	symbol_table_free(&debug->symbols);
	elf_end(debug->shared_elf);
	elf_end(debug->files.debug);
	elf_end(debug->files.program);
	free(debug->files.debug_path);
	free(debug->path);
	free(debug);
}

static bool is_first_warning(struct debug_object *debug)
{
	bool is_first = !debug->has_warned;

	debug->has_warned = true;
	return is_first;
}

static const struct symbol_table *symbols_of(struct debug_object *debug)
{
	if (!debug->has_read_symbols && (debug->files.program || debug->files.debug)) {
		struct elf_damage damage =
			elf_symbols_read(&debug->symbols, debug->files.program, debug->files.debug);

		if ((damage.program || damage.debug) && is_first_warning(debug))
			elf_damage_warn(&damage, debug->path);
	}
	debug->has_read_symbols = true;
	return &debug->symbols;
}

bool debug_object_has_names(struct debug_object *debug)
{
	return !debug->is_refused && symbol_table_has_names(symbols_of(debug));
}

bool debug_object_address_of(struct debug_object *debug, const char *name, u64 *address)
{
	Elf *files[] = { debug->files.debug, debug->files.program };
	GElf_Sym symbol;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (files[i] && elf_symbols_lookup(files[i], name, &symbol)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool debug_object_symbol(struct debug_object *debug, u64 address, struct symbol *symbol)
{
	return symbol_table_find(symbols_of(debug), address, symbol);
}

bool debug_object_confirm(struct debug_object *debug, u64 address, const struct symbol *recorded)
{
	struct symbol found;

	if (debug->is_refused || !debug_object_has_names(debug))
		return false;
	debug->is_refused =
		!debug_object_symbol(debug, address, &found) || found.start != recorded->start ||
		(recorded->name && (!found.name || strcmp(found.name, recorded->name) != 0));
	if (debug->is_refused && is_first_warning(debug))
		warning("ignoring the file at hand for %s: its functions are not where they were recorded",
			debug->path);
	return !debug->is_refused;
}

/* Left to itself, libdw would open whatever the file names, and not check what it got. */
static bool attach_shared(struct debug_object *debug)
{
	const void *bytes = NULL;
	const char *name = "";
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(debug->own.dwarf, &name, &bytes);
	struct build_id id = build_id_from(bytes, MAX(size, 0));

	if (!size)
		return true;
	debug->shared_elf = locator_find_shared(debug->locator, debug->files.debug_path, name, &id);
	if (debug->shared_elf)
		dwarf_file_open(&debug->shared, debug->shared_elf);
	if (debug->shared.dwarf) {
		dwarf_setalt(debug->own.dwarf, debug->shared.dwarf);
		dwarf_setalt(debug->shared.dwarf, debug->shared.dwarf);
	} else if (is_first_warning(debug)) {
		warning("%s has no lines or inline frames: its debug information needs %s; name that file's folder with --debug-dir",
			debug->path, name);
	}
	return debug->shared.dwarf;
}

static void warn_of_damage(struct debug_object *debug)
{
	if (is_first_warning(debug))
		warning("the debug information of %s is damaged, so lines and inline frames are missing",
			debug->path);
}

static void read_dwarf(struct debug_object *debug)
{
	Elf *elf = elf_has_dwarf(debug->files.debug) ? debug->files.debug : debug->files.program;

	debug->has_read_dwarf = true;
	if (!elf_has_dwarf(elf))
		return;
	dwarf_file_open(&debug->own, elf);
	if (!debug->own.dwarf)
		warn_of_damage(debug);
	else if (attach_shared(debug))
		debug->index = source_index_create(debug->own.dwarf);
}

void debug_object_source(struct debug_object *debug, u64 address, unsigned int wanted,
			 struct source_frames *frames)
{
	frames->list.count = 0;
	if (!debug->has_read_dwarf)
		read_dwarf(debug);
	if (!debug->index)
		return;
	source_index_find(debug->index, address, wanted, frames);
	if (source_index_is_damaged(debug->index))
		warn_of_damage(debug);
}
