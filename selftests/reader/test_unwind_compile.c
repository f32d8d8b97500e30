// SPDX-License-Identifier: GPL-2.0
/* The compiler's promises about files that are missing or large, and its decoder's shortcut. */
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>

#include "unwind/compile.h"
#include "unwind/x86_decode.h"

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

/* What follows these bytes is pushes, at which every skip ends. */
static bool skip_agrees_with_decoder(u8 prefix, u8 rex, u32 opcode, u8 modrm, u8 sib)
{
	u8 code[64], *next = code;
	size_t skipped, at = 0;

	memset(code, 0x55, sizeof(code));
	*next = prefix;
	next += !!prefix;
	*next = rex;
	next += !!rex;
	*next = 0x0f;
	next += opcode >> 8;
	memcpy(next, (u8[]){ opcode, modrm, sib }, 3);
	for (skipped = x86_skip_harmless(code, sizeof(code)); at < skipped;) {
		struct x86_instruction instruction = x86_decode(code + at, sizeof(code) - at, 8);

		if (instruction.written & (1 << X86_BX | 1 << X86_SP | 1 << X86_BP) ||
		    instruction.action == X86_INVALID ||
		    (instruction.action >= X86_PUSH && instruction.action <= X86_LEAVE))
			return false;
		at += instruction.length;
	}
	return at == skipped;
}

TEST(what_is_skipped_as_harmless_is_so_to_the_decoder)
{
	static const u8 prefixes[] = { 0, 0x66, 0xf2 }, rexes[] = { 0, 0x41, 0x44, 0x48 };
	static const u8 move_then_push[32] = { 0x48, 0x89, 0xf8, 0x55 };

	EXPECT_EQ(x86_skip_harmless(move_then_push, sizeof(move_then_push)), 3);
	for (u32 form = 0; form < 2 * ARRAY_SIZE(prefixes) * ARRAY_SIZE(rexes); form++) {
		for (u32 code = 0; code < 0x20000; code++) {
			ASSERT_TRUE(skip_agrees_with_decoder(prefixes[form / 8],
							     rexes[form / 2 % 4], code >> 8, code,
							     0x24 + form % 2))
			TH_LOG("form %u, opcode and operand %#x", form, code);
		}
	}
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
