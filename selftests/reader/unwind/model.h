/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up x86-64 process: one file of functions with known rules, and a stack that changes. */
#ifndef READER_UNWIND_MODEL_H
#define READER_UNWIND_MODEL_H

#include <stdlib.h>
#include <string.h>

#include <stackwell/isa.h>

#include "unwind/canvas.h"
#include "unwind/offline.h"

#define STACK_BASE 0x7f0000000000ULL
#define STACK_BLOCKS 64
#define STACK_BYTES ((u64)STACK_BLOCKS * BLOCK_BYTES)
#define CODE_BASE 0x400000ULL
#define JIT_BASE 0x500000ULL
#define PROBE_BASE 0x600000ULL
#define FUNCTION_BYTES 64ULL
#define MAX_DEPTH 600
#define SIGNAL_FRAME_BYTES 256

enum style {
	STYLE_SP,
	STYLE_SAVES_FP,
	STYLE_FP,
	STYLE_AUX,
	STYLE_INDIRECT,
	STYLE_JIT,
	NR_STYLES,
};

/* A function's number gives its style and the size of its frame. */
enum {
	FUNCTION_START = NR_STYLES * 4,
	FUNCTION_TRAMPOLINE,
	NR_FUNCTIONS
};

/* The registers of a function while it runs or calls. */
struct activation {
	u32 function;
	u64 pc, sp, fp, aux;
	u64 cfa;
	u64 displaced; /* its true return address, under a return probe */
};

struct model {
	u64 stack[STACK_BYTES / sizeof(u64)];
	bool absent[STACK_BLOCKS];
	struct activation calls[MAX_DEPTH];
	u32 depth;
	struct stackwell_mapping mappings[3];
	struct table *table;
	unsigned short seed[3];
};

static inline u32 model_random(struct model *model, u32 below)
{
	return nrand48(model->seed) % below;
}

static inline s32 frame_bytes(u32 function)
{
	/* One size leaves the stack misaligned, as only hand-written code does. */
	return function / NR_STYLES == 1 ? 56 : 32 + 16 * (s32)(function / NR_STYLES);
}

/* How far below the CFA the registers are saved. Frame records have a fixed layout. */
static inline s32 fp_place(u32 function)
{
	return function % NR_STYLES == STYLE_SAVES_FP ? 16 + 8 * (s32)(function / NR_STYLES) : 16;
}

static inline s32 aux_place(u32 function)
{
	return fp_place(function) == 24 || fp_place(function) == 40 ? 16 : 24;
}

static inline struct stackwell_rule model_rule(u32 function)
{
	struct stackwell_rule rule = {
		.kind = STACKWELL_RULE_OFFSET,
		.cfa_register = isa_x86_64.sp,
		.cfa_offset = frame_bytes(function),
		.saved = { STACKWELL_SAVED_AT_CFA },
		.where = { -8, -fp_place(function), -aux_place(function) },
	};
	enum style style = function % NR_STYLES;

	if (function == FUNCTION_START)
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_OUTERMOST };
	if (function == FUNCTION_TRAMPOLINE)
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_SIGNAL, .cfa_offset = 40 };
	if (style == STYLE_SAVES_FP || style == STYLE_FP)
		rule.saved[STACKWELL_TRACKED_FP] = STACKWELL_SAVED_AT_CFA;
	if (style == STYLE_SAVES_FP || style == STYLE_AUX)
		rule.saved[STACKWELL_TRACKED_AUX] = STACKWELL_SAVED_AT_CFA;
	if (style == STYLE_FP || style == STYLE_AUX) {
		rule.cfa_register = style == STYLE_FP ? isa_x86_64.fp : isa_x86_64.aux;
		rule.cfa_offset = 16;
	} else if (style == STYLE_INDIRECT) {
		rule.kind = STACKWELL_RULE_INDIRECT;
		rule.cfa_offset = 0;
	}
	return rule;
}

static inline void model_store(struct model *model, u64 address, u64 value)
{
	model->stack[(address - STACK_BASE) / sizeof(u64)] = value;
}

static inline u64 model_pc(struct model *model, u32 function)
{
	bool is_jit = function < FUNCTION_START && function % NR_STYLES == STYLE_JIT;

	return (is_jit ? JIT_BASE : CODE_BASE) + function * FUNCTION_BYTES + 8 +
	       model_random(model, 2);
}

static inline struct activation *model_top(struct model *model)
{
	return &model->calls[model->depth - 1];
}

static inline void model_call(struct model *model, u32 function)
{
	struct activation *caller = model_top(model), callee = *caller;
	enum style style = function % NR_STYLES;

	callee.function = function;
	callee.pc = model_pc(model, function);
	callee.cfa = caller->sp;
	callee.sp = callee.cfa - frame_bytes(function);
	callee.displaced = 0;
	model_store(model, callee.cfa - 8, caller->pc);
	model_store(model, callee.cfa - fp_place(function), caller->fp);
	model_store(model, callee.cfa - aux_place(function), caller->aux);
	model_store(model, callee.sp, callee.cfa);
	if (style == STYLE_SAVES_FP)
		callee.fp = callee.aux = model_random(model, 2);
	else if (style == STYLE_FP || style == STYLE_JIT)
		callee.fp = callee.cfa - 16;
	else if (style == STYLE_AUX)
		callee.aux = callee.cfa - 16;
	model->calls[model->depth++] = callee;
}

static inline void model_deliver_signal(struct model *model)
{
	const struct isa *isa = &isa_x86_64;
	struct activation *interrupted = model_top(model), trampoline = *interrupted;
	u64 middle = STACK_BASE + STACK_BYTES / 2, before_first;

	/* The upper half is the other stack. */
	if (interrupted->sp < middle && interrupted->sp > middle - 2048 * model_random(model, 9))
		trampoline.sp = STACK_BASE + STACK_BYTES;
	trampoline.sp -= SIGNAL_FRAME_BYTES;
	trampoline.function = FUNCTION_TRAMPOLINE;
	trampoline.pc = model_pc(model, FUNCTION_TRAMPOLINE);
	trampoline.displaced = 0;
	before_first = trampoline.sp + 40 - 8;
	model_store(model, before_first + 8ULL * isa->signal_pc, interrupted->pc);
	model_store(model, before_first + 8ULL * isa->signal_register[isa->sp], interrupted->sp);
	model_store(model, before_first + 8ULL * isa->signal_register[isa->fp], interrupted->fp);
	model_store(model, before_first + 8ULL * isa->signal_register[isa->aux], interrupted->aux);
	model->calls[model->depth++] = trampoline;
}

static inline const void *model_block(void *context, u64 address)
{
	struct model *model = context;
	u64 offset = address - STACK_BASE;

	if (offset >= STACK_BYTES || model->absent[offset / BLOCK_BYTES])
		return NULL;
	return &model->stack[offset / sizeof(u64)];
}

static inline u64 model_displaced_return(void *context, u64 cfa)
{
	struct model *model = context;

	for (u32 i = 0; i < model->depth; i++) {
		if (model->calls[i].displaced && model->calls[i].cfa == cfa)
			return model->calls[i].displaced;
	}
	return 0;
}

static inline const struct table *model_table(void *context, u32 file, u32 index)
{
	/* One file in four has no table yet. */
	return file % 4 && !index ? ((struct model *)context)->table : NULL;
}

static inline struct model *model_create(u32 seed)
{
	struct model *model = xcalloc(1, sizeof(*model));
	struct canvas *canvas = canvas_create();

	canvas->end = TABLE_SPAN;
	for (u32 i = 0; i < NR_FUNCTIONS; i++) {
		struct stackwell_rule rule = model_rule(i);

		canvas_paint(canvas, i * FUNCTION_BYTES, (i + 1) * FUNCTION_BYTES, &rule);
	}
	model->table = canvas_finish(canvas);
	memcpy(&model->seed[1], &seed, sizeof(seed));
	model->mappings[0] = (struct stackwell_mapping){ CODE_BASE, CODE_BASE + TABLE_SPAN, 0, 1,
							 STACKWELL_MAPPING_FILE };
	model->mappings[1] = (struct stackwell_mapping){ JIT_BASE, JIT_BASE + TABLE_SPAN, 0, 0,
							 STACKWELL_MAPPING_ANONYMOUS };
	model->mappings[2] = (struct stackwell_mapping){ PROBE_BASE, PROBE_BASE + BLOCK_BYTES, 0, 0,
							 STACKWELL_MAPPING_RETURN_PROBE };
	model->calls[model->depth++] = (struct activation){
		.function = FUNCTION_START,
		.pc = model_pc(model, FUNCTION_START),
		.sp = STACK_BASE + STACK_BYTES / 2,
	};
	return model;
}

static inline void model_destroy(struct model *model)
{
	free(model->table);
	free(model);
}

static inline struct offline_stack model_sample(struct model *model)
{
	const struct activation *top = model_top(model);
	struct offline_stack stack = {
		.isa = STACKWELL_ISA_X86_64,
		.registers = { .pc = top->pc, .known = 0xffff },
		.mappings = model->mappings,
		.nr_mappings = ARRAY_SIZE(model->mappings),
		.max_frames = MAX_DEPTH,
		.max_markers = MAX_DEPTH,
		.context = model,
		.block = model_block,
		.displaced_return = model_displaced_return,
		.table = model_table,
	};

	stack.registers.r[isa_x86_64.sp] = top->sp;
	stack.registers.r[isa_x86_64.fp] = top->fp;
	stack.registers.r[isa_x86_64.aux] = top->aux;
	return stack;
}

#endif
