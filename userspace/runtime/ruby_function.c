// SPDX-License-Identifier: GPL-2.0
#include "runtime/ruby.h"

#include <ctype.h>
#include <sys/mman.h>
#include <sys/stat.h>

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
	size_t count = 0, mapped;
	struct stat status;
	GElf_Shdr header;
	char *file;

	if (!elf_file_section(binary->elf, ".rodata", &header) || fstat(binary->fd, &status) ||
	    header.sh_size > MAX_SECTION_SIZE ||
	    __builtin_add_overflow(header.sh_offset, header.sh_size, &mapped) ||
	    mapped > (u64)status.st_size)
		return;
	file = mmap(NULL, mapped, PROT_READ, MAP_PRIVATE, binary->fd, 0);
	if (file == MAP_FAILED)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(literals); i++) {
		const char *start = file + header.sh_offset, *end = file + mapped;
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
	munmap(file, mapped);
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
	/* "<main>" and "<class:Shop>" are no methods, and a class without a name begins with '#'.
	 */
	if (!label || !class || *class == '#' || (*method == '<' && isalpha((u8)method[1])))
		return label;
	name = xasprintf("%.*s%s%c%s", (int)(method - label), label, class,
			 description_number(description, RUBY_IS_SINGLETON) ? '.' : '#', method);
	free(label);
	return name;
}

/* The index counts the entries that begin at or before each of the first positions. */
static u64 early_rank(struct cursor *index, u32 position)
{
	cursor_seek(index, position / RUBY_RANKS_PER_WORD * sizeof(u64));
	return cursor_integer(index, sizeof(u64)) >> position % RUBY_RANKS_PER_WORD * RANK_BITS &
	       ((1 << RANK_BITS) - 1);
}

/* For the later ones it has a bit each. Returns those from @position to the end of their word. */
static u64 late_beginnings(struct cursor *index, u32 position)
{
	u32 bit = (position - RUBY_RANKED_POSITIONS) % BLOCK_POSITIONS;

	cursor_seek(index, RUBY_RANKS_BYTES +
				   ((position - RUBY_RANKED_POSITIONS) / BLOCK_POSITIONS + 1) *
					   RUBY_BLOCK_BYTES -
				   BLOCK_POSITIONS / 8 + bit / 64 * sizeof(u64));
	return cursor_integer(index, sizeof(u64)) >> bit % 64;
}

/* Moves *@position on to where the entry after the first @rank begins. Returns that one's rank. */
static u64 next_entry(struct cursor *index, u64 *position, u64 rank, u64 words)
{
	for (; *position < MIN(words, RUBY_RANKED_POSITIONS); ++*position) {
		u64 next = early_rank(index, *position);

		if (next != rank)
			return next;
	}
	for (; *position < words; *position += 64 - (*position - RUBY_RANKED_POSITIONS) % 64) {
		u64 bits = late_beginnings(index, *position);

		if (bits) {
			*position += __builtin_ctzll(bits);
			break;
		}
	}
	return rank + 1;
}

/* A frame's pc is that of the instruction after the one that it runs. */
static void read_lines(struct program_function *function,
		       const struct function_description *description)
{
	struct cursor index = description->fields[RUBY_LINE_INDEX];
	struct cursor lines = description->fields[RUBY_LINES];
	u64 words = description_number(description, RUBY_CODE_WORDS), rank = 0, position;
	u64 entry_size = description_number(description, RUBY_LINE_BYTES);
	u64 code = description_number(description, RUBY_CODE);

	if (words > MAX_CODE_WORDS || code >> 63)
		return;
	for (position = 0; position < words; position++) {
		u32 line;

		if (lines.size != entry_size)
			rank = next_entry(&index, &position, rank, words);
		else if (rank++)
			position = words;
		if (position >= words)
			break;
		cursor_seek(&lines, (rank - 1) * entry_size);
		line = cursor_integer(&lines, sizeof(u32));
		if (index.failed || lines.failed)
			break;
		function_add_line(function, code + (position + !!position) * sizeof(u64),
				  line >> 31 ? 0 : line);
	}
	function_add_line(function, code + (MIN(position, words) + 1) * sizeof(u64), 0);
}

void ruby_function(struct program_function *function,
		   const struct function_description *description,
		   const struct interpreter *interpreter)
{
	function->name = qualified_name(description, interpreter);
	function->file = string_field(description, RUBY_PATH, interpreter);
	read_lines(function, description);
}
