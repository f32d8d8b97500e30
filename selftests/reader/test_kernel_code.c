// SPDX-License-Identifier: GPL-2.0
/* /proc/modules gives the address of a module's code, but the size of all its memory. */
#include "harness.h"

#include <sys/mman.h>

#include "symbols/kernel/code.h"
#include "symbols/kernel/kallsyms.h"

#define WHOLE_MODULE 0x100000

TEST(a_module_ends_with_its_last_function)
{
	struct code_piece pieces[] = { { 0xc0000000, WHOLE_MODULE, 1, 0 },
				       { 0xc0020000, 0x80, 2, 7 },
				       { 0xc0040000, WHOLE_MODULE, 3, 0 } };
	struct kernel_code code = { .pieces = { pieces, ARRAY_SIZE(pieces) } };
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct kallsyms kallsyms = { 0 };

	dprintf(fd, "c0000010 t first\t[big]\nc0003000 t last\t[big]\n"
		    "c0010000 t ftrace_trampoline\t[__builtin__ftrace]\n"
		    "c0020000 t bpf_prog_1\t[bpf]\nc0040000 t only\t[next]\n"
		    "c0090000 d table\t[big]\n");
	ASSERT_TRUE(kallsyms_read(&kallsyms, path, KALLSYMS_ADDED));
	kernel_code_trim(&code, &kallsyms.added.code.spans);
	kallsyms_free(&kallsyms);
	EXPECT_EQ(1, kernel_code_find(&code, 0xc0000000).identity);
	EXPECT_EQ(1, kernel_code_find(&code, 0xc0003fff).identity);
	EXPECT_EQ(0, kernel_code_find(&code, 0xc0010000).identity);
	EXPECT_EQ(0x80, kernel_code_find(&code, 0xc0020000).size);
	EXPECT_EQ(UNBOUNDED_SYMBOL_SIZE, kernel_code_find(&code, 0xc0040000).size);
}

TEST_HARNESS_MAIN
