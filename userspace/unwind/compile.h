/* SPDX-License-Identifier: GPL-2.0 */
/* Compiles a file's call frame information into tables, 64 KiB of the file at a time. */
#ifndef UNWIND_COMPILE_H
#define UNWIND_COMPILE_H

#include <stackwell/table.h>

#include "elf/span.h"

struct compiler;

/*
 * Takes over @fd, which may be -1; @path is where to look for a debug file. Never NULL: of a
 * damaged file, or one that is not ELF, the tables say that nothing is known. A file that shrinks
 * while it is open can raise SIGBUS.
 */
struct compiler *compiler_open(int fd, const char *path);
/* Lets go of the file. */
void compiler_close(struct compiler *compiler);

/* Sets *@index to the first table from *@index on that has code. Returns false if none has. */
bool compiler_next_table(const struct compiler *compiler, u32 *index);
/* Any @index will do. The table passes table_is_valid(); the caller frees it. Never NULL. */
struct table *compiler_table(struct compiler *compiler, u32 index);
/* Takes the bounds of the functions that the last table's call frame information describes. */
struct spans compiler_take_functions(struct compiler *compiler);

#endif
