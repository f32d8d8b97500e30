// SPDX-License-Identifier: GPL-2.0
/*
 * For each line "east COUNT" or "west COUNT", calls getppid() that often under 100 calls of the
 * function of that name, and answers with an empty line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define DEPTH 100

static KEEP void tick(long count)
{
	while (count--)
		getppid();
}

#define PHASE(name)                                  \
	static KEEP void name(int depth, long count) \
	{                                            \
		if (depth > 1)                       \
			name(depth - 1, count);      \
		else                                 \
			tick(count);                 \
		__asm__ volatile("" ::: "memory");   \
	}

PHASE(east) /* NOLINT(misc-no-recursion) */
PHASE(west) /* NOLINT(misc-no-recursion) */

int main(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		(line[0] == 'e' ? east : west)(DEPTH, strtol(line + strcspn(line, " "), NULL, 10));
		puts("");
		fflush(stdout);
	}
	return 0;
}
