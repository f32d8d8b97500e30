// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/source_index.h"

#include <dwarf.h>

#define NO_SCOPE UINT32_MAX
#define MAX_NESTING 4096

/* An entry of the tree, and the scope that it lies in: a function, or an inlined call. */
struct source_entry {
	Dwarf_Die die;
	u32 scope;
};

struct source_function {
	Dwarf_Die die;
	VECTOR(struct source_entry) scopes; /* empty until it is indexed */
	struct spans innermost;
};

enum depth {
	NOT_INDEXED,
	TOP_LEVEL, /* functions in no other function or type, which is nearly all */
	EVERYTHING,
};

struct source_unit {
	Dwarf_Die die;
	enum depth indexed;
	struct spans functions;
};

/* Returns whether @die has code. */
static bool add_ranges(struct source_index *index, struct spans *spans, Dwarf_Die *die, u32 value)
{
	size_t before = spans->list.count;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* Linkers move the code that they discard to 0 or 1. */
		if (start > 1 && end > start)
			spans_add(spans, start, end - start, value);
	}
	index->is_damaged |= next < 0;
	return spans->list.count > before;
}

void source_index_read(struct source_index *index, Dwarf *dwarf)
{
	struct source_unit unit = { 0 };
	Dwarf_CU *next = NULL;
	int status;
	u8 type;

	while (!(status = dwarf_get_units(dwarf, next, &next, NULL, &type, &unit.die, NULL))) {
		if (dwarf_tag(&unit.die) <= 0)
			index->is_damaged = true;
		else if (type == DW_UT_compile || type == DW_UT_skeleton)
			*vector_push(&index->units) = unit;
	}
	index->is_damaged |= status < 0;
	/* Of several units with one inline function, the linker kept the first's. */
	for (size_t i = index->units.count; i--;)
		add_ranges(index, &index->unit_spans, &index->units.items[i].die, i);
	spans_flatten(&index->unit_spans);
}

/* Makes the children of @die the next entries of the walk. */
static void walk_into(struct source_index *index, Dwarf_Die *die, u32 scope)
{
	struct source_entry level = { .scope = scope };
	int status = index->levels.count < MAX_NESTING ? dwarf_child(die, &level.die) : -1;

	index->is_damaged |= status < 0;
	if (!status)
		*vector_push(&index->levels) = level;
}

static bool walk_next(struct source_index *index, struct source_entry *entry)
{
	struct source_entry *level;
	int status;

	if (!index->levels.count)
		return false;
	level = &index->levels.items[index->levels.count - 1];
	dwarf_tag(&level->die); /* looks the abbreviation up once, for both copies */
	*entry = *level;
	status = dwarf_siblingof(&level->die, &level->die);
	index->is_damaged |= status < 0;
	if (status)
		index->levels.count--;
	return true;
}

static bool has_code(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static void index_unit(struct source_index *index, struct source_unit *unit)
{
	struct spans found = { 0 };
	struct source_entry entry;

	unit->indexed++;
	walk_into(index, &unit->die, NO_SCOPE);
	while (walk_next(index, &entry)) {
		int tag = dwarf_tag(&entry.die);

		if (tag == DW_TAG_subprogram && has_code(&entry.die) &&
		    add_ranges(index, &found, &entry.die, index->functions.count))
			*vector_push(&index->functions) =
				(struct source_function){ .die = entry.die };
		if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    (unit->indexed == EVERYTHING && tag != DW_TAG_inlined_subroutine))
			walk_into(index, &entry.die, NO_SCOPE);
	}
	spans_flatten(&found);
	spans_fill_gaps(&unit->functions, &found);
}

static void index_function(struct source_index *index, struct source_function *function)
{
	struct source_entry entry;

	*vector_push(&function->scopes) = (struct source_entry){ function->die, NO_SCOPE };
	walk_into(index, &function->die, 0);
	while (walk_next(index, &entry)) {
		u32 number = function->scopes.count;
		int tag = dwarf_tag(&entry.die);

		if (tag == DW_TAG_inlined_subroutine) {
			add_ranges(index, &function->innermost, &entry.die, number);
			*vector_push(&function->scopes) = entry;
			walk_into(index, &entry.die, number);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			walk_into(index, &entry.die, entry.scope);
		}
	}
	spans_flatten(&function->innermost);
}

static struct source_function *function_at(struct source_index *index, struct source_unit *unit,
					   u64 address)
{
	struct source_function *function;
	const struct span *span;

	while (!(span = spans_find(&unit->functions, address))) {
		if (unit->indexed == EVERYTHING)
			return NULL;
		index_unit(index, unit);
	}
	function = &index->functions.items[span->value];
	if (!function->scopes.count)
		index_function(index, function);
	return function;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *symbol_of(Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_linkage_name);

	return name ?: text_of(die, DW_AT_MIPS_linkage_name) ?: text_of(die, DW_AT_name);
}

static void set_line(struct source_index *index, struct source_unit *unit, u64 address,
		     struct source_frame *frame)
{
	Dwarf_Lines *lines;
	Dwarf_Line *row;
	size_t count;
	int line;

	if (!dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		return;
	if (dwarf_getsrclines(&unit->die, &lines, &count)) {
		index->is_damaged = true;
		return;
	}
	row = dwarf_getsrc_die(&unit->die, address);
	if (row && !dwarf_lineno(row, &line)) {
		frame->file = dwarf_linesrc(row, NULL, NULL);
		frame->line = line;
	}
}

static void set_call_site(struct source_unit *unit, Dwarf_Die *call, struct source_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &value) ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL))
		return;
	frame->file = dwarf_filesrc(files, value, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &value))
		frame->line = value;
}

bool source_index_find(struct source_index *index, u64 address, bool lines, bool inlines,
		       struct source_frames *frames)
{
	const struct span *span = spans_find(&index->unit_spans, address);
	struct source_unit *unit = span ? &index->units.items[span->value] : NULL;
	struct source_frame frame = { 0 };
	struct source_function *function;

	frames->list.count = 0;
	if (unit && lines) {
		frame.directory = text_of(&unit->die, DW_AT_comp_dir);
		set_line(index, unit, address, &frame);
	}
	function = unit && inlines ? function_at(index, unit, address) : NULL;
	if (!function) {
		*vector_push(&frames->list) = frame;
		return !index->is_damaged;
	}
	span = spans_find(&function->innermost, address);
	for (u32 number = span ? span->value : 0; number != NO_SCOPE;) {
		struct source_entry *entry = &function->scopes.items[number];

		frame.symbol = symbol_of(&entry->die);
		*vector_push(&frames->list) = frame;
		frame = (struct source_frame){ .directory = frame.directory };
		if (number && lines)
			set_call_site(unit, &entry->die, &frame);
		number = entry->scope;
	}
	return !index->is_damaged;
}
