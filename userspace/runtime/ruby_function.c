// SPDX-License-Identifier: GPL-2.0
#include "runtime/ruby.h"

#include <ctype.h>

#include "base/text.h"

#define RANK_BITS 7
#define BLOCK_POSITIONS (1U << RUBY_BLOCK_SHIFT)
#define MAX_CODE_WORDS (1U << 20)

/* Ruby does not copy these out of its file, and a forked worker may never touch their page. */
static const char *const literals[] = { "<main>", "<top (required)>", "<compiled>", "(eval)",
					"singleton class" };

/* The constants are mapped, since reading them takes five times as long as the search. */
void ruby_find_literals(struct interpreter *interpreter, const struct binary *binary)
{
	struct cursor file, constants;
	size_t count = 0;
	GElf_Shdr header;

	if (!elf_file_section(binary->elf, ".rodata", &header))
		return;
	file = elf_file_map_bytes(binary->fd);
	constants = elf_file_part(binary->elf, file, header.sh_offset, header.sh_size);
	for (size_t i = 0; constants.size && i < ARRAY_SIZE(literals); i++) {
		const char *start = (const char *)constants.bytes, *end = start + constants.size;
		size_t size = strlen(literals[i]) + 1;

		/* For names this short, memmem() takes three times as long. */
		for (const char *at = start;
		     count < MAX_LITERALS && (at = memchr(at, literals[i][0], end - at)); at++) {
			if ((size_t)(end - at) < size || at[1] != literals[i][1] ||
			    memcmp(at, literals[i], size) != 0)
				continue;
			interpreter->literals[count].from_base =
				binary_from_base(binary, header.sh_addr + (at - start));
			interpreter->literals[count++].which = i + 1;
		}
	}
	elf_file_unmap_bytes(file);
}

static char *string_field(const struct function_description *description, unsigned int tag,
			  const struct interpreter *interpreter)
{
	const struct cursor *field = &description->fields[tag];

	if (field->bytes)
		return xstrndup((const char *)field->bytes, field->size);
	for (size_t i = 0; i < MAX_LITERALS && interpreter->literals[i].which; i++) {
		if (interpreter->literals[i].from_base == description_number(description, tag + 1))
			return xstrdup(literals[interpreter->literals[i].which - 1]);
	}
	return NULL;
}

/* As Ruby's own backtraces have it from 3.4 on: "block in Shop#checkout", or "Shop.open". */
static char *qualified_name(const struct function_description *description,
			    const struct interpreter *interpreter)
{
	AUTO_FREE char *class = string_field(description, RUBY_CLASS, interpreter);
	char *label = string_field(description, RUBY_LABEL, interpreter), *method = label, *name;

	for (char *rest; method && (rest = strstr(method, " in "));)
		method = rest + strlen(" in ");
	/*
	 * "<main>" and "<class:Shop>" are no methods, and a class without a name begins with '#'.
	 */
	if (!label || !class || *class == '#' || (*method == '<' && isalpha((u8)method[1])))
		return label;
	name = xasprintf("%.*s%s%c%s", (int)(method - label), label, class,
			 description_number(description, RUBY_IS_SINGLETON) ? '.' : '#', method);
	free(label);
	return name;
}

struct line_entries {
	struct cursor bytes;
	u64 entry_size;
	u64 code;
};

/* @rank counts from 1. A frame's pc is that of the instruction after the one that it runs. */
static inline void add_entry(struct program_function *function, struct line_entries *entries,
			     u64 rank, u64 position)
{
	cursor_seek(&entries->bytes, (rank - 1) * entries->entry_size);
	function_add_line(function, entries->code + (position + !!position) * sizeof(u64),
			  cursor_integer(&entries->bytes, sizeof(u32)));
}

/*
 * For each of the first positions, @index counts the entries that begin there or before. For the
 * later ones it has a bit each. Returns the position up to which it could be read.
 */
static u64 add_entries(struct program_function *function, struct line_entries *entries,
		       struct cursor index, u64 words)
{
	u64 position, rank = 0, bits = 0;

	for (position = 0; position < MIN(words, RUBY_RANKED_POSITIONS); position++) {
		bits = position % RUBY_RANKS_PER_WORD ? bits >> RANK_BITS :
							cursor_integer(&index, sizeof(u64));
		if (index.failed)
			return position;
		if (bits % (1 << RANK_BITS) != rank) {
			rank = bits % (1 << RANK_BITS);
			add_entry(function, entries, rank, position);
		}
	}
	for (; position < words; position += 64) {
		if ((position - RUBY_RANKED_POSITIONS) % BLOCK_POSITIONS == 0)
			cursor_seek(&index, index.at + RUBY_BLOCK_BYTES - BLOCK_POSITIONS / 8);
		bits = cursor_integer(&index, sizeof(u64));
		if (index.failed)
			return position;
		for (; bits && position + __builtin_ctzll(bits) < words; bits &= bits - 1)
			add_entry(function, entries, ++rank, position + __builtin_ctzll(bits));
	}
	return words;
}

static void read_lines(struct program_function *function,
		       const struct function_description *description)
{
	struct line_entries entries = { description->fields[RUBY_LINES],
					description_number(description, RUBY_LINE_BYTES),
					description_number(description, RUBY_CODE) };
	u64 words = description_number(description, RUBY_CODE_WORDS);

	if (words > MAX_CODE_WORDS || entries.code >> 63)
		return;
	/* A single entry has no index. */
	if (entries.bytes.size == entries.entry_size)
		add_entry(function, &entries, 1, 0);
	else
		words = add_entries(function, &entries, description->fields[RUBY_LINE_INDEX],
				    words);
	function_add_line(function, entries.code + (words + 1) * sizeof(u64), 0);
}

void ruby_function(struct program_function *function,
		   const struct function_description *description,
		   const struct interpreter *interpreter)
{
	function->name = qualified_name(description, interpreter);
	function->file = string_field(description, RUBY_PATH, interpreter);
	read_lines(function, description);
}
