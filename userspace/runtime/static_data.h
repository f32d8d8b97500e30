/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A library's data as it will be once the library is loaded, found from its file alone. A process
 * could be gone, or lie. Addresses are the file's virtual ones, and what is not known reads as 0.
 */
#ifndef RUNTIME_STATIC_DATA_H
#define RUNTIME_STATIC_DATA_H

#include "base/cursor.h"
#include "base/map.h"
#include "runtime/binary.h"

struct loaded_section {
	u64 address;
	struct cursor bytes;
};

struct static_data {
	struct loaded_section constants;
	struct loaded_section variables;
	struct cursor file;
	const Elf64_Rela *relocations; /* the relative ones, sorted; in that, so they may change */
	size_t nr_relocations;
	struct map stores; /* of small numbers by constructors, plus one */
};

/* For a little-endian 64-bit file. It holds for as long as @binary's ELF handle. */
void static_data_open(struct static_data *data, struct binary *binary);
void static_data_close(struct static_data *data);
/* The aligned word at @address, which is a pointer or a number. */
u64 static_data_word(const struct static_data *data, u64 address);
/* Returns "" unless there is a constant string at @address. */
const char *static_data_string(const struct static_data *data, u64 address);
/* The next address after @after at which the first @size bytes of a string are constants, or 0. */
u64 static_data_find(const struct static_data *data, const char *bytes, size_t size, u64 after);

#endif
