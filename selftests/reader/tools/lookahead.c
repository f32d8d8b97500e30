// SPDX-License-Identifier: GPL-2.0
/*
 * lookahead ISA FILE: at every instruction that call frame information describes, compares it with
 * what look_ahead() makes of the code. Prints the first differences, and then the counts: of its
 * guesses, of its other errors, and of the errors that the reader's check would let pass.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <stackwell/lookahead.h>

#include "unwind/compile.h"
#include "unwind/doubt.h"

#define MAX_SHOWN 40
#define MAX_CASE_DISTANCE 32768

static const struct isa *isa;
static u8 *image;
static u64 image_size;
static u64 compared, guessed, skipped, stale, doubted, unmarked;
static bool has_stored_link; /* compilers describe that only once they have to */

static void read_bytes(void *unused, u64 offset, u8 *to, size_t size)
{
	(void)unused;
	for (; size--; offset++)
		*to++ = offset < image_size ? image[offset] : 0;
}

static struct code_source source = { .read = read_bytes };

/* It never runs, and has the rule of the code before it. */
static bool is_padding(u32 code)
{
	return code == 0x60000000 || code == 0x60420000 || code == 0xd503201f ||
	       (u16)code == 0x0707;
}

/* On ppc64, one follows its bctr. */
static bool is_in_jump_table(u64 offset)
{
	u64 at = offset;

	while (at && abs((s32)code_source_word(&source, at) / 2) < MAX_CASE_DISTANCE)
		at -= 4;
	return isa == &isa_ppc64 && at < offset && (u32)code_source_word(&source, at) == 0x4e800420;
}

static void count(u64 *counter, const char *fault, u64 offset)
{
	static u64 last, shown;

	(*counter)++;
	if (counter == &unmarked || (offset - last > 256 && shown++ < MAX_SHOWN))
		printf("%s at %#llx\n", fault, offset);
	last = offset;
}

/* @has_called: since the return address was saved, in the order of addresses. */
static void compare(u64 offset, const struct stackwell_rule *rule, bool has_called)
{
	struct frame_progress progress = look_ahead(isa, offset, 0, code_source_word, &source);
	bool has_frame = rule->cfa_register != isa->sp || rule->cfa_offset;
	bool in_link = rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_UNCHANGED;
	bool skips = (in_link && !has_stored_link && progress.link_is_saved) ||
		     (isa->back_chain && progress.has_frame && !has_frame);
	bool invents = (has_called && !progress.link_is_saved) ||
		       (isa->back_chain && !progress.has_frame && has_frame);
	const struct guessed_step step = { rule, offset, 0, true };
	enum doubt doubt = doubt_of_step(&source, &step).doubt;

	compared++;
	doubted += !!doubt;
	if ((skips && !doubt) || (invents && !skips && doubt != DOUBT_INVENTS))
		count(&unmarked, "leaves a wrong caller unmarked", offset);
	if (progress.is_guess)
		guessed++;
	else if (skips)
		count(&skipped, "skips the caller", offset);
	else if (invents)
		count(&stale, "invents a caller", offset);
}

static void compare_table(const struct table *table, u64 start)
{
	const struct stackwell_row *rows = table_rows(table);

	/* The first row may begin in the middle of an instruction. */
	for (u32 i = 1; i < table->nr_rows; i++) {
		const struct stackwell_rule *rule = &table->rules[rows[i].rule];
		u64 end = start + (i + 1 < table->nr_rows ? rows[i + 1].offset : TABLE_SPAN);
		bool has_called = false;

		for (u64 at = start + rows[i].offset;
		     rule->kind == STACKWELL_RULE_OFFSET && at < end;) {
			struct instruction next =
				instruction_from(isa, code_source_word(&source, at));

			/* On ppc64 a zero begins the data that follows a function. */
			if (!(u32)code_source_word(&source, at))
				break;
			if (!is_padding(code_source_word(&source, at)) && !is_in_jump_table(at))
				compare(at, rule, has_called);
			has_called |= next.effects & CALLS;
			has_called &= !(next.effects & (RELOADS_LINK | JUMPS | RETURNS));
			has_stored_link |= next.effects & (SAVES_LINK | COPIES_LINK | STORES_R0);
			has_stored_link &= !(next.effects & (CALLS | JUMPS | RETURNS));
			at += next.length;
		}
	}
}

int main(int argc, char **argv)
{
	struct compiler *compiler;
	int fd;

	if (argc != 3)
		errx(2, "usage: lookahead ISA FILE");
	source.isa = isa = isa_by_id(strtoul(argv[1], NULL, 0));
	fd = open(argv[2], O_RDONLY);
	image_size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	image = malloc(image_size + 1);
	if (fd < 0 || pread(fd, image, image_size, 0) != (ssize_t)image_size)
		err(2, "%s", argv[2]);
	compiler = compiler_open(fd, argv[2]);
	for (u32 index = 0; compiler_next_table(compiler, &index); index++) {
		struct table *table = compiler_table(compiler, index);

		compare_table(table, (u64)index * TABLE_SPAN);
		free(table);
	}
	compiler_close(compiler);
	printf("compared=%llu guessed=%llu skipped=%llu stale=%llu doubted=%llu unmarked=%llu\n",
	       compared, guessed, skipped, stale, doubted, unmarked);
	return 0;
}
