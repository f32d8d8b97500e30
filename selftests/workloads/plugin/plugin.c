// SPDX-License-Identifier: GPL-2.0
/* A library for plugins.c, built once for each ENTRY, whose frame has LOCALS bytes. */
#ifndef ENTRY
#define ENTRY only_in_a
#define LOCALS 40
#endif

/* Keeps the function's page out of reach of the faults that map the library's other code. */
#define PADDING() __asm__(".text; .fill 262144, 1, 0")

void ENTRY(void (*callee)(void));

PADDING();

void ENTRY(void (*callee)(void))
{
	volatile char locals[LOCALS];

	locals[0] = 1;
	callee();
	locals[1] = locals[0];
}

PADDING();
