// SPDX-License-Identifier: GPL-2.0
/* jit-PID.dump, as Linux's tools/perf/Documentation/jitdump-specification.txt lays it down. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/map.h"
#include "elf/symbol_table.h"
#include "symbols/jit/files.h"
#include "unwind/jit_tables.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define HEADER_FLAGS_AT 32
#define FLAG_PROCESSOR_CLOCK 1

#define RECORD_LOAD 0
#define RECORD_MOVE 1
#define RECORD_UNWINDING 4
#define PREFIX_SIZE 16
#define UNWINDING_SIZE 40
#define MAX_UNWINDING_DATA (1U << 20)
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
	u64 opened_at;
	u64 booted_at; /* by the wall clock */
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

struct record {
	struct cursor start; /* after its prefix */
	u64 type;
	u64 size;
	u64 time;
};

/* A runtime may have taken @time from the wall clock. Returns 0 for one that is of neither. */
static u64 monotonic_time(const struct jitdump *dump, u64 time)
{
	/* The file can grow while it is read. */
	u64 now = time > dump->opened_at ? now_ns() : dump->opened_at;

	if (time <= now)
		return time;
	return time - dump->booted_at <= now ? time - dump->booted_at : 0;
}

/* Returns false at the end. */
static bool read_prefix(struct jitdump *dump, u64 at, struct record *record)
{
	if (at + PREFIX_SIZE > dump->size)
		return false;
	record->start = bytes_at(dump, at, MOVE_SIZE);
	record->type = cursor_integer(&record->start, 4);
	record->size = cursor_integer(&record->start, 4);
	record->time =
		dump->has_times ? monotonic_time(dump, cursor_integer(&record->start, 8)) : 0;
	record->start.size = MIN(record->start.size, MAX(record->size, PREFIX_SIZE));
	/* Zeros are room made in advance; a record past the end is still being written. */
	return !record->start.failed && (record->type || record->size) &&
	       record->size <= dump->size - at;
}

/*
 * Returns 0, or the number of a damaged record. With @scouting it visits nothing and only sets
 * has_moves: few runtimes move code, and an index of the loads is dear.
 */
static u64 read_records(struct jitdump *dump, u64 at, bool scouting)
{
	struct record record;

	for (struct jit_entry entry = { .number = 1 }; read_prefix(dump, at, &record);
	     entry.number++) {
		entry.time = record.time;
		if (record.size < PREFIX_SIZE)
			return entry.number;
		if (scouting)
			dump->has_moves |= record.type == RECORD_MOVE;
		else if ((record.type == RECORD_LOAD &&
			  !read_load(dump, &record.start, at, &entry)) ||
			 (record.type == RECORD_MOVE && !read_move(dump, &record.start, &entry)))
			return entry.number;
		at += record.size;
	}
	return 0;
}

/* Returns the place of the first record; 0 if there is none yet, or -1 if the header is damaged. */
static s64 read_header(struct jitdump *dump)
{
	struct cursor header = bytes_at(dump, 0, HEADER_SIZE);
	struct stat status;
	u32 first;

	if (header.size < HEADER_SIZE || fstat(dump->fd, &status))
		return 0;
	dump->size = MIN((u64)status.st_size, MAX_JIT_FILE_SIZE);
	dump->big_endian = header.big_endian = header.bytes[0] == MAGIC >> 24;
	if (cursor_integer(&header, 4) != MAGIC)
		return -1;
	cursor_integer(&header, 4);
	first = cursor_integer(&header, 4);
	cursor_seek(&header, HEADER_FLAGS_AT);
	dump->has_times = !(cursor_integer(&header, 8) & FLAG_PROCESSOR_CLOCK);
	dump->opened_at = now_ns();
	dump->booted_at = clock_ns(CLOCK_REALTIME) - dump->opened_at;
	return first < HEADER_SIZE ? -1 : (s64)first;
}

u64 jitdump_read(int fd, const struct jit_visitor *visitor)
{
	struct jitdump dump = { .fd = fd, .visitor = visitor };
	s64 first = read_header(&dump);
	u64 damaged;

	if (first <= 0)
		return first < 0;
	read_records(&dump, first, true);
	damaged = read_records(&dump, first, false);
	map_free(&dump.loads);
	return damaged;
}

/* Returns the .eh_frame of the record @at that place, which it reads into @data. */
static struct cursor read_unwinding(struct jitdump *dump, struct record *record, u64 at,
				    struct buffer *data)
{
	struct cursor entries = { .big_endian = dump->big_endian };
	u64 size, index_size;

	cursor_seek(&record->start, PREFIX_SIZE);
	size = cursor_integer(&record->start, 8);
	index_size = cursor_integer(&record->start, 8);
	if (size <= index_size || size > MAX_UNWINDING_DATA || UNWINDING_SIZE + size > record->size)
		return entries;
	vector_reserve(data, size);
	if (pread(dump->fd, data->items, size, (off_t)(at + UNWINDING_SIZE)) != (ssize_t)size)
		return entries;
	/*
	 * The specification puts .eh_frame_hdr, which begins with a 1, first; perf takes it last.
	 */
	entries.bytes = data->items + (data->items[0] == 1 ? index_size : 0);
	entries.size = size - index_size;
	return entries;
}

/* An unwinding record is for the next load. Code that is moved loses its rules. */
void jitdump_compile(int fd, unsigned int isa, struct unwinding_progress *progress,
		     struct buffer *compiled)
{
	struct jitdump dump = { .fd = fd };
	s64 first = read_header(&dump);
	AUTO_FREE struct buffer data = { 0 };
	struct cursor entries = { 0 };
	struct record record;

	for (u64 at = MAX(progress->next, (u64)first);
	     first > 0 && read_prefix(&dump, at, &record) && record.size >= PREFIX_SIZE;
	     at += record.size) {
		struct jit_load load = { .time = record.time };
		bool is_move = record.type == RECORD_MOVE;

		if (record.type == RECORD_UNWINDING)
			entries = read_unwinding(&dump, &record, at, &data);
		if (record.type != RECORD_LOAD && !is_move)
			continue;
		cursor_seek(&record.start, ADDRESSES_AT + is_move * sizeof(u64));
		load.start = cursor_integer(&record.start, 8);
		load.size = cursor_integer(&record.start, 8);
		progress->is_needed |= jit_tables_compile(compiled, isa, &load,
							  is_move ? cursor_over(NULL, 0) : entries);
		if (!progress->is_needed)
			compiled->count = 0;
		entries.size = 0;
		progress->next = at + record.size;
	}
}
