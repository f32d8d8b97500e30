// SPDX-License-Identifier: GPL-2.0
/* chains COMMAND...: prints the unwinder's chain each time that a thread gets SIGWINCH. */
#include "reader/unwind/tracee.h"

static struct tracee tracee;

int main(int argc, char **argv)
{
	int status = 0;

	if (argc < 2)
		errx(2, "usage: chains COMMAND...");
	tracee_start(&tracee, argv + 1);
	while (tracee_continue_to_signal(&tracee, &status)) {
		struct user_regs_struct registers = tracee_registers(&tracee);
		struct offline_chain chain = tracee_walk(&tracee, &registers);

		tracee_print_chain(&tracee, &chain);
	}
	return status ? 1 : 0;
}
