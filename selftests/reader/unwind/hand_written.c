// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

void by_table(long which, void (*callee)(void));
void frame_in_rbx(void (*callee)(void));
void frame_in_the_stack(void (*callee)(void));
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
	very_long(leaf);
	return 0;
}
