// SPDX-License-Identifier: GPL-2.0
/*
 * The table is built in layers, each of which only fills the gaps of those before: symbols with
 * sizes, PLT stubs, Go's function table, and symbols without sizes.
 */
#include "symbols/file_symbols.h"

#include <string.h>

#include "base/message.h"
#include "base/sort.h"
#include "base/text.h"
#include "elf/fde_ranges.h"
#include "elf/go_table.h"
#include "elf/mini_debug.h"
#include "elf/plt.h"
#include "elf/symbol_section.h"
#include "symbols/folding.h"
#include "symbols/reach.h"
#include "unwind/machine.h"

#define VERSION_IS_HIDDEN 0x8000
#define ENCODING_UNKNOWN 0xff

struct candidate {
	u64 start;
	const char *name;
	u32 size; /* with no size of its own: the room up to the end of its section */
	u8 standing;
	bool sized;
	bool is_dynamic;
	bool is_indirect;
	u8 encoding; /* the bit that @start has lost; for a label, ENCODING_UNKNOWN */
	u32 suffix; /* of a folded function: its number, from 1 */
};

struct gathering {
	struct symbol_table *table;
	struct code_segments code;
	struct cursor bytes; /* of the next, or none */
	Elf *with_frames; /* until the next two have been set up from it */
	struct frame_section eh_frame;
	struct fde_ranges frames;
	VECTOR(struct candidate) candidates;
	struct symbol_table indirect; /* the functions that choose an implementation at load time */
	VECTOR(char *) suffixes;
	unsigned int machine;
	bool has_full_table;
	bool linker_can_fold;
};

static enum standing standing_of(const struct symbol_section *section, int index,
				 const GElf_Sym *symbol)
{
	GElf_Versym version;

	if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
		return STANDING_LABEL;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return STANDING_LOCAL;
	if (section->versions && gelf_getversym(section->versions, index, &version) &&
	    (version & VERSION_IS_HIDDEN))
		return STANDING_OLD_VERSION;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? STANDING_WEAK : STANDING_GLOBAL;
}

/* Mapping symbols such as $x and $d, assemblers' labels, and annobin's notes name nothing. */
static bool is_bookkeeping(const char *name, const GElf_Sym *symbol)
{
	return !name[0] || (!symbol->st_size && (name[0] == '$' || name[0] == '.'));
}

/* The bytes from @address to the end of the symbol's section, if that holds code. */
static u64 room_in_section(Elf *elf, const GElf_Sym *symbol, u64 address)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_EXECINSTR) || address - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - address;
}

/* Returns false if the table is damaged. */
static bool gather(struct gathering *gathering, Elf *elf, u32 table_type)
{
	struct symbol_section section = symbol_section_open(elf, table_type);
	/* On 32-bit Arm the lowest bit of a function's address says that it is Thumb code. */
	u64 mask = elf_file_machine(elf) == EM_ARM ? ~1ULL : ~0ULL;
	size_t before = gathering->candidates.count;

	vector_reserve(&gathering->candidates, before + section.count);
	vector_reserve(&gathering->table->names, section.strings_size);
	for (int i = 1; i < section.count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_section_get(&section, i, &symbol);
		unsigned int type;
		u64 start, size;

		if (!name)
			break;
		type = GELF_ST_TYPE(symbol.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    symbol.st_shndx == SHN_UNDEF || is_bookkeeping(name, &symbol))
			continue;
		start = symbol.st_value & mask;
		size = symbol.st_size ?: room_in_section(elf, &symbol, start);
		if (!size || size > UINT32_MAX ||
		    !code_segments_contain(&gathering->code, start, symbol.st_size ?: 1))
			continue;
		*vector_push(&gathering->candidates) = (struct candidate){
			.start = start,
			.name = name,
			.size = size,
			.standing = standing_of(&section, i, &symbol),
			.sized = symbol.st_size,
			.is_dynamic = table_type == SHT_DYNSYM,
			.is_indirect = type == STT_GNU_IFUNC,
			.encoding = ~mask && type == STT_NOTYPE ? ENCODING_UNKNOWN :
								  symbol.st_value & ~mask,
		};
	}
	/* What looked sound in a damaged table may be anything. */
	if (section.damaged)
		gathering->candidates.count = before;
	else if (section.count && table_type == SHT_SYMTAB)
		gathering->has_full_table = true;
	return !section.damaged;
}

static enum standing final_standing(const struct candidate *candidate)
{
	const char *version = strchr(candidate->name, '@');

	if (version && version[1] != '@')
		return MIN(candidate->standing, STANDING_OLD_VERSION);
	return candidate->standing;
}

static bool is_better(const struct candidate *candidate, const struct candidate *best)
{
	if (!best)
		return true;
	if (candidate->sized != best->sized)
		return candidate->sized;
	/* The code at "strlen" only chooses a strlen, as its local name says. */
	if (candidate->is_indirect != best->is_indirect)
		return best->is_indirect;
	if (!strcmp(candidate->name, best->name))
		return best->is_dynamic && !candidate->is_dynamic;
	return is_better_alias(candidate->name, final_standing(candidate), best->name,
			       final_standing(best));
}

static void add(struct symbol_table *table, struct spans *layer, const char *name, u64 start,
		u64 size, const char *suffix)
{
	size_t length = strchrnul(name, '@') - name;
	const char *stub = plt_target_in_name(name, &length);

	spans_add(layer, start, size,
		  symbol_table_add_name(table, stub ?: name, length, stub ? "@plt" : suffix));
}

static bool is_function(const struct candidate *candidate)
{
	return candidate->sized && !candidate->is_indirect && candidate->standing != STANDING_LABEL;
}

/* Returns the suffix for @best, which is one of the candidates from @first up to @end; or 0. */
static u32 note_folding(struct gathering *gathering, const struct candidate *best,
			const struct candidate *first, const struct candidate *end)
{
	struct folded_symbol symbols[MAX_COMPARED_SYMBOLS];
	size_t count = 1;
	char *suffix;

	for (; first < end && count < ARRAY_SIZE(symbols); first++) {
		if (first != best && is_function(first) && first->size == best->size &&
		    strcmp(first->name, best->name) != 0)
			symbols[count++] =
				(struct folded_symbol){ first->name, final_standing(first) };
	}
	if (count == 1 || !is_function(best))
		return 0;
	symbols[0] = (struct folded_symbol){ best->name, final_standing(best) };
	suffix = folded_suffix(symbols, count, gathering->linker_can_fold);
	if (suffix)
		*vector_push(&gathering->suffixes) = suffix;
	return suffix ? gathering->suffixes.count : 0;
}

/* Leaves one candidate for each address. */
static void choose_aliases(struct gathering *gathering)
{
	struct candidate *all = gathering->candidates.items;
	size_t count = gathering->candidates.count, kept = 0;

	sort_by_address(all, count, sizeof(*all));
	for (size_t i = 0; i < count;) {
		const struct candidate *best = NULL, *indirect = NULL, *first = &all[i];
		u32 suffix;

		for (u64 start = all[i].start; i < count && all[i].start == start; i++) {
			if (is_better(&all[i], best))
				best = &all[i];
			if (all[i].is_indirect && is_better(&all[i], indirect))
				indirect = &all[i];
		}
		if (indirect)
			add(&gathering->indirect, &gathering->indirect.spans, indirect->name,
			    indirect->start, 1, "");
		suffix = note_folding(gathering, best, first, &all[i]);
		all[kept] = *best;
		all[kept++].suffix = suffix;
	}
	gathering->candidates.count = kept;
}

/* The first function that ends after @address, or NULL. Most files need only a few. */
static const struct fde_range *frame_after(struct gathering *gathering, u64 address)
{
	struct fde_ranges *frames = &gathering->frames;
	Elf *elf = gathering->with_frames;
	GElf_Shdr header;
	size_t index;

	gathering->with_frames = NULL;
	if (elf && (elf_file_section(elf, ".debug_frame", &header) ||
		    elf_file_section(elf, ".zdebug_frame", &header)))
		fde_ranges_read(frames, elf);
	else if (elf)
		frame_section_init(&gathering->eh_frame, EH_FRAME, elf, gathering->bytes);
	if (gathering->eh_frame.entries.size)
		fde_ranges_cover(frames, &gathering->eh_frame, address, address + 1);
	index = fde_ranges_search(frames, address);
	return index < frames->list.count ? &frames->list.items[index] : NULL;
}

/* The program's bytes from @start up to @end, or none. */
static struct cursor code_between(const struct gathering *gathering, u64 start, u64 end)
{
	for (size_t i = 0; i < gathering->code.list.count; i++) {
		const struct code_segment *segment = &gathering->code.list.items[i];

		if (start - segment->address < segment->size)
			return cursor_part(&gathering->bytes,
					   segment->offset + start - segment->address, end - start);
	}
	return cursor_over(NULL, 0);
}

/* How far a symbol with no size reaches. Code that has no symbol may come before the next. */
static u64 inferred_size(struct gathering *gathering, const struct candidate *candidate,
			 u64 next_symbol)
{
	u64 end = MIN(next_symbol, candidate->start + candidate->size);
	const struct fde_range *frame;

	if (spans_find(&gathering->table->spans, candidate->start))
		return 0;
	/*
	 * A symbol with hardly any room, such as Go's mark for the end of its code, is not worth
	 * expanding a compressed section of frames for.
	 */
	frame = end - candidate->start > sizeof(u32) ? frame_after(gathering, candidate->start) :
						       NULL;
	if (frame && frame->start <= candidate->start)
		return MIN(end, frame->end) - candidate->start;
	end = frame ? MIN(end, frame->start) : end;
	if (candidate->encoding == ENCODING_UNKNOWN)
		return 0;
	return code_reach(gathering->machine, candidate->encoding,
			  code_between(gathering, candidate->start, end));
}

/* No call comes before these: their first byte is put on a stack as if it were returned to. */
static bool is_returned_into(const char *name)
{
	static const char *const names[] = {
		"__restore_rt",
		"__restore",
		"__kernel_sigreturn",
		"__kernel_rt_sigreturn",
		"__vdso_rt_sigreturn",
		"__start_context",
		"__startcontext",
		"__default_sa_restorer",
		"__default_rt_sa_restorer",
	};

	if (name[0] != '_' || name[1] != '_')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (name[2] == names[i][2] && !strcmp(name, names[i]))
			return true;
	}
	return false;
}

static void add_sized(struct gathering *gathering)
{
	vector_reserve(&gathering->table->spans.list, gathering->candidates.count);
	for (size_t i = 0; i < gathering->candidates.count; i++) {
		const struct candidate *candidate = &gathering->candidates.items[i];

		if (candidate->sized)
			add(gathering->table, &gathering->table->spans, candidate->name,
			    candidate->start, candidate->size,
			    candidate->suffix ? gathering->suffixes.items[candidate->suffix - 1] :
						"");
	}
	spans_flatten(&gathering->table->spans);
}

static void add_unsized(struct gathering *gathering)
{
	const struct candidate *all = gathering->candidates.items;
	size_t count = gathering->candidates.count;
	struct spans layer = { 0 };

	for (size_t i = 0; i < count; i++) {
		u64 next = i + 1 < count ? all[i + 1].start : UINT64_MAX;
		u64 size = all[i].sized ? 0 : inferred_size(gathering, &all[i], next);

		if (is_returned_into(all[i].name))
			add(gathering->table, &layer, all[i].name, all[i].start - 1, 1, "");
		if (size)
			add(gathering->table, &layer, all[i].name, all[i].start, size, "");
	}
	spans_flatten(&layer);
	spans_fill_gaps(&gathering->table->spans, &layer);
}

void elf_symbols_add_nameless(struct symbol_table *table, Elf *elf)
{
	AUTO_FREE struct fde_ranges frames = { 0 };
	struct spans layer = { 0 };

	fde_ranges_read(&frames, elf);
	for (size_t i = 0; i < frames.list.count; i++)
		spans_add(&layer, frames.list.items[i].start,
			  frames.list.items[i].end - frames.list.items[i].start, 0);
	spans_fill_gaps(&table->spans, &layer);
}

static const char *gather_file(struct gathering *gathering, Elf *elf)
{
	bool sound = gather(gathering, elf, SHT_SYMTAB);
	GElf_Ehdr header;

	sound &= gather(gathering, elf, SHT_DYNSYM);
	if (gelf_getehdr(elf, &header) && header.e_shoff && !elf_nextscn(elf, NULL))
		return "section table";
	return sound ? NULL : "symbol table";
}

struct elf_damage elf_symbols_read(struct symbol_table *table, Elf *program, struct cursor bytes,
				   Elf *debug)
{
	struct gathering gathering = { .table = table,
				       .with_frames = program ?: debug,
				       .bytes = bytes,
				       .machine = elf_file_machine(program ?: debug),
				       .linker_can_fold =
					       linker_can_fold(program) || linker_can_fold(debug) };
	const struct machine *machine = machine_of_file(program);
	struct elf_damage damage = { 0 };
	struct mini_debug mini = { 0 };

	elf_file_code_segments(program ?: debug, &gathering.code);
	if (program)
		damage.program = gather_file(&gathering, program);
	if (debug)
		damage.debug = gather_file(&gathering, debug);
	if (program && !gathering.has_full_table &&
	    (!mini_debug_open(&mini, program) ||
	     (mini.elf && !gather(&gathering, mini.elf, SHT_SYMTAB))))
		damage.program = "MiniDebugInfo section";

	choose_aliases(&gathering);
	add_sized(&gathering);
	if (machine)
		plt_add_stubs(table, program, &machine->stubs, &gathering.indirect);
	if (program && !gathering.has_full_table && !go_table_add_file(table, program))
		damage.program = "Go function table";
	add_unsized(&gathering);
	vector_free(&gathering.candidates);
	for (size_t i = 0; i < gathering.suffixes.count; i++)
		free(gathering.suffixes.items[i]);
	vector_free(&gathering.suffixes);

	mini_debug_close(&mini);
	symbol_table_free(&gathering.indirect);
	vector_free(&gathering.frames.list);
	frame_section_deinit(&gathering.eh_frame);
	vector_free(&gathering.code.list);
	return damage;
}

void elf_damage_warn(const struct elf_damage *damage, const char *path)
{
	if (damage->program)
		warning("%s has a damaged %s, so names are missing", path, damage->program);
	else if (damage->debug)
		warning("the debug file of %s has a damaged %s, so names are missing", path,
			damage->debug);
}

bool elf_symbols_have(Elf *elf, const char *name, u64 address)
{
	static const u32 types[] = { SHT_SYMTAB, SHT_DYNSYM };
	size_t length = strcspn(name, " ");

	for (size_t i = 0; elf && i < ARRAY_SIZE(types); i++) {
		struct symbol_section section = symbol_section_open(elf, types[i]);
		const char *found;
		GElf_Sym symbol;

		for (int at = 1;
		     at < section.count && (found = symbol_section_get(&section, at, &symbol));
		     at++) {
			if ((symbol.st_value | 1) == (address | 1) &&
			    strcspn(found, "@") == length && !memcmp(found, name, length))
				return true;
		}
	}
	return false;
}

u64 elf_symbols_digest(Elf *elf)
{
	struct symbol_section section = symbol_section_open(elf, SHT_SYMTAB);
	u64 digest = 0;

	for (int i = 1; i < section.count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_section_get(&section, i, &symbol);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
			digest += hash_text(name, symbol.st_value);
	}
	return digest;
}

bool elf_symbols_lookup(Elf *elf, const char *name, GElf_Sym *symbol)
{
	struct symbol_section section = symbol_section_open(elf, SHT_SYMTAB);

	for (int i = 1; i < section.count; i++) {
		const char *found = symbol_section_get(&section, i, symbol);

		if (found && symbol->st_shndx != SHN_UNDEF && !strcmp(found, name))
			return true;
	}
	return false;
}
