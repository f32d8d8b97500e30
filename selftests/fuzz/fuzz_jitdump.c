// SPDX-License-Identifier: GPL-2.0
#include "jit_entries.h"
#include "unwind/jit_tables.h"

/* Where the seeds have their code. */
#define CODE 0x1000

static void check_tables(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	struct unwinding_progress progress = { 0 };
	AUTO_FREE struct buffer compiled = { 0 };
	struct jit_tables tables = { 0 };

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	jitdump_compile(fd, STACKWELL_ISA_X86_64, &progress, &compiled);
	assert(progress.next <= size);
	jit_tables_add(&tables, &compiled);
	for (u64 address = CODE; address < CODE + 64; address++) {
		const struct stackwell_rule *rule = jit_tables_find(&tables, address, UINT64_MAX);

		assert(!rule || rule_is_valid(rule));
	}
	jit_tables_free(&tables);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_tables(data, size);
	return check_entries(jitdump_read, data, size);
}
