// SPDX-License-Identifier: GPL-2.0
/* The compiler's promises about files that are missing or large. */
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>

#include "unwind/compile.h"

#include "harness.h"

static bool says_nothing(struct compiler *compiler, u32 index)
{
	struct table *table = compiler_table(compiler, index);
	bool empty = table_is_valid(table) && table->nr_rows == 1 &&
		     table->rules[0].kind == STACKWELL_RULE_NONE;

	free(table);
	return empty;
}

TEST(without_a_file_nothing_is_known)
{
	struct compiler *compiler = compiler_open(-1, NULL);
	u32 index = 0;

	EXPECT_FALSE(compiler_next_table(compiler, &index));
	EXPECT_TRUE(says_nothing(compiler, 0));
	EXPECT_TRUE(says_nothing(compiler, ~0U));
	compiler_close(compiler);
}

static long resident_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

TEST(one_table_of_a_large_file_reads_little_of_it)
{
	struct compiler *compiler;
	long before = resident_kib();
	glob_t found;

	/* It has 30 megabytes. */
	ASSERT_EQ(0, glob("/usr/lib/gcc/x86_64-linux-gnu/*/cc1", 0, NULL, &found));
	compiler = compiler_open(open(found.gl_pathv[0], O_RDONLY), found.gl_pathv[0]);
	EXPECT_FALSE(says_nothing(compiler, 100));
	EXPECT_LT(resident_kib() - before, 8192);
	compiler_close(compiler);
	globfree(&found);
}

TEST_HARNESS_MAIN
