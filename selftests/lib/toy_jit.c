// SPDX-License-Identifier: GPL-2.0
#include "lib/toy_jit.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#define LOAD(to, from, offset) OP(LOAD, .a = (to), .b = (from), .c = 8, .value = (offset))
#define LOAD_GLOBAL(to, field) LOAD(to, 0, (uintptr_t)&jit.field)
#define LOAD_FIELD(to, from, field) LOAD(to, from, offsetof(struct jit_method, field))
#define PLACE(entry, index) (STACKWELL_ENTRY_##entry * JIT_OPS_PER_ENTRY + (index))

struct jit jit;
char jit_name[] = "ticker";

extern const u8 jit_end[];

/* A frame has its height at the stack pointer, and ends with a frame record that is in no chain. */
__asm__(".pushsection .text\n"
	".globl jit_code, jit_leaf, jit_return, jit_end\n"
	".hidden jit_code, jit_leaf, jit_return, jit_end\n"
	".balign 16\n"
#if defined(__x86_64__)
	"jit_code: push %rbp; sub $16, %rsp; mov %rdi, (%rsp); mov $1, %ebp\n"
	"	sub $1, %rdi; jb 1f; call jit_code\n"
	"jit_return: add $16, %rsp; pop %rbp; ret\n"
	"1:	mov %rdx, %rdi; mov %rcx, %rax; syscall\n"
	"jit_leaf: add $16, %rsp; pop %rbp; ret\n"
#elif defined(__aarch64__)
	"jit_code: sub sp, sp, 32; stp x29, x30, [sp, 16]; str x0, [sp]; mov x29, 1\n"
	"	subs x0, x0, 1; b.lo 1f; bl jit_code\n"
	"jit_return: ldp x29, x30, [sp, 16]; add sp, sp, 32; ret\n"
	"1:	mov x0, x2; mov x8, x3; svc 0\n"
	"jit_leaf: ldp x29, x30, [sp, 16]; add sp, sp, 32; ret\n"
#else
	"jit_code:\njit_return:\njit_leaf:\n"
#endif
	"jit_end:\n"
	".popsection");

void jit_reset(void)
{
	jit = (struct jit){ .code.stamp = 1 };
	for (size_t i = 0; i < JIT_METHODS; i++)
		jit.methods[i].stamp = 1;
}

static size_t code_size(void)
{
	return (uintptr_t)jit_end - (uintptr_t)jit_code;
}

jit_function *jit_generate(void)
{
	char *page = memcpy(map_memory(page_size(), MAP_PRIVATE), (void *)jit_code, code_size());

	must(mprotect(page, page_size(), PROT_READ | PROT_EXEC));
	__builtin___clear_cache(page, page + code_size());
	return (jit_function *)page;
}

void jit_tick(jit_function *code, u64 height)
{
	code(height, (uintptr_t)jit_name, PR_SET_NAME, SYS_prctl);
	/* So that this is no jump. */
	__asm__ volatile("");
}

void jit_run_for_ever(void *unused __attribute__((unused)))
{
	const struct timespec pause = { 0, 30 * MILLISECOND };

	jit_reset();
	for (u64 seed = 1; code_size();) {
		struct jit_method *method = &jit.methods[random_below(&seed, 8)];
		u64 height = random_below(&seed, 2000), end = now() + 10 * MILLISECOND;

		*method = (struct jit_method){ seed, (uintptr_t)jit.methods,
					       random_below(&seed, JIT_METHODS), 0 };
		jit.code = jit.methods[random_below(&seed, 16)];
		jit.frame_bytes = random_below(&seed, 2) ? JIT_FRAME_BYTES : 0;
		jit.emitted = jit.thread = (uintptr_t)method;
		jit.lowest_emitted = random_below(&seed, 2000);
		while (now() < end)
			jit_code(height, 0, 0, SYS_getppid);
		jit_code(height, 0, (uintptr_t)&pause, SYS_nanosleep);
	}
}

static void add_entry(struct jit_recipe *recipe, enum stackwell_entry entry,
		      const struct stackwell_op *ops, size_t size)
{
	require(size < JIT_OPS_PER_ENTRY * sizeof(*ops));
	memcpy(jit_entry(recipe, entry), ops, size);
}

/* What follows each entry is zeros, which are GO_ON. */
void jit_recipe_init(struct jit_recipe *recipe, const struct stackwell_mapping *code)
{
	const struct stackwell_op next[] = {
		LOAD_GLOBAL(7, thread),
		OP(EMIT, .a = 7),
		OP(END, .value = STACKWELL_END_WHOLE),
	};
	const struct stackwell_op identify[] = {
		OP(JUMP_IF_EQUAL, .a = 2, .target = PLACE(IDENTIFY, 4)),
		LOAD_GLOBAL(7, frame_bytes),
		LOAD_GLOBAL(4, note),
		OP(ADD, .a = 1, .value = (uintptr_t)&jit.code),
		[4] = LOAD_FIELD(8, 1, stamp),
		OP(MIX, .a = 3, .b = 8),
	};
	const struct stackwell_op describe[] = {
		OP(PUT, .b = 1, .target = JIT_ADDRESS),
		OP(PUT, .b = 2, .target = JIT_SITE),
		OP(PUT, .b = 4, .target = JIT_NOTE),
		OP(JUMP_IF_EQUAL, .a = 2, .target = PLACE(DESCRIBE, 5)),
		OP(ADD, .a = 1, .value = (uintptr_t)&jit.code),
		[5] = LOAD_FIELD(7, 1, stamp),
		OP(PUT, .b = 7, .target = JIT_STAMP),
		LOAD_FIELD(7, 1, first_part),
		LOAD_FIELD(8, 1, nr_parts),
		[9] = OP(JUMP_IF_EQUAL, .a = 9, .b = 8, .target = PLACE(DESCRIBE, 14)),
		OP(EMIT, .a = 7, .c = 9),
		OP(ADD, .a = 7, .b = 7, .value = sizeof(struct jit_method)),
		OP(ADD, .a = 9, .b = 9, .value = 1),
		OP(JUMP_IF_EQUAL, .target = PLACE(DESCRIBE, 9)),
		[14] = LOAD_FIELD(7, 1, unreadable_part),
		OP(JUMP_IF_EQUAL, .a = 7, .target = PLACE(DESCRIBE, 17)),
		LOAD(7, 7, 0),
	};
	const struct stackwell_op step[] = {
		LOAD(13, 2, 0),
		LOAD(3, 2, JIT_FRAME_BYTES - 16),
		LOAD(1, 2, JIT_FRAME_BYTES - 8),
		OP(ADD, .a = 2, .b = 2, .value = JIT_FRAME_BYTES),
		OP(ADD, .a = 4),
		LOAD_GLOBAL(7, emitted),
		LOAD_GLOBAL(8, lowest_emitted),
		OP(JUMP_IF_EQUAL, .a = 7, .target = PLACE(CODE, 11)),
		OP(JUMP_IF_BELOW, .a = 13, .b = 8, .target = PLACE(CODE, 11)),
		OP(ADD, .a = 13, .b = 13, .c = 12),
		OP(EMIT, .a = 7, .c = 13),
	};

	*recipe = (struct jit_recipe){
		.head = { .size = sizeof(recipe->head),
			  .file = code->file,
			  .number = JIT_NUMBER,
			  .flags = STACKWELL_RECIPE_STEPS_CODE | STACKWELL_RECIPE_NAMES_CODE,
			  .nr_ops = JIT_OPS,
			  .ops = (uintptr_t)recipe->ops,
			  .code_offset = (uintptr_t)jit_code - code->start + code->offset,
			  .code_size = code_size() },
	};
	for (int entry = 0; entry < STACKWELL_ENTRY_COUNT; entry++)
		recipe->head.entries[entry] = entry * JIT_OPS_PER_ENTRY;
	add_entry(recipe, STACKWELL_ENTRY_NEXT, next, sizeof(next));
	add_entry(recipe, STACKWELL_ENTRY_IDENTIFY, identify, sizeof(identify));
	add_entry(recipe, STACKWELL_ENTRY_DESCRIBE, describe, sizeof(describe));
	add_entry(recipe, STACKWELL_ENTRY_CODE, step, sizeof(step));
}

void jit_recipe_spoil(struct jit_recipe *recipe, u64 *seed)
{
	for (u32 changes = 1 + random_below(seed, 8); changes; changes--) {
		u32 place = random_below(seed, JIT_OPS - 1);

		recipe->ops[place] = random_op(seed, JIT_OPS);
	}
}
