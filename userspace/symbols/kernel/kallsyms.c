// SPDX-License-Identifier: GPL-2.0
/* The list has no sizes: a symbol ends where the next begins, or a marker ends its section. */
#include "symbols/kernel/kallsyms.h"

#include <fcntl.h>
#include <stdint.h>

#include "base/line_reader.h"
#include "base/sort.h"

enum role {
	ROLE_BOUND, /* only ends the symbol before it */
	ROLE_DATA,
	ROLE_CODE,
};

struct listed {
	u64 address;
	u32 name;
	u32 owner;
	u8 role;
	u8 standing;
};

struct listing {
	struct kernel_symbols *symbols; /* NULL if this part is not wanted */
	VECTOR(struct listed) all;
	u32 last_owner;
};

static enum role role_of(char type, const char *name, size_t length)
{
	if (name[0] == '_' && (starts_with(name, "__pfx_") || starts_with(name, "__cfi_") ||
			       ends_with(name, length, "text_end") || !strcmp(name, "_etext") ||
			       !strcmp(name, "_einittext") || !strcmp(name, "_edata") ||
			       !strcmp(name, "_end") || !strcmp(name, "__bss_stop") ||
			       !strcmp(name, "__init_begin") || !strcmp(name, "__init_end")))
		return ROLE_BOUND;
	switch (type | ' ') {
	case 't':
	case 'w':
		return ROLE_CODE;
	case 'b':
	case 'd':
		return ROLE_DATA;
	default:
		return ROLE_BOUND;
	}
}

static enum standing standing_of(char type, const char *name, size_t length)
{
	if (name[0] == '_' && (ends_with(name, length, "_start") || starts_with(name, "__start_") ||
			       !strcmp(name, "_stext") || !strcmp(name, "_text")))
		return STANDING_LABEL;
	/* Every module's own function has these aliases. */
	if (!strcmp(name, "init_module") || !strcmp(name, "cleanup_module"))
		return STANDING_LABEL;
	return type & ' ' ? STANDING_LOCAL : STANDING_GLOBAL;
}

static void note_marker(struct kallsyms *kallsyms, const char *name, u64 address)
{
	const struct {
		const char *name;
		u64 *address;
	} markers[] = {
		{ "_stext", &kallsyms->text.start },
		{ "_etext", &kallsyms->text.end },
		{ "__lock_text_start", &kallsyms->lock_text.start },
		{ "__lock_text_end", &kallsyms->lock_text.end },
		{ "__sched_text_start", &kallsyms->scheduler_text.start },
		{ "__sched_text_end", &kallsyms->scheduler_text.end },
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		if (!strcmp(name, markers[i].name))
			*markers[i].address = address;
	}
}

static struct symbol_table *table_for(const struct listing *listing, enum role role)
{
	return role == ROLE_CODE ? &listing->symbols->code : &listing->symbols->data;
}

static u32 owner_number(struct listing *listing, const char *owner)
{
	struct symbol_table *code = &listing->symbols->code;

	if (!listing->last_owner || strcmp(code->names.items + listing->last_owner, owner) != 0)
		listing->last_owner = symbol_table_add_name(code, owner, strlen(owner), "");
	return listing->last_owner;
}

/* The line is "ADDRESS TYPE NAME", and then "[OWNER]" outside the image. */
static void read_line(struct kallsyms *kallsyms, struct listing listings[2], char *line)
{
	struct listed entry = { 0 };
	struct listing *listing;
	char *name, *owner;
	size_t length;

	if (!take_hex(&line, &entry.address) || !line[0] || !is_blank(line[1]))
		return;
	kallsyms->is_hidden |= !entry.address;
	name = line + 2;
	length = strcspn(name, " \t");
	owner = name[length] ? strchr(name + length, '[') : NULL;
	listing = &listings[owner != NULL];
	/* Mapping symbols and local labels lie within functions, and end nothing. */
	if (!listing->symbols || !length || name[0] == '$' || starts_with(name, ".L") ||
	    (line[0] | ' ') == 'a')
		return;
	name[length] = '\0';
	/* System.map and the live list differ in the linker's own symbols. */
	if (!owner && (line[0] | ' ') == 't' && name[0] != '_')
		kallsyms->digest += hash_text(name, 0);
	if (!entry.address)
		return;
	entry.role = role_of(line[0], name, length);
	if (entry.role != ROLE_BOUND) {
		entry.standing = standing_of(line[0], name, length);
		entry.name =
			symbol_table_add_name(table_for(listing, entry.role), name, length, "");
	}
	if (owner)
		entry.owner = owner_number(listing, owner);
	else if (entry.standing == STANDING_LABEL && name[0] == '_' && name[length - 1] != '_' &&
		 strstr(name, "text"))
		note_marker(kallsyms, name, entry.address);
	*vector_push(&listing->all) = entry;
}

static bool is_better(const struct listing *listing, const struct listed *entry,
		      const struct listed *best)
{
	const char *names = table_for(listing, entry->role)->names.items;

	if (entry->role != best->role || entry->role == ROLE_BOUND)
		return entry->role > best->role;
	return is_better_alias(names + entry->name, entry->standing, names + best->name,
			       best->standing);
}

/* Whether @next is likely to follow @entry directly, and not after code that is not listed. */
static bool is_bounded_by(const struct listing *listing, const struct listed *entry,
			  const struct listed *next)
{
	const char *owner;

	if (entry->owner != next->owner)
		return false;
	if (!entry->owner)
		return true;
	owner = listing->symbols->code.names.items + entry->owner;
	return entry->role == next->role && strcmp(owner, BPF_OWNER) != 0 &&
	       !starts_with(owner, "[__builtin__");
}

static void build_tables(struct listing *listing)
{
	const struct listed *all = listing->all.items;
	size_t count = listing->all.count;

	sort_by_address(listing->all.items, count, sizeof(*all));
	for (size_t next = 0; next < count;) {
		const struct listed *best = &all[next++];
		struct span *span;
		u64 size = UNBOUNDED_SYMBOL_SIZE;

		for (; next < count && all[next].address == best->address; next++) {
			if (is_better(listing, &all[next], best))
				best = &all[next];
		}
		if (best->role == ROLE_BOUND || !best->name)
			continue;
		if (next < count && (all[next].address - best->address < size ||
				     is_bounded_by(listing, best, &all[next])))
			size = all[next].address - best->address;
		span = spans_add(&table_for(listing, best->role)->spans, best->address, size,
				 best->name);
		if (span)
			span->owner = best->owner;
	}
	symbol_table_trim(&listing->symbols->code);
	symbol_table_trim(&listing->symbols->data);
}

static void free_symbols(struct kernel_symbols *symbols)
{
	symbol_table_free(&symbols->code);
	symbol_table_free(&symbols->data);
}

bool kallsyms_read(struct kallsyms *kallsyms, const char *path, unsigned int parts)
{
	struct listing listings[2] = {
		{ .symbols = parts & KALLSYMS_IMAGE ? &kallsyms->image : NULL },
		{ .symbols = parts & KALLSYMS_ADDED ? &kallsyms->added : NULL },
	};
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE struct line_reader *reader = NULL;

	if (fd < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
		if (listings[i].symbols)
			free_symbols(listings[i].symbols);
	}
	if (parts & KALLSYMS_IMAGE)
		kallsyms->digest = 0;
	reader = line_reader_create(fd, UINT32_MAX);
	for (char *line; (line = line_reader_next(reader));)
		read_line(kallsyms, listings, line);
	for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
		if (listings[i].symbols)
			build_tables(&listings[i]);
		vector_free(&listings[i].all);
	}
	kallsyms->is_hidden &= !kallsyms->image.code.spans.list.count;
	return true;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	free_symbols(&kallsyms->image);
	free_symbols(&kallsyms->added);
}
