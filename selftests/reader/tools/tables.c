// SPDX-License-Identifier: GPL-2.0
/*
 * tables count FILE...      a line of counts for each file's tables
 * tables rows FILE          every row: offset, kind, register, offset from it
 * tables rules FILE         the same, and where each tracked register is: how, and at what
 * tables compare TRUE FILE  counts the bytes of code for which FILE's rules agree with TRUE's
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "unwind/compile.h"

static struct compiler *open_file(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(2, "%s", path);
	return compiler_open(fd, path);
}

static struct table *compile(struct compiler *compiler, u32 index)
{
	struct table *table = compiler_table(compiler, index);

	if (!table_counts_are_valid(table->nr_rows, table->nr_rules) || !table_is_valid(table))
		errx(1, "table %u is not valid", index);
	return table;
}

static void count(const char *path)
{
	u64 rows = 0, unsupported = 0, bytes = 0;
	clock_t started = clock();
	struct compiler *compiler = open_file(path);

	for (u32 index = 0; compiler_next_table(compiler, &index); index++) {
		struct table *table = compile(compiler, index);

		for (u32 i = 0; i < table->nr_rows; i++) {
			u8 kind = table->rules[table_rows(table)[i].rule].kind;

			rows += kind != STACKWELL_RULE_NONE;
			unsupported += kind == STACKWELL_RULE_UNSUPPORTED;
		}
		bytes += table_size(table->nr_rows, table->nr_rules);
		free(table);
	}
	compiler_close(compiler);
	printf("rows=%llu unsupported=%llu bytes=%llu microseconds=%ld %s\n", rows, unsupported,
	       bytes, clock() - started, path);
}

static void print_rows(const char *path, bool with_registers)
{
	struct compiler *compiler = open_file(path);

	for (u32 index = 0; compiler_next_table(compiler, &index); index++) {
		struct table *table = compile(compiler, index);

		for (u32 i = 0; i < table->nr_rows; i++) {
			const struct stackwell_row *row = &table_rows(table)[i];
			const struct stackwell_rule *rule = &table->rules[row->rule];

			printf("%#llx %u %u %d", (u64)index * TABLE_SPAN + row->offset, rule->kind,
			       rule->cfa_register, rule->cfa_offset);
			for (int j = 0; with_registers && j < STACKWELL_TRACKED_COUNT; j++)
				printf(" %u %d", rule->saved[j], rule->where[j]);
			putchar('\n');
		}
		free(table);
	}
	compiler_close(compiler);
}

static bool rules_contradict(const struct stackwell_rule *a, const struct stackwell_rule *b)
{
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (a->saved[i] == STACKWELL_SAVED_AT_CFA && b->saved[i] == a->saved[i] &&
		    a->where[i] != b->where[i])
			return true;
		/* Compilers may go on naming a slot that has been given up. */
		if (a->saved[i] == STACKWELL_SAVED_AT_CFA && a->cfa_offset + a->where[i] >= 0 &&
		    b->saved[i] == STACKWELL_SAVED_UNCHANGED)
			return true;
	}
	return a->cfa_register == b->cfa_register && a->cfa_offset != b->cfa_offset;
}

static void compare(const char *true_path, const char *path)
{
	struct compiler *truth = open_file(true_path), *compiler = open_file(path);
	u64 described = 0, found = 0, wrong = 0, last_wrong = 0;

	for (u32 index = 0; compiler_next_table(truth, &index); index++) {
		struct table *expected = compile(truth, index), *table = compile(compiler, index);

		for (u64 at = (u64)index * TABLE_SPAN; at / TABLE_SPAN == index; at++) {
			const struct stackwell_rule *a = table_lookup(expected, at);
			const struct stackwell_rule *b = table_lookup(table, at);

			described += a->kind == STACKWELL_RULE_OFFSET;
			if (a->kind != STACKWELL_RULE_OFFSET || b->kind != a->kind)
				continue;
			found++;
			if (!rules_contradict(a, b))
				continue;
			if (at - last_wrong > 256)
				printf("wrong at %#llx: %d for %d\n", at, b->cfa_offset,
				       a->cfa_offset);
			last_wrong = at;
			wrong++;
		}
		free(expected);
		free(table);
	}
	printf("described=%llu found=%llu wrong=%llu\n", described, found, wrong);
	compiler_close(truth);
	compiler_close(compiler);
}

int main(int argc, char **argv)
{
	if (argc >= 3 && !strcmp(argv[1], "count")) {
		for (int i = 2; i < argc; i++)
			count(argv[i]);
	} else if (argc == 3 && (!strcmp(argv[1], "rows") || !strcmp(argv[1], "rules"))) {
		print_rows(argv[2], !strcmp(argv[1], "rules"));
	} else if (argc == 4 && !strcmp(argv[1], "compare")) {
		compare(argv[2], argv[3]);
	} else {
		errx(2, "usage: tables count FILE... | rows|rules FILE | compare TRUE FILE");
	}
	return 0;
}
