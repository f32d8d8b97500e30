// SPDX-License-Identifier: GPL-2.0
#include "symbols/kernel/history.h"

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sort.h"

#define RING_SIZE (16 << 10)
#define MAX_ANNOUNCEMENTS 8192
/* A program is announced as removed while a CPU may still be in it. */
#define LINGERING_NS (100 * NSEC_PER_MSEC)

/* PERF_RECORD_KSYMBOL. Its last eight bytes, after the name, are the time. */
struct symbol_record {
	struct perf_event_header header;
	u64 address;
	u32 size;
	u16 type;
	u16 flags;
	char name[1024];
};

/* The mapping keeps the event open. */
static void listen_to(struct kernel_history *history, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.ksymbol = true,
	};
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring;

	if (fd < 0)
		return;
	ring = mmap(NULL, history->mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED)
		*vector_push(&history->rings) = ring;
}

void kernel_history_listen(struct kernel_history *history)
{
	long page = sysconf(_SC_PAGESIZE), nr_cpus = sysconf(_SC_NPROCESSORS_CONF);

	history->mapping_size = page + MAX(page, RING_SIZE);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		listen_to(history, cpu);
}

static void forget_until(struct kernel_history *history, u64 time)
{
	struct announcement *all = history->all.items;
	size_t kept = 0;

	for (size_t i = 0; i < history->all.count; i++) {
		if (all[i].time > time)
			all[kept++] = all[i];
		else
			free(all[i].name);
	}
	history->all.count = kept;
}

void kernel_history_stop(struct kernel_history *history)
{
	while (history->rings.count)
		munmap(history->rings.items[--history->rings.count], history->mapping_size);
}

static void copy_out(void *to, const struct perf_event_mmap_page *ring, u64 at, size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	size_t offset = at % ring->data_size, first = MIN(size, ring->data_size - offset);

	memcpy(mempcpy(to, data + offset, first), data, size - first);
}

static void add_record(struct kernel_history *history, const struct symbol_record *record)
{
	size_t name_size = record->header.size - offsetof(struct symbol_record, name) - sizeof(u64);
	struct announcement *added;

	if (record->header.type != PERF_RECORD_KSYMBOL || name_size > sizeof(record->name) - 8)
		return;
	added = vector_push(&history->all);
	*added = (struct announcement){
		.start = record->address,
		.size = record->size,
		.is_removal = record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
		.name = xstrndup(record->name, name_size),
	};
	memcpy(&added->time, record->name + name_size, sizeof(added->time));
	history->largest = MAX(history->largest, added->size);
}

/* Returns false if announcements may have found no room. */
static bool read_ring(struct kernel_history *history, struct perf_event_mmap_page *ring)
{
	u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), at = ring->data_tail;
	struct symbol_record record;
	bool is_whole = head - at + sizeof(record) < ring->data_size;

	for (; at < head; at += record.header.size) {
		copy_out(&record, ring, at, sizeof(record.header));
		if (record.header.size < sizeof(record.header))
			break;
		copy_out(&record, ring, at, MIN(record.header.size, sizeof(record)));
		add_record(history, &record);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	return is_whole;
}

static u64 middle_time(const struct kernel_history *history)
{
	AUTO_FREE u64 *times = xcalloc(history->all.count, sizeof(*times));

	for (size_t i = 0; i < history->all.count; i++)
		times[i] = history->all.items[i].time;
	sort_by_address(times, history->all.count, sizeof(*times));
	return times[history->all.count / 2];
}

void kernel_history_update(struct kernel_history *history)
{
	size_t before = history->all.count;
	bool is_whole = true;

	history->updated_at = now_ns();
	for (size_t i = 0; i < history->rings.count; i++)
		is_whole &= read_ring(history, history->rings.items[i]);
	if (history->all.count == before && is_whole)
		return;
	/* After a gap, any of the code may have been replaced. */
	if (!is_whole)
		forget_until(history, UINT64_MAX);
	while (history->all.count > MAX_ANNOUNCEMENTS)
		forget_until(history, middle_time(history));
	sort_by_address(history->all.items, history->all.count, sizeof(struct announcement));
}

const struct announcement *kernel_history_find(struct kernel_history *history, u64 address,
					       u64 time)
{
	const struct announcement *before = NULL, *after = NULL;
	size_t begun;

	if (time > history->updated_at)
		kernel_history_update(history);
	begun = count_up_to_address(history->all.items, history->all.count,
				    sizeof(struct announcement), address);
	while (begun && address - history->all.items[--begun].start < history->largest) {
		const struct announcement *each = &history->all.items[begun];

		if (address - each->start >= each->size)
			continue;
		if (each->time <= time && (!before || each->time > before->time))
			before = each;
		if (each->time > time && (!after || each->time < after->time))
			after = each;
	}
	if (before && (!before->is_removal || time - before->time < LINGERING_NS))
		return before;
	/* Code that was there before the recording is announced only when it goes. */
	return after && after->is_removal ? after : NULL;
}
