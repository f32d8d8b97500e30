// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/debug_object.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/message.h"
#include "symbols/file_symbols.h"
#include "symbols/kernel/kallsyms.h"

static bool find_stext(struct debug_object *debug, Elf *elf)
{
	return elf && elf_symbols_lookup(elf, "_stext", &debug->stext);
}

void debug_object_init(struct debug_object *debug, struct locator *locator,
		       const struct object *object)
{
	*debug = (struct debug_object){
		.locator = locator,
		.path = xstrdup(object->path),
		.files = locator_find(locator, object),
	};
	if (is_kernel_image(object))
		debug->has_stext = find_stext(debug, debug->files.debug) ||
				   find_stext(debug, debug->files.program);
}

static bool is_first_warning(struct debug_object *debug)
{
	return !debug->nr_complaints++;
}

const struct symbol_table *debug_object_symbols(struct debug_object *debug)
{
	if (!debug->has_read_symbols && (debug->files.program || debug->files.debug)) {
		size_t size = 0;
		const u8 *bytes = (const u8 *)elf_rawfile(debug->files.program, &size);
		struct elf_damage damage =
			elf_symbols_read(&debug->symbols, debug->files.program,
					 cursor_over(bytes, size), debug->files.debug);

		elf_symbols_add_nameless(&debug->symbols,
					 debug->files.program ?: debug->files.debug);
		if ((damage.program || damage.debug) && is_first_warning(debug))
			elf_damage_warn(&damage, debug->path);
	}
	debug->has_read_symbols = true;
	return &debug->symbols;
}

bool debug_object_has_names(struct debug_object *debug)
{
	return !debug->is_refused && symbol_table_has_names(debug_object_symbols(debug));
}

static void refuse(struct debug_object *debug)
{
	debug->is_refused = true;
	if (is_first_warning(debug))
		warning("ignoring the file at hand for %s: its functions are not where they were recorded",
			debug->path);
}

/* A recording by an earlier version does not say that a function is folded. */
static bool have_same_name(const struct symbol *a, const struct symbol *b)
{
	size_t length = strcspn(a->name, " ");

	return b->name && strcspn(b->name, " ") == length && !memcmp(a->name, b->name, length);
}

bool debug_object_confirm(struct debug_object *debug, u64 address, const struct symbol *recorded)
{
	struct symbol found;

	if (!debug_object_has_names(debug))
		return false;
	if (!symbol_table_find(&debug->symbols, address, &found) ||
	    found.start != recorded->start || (recorded->name && !have_same_name(recorded, &found)))
		refuse(debug);
	return !debug->is_refused;
}

bool debug_object_contradicts(struct debug_object *debug, u64 address,
			      const struct symbol *recorded)
{
	Elf *source = debug->files.debug ?: debug->files.program;
	struct symbol found;

	/* The names of stubs and of Go's own table are not spelled as in a symbol table. */
	if (!debug->is_refused && recorded->name && !strpbrk(recorded->name, "@.") &&
	    symbol_table_find(debug_object_symbols(debug), address, &found) && found.name &&
	    !have_same_name(recorded, &found) &&
	    !elf_symbols_have(source, recorded->name, recorded->start))
		refuse(debug);
	return debug->is_refused;
}

/* Left to itself, libdw would open whatever the file names, and not check what it got. */
static bool attach_shared(struct debug_object *debug)
{
	const void *bytes = NULL;
	const char *name = "";
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(debug->own, &name, &bytes);
	struct build_id id = build_id_from(bytes, MAX(size, 0));
	struct supplement supplement = elf_file_supplement(dwarf_getelf(debug->own));

	if (!size && !supplement.path)
		return true;
	if (!size) {
		name = supplement.path;
		id = supplement.checksum;
	}
	debug->shared_elf = locator_find_shared(debug->locator, debug->files.debug_path, name, &id);
	if (debug->shared_elf)
		debug->shared = dwarf_file_open(debug->shared_elf);
	if (debug->shared) {
		dwarf_setalt(debug->own, debug->shared);
		dwarf_setalt(debug->shared, debug->shared);
	} else if (is_first_warning(debug)) {
		warning("%s has no lines or inline frames: its debug information needs %s; name that file's folder with --debug-dir",
			debug->path, name);
	}
	return debug->shared;
}

static void read_dwarf(struct debug_object *debug)
{
	Elf *elf = elf_has_dwarf(debug->files.debug) ? debug->files.debug : debug->files.program;

	debug->has_read_dwarf = true;
	if (!elf_has_dwarf(elf))
		return;
	debug->own = dwarf_file_open(elf);
	debug->index.is_damaged = !debug->own;
	if (debug->own && attach_shared(debug))
		source_index_read(&debug->index, debug->own);
}

void debug_object_source(struct debug_object *debug, u64 address, bool lines, bool inlines,
			 struct source_frames *frames)
{
	if (!debug->has_read_dwarf)
		read_dwarf(debug);
	if (!source_index_find(&debug->index, address, lines, inlines, frames) &&
	    is_first_warning(debug))
		warning("the debug information of %s is damaged, so lines and inline frames are missing",
			debug->path);
}
