/* SPDX-License-Identifier: GPL-2.0 */
/* Where a probe finds an argument, in the words of tracefs. These return text to free, or NULL. */
#ifndef EVENTS_PROBE_ARGUMENTS_H
#define EVENTS_PROBE_ARGUMENTS_H

#include "elf/file.h"

#define MAX_PROBE_ARGUMENTS 6

/* At the first instruction of a function of @elf. Arguments are numbered from 0 here. */
char *function_argument(Elf *elf, unsigned int index);
/* From the @operands of a USDT probe. Sets *@size, which is negative for a signed one. */
char *usdt_argument(Elf *elf, const char *operands, unsigned int index, int *size);
bool is_go_program(Elf *elf);

#endif
