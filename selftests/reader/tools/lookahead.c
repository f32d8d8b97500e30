// SPDX-License-Identifier: GPL-2.0
/*
 * lookahead ISA FILE: at every instruction that call frame information describes, compares it with
 * what look_ahead() makes of the code. Prints the first differences, and then the counts.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <stackwell/lookahead.h>

#include "unwind/compile.h"

#define MAX_SHOWN 40

static const struct isa *isa;
static u8 *image;
static u64 image_size;
static u64 compared, skipped, stale;
static bool has_stored_link; /* compilers describe that only once they have to */

static u64 read_image(void *unused, u64 offset)
{
	u64 bytes = 0;

	(void)unused;
	for (u64 i = 0; i < sizeof(bytes) && offset < image_size; i++)
		bytes |= (u64)image[offset++] << 8 * i;
	return bytes;
}

/* It never runs, and has the rule of the code before it. */
static bool is_padding(u32 code)
{
	return code == 0x60000000 || code == 0x60420000 || code == 0xd503201f ||
	       (u16)code == 0x0707;
}

static void count(u64 *counter, const char *fault, u64 offset)
{
	static u64 last, shown;

	(*counter)++;
	if (offset - last > 256 && shown++ < MAX_SHOWN)
		printf("%s at %#llx\n", fault, offset);
	last = offset;
}

/* @has_called: since the return address was saved, in the order of addresses. */
static void compare(u64 offset, const struct stackwell_rule *rule, bool has_called)
{
	struct frame_progress progress = look_ahead(isa, offset, 0, read_image, NULL);
	bool has_frame = rule->cfa_register != isa->sp || rule->cfa_offset;
	bool in_link = rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_UNCHANGED;

	compared++;
	if ((in_link && !has_stored_link && progress.link_is_saved) ||
	    (isa->back_chain && progress.has_frame && !has_frame))
		count(&skipped, "skips the caller", offset);
	else if ((has_called && !progress.link_is_saved) ||
		 (isa->back_chain && !progress.has_frame && has_frame))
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
			struct instruction next = instruction_from(isa, read_image(NULL, at));

			/* On ppc64 a zero begins the data that follows a function. */
			if (!(u32)read_image(NULL, at))
				break;
			if (!is_padding(read_image(NULL, at)))
				compare(at, rule, has_called);
			has_called |= next.effects & CALLS;
			has_called &= !(next.effects & (RELOADS_LINK | JUMPS | RETURNS));
			has_stored_link |= next.effects & (SAVES_LINK | COPIES_LINK);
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
	isa = isa_by_id(strtoul(argv[1], NULL, 0));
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
	printf("compared=%llu skipped=%llu stale=%llu\n", compared, skipped, stale);
	return 0;
}
