// SPDX-License-Identifier: GPL-2.0
/* The rules that a jitdump's unwinding records give, as the file grows and code is replaced. */
#include "harness.h"

#include <sys/mman.h>

#include "symbols/jit/files.h"
#include "unwind/jit_tables.h"

#define CODE 0x10000
#define CODE_SIZE 32
#define DEF_CFA_OFFSET 0x0e
#define DEF_CFA_REGISTER 0x0d
#define RBP 6

struct reading {
	int fd;
	struct unwinding_progress progress;
	struct jit_tables tables;
};

static void append(const struct reading *reading, const void *bytes, size_t size)
{
	if (write(reading->fd, bytes, size) != (ssize_t)size)
		abort();
}

static struct reading begin(void)
{
	const u32 header[10] = { 0x4a695444, 1, sizeof(header) };
	struct reading reading = { .fd = memfd_create("jitdump", 0) };

	append(&reading, header, sizeof(header));
	return reading;
}

/* After 4 bytes of the code, the call frame instruction @code changes the CFA. */
static void describe(const struct reading *reading, u8 code, u8 operand, bool index_first)
{
	const u8 cie[] = { 20, 0,    0,	 0, 0,	  0,	0, 0, 1,    'z', 'R', 0,
			   1,  0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1,	 0,   0 };
	const u32 fde[] = { 16, 28, -(CODE_SIZE + 32), CODE_SIZE,
			    operand << 24 | code << 16 | 0x44 << 8 };
	const u8 index[4] = { 1 };
	const u64 size = sizeof(cie) + sizeof(fde) + sizeof(index);
	const u64 record[] = { (40 + size) << 32 | 4, 0, size, sizeof(index), 0 };

	append(reading, record, sizeof(record));
	append(reading, index, index_first ? sizeof(index) : 0);
	append(reading, cie, sizeof(cie));
	append(reading, fde, sizeof(fde));
	append(reading, index, index_first ? 0 : sizeof(index));
}

static void load(const struct reading *reading, u64 time)
{
	const u64 record[] = { 64ULL << 32, time, 0, CODE, CODE, CODE_SIZE, time, 'f' };

	append(reading, record, sizeof(record));
}

/* Reads what is new. Returns the offset of the CFA there, or 0 for no rule. */
static int frame_at(struct reading *reading, u64 offset, u64 time)
{
	AUTO_FREE struct buffer compiled = { 0 };
	const struct stackwell_rule *rule;

	jitdump_compile(reading->fd, STACKWELL_ISA_X86_64, &reading->progress, &compiled);
	jit_tables_add(&reading->tables, &compiled);
	rule = jit_tables_find(&reading->tables, CODE + offset, time);
	return rule ? rule->cfa_offset : 0;
}

TEST(code_has_the_rules_of_its_time)
{
	struct reading reading = begin();

	describe(&reading, DEF_CFA_OFFSET, 32, false);
	EXPECT_EQ(0, frame_at(&reading, 4, 10));
	load(&reading, 10);
	EXPECT_EQ(8, frame_at(&reading, 3, 10));
	describe(&reading, DEF_CFA_OFFSET, 48, true);
	load(&reading, 20);
	load(&reading, 30);
	EXPECT_EQ(0, frame_at(&reading, 4, 9));
	EXPECT_EQ(32, frame_at(&reading, 4, 19));
	EXPECT_EQ(48, frame_at(&reading, CODE_SIZE - 1, 20));
	EXPECT_EQ(0, frame_at(&reading, CODE_SIZE, 20));
	EXPECT_EQ(0, frame_at(&reading, 4, 30));
	jit_tables_free(&reading.tables);
}

TEST(code_that_keeps_a_frame_pointer_needs_no_copies)
{
	struct reading reading = begin();

	describe(&reading, DEF_CFA_REGISTER, RBP, false);
	load(&reading, 10);
	EXPECT_EQ(0, frame_at(&reading, 4, 10));
	EXPECT_FALSE(reading.progress.is_needed);
}

TEST_HARNESS_MAIN
