/* SPDX-License-Identifier: GPL-2.0 */
/* What a recipe's maker asks of an interpreter's ELF file. Addresses are its virtual ones. */
#ifndef RUNTIME_BINARY_H
#define RUNTIME_BINARY_H

#include "elf/symbol_section.h"
#include "runtime/interpreter.h"

struct binary {
	Elf *elf;
	int fd;
	unsigned int machine;
	struct symbol_section tables[2]; /* the dynamic one, and the other */
	struct code_segments code;
};

/* Returns false if @elf is NULL, or has no code. It and its @fd stay the caller's. */
bool binary_open(struct binary *binary, Elf *elf, int fd);
void binary_close(struct binary *binary);
/* Whose interpreter is in it, if any is. It is cheap, since it is asked of every file. */
enum language binary_language(const struct binary *binary);

/* Whether it defines @name. */
bool binary_symbol(struct binary *binary, const char *name, GElf_Sym *symbol);
/* Reads the first @size bytes of the constant @name. */
bool binary_constant(struct binary *binary, const char *name, void *to, size_t size);
/* What to add to the register BASE to get the run-time address of @address. */
s64 binary_from_base(const struct binary *binary, u64 address);

void binary_add_loop(const struct binary *binary, struct interpreter *interpreter, u64 address,
		     u64 size);
/*
 * Adds the function @name, and the parts that a compiler split off it. Returns whether it has any.
 */
bool binary_add_named_loop(struct binary *binary, struct interpreter *interpreter,
			   const char *name);

#endif
