// SPDX-License-Identifier: GPL-2.0
#include "symbols/table_store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sort.h"

#define SPANS_PER_BLOCK 64
#define USUAL_NAME_SIZE 256

struct table_store {
	size_t memory_left;
	int fd; /* -1 until it is needed */
	u64 file_size;
	char name[MAX_NAME_LENGTH + 1];
};

struct stored_table {
	struct symbol_table table; /* empty if it is in the file */
	size_t size;
	size_t charged; /* against memory_left */

	u64 *block_starts; /* NULL if it is in memory */
	size_t nr_spans;
	u64 place; /* of its spans in the file; its names follow */
};

struct table_store *table_store_create(size_t memory_limit)
{
	struct table_store *store = xcalloc(1, sizeof(*store));

	store->memory_left = memory_limit;
	store->fd = -1;
	return store;
}

void table_store_destroy(struct table_store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	free(store);
}

static bool open_file(struct table_store *store)
{
	/* /tmp comes last because it is often memory itself. */
	const char *dirs[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };

	for (size_t i = 0; store->fd < 0 && i < ARRAY_SIZE(dirs); i++) {
		if (dirs[i])
			store->fd = open(dirs[i], O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	}
	return store->fd >= 0;
}

static void release_room(struct table_store *store, const struct stored_table *stored)
{
	(void)!fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			 (off_t)stored->place, (off_t)stored->size);
}

static bool write_at(int fd, const void *bytes, size_t size, u64 place)
{
	return pwrite(fd, bytes, size, (off_t)place) == (ssize_t)size;
}

static size_t nr_blocks(const struct stored_table *stored)
{
	return (stored->nr_spans + SPANS_PER_BLOCK - 1) / SPANS_PER_BLOCK;
}

static bool move_to_file(struct table_store *store, struct stored_table *stored)
{
	struct symbol_table *table = &stored->table;
	size_t spans_size = table->spans.list.count * sizeof(struct span);
	struct rlimit limit;

	if (!open_file(store) || getrlimit(RLIMIT_FSIZE, &limit) ||
	    store->file_size + stored->size > limit.rlim_cur)
		return false;
	stored->place = store->file_size;
	if (!write_at(store->fd, table->spans.list.items, spans_size, stored->place) ||
	    !write_at(store->fd, table->names.items, table->names.count,
		      stored->place + spans_size)) {
		release_room(store, stored);
		return false;
	}
	store->file_size += stored->size;
	stored->nr_spans = table->spans.list.count;
	stored->block_starts = xcalloc(nr_blocks(stored), sizeof(u64));
	for (size_t i = 0; i < nr_blocks(stored); i++)
		stored->block_starts[i] = table->spans.list.items[i * SPANS_PER_BLOCK].start;
	symbol_table_free(table);
	return true;
}

struct stored_table *table_store_add(struct table_store *store, struct symbol_table *table)
{
	struct stored_table *stored = xcalloc(1, sizeof(*stored));

	stored->size = symbol_table_trim(table);
	stored->table = *table;
	*table = (struct symbol_table){ 0 };
	/* One large table leaves room for many small ones. With no disk, names beat the bound. */
	if (stored->size <= store->memory_left / 2 || !move_to_file(store, stored)) {
		stored->charged = MIN(stored->size, store->memory_left);
		store->memory_left -= stored->charged;
	}
	return stored;
}

void table_store_remove(struct table_store *store, struct stored_table *stored)
{
	if (stored->block_starts)
		release_room(store, stored);
	store->memory_left += stored->charged;
	symbol_table_free(&stored->table);
	free(stored->block_starts);
	free(stored);
}

static const char *read_name(struct table_store *store, u64 place)
{
	const size_t sizes[] = { USUAL_NAME_SIZE, sizeof(store->name) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ssize_t got = pread(store->fd, store->name, sizes[i], (off_t)place);

		if (got > 0 && memchr(store->name, '\0', got))
			return store->name;
	}
	return NULL;
}

bool table_store_find(struct table_store *store, const struct stored_table *stored, u64 address,
		      struct symbol *symbol)
{
	struct span room[SPANS_PER_BLOCK];
	struct spans block = { .list.items = room };
	u64 names = stored->place + stored->nr_spans * sizeof(struct span);
	const struct span *span;
	size_t begun, first, size;

	if (!stored->block_starts)
		return symbol_table_find(&stored->table, address, symbol);
	begun = count_up_to_address(stored->block_starts, nr_blocks(stored), sizeof(u64), address);
	if (!begun)
		return false;
	first = (begun - 1) * SPANS_PER_BLOCK;
	block.list.count = MIN(stored->nr_spans - first, SPANS_PER_BLOCK);
	size = block.list.count * sizeof(struct span);
	if (pread(store->fd, room, size, (off_t)(stored->place + first * sizeof(struct span))) !=
	    (ssize_t)size)
		return false;
	span = spans_find(&block, address);
	if (!span)
		return false;
	symbol->start = span->start - span->lead;
	symbol->name = span->value ? read_name(store, names + span->value) : NULL;
	return true;
}
