// SPDX-License-Identifier: GPL-2.0
#include "symbols/folding.h"

#include "base/text.h"
#include "symbols/demangle.h"

bool linker_can_fold(Elf *elf)
{
	static const char *const marks[] = { "LLD ", "mold ", "Wild " };
	GElf_Shdr header;
	Elf_Data *comment = elf ? elf_file_data(elf_file_section(elf, ".comment", &header)) : NULL;

	for (size_t i = 0; comment && i < ARRAY_SIZE(marks); i++) {
		if (memmem(comment->d_buf, comment->d_size, marks[i], strlen(marks[i])))
			return true;
	}
	return elf && elf_file_section(elf, ".note.gnu.gold-version", &header);
}

/* Without its version, and without what a compiler adds to a variant: ".localalias". */
static char *stem_of(const char *name)
{
	return xstrndup(name, strcspn(name, is_mangled(name) ? "@" : ".@"));
}

static const char *last_word(const char *name)
{
	const char *underscore = strrchr(name, '_');

	return underscore ? underscore + 1 : name;
}

/* C libraries export "malloc" beside "__libc_malloc", and add weak names to such a pair. */
static bool are_library_aliases(const char *a, const char *b)
{
	return (a[0] == '_' || b[0] == '_') && !strcmp(last_word(a), last_word(b));
}

static bool is_private(const struct folded_symbol *symbol)
{
	return symbol->standing == STANDING_LOCAL && symbol->name[0] != '_';
}

/* Overloads have one name, and none of them is shown. */
static bool demangle_apart(const char *a, const char *b)
{
	AUTO_FREE char *first = demangle(a), *second = demangle(b);

	return first && second && strcmp(first, second) != 0;
}

static bool are_different_functions(const struct folded_symbol *a, const struct folded_symbol *b,
				    bool by_linker)
{
	AUTO_FREE char *first = stem_of(a->name), *second = stem_of(b->name);

	if (!strcmp(first, second))
		return false;
	if (is_mangled(first) && is_mangled(second))
		return !are_forms_of_a_constructor(first, second) && demangle_apart(first, second);
	/* GCC folds only functions that no other file can tell apart. */
	if (!by_linker && !(is_private(a) && is_private(b)))
		return false;
	return is_mangled(first) || is_mangled(second) || !are_library_aliases(first, second);
}

static bool has_reserved_name(const struct folded_symbol *symbols, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (symbols[i].name[0] == '_' && !is_mangled(symbols[i].name) &&
		    symbols[i].standing != STANDING_WEAK)
			return true;
	}
	return false;
}

char *folded_suffix(const struct folded_symbol *symbols, size_t count, bool by_linker)
{
	bool is_library = has_reserved_name(symbols, count);
	const struct folded_symbol *first = NULL, *other = NULL;
	const char *ending = "]";

	for (const struct folded_symbol *next = symbols; next < symbols + count; next++) {
		if (next->standing == STANDING_OLD_VERSION ||
		    (is_library && (next->standing == STANDING_WEAK || !by_linker)))
			continue;
		first = first ?: next;
		if (next == first || !are_different_functions(first, next, by_linker) ||
		    (first != symbols && !are_different_functions(symbols, next, by_linker)))
			continue;
		if (other && are_different_functions(other, next, by_linker)) {
			ending = FOLDED_WITH_MORE;
			break;
		}
		other = other ?: next;
	}
	if (!other)
		return NULL;
	return xasprintf(FOLDED_WITH "%.*s%s",
			 (int)MIN(strcspn(other->name, "@"), MAX_NAME_LENGTH / 2), other->name,
			 ending);
}

static void add_demangled(struct buffer *text, const char *symbol, size_t length)
{
	AUTO_FREE char *mangled = xstrndup(symbol, length), *name = demangle(mangled);

	text_add(text, name ?: mangled);
}

char *demangle_folded(const char *name)
{
	const char *other = strstr(name, FOLDED_WITH), *ending;
	AUTO_FREE struct buffer text = { 0 };

	if (!other)
		return demangle(name);
	add_demangled(&text, name, other - name);
	text_add(&text, FOLDED_WITH);
	other += strlen(FOLDED_WITH);
	ending = other + strcspn(other, " ]");
	add_demangled(&text, other, ending - other);
	text_add(&text, ending);
	return xstrdup(text_string(&text));
}
