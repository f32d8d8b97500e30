// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

void by_table(long which, void (*callee)(void));
void frame_in_rbx(void (*callee)(void));
void frame_in_the_stack(void (*callee)(void));
void frame_behind_rbp(void (*callee)(void));
void frame_in_r10(void);
void by_table_without_frame(void);
void after_constants(void);
void described_in_rdx(void);
void interpreter(void (*callee)(void));
void very_long(void (*callee)(void));

static void leaf(void)
{
	__asm__ volatile("");
}

int main(void)
{
	raise(SIGWINCH);
	for (long which = 0; which < 3; which++)
		by_table(which, leaf);
	frame_in_rbx(leaf);
	frame_in_the_stack(leaf);
	frame_behind_rbp(leaf);
	frame_in_r10();
	by_table_without_frame();
	after_constants();
	described_in_rdx();
	interpreter(leaf);
	very_long(leaf);
	return 0;
}
