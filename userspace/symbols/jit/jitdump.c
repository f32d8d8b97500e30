// SPDX-License-Identifier: GPL-2.0
/* jit-PID.dump, as Linux's tools/perf/Documentation/jitdump-specification.txt lays it down. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/map.h"
#include "elf/symbol_table.h"
#include "symbols/jit/files.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define HEADER_FLAGS_AT 32
#define FLAG_PROCESSOR_CLOCK 1

#define RECORD_LOAD 0
#define RECORD_MOVE 1
#define PREFIX_SIZE 16
#define LOAD_SIZE 56
#define MOVE_SIZE 64
#define ADDRESSES_AT 32 /* in both, after the process, the thread and an address to ignore */

#define WINDOW_SIZE (32 << 10)
#define MAX_REMEMBERED_LOADS (1U << 19)

struct jitdump {
	int fd;
	u64 size;
	bool big_endian;
	bool has_times;
	const struct jit_visitor *visitor;
	bool has_moves;
	struct map loads; /* from a code's index to its record's place; only with has_moves */
	u64 window_at;
	size_t window_size;
	u8 window[WINDOW_SIZE];
};

static struct cursor bytes_at(struct jitdump *dump, u64 at, size_t size)
{
	struct cursor cursor = { .big_endian = dump->big_endian };
	size_t skipped;

	if (at < dump->window_at || at + size > dump->window_at + dump->window_size) {
		ssize_t got = pread(dump->fd, dump->window, WINDOW_SIZE, (off_t)at);

		dump->window_at = at;
		dump->window_size = MAX(got, 0);
	}
	skipped = at - dump->window_at;
	cursor.bytes = dump->window + skipped;
	cursor.size = MIN(size, dump->window_size - skipped);
	return cursor;
}

/* Visits @entry under the name in the load record at @load. */
static void visit(struct jitdump *dump, struct jit_entry *entry, u64 load)
{
	const struct jit_visitor *visitor = dump->visitor;
	struct cursor text;
	u64 record_size;
	AUTO_FREE char *name = NULL;

	if (!entry->size || entry->start + entry->size < entry->start ||
	    !visitor->wants(visitor->context, entry->start, entry->size))
		return;
	text = bytes_at(dump, load + sizeof(u32), sizeof(u32));
	record_size = cursor_integer(&text, 4);
	text = bytes_at(dump, load + LOAD_SIZE, MIN(record_size - LOAD_SIZE, MAX_NAME_LENGTH));
	name = xstrndup((const char *)text.bytes, text.size);
	entry->name = name;
	if (*name)
		visitor->visit(visitor->context, entry);
}

static bool read_load(struct jitdump *dump, struct cursor *record, u64 at, struct jit_entry *entry)
{
	u64 index;

	cursor_seek(record, ADDRESSES_AT);
	entry->start = cursor_integer(record, 8);
	entry->size = cursor_integer(record, 8);
	index = cursor_integer(record, 8);
	if (record->failed)
		return false;
	if (dump->has_moves && dump->loads.count < MAX_REMEMBERED_LOADS)
		*map_slot(&dump->loads, index, 0) = at;
	visit(dump, entry, at);
	return true;
}

static bool read_move(struct jitdump *dump, struct cursor *record, struct jit_entry *entry)
{
	u32 load;

	cursor_seek(record, ADDRESSES_AT + sizeof(u64));
	entry->start = cursor_integer(record, 8);
	entry->size = cursor_integer(record, 8);
	load = map_get(&dump->loads, cursor_integer(record, 8), 0);
	if (load && !record->failed)
		visit(dump, entry, load);
	return !record->failed;
}

/*
 * Returns 0, or the number of a damaged record. With @scouting it visits nothing and only sets
 * has_moves: few runtimes move code, and an index of the loads is dear.
 */
static u64 read_records(struct jitdump *dump, u64 at, bool scouting)
{
	for (struct jit_entry entry = { .number = 1 }; at + PREFIX_SIZE <= dump->size;
	     entry.number++) {
		struct cursor record = bytes_at(dump, at, MOVE_SIZE);
		u64 type = cursor_integer(&record, 4);
		u64 size = cursor_integer(&record, 4);

		entry.time = dump->has_times ? cursor_integer(&record, 8) : 0;
		/* Zeros are room made in advance; a record past the end is still being written. */
		if (record.failed || (!type && !size) || size > dump->size - at)
			break;
		if (size < PREFIX_SIZE)
			return entry.number;
		record.size = MIN(record.size, size);
		if (scouting)
			dump->has_moves |= type == RECORD_MOVE;
		else if ((type == RECORD_LOAD && !read_load(dump, &record, at, &entry)) ||
			 (type == RECORD_MOVE && !read_move(dump, &record, &entry)))
			return entry.number;
		at += size;
	}
	return 0;
}

static u64 read_file(struct jitdump *dump)
{
	struct cursor header = bytes_at(dump, 0, HEADER_SIZE);
	u64 first;

	if (header.size < HEADER_SIZE)
		return 0;
	dump->big_endian = header.big_endian = header.bytes[0] == MAGIC >> 24;
	if (cursor_integer(&header, 4) != MAGIC)
		return 1;
	cursor_integer(&header, 4);
	first = cursor_integer(&header, 4);
	if (first < HEADER_SIZE)
		return 1;
	cursor_seek(&header, HEADER_FLAGS_AT);
	dump->has_times = !(cursor_integer(&header, 8) & FLAG_PROCESSOR_CLOCK);
	read_records(dump, first, true);
	return read_records(dump, first, false);
}

u64 jitdump_read(int fd, const struct jit_visitor *visitor)
{
	struct jitdump dump = { .fd = fd, .visitor = visitor };
	struct stat status;
	u64 damaged;

	if (fstat(fd, &status))
		return 0;
	dump.size = MIN((u64)status.st_size, MAX_JIT_FILE_SIZE);
	damaged = read_file(&dump);
	map_free(&dump.loads);
	return damaged;
}
