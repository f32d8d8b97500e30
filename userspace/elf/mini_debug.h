/* SPDX-License-Identifier: GPL-2.0 */
/* MiniDebugInfo: an ELF file of local symbols, kept xz-compressed in .gnu_debugdata. */
#ifndef ELF_MINI_DEBUG_H
#define ELF_MINI_DEBUG_H

#include "elf/file.h"

struct mini_debug {
	Elf *elf; /* NULL if there is none */
	VECTOR(char) image;
};

/* Returns false if the section is there but damaged. Call mini_debug_close() either way. */
bool mini_debug_open(struct mini_debug *mini, Elf *elf);
void mini_debug_close(struct mini_debug *mini);

#endif
