// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"

/* The ABI demands one of every function. */
static void paint_back_chain(const struct isa *isa, const struct code_bytes *gap,
			     struct canvas *canvas)
{
	(void)isa;
	canvas_paint_kind(canvas, gap->start, gap->end, STACKWELL_RULE_FRAME_POINTER);
}

#define PPC64_SIGRETURN "21 04 80 4e 80 00 21 38 ac 00 00 38 02 00 00 44"
#define PPC64_CLONE "a6 02 28 7d 10 00 21 f9 01 00 00 44 10 00 21 e9 a6 03 28 7d 00 00 a3 2c"

static const struct idiom ppc64_idioms[] = {
	{ PPC64_SIGRETURN, 0, 8, SIGNAL_RULE(360) },
	{ PPC64_SIGRETURN, 8, 16, SIGNAL_RULE(232) },
	{ PPC64_CLONE, -16, 44, CLONE_RULE(1, 3) },
	/* scv overwrites the link register. */
	{ PPC64_CLONE,
	  8,
	  20,
	  { .kind = STACKWELL_RULE_CLONE,
	    .cfa_register = 1,
	    .other_register = 3,
	    .saved = { STACKWELL_SAVED_AT_CFA },
	    .where = { 16 } } },
	{ "00 00 21 e8 20 00 61 e8 18 00 41 e8", -1, 44, COROUTINE_RULE },
	{ 0 },
};

/* Its stubs lie among the functions, and have symbols. */
const struct machine machine_ppc64 = {
	.isa = &isa_ppc64,
	.elf_machine = EM_PPC64,
	.elf_class = ELFCLASS64,
	.triplet = "powerpc64le-linux-gnu",
	.arguments = { "%gpr3", "%gpr4", "%gpr5", "%gpr6", "%gpr7", "%gpr8" },
	.idioms = ppc64_idioms,
	.paint_gap = paint_back_chain,
};
