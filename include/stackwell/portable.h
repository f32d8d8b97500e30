/* SPDX-License-Identifier: GPL-2.0 */
/* What the code in this folder needs in order to compile in the kernel and outside it. */
#ifndef STACKWELL_PORTABLE_H
#define STACKWELL_PORTABLE_H

#include <linux/stackwell.h>

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/string.h>
#include <linux/types.h>
#ifdef CONFIG_X86_MCE
#include <asm/asm.h>
#endif
#else
#include <string.h>

#include "base/types.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define READ_ONCE(place) (*(const volatile __typeof__(place) *)&(place))
#endif

/* For the few functions that run once a frame, and fold an instruction set's constants. */
#define HOT_INLINE static inline __attribute__((__always_inline__))
/* Keeps what is rare out of their way. */
#define OUT_OF_LINE static __attribute__((__noinline__, __unused__))

/* Before Linux 5.16 there was one kind of fixup for faults and machine checks. */
#ifdef EX_TYPE_FAULT_MCE_SAFE
#define ON_MACHINE_CHECK(from, to) _ASM_EXTABLE_TYPE(from, to, EX_TYPE_FAULT_MCE_SAFE)
#else
#define ON_MACHINE_CHECK(from, to) _ASM_EXTABLE_FAULT(from, to)
#endif

/*
 * Reads a word of the profiled program's memory, once. An uncorrectable memory error there must
 * not be fatal to the kernel: it makes the word the number of the trap, which is no address.
 */
HOT_INLINE u64 load_program_word(const u64 *word)
{
#ifdef CONFIG_X86_MCE
	u64 value;

	asm volatile("1: movq %1, %0\n2:" ON_MACHINE_CHECK(1b, 2b) : "=a"(value) : "m"(*word));
	return value;
#else
	return READ_ONCE(*word);
#endif
}

/* For a cache of @count places. A product's top bits spread words that differ by a stride. */
static inline u32 cache_place(u64 word, u32 count)
{
	return (word * 0x9e3779b97f4a7c15ULL >> 32) * count >> 32;
}

/* The result of a step that has found a caller. Any other result is an enum stackwell_end. */
#define WALK_GOES_ON (-1)

/* Memory is looked at in blocks of this size, whatever the size of a page. */
#define BLOCK_BYTES 4096
#define BLOCK_OF(address) ((address) & ~(u64)(BLOCK_BYTES - 1))

#endif
