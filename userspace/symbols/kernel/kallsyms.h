/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's list of its symbols: /proc/kallsyms, a copy of it, or System.map. */
#ifndef SYMBOLS_KERNEL_KALLSYMS_H
#define SYMBOLS_KERNEL_KALLSYMS_H

#include <string.h>

#include "elf/symbol_table.h"
#include "recording/model.h"

#define LIVE_KALLSYMS "/proc/kallsyms"
#define KERNEL_OBJECT_NAME "[kernel.kallsyms]"
#define KALLSYMS_DIGEST_KEY "kernel_symbols" /* a property of recordings, in hexadecimal */
/* An image does not say where it was loaded, so --vmlinux is no remedy. */
#define WITHOUT_KALLSYMS \
	"give record --kallsyms a copy from this boot, or the System.map of a kernel booted with nokaslr"
#define BPF_OWNER "[bpf]"
/* What a symbol may claim where nothing marks its end. */
#define UNBOUNDED_SYMBOL_SIZE 4096

static inline bool is_kernel_image(const struct object *object)
{
	return object->kind == OBJECT_KERNEL && !strcmp(object->path, KERNEL_OBJECT_NAME);
}

struct address_range {
	u64 start;
	u64 end;
};

static inline bool range_has(const struct address_range *range, u64 address)
{
	return address >= range->start && address < range->end;
}

struct kernel_symbols {
	struct symbol_table code;
	struct symbol_table data;
};

/* All zeros is an empty one. */
struct kallsyms {
	struct kernel_symbols image;
	/* Modules and generated code. A span's owner is a place in code.names: "[xfs]", "[bpf]". */
	struct kernel_symbols added;
	struct address_range text; /* from _stext to _etext */
	struct address_range lock_text;
	struct address_range scheduler_text;
	u64 digest; /* of the names of the image's functions, which are never hidden */
	bool is_hidden; /* its addresses are all 0 */
};

enum kallsyms_part {
	KALLSYMS_IMAGE = 1, /* and the ranges */
	KALLSYMS_ADDED = 2,
};

/* Replaces those @parts of @kallsyms. Returns false, with errno set, if @path cannot be opened. */
bool kallsyms_read(struct kallsyms *kallsyms, const char *path, unsigned int parts);
void kallsyms_free(struct kallsyms *kallsyms);

#endif
