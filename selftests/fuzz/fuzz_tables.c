// SPDX-License-Identifier: GPL-2.0
/* Whatever the file, the compiler makes tables that the module accepts. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unwind/compile.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("input", 0);
	struct compiler *compiler;

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		abort();
	compiler = compiler_open(fd, "/nonexistent/input");
	for (u32 index = 0; compiler_next_table(compiler, &index); index++) {
		struct table *table = compiler_table(compiler, index);

		if (!table_counts_are_valid(table->nr_rows, table->nr_rules) ||
		    !table_is_valid(table))
			abort();
		free(table);
	}
	compiler_close(compiler);
	return 0;
}
