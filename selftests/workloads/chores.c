// SPDX-License-Identifier: GPL-2.0
/* chores A B C: three functions, each of which does that many millions of steps. */
#include <err.h>
#include <stdlib.h>

#define CHORE(name)                                              \
	static __attribute__((noipa)) long name(long steps)      \
	{                                                        \
		unsigned long state = 1;                         \
                                                                 \
		while (steps--)                                  \
			state = state * state + __COUNTER__ + 1; \
		return (long)state;                              \
	}

CHORE(parse)
CHORE(compute)
CHORE(render)

int main(int argc, char **argv)
{
	long (*const chores[])(long) = { parse, compute, render };

	if (argc != 4)
		errx(2, "usage: chores MILLIONS MILLIONS MILLIONS");
	for (int i = 0; i < 3; i++)
		chores[i](strtol(argv[i + 1], NULL, 10) * 1000000);
	return 0;
}
