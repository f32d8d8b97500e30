// SPDX-License-Identifier: GPL-2.0
/* The compiler's promises about files that are missing, large, or change under it. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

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

TEST(a_file_may_shrink_at_any_time)
{
	for (int tables_before = 0; tables_before < 2; tables_before++) {
		int original = open("/bin/bash", O_RDONLY), copy = memfd_create("bash", 0);
		struct compiler *compiler;
		u32 index = 0;

		ASSERT_GT(sendfile(copy, original, NULL, 1 << 30), 12 * TABLE_SPAN);
		compiler = compiler_open(copy, "/bin/bash");
		ASSERT_TRUE(compiler_next_table(compiler, &index));
		EXPECT_FALSE(tables_before && says_nothing(compiler, index));
		ASSERT_EQ(0, ftruncate(copy, 0));
		/* Nothing of it has been read yet, since it is far from the first. */
		EXPECT_TRUE(says_nothing(compiler, index + 8));
		compiler_close(compiler);
		close(original);
	}
}

static u64 bytes_read(void)
{
	FILE *file = fopen("/proc/self/io", "re");
	char line[64] = "";

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	return strtoull(line + strlen("rchar:"), NULL, 10);
}

TEST(one_table_of_a_large_file_reads_little_of_it)
{
	struct compiler *compiler;
	u64 before = bytes_read();
	glob_t found;

	/* Its .eh_frame has megabytes. */
	ASSERT_EQ(0, glob("/usr/lib/gcc/x86_64-linux-gnu/*/cc1", 0, NULL, &found));
	compiler = compiler_open(open(found.gl_pathv[0], O_RDONLY), found.gl_pathv[0]);
	EXPECT_FALSE(says_nothing(compiler, 100));
	EXPECT_LT(bytes_read() - before, 4 * TABLE_SPAN);
	compiler_close(compiler);
	globfree(&found);
}

TEST_HARNESS_MAIN
