// SPDX-License-Identifier: GPL-2.0
#include "lib/forgery.h"

#include <ucontext.h>

#include "lib/subject.h"

/* Where a frame record keeps its two words, counted from the frame pointer. */
#if defined(__riscv)
enum {
	CALLER = -2,
	RETURN_ADDRESS = -1
};
#elif defined(__arm__)
enum {
	CALLER = -1,
	RETURN_ADDRESS = 0
};
#elif defined(__powerpc64__)
enum {
	CALLER = 0,
	RETURN_ADDRESS = 2
};
#elif defined(__s390x__)
enum {
	CALLER = 0,
	RETURN_ADDRESS = 14
};
#else
enum {
	CALLER = 0,
	RETURN_ADDRESS = 1
};
#endif

#define ORIGIN 2

#if defined(__mips__)
/*
 * Its frames have no records, and are known by their code. That of these functions says that their
 * frames are records. The second calls one with a given frame pointer, and then returns by that.
 */
#define RETURN_BY_RECORD "move $sp, $fp; ld $ra, 8($sp); ld $fp, 0($sp); jr $ra; daddiu $sp, 16\n"
#define DECOY_CALL_BYTES 8

void decoy(void);
void call_under(u64 frame_pointer, void (*function)(void));

__asm__(".pushsection .text; .set push; .set noreorder\n"
	".globl decoy, call_under\n"
	".type decoy, @function\n"
	"decoy: jalr $t9; nop; " RETURN_BY_RECORD ".size decoy, . - decoy\n"
	".type call_under, @function\n"
	"call_under: move $t9, $a1; jalr $t9; move $fp, $a0; " RETURN_BY_RECORD
	".size call_under, . - call_under\n"
	".set pop; .popsection");
#else
#define DECOY_CALL_BYTES 4

static __attribute__((noinline, noipa)) void decoy(void)
{
	fail("the decoy was called");
}
#endif

u64 forged_frame_pointer(const struct forged_frame *frame)
{
	return (uintptr_t)&frame->words[ORIGIN];
}

void forge_caller(struct forged_frame *frame, u64 frame_pointer)
{
	__atomic_store_n(&frame->words[ORIGIN + CALLER], frame_pointer, __ATOMIC_RELAXED);
}

void forge_return_address(struct forged_frame *frame, u64 address)
{
	__atomic_store_n(&frame->words[ORIGIN + RETURN_ADDRESS], address, __ATOMIC_RELAXED);
}

void forge_chain(struct forged_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		forge_caller(&frames[i], i + 1 < count ? forged_frame_pointer(&frames[i + 1]) : 0);
		forge_return_address(&frames[i], (uintptr_t)decoy + DECOY_CALL_BYTES);
	}
}

static u64 forged_root;

static __attribute__((noinline, noipa)) void graft_and_spin(void)
{
#if !defined(__mips__)
	volatile uintptr_t *record = __builtin_frame_address(0);

	record[CALLER] = forged_root;
#endif
	subject_report(0);
	spin_for_ever(NULL);
	__asm__ volatile("" ::: "memory");
}

static void begin_low_stack(void)
{
#if defined(__mips__)
	call_under(forged_root, graft_and_spin);
#else
	graft_and_spin();
#endif
	__asm__ volatile("" ::: "memory");
}

void spin_under(u64 frame_pointer)
{
	static char stack[64 * KIB] __attribute__((aligned(16)));
	static ucontext_t context;

	forged_root = frame_pointer;
	must(getcontext(&context));
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, begin_low_stack, 0);
	setcontext(&context);
	fail("cannot change stacks");
}
