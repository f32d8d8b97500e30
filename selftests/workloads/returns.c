// SPDX-License-Identifier: GPL-2.0
/*
 * returns return|longjmp SECONDS: calls nested functions, for another tool to put return probes on.
 *
 *   main; outer; middle; inner; spin
 *
 * With longjmp, inner and middle are left as an exception would leave them, and the kernel finds
 * their probes' records stale at the next call.
 */
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "load.h"

#define ROUNDS 500

static jmp_buf in_outer;
static bool jumps;
static long long end;

static FRAME void inner(void)
{
	spin(ROUNDS);
	if (jumps)
		longjmp(in_outer, 1);
}

static FRAME void middle(void)
{
	inner();
	KEEP_FRAME();
}

static FRAME void outer(void)
{
	while (now_ns() < end) {
		if (!setjmp(in_outer))
			middle();
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: returns return|longjmp SECONDS");
	jumps = !strcmp(argv[1], "longjmp");
	end = now_ns() + ns_from_seconds(argv[2]);
	outer();
	return 0;
}
