/* SPDX-License-Identifier: GPL-2.0 */
/* A sampler without the module: one ring that a test fills, one space, and files by their paths. */
#ifndef SELFTESTS_READER_FAKE_DEVICE_H
#define SELFTESTS_READER_FAKE_DEVICE_H

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/sampler.h"

#define FAKE_RING_SIZE (16U << 20)
#define FAKE_MAX_FILES 256
#define FAKE_SPACE 1

struct fake_file {
	char path[PATH_MAX];
	bool hangs; /* whoever opens it waits for fake_device.answer */
	bool is_stale; /* it cannot be opened */
	pid_t opened_by;
	unsigned int nr_tables; /* that were loaded */
};

/* In shared memory, since the recorder's workers are processes. */
struct fake_device {
	struct sampler sampler;
	struct ring ring;
	struct stackwell_ring control;
	struct fake_file files[FAKE_MAX_FILES]; /* by id, from 1 */
	u32 nr_files;
	struct stackwell_mapping mappings[FAKE_MAX_FILES];
	u32 nr_mappings;
	sem_t answer;
};

static inline void *fake_pointer(u64 address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline int fake_describe_file(struct fake_device *fake, struct stackwell_file *request)
{
	struct fake_file *file = &fake->files[request->id];
	bool to_open = request->flags & STACKWELL_FILE_OPEN;

	snprintf(fake_pointer(request->path), request->path_size, "%s", file->path);
	request->flags = 0;
	request->fd = -1;
	if (!to_open)
		return 0;
	file->opened_by = getpid();
	if (file->hangs)
		sem_wait(&fake->answer);
	errno = ESTALE;
	request->fd = file->is_stale ? -1 : open(file->path, O_RDONLY | O_NONBLOCK);
	return request->fd < 0 ? -1 : 0;
}

static inline void fake_load_table(struct fake_device *fake, const struct stackwell_table *request)
{
	struct table *table = xmalloc(table_size(request->nr_rows, request->nr_rules));

	*table = (struct table){ .nr_rows = request->nr_rows, .nr_rules = request->nr_rules };
	memcpy(table->rules, fake_pointer(request->rules),
	       table->nr_rules * sizeof(table->rules[0]));
	memcpy(table_rows(table), fake_pointer(request->rows),
	       table->nr_rows * sizeof(struct stackwell_row));
	assert(table_is_valid(table) && request->file <= fake->nr_files);
	fake->files[request->file].nr_tables++;
	free(table);
}

static inline int fake_request(const struct sampler *sampler, unsigned long command, void *argument)
{
	struct fake_device *fake = (struct fake_device *)sampler;
	struct stackwell_space *space = argument;
	struct stackwell_file *file = argument;

	if (command == STACKWELL_IOC_FILE && file->id && file->id <= fake->nr_files)
		return fake_describe_file(fake, file);
	if (command == STACKWELL_IOC_LOAD_TABLE) {
		fake_load_table(fake, argument);
		return 0;
	}
	if (command == STACKWELL_IOC_SPACE && space->id == FAKE_SPACE) {
		memcpy(fake_pointer(space->mappings), fake->mappings,
		       MIN(space->count, fake->nr_mappings) * sizeof(fake->mappings[0]));
		space->count = fake->nr_mappings;
		return 0;
	}
	errno = ENOENT;
	return -1;
}

static inline struct fake_device *fake_device_create(void)
{
	struct fake_device *fake = mmap(NULL, sizeof(*fake), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	u8 *data = mmap(NULL, 2 * FAKE_RING_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int ring = memfd_create("ring", 0);

	assert(fake != MAP_FAILED && data != MAP_FAILED);
	for (size_t at = 0; at <= FAKE_RING_SIZE; at += FAKE_RING_SIZE) {
		if (ftruncate(ring, FAKE_RING_SIZE) ||
		    mmap(data + at, FAKE_RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 ring, 0) == MAP_FAILED)
			abort();
	}
	close(ring);
	sem_init(&fake->answer, true, 0);
	fake->ring = (struct ring){ .control = &fake->control, .data = data };
	fake->sampler = (struct sampler){
		.fd = -1,
		.request = fake_request,
		.info.max_contexts = 8,
		.config = { .max_stack = STACKWELL_MAX_STACK_LIMIT, .ring_size = FAKE_RING_SIZE },
		.rings = { .items = &fake->ring, .count = 1 },
	};
	return fake;
}

/* Returns its id. */
static inline u32 fake_add_file(struct fake_device *fake, const char *path)
{
	assert(fake->nr_files + 1 < FAKE_MAX_FILES);
	snprintf(fake->files[++fake->nr_files].path, PATH_MAX, "%s", path);
	return fake->nr_files;
}

static inline u64 fake_frame(u32 file, u64 offset)
{
	return STACKWELL_FRAME_IN_FILE | (u64)file << STACKWELL_FRAME_OFFSET_BITS | offset;
}

/* Records must be whole by the next drain. */
static inline void fake_write(struct fake_device *fake, const void *bytes, size_t size)
{
	assert(fake->control.head - fake->control.tail + size <= FAKE_RING_SIZE);
	memcpy((u8 *)fake->ring.data + fake->control.head % FAKE_RING_SIZE, bytes, size);
	fake->control.head += size;
}

#endif
