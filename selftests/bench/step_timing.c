// SPDX-License-Identifier: GPL-2.0
/*
 * step_timing DEPTH: walks its own stack in several ways, and prints the nanoseconds a frame of
 * each. Every way must get past all the rungs.
 */
#define UNW_LOCAL_ONLY
#include <err.h>
#include <fcntl.h>
#include <libunwind.h>
#include <link.h>
#include <stdio.h>
#include <time.h>

#include "reader/unwind/fast_walk.h"
#include "unwind/compile.h"

#define FRAME __attribute__((noinline, noipa))
#define MAX_FILES 16
#define MAX_TABLES 64
#define ROUNDS 200
#define WALKS_A_ROUND 10

static struct stackwell_mapping mappings[MAX_FILES];
static struct compiler *compilers[MAX_FILES];
static struct table *tables[MAX_FILES][MAX_TABLES];
static struct offline_stack stack;
static struct fast_walk fast;
static struct slot slot;
static void *frames[FAST_WALK_WORDS];
static void *rungs_start, *rungs_end;
static long depth;

static int add_file(struct dl_phdr_info *info, size_t size, void *unused)
{
	const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";

	(void)size;
	(void)unused;
	for (int i = 0; i < info->dlpi_phnum && stack.nr_mappings + 1 < MAX_FILES; i++) {
		const ElfW(Phdr) *load = &info->dlpi_phdr[i];
		u64 start = info->dlpi_addr + load->p_vaddr;
		u32 file = stack.nr_mappings + 1;

		if (load->p_type != PT_LOAD || !(load->p_flags & PF_X))
			continue;
		mappings[stack.nr_mappings++] =
			(struct stackwell_mapping){ start, start + load->p_memsz, load->p_offset,
						    file, STACKWELL_MAPPING_FILE };
		compilers[file] = compiler_open(open(path, O_RDONLY), path);
	}
	return 0;
}

static int compare_mappings(const void *a, const void *b)
{
	return *(const u64 *)a < *(const u64 *)b ? -1 : 1;
}

static const void *own_block(void *context, u64 address)
{
	(void)context;
	return (const void *)address;
}

static const struct table *own_table(void *context, u32 file, u32 index)
{
	(void)context;
	if (index >= MAX_TABLES)
		return NULL;
	if (!tables[file][index])
		tables[file][index] = compiler_table(compilers[file], index);
	return tables[file][index];
}

/* Each of these returns how many frames it found. */

static FRAME long walk_and_remember(void)
{
	fast_walk_run(&fast, &isa_x86_64, &stack, &slot, FAST_WALK_WORDS);
	slot_update(&slot, &fast, sizeof(slot.bytes));
	return fast.delta.fresh + fast.delta.keep;
}

static FRAME long walk_afresh(void)
{
	memo_forget_walk(slot.arena.memos);
	slot.arena.memos->count.words = 0;
	return walk_and_remember();
}

static FRAME long libunwind_step(void)
{
	unw_context_t context;
	unw_cursor_t cursor;
	unw_word_t pc;
	long count = 0;

	unw_getcontext(&context);
	unw_init_local(&cursor, &context);
	while (unw_step(&cursor) > 0 && !unw_get_reg(&cursor, UNW_REG_IP, &pc))
		frames[count++] = (void *)pc;
	return count;
}

static FRAME long libunwind_backtrace(void)
{
	return unw_backtrace(frames, ARRAY_SIZE(frames));
}

static FRAME long bare_loop(void)
{
	long count = 0;

	for (void **record = rungs_start; record != rungs_end; record = record[0])
		frames[count++] = record[1];
	return count;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The fastest round counts: the others were disturbed. */
static void report(const char *name, long (*walk)(void))
{
	double best = 1e18;
	long count = 0;

	for (int round = 0; round < ROUNDS; round++) {
		double started = now(), took;

		for (int i = 0; i < WALKS_A_ROUND; i++)
			count = walk();
		took = now() - started;
		best = MIN(best, took);
	}
	if (count < depth || count > depth + 10)
		errx(1, "%s found %ld frames under %ld rungs", name, count, depth);
	printf("%s=%.2f\n", name, best / WALKS_A_ROUND / (double)count);
}

static FRAME void measure(void)
{
	u64 *r = stack.registers.r;

	__asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
			 : "=m"(stack.registers.pc), "=m"(r[isa_x86_64.sp]), "=m"(r[isa_x86_64.fp])
			 :
			 : "rax");
	stack.registers.known = 1 << isa_x86_64.sp | 1 << isa_x86_64.fp;
	rungs_start = __builtin_frame_address(0);
	report("memo", walk_and_remember);
	report("tables", walk_afresh);
	stack.frame_pointers = true;
	report("frame_pointers", walk_afresh);
	report("bare_loop", bare_loop);
	report("unw_backtrace", libunwind_backtrace);
	report("unw_step", libunwind_step);
}

#define RUNG(name, next, bytes)                        \
	static FRAME void next(long left);             \
	static FRAME void name(long left)              \
	{                                              \
		char locals[bytes];                    \
                                                       \
		left > 1 ? next(left - 1) : measure(); \
		__asm__ volatile("" : : "r"(locals));  \
	}

RUNG(rung_a, rung_b, 16)
RUNG(rung_b, rung_c, 48)
RUNG(rung_c, rung_a, 80)

int main(int argc, char **argv)
{
	depth = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (depth < 1 || depth > FAST_WALK_WORDS / 2)
		errx(2, "usage: step_timing DEPTH, from 1 to %d", FAST_WALK_WORDS / 2);
	dl_iterate_phdr(add_file, NULL);
	qsort(mappings, stack.nr_mappings, sizeof(*mappings), compare_mappings);
	stack.mappings = mappings;
	stack.max_frames = depth + 10;
	stack.block = own_block;
	stack.table = own_table;
	rungs_end = __builtin_frame_address(0);
	rung_a(depth);
	return 0;
}
