// SPDX-License-Identifier: GPL-2.0
/*
 * arm_index FILE ADDRESS...  what .ARM.exidx says at each address: "none", or the frame's base and
 *                            size, and REGISTER:OFFSET for each register that is saved
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "elf/arm_index.h"

static void print_frame(const struct arm_frame *frame)
{
	printf("%u %d", frame->base, frame->size);
	for (int i = 0; i < ARM_CORE_REGISTERS; i++) {
		if (frame->saved[i])
			printf(" %d:%d", i, frame->saved[i]);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	Elf *elf = elf_file_begin(fd);
	struct arm_index index;

	if (!elf)
		errx(2, "usage: arm_index FILE ADDRESS...");
	index = arm_index_open(elf, elf_file_map_bytes(fd));
	for (int i = 2; i < argc; i++) {
		struct arm_frame frame;

		if (arm_index_find(&index, strtoull(argv[i], NULL, 0), &frame))
			print_frame(&frame);
		else
			puts("none");
	}
	elf_end(elf);
	return 0;
}
