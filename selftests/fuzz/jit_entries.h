/* SPDX-License-Identifier: GPL-2.0 */
/* Whatever a runtime's file holds, its entries come in order and keep their contract. */
#ifndef FUZZ_JIT_ENTRIES_H
#define FUZZ_JIT_ENTRIES_H

#include <assert.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/line_reader.h"
#include "symbols/jit/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool wants_all(void *context, u64 start, u64 size)
{
	assert(context && start + size > start);
	return true;
}

static void check_entry(void *context, const struct jit_entry *entry)
{
	struct jit_entry *before = context;

	assert(entry->number > before->number && !before->is_unfinished);
	assert(entry->start + entry->size > entry->start);
	assert(entry->name[0] && strlen(entry->name) <= LINE_BUFFER_SIZE);
	*before = *entry;
}

static int check_entries(u64 (*read_entries)(int fd, const struct jit_visitor *visitor),
			 const uint8_t *data, size_t size)
{
	struct jit_entry before = { 0 };
	struct jit_visitor visitor = { wants_all, check_entry, &before };
	int fd = memfd_create("input", 0);
	ssize_t written = write(fd, data, size);
	u64 damaged = read_entries(fd, &visitor);

	assert(written == (ssize_t)size && damaged <= size);
	return close(fd);
}

#endif
