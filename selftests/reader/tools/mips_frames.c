// SPDX-License-Identifier: GPL-2.0
/*
 * mips_frames FILE: wherever call frame information describes a shared library, compares it with
 * the rules that the module finds without a table. Prints the first differences, and the counts.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include <stackwell/mips_frames.h>

#include "elf/file.h"
#include "unwind/compile.h"

#define MAX_SHOWN 20

struct tally {
	const char *name;
	u64 tried;
	u64 found;
	u64 wrong;
};

static struct tally by_return = { .name = "return" }, by_entry = { .name = "entry" };
static struct cursor image;

static bool read_code(void *unused, u64 address, u32 *code)
{
	struct cursor part = cursor_part(&image, address, sizeof(*code));

	(void)unused;
	*code = cursor_integer(&part, sizeof(*code));
	return !part.failed;
}

static struct mips_search search = { .read = read_code };

/*
 * Compilers describe a store late and a load late, so a register may be said to be in either place
 * while it is in both. After a call the link register is in one.
 */
static bool agrees(const struct stackwell_rule *truth, const struct stackwell_rule *rule,
		   bool is_return)
{
	for (int i = STACKWELL_TRACKED_RA; i <= STACKWELL_TRACKED_FP; i++) {
		if (truth->saved[i] == rule->saved[i] ? truth->where[i] != rule->where[i] :
							is_return && i == STACKWELL_TRACKED_RA)
			return false;
	}
	return truth->cfa_register != rule->cfa_register || truth->cfa_offset == rule->cfa_offset;
}

static void count(struct tally *tally, const struct stackwell_rule *truth, bool is_found,
		  const struct stackwell_rule *rule, u64 pc, bool is_return)
{
	tally->tried++;
	tally->found += is_found;
	if (is_found && !agrees(truth, rule, is_return) && tally->wrong++ < MAX_SHOWN)
		printf("wrong by %s at %#llx\n", tally->name, pc);
}

static void compare_at(const struct table *table, u64 entry, u64 pc, bool is_return)
{
	const struct stackwell_rule *truth = table_lookup(table, pc - is_return);
	struct stackwell_rule rule;

	if (truth->kind != STACKWELL_RULE_OFFSET)
		return;
	count(&by_return, truth, mips_rule_by_return(&search, pc, is_return, &rule), &rule, pc,
	      is_return);
	if (is_return && truth->cfa_register == MIPS_SP)
		count(&by_entry, truth, mips_rule_by_entry(&search, entry, 0, &rule), &rule, pc,
		      true);
	else if (!is_return && pc - entry < 256)
		count(&by_entry, truth, mips_rule_by_entry(&search, entry, pc, &rule), &rule, pc,
		      false);
}

/* Padding never runs, no thread stops in a delay slot, and a call's row describes its slot too. */
static void compare_function(const struct table *table, u64 index, const struct span *function)
{
	for (u64 at = function->start; at < function->start + function->size; at += 4) {
		struct mips_decoded decoded;
		u32 code;

		read_code(NULL, at, &code);
		decoded = mips_decode(code, at);
		if (decoded.flow == MIPS_CALLS && (at + 4) / TABLE_SPAN == index)
			compare_at(table, function->start, at + 8, true);
		else if (decoded.flow != MIPS_CALLS && code && at / TABLE_SPAN == index)
			compare_at(table, function->start, at, false);
		at += mips_has_delay_slot(&decoded) ? 4 : 0;
	}
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	struct compiler *compiler;

	if (fd < 0)
		errx(2, "usage: mips_frames FILE");
	image = elf_file_map_bytes(fd);
	compiler = compiler_open(fd, argv[1]);
	for (u32 index = 0; compiler_next_table(compiler, &index); index++) {
		struct table *table = compiler_table(compiler, index);
		struct spans functions = compiler_take_functions(compiler);

		for (size_t i = 0; i < functions.list.count; i++)
			compare_function(table, index, &functions.list.items[i]);
		vector_free(&functions.list);
		free(table);
	}
	compiler_close(compiler);
	printf("tried=%llu found=%llu wrong=%llu entry_tried=%llu entry_found=%llu entry_wrong=%llu\n",
	       by_return.tried, by_return.found, by_return.wrong, by_entry.tried, by_entry.found,
	       by_entry.wrong);
	return 0;
}
