// SPDX-License-Identifier: GPL-2.0
/* The compiler's promises about files that are missing or large, and its decoder's shortcut. */
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>

#include "unwind/compile.h"
#include "unwind/x86_decode.h"
#include "unwind/x86_harmless.h"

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

static bool is_harmless_to_decoder(const u8 *code, size_t size)
{
	for (size_t at = 0; at < size;) {
		struct x86_instruction instruction = x86_decode(code + at, size - at, 8);

		if (instruction.written & (1 << X86_BX | 1 << X86_SP | 1 << X86_BP) ||
		    instruction.action == X86_INVALID ||
		    (instruction.action >= X86_PUSH && instruction.action <= X86_LEAVE))
			return false;
		at += instruction.length;
	}
	return true;
}

/* Of the first instruction alone. Pushes follow, so a length that is too short is harmful too. */
static bool skip_agrees_with_decoder(const char *prefixes, u8 opcode, u8 modrm, u8 sib)
{
	u8 code[64];
	size_t size;

	memset(code, 0x55, sizeof(code));
	memcpy(mempcpy(code, prefixes, strlen(prefixes)), (u8[]){ opcode, modrm, sib }, 3);
	size = x86_decode(code, sizeof(code), 8).length;
	return x86_is_harmless(code, size, sizeof(code), 8) == is_harmless_to_decoder(code, size);
}

TEST(harmless_code_ends_with_an_instruction_and_has_no_push)
{
	static const u8 moves_then_push[32] = { 0x48, 0x89, 0xf8, 0xb8, 0x55, 0, 0, 0, 0x55 };

	for (size_t size = 1; size <= 9; size++) {
		EXPECT_EQ(size == 3 || size == 8, x86_is_harmless(moves_then_push, size, size, 8));
		EXPECT_EQ(size == 3 || size == 8, x86_is_harmless(moves_then_push, size, 32, 8));
	}
}

TEST(what_is_skipped_as_harmless_is_so_to_the_decoder)
{
	static const char *const legacy[] = { "", "\x66", "\xf2", "\xf3", "\x2e", "\x64" };
	static const char *const rexes[] = { "", "\x41", "\x44", "\x48" };
	static const char *const vector[] = {
		"\x66\x0f\x38",	    "\x66\x41\x0f\x3a", "\x0f\x3a",	   "\xc5\xf8",
		"\xc5\x7a",	    "\xc4\xe1\x79",	"\xc4\x41\xfa",	   "\xc4\xe2\x61",
		"\xc4\x63\x79",	    "\xc4\xe3\x79",	"\xc4\xe4\x79",	   "\x62\xf1\x7d\x28",
		"\x62\xd2\x7e\x48", "\x62\xf3\x7d\x28", "\x62\xf5\x7d\x28"
	};
	const size_t nr_plain = 2 * ARRAY_SIZE(legacy) * ARRAY_SIZE(rexes);

	for (size_t form = 0; form < nr_plain + ARRAY_SIZE(vector); form++) {
		char prefixes[8];

		if (form < nr_plain)
			sprintf(prefixes, "%s%s%s", legacy[form / 8], rexes[form / 2 % 4],
				form % 2 ? "\x0f" : "");
		else
			sprintf(prefixes, "%s", vector[form - nr_plain]);
		for (u32 code = 0; code < 0x20000; code++) {
			ASSERT_TRUE(skip_agrees_with_decoder(prefixes, code >> 8, code,
							     0x24 + (code >> 16)))
			TH_LOG("form %zu, opcode and operand %#x", form, code);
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
