// SPDX-License-Identifier: GPL-2.0
#include "symbols/jit/process.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/message.h"
#include "base/safe_open.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/jit/files.h"
#include "symbols/jit/map_finder.h"

#define MAX_ADDRESSES (1U << 18)
#define MAX_WRITTEN (1U << 17)
#define MAX_JITDUMPS 8

struct sampled {
	u64 address;
	bool is_fresh; /* sampled since the files were last searched */
	bool is_named;
	bool was_named; /* before the present search */
	bool was_replaced;
	bool has_untimed_load; /* in the present search */
};

/* An entry of a file that has been given to the output. */
struct written {
	u64 since;
	u32 edition;
};

struct jit_file {
	int fd;
	struct stat seen; /* when it was last searched */
	bool has_warned;
};

struct jit_process {
	u64 image;
	struct map_finder finder;
	struct jit_file map; /* open only during a search: it may be replaced */
	VECTOR(struct jit_file) dumps;
	bool has_files;
	bool has_warned_of_clock;
	u64 map_checked; /* CLOCK_MONOTONIC: what the map did not have then came later */

	VECTOR(struct sampled) addresses;
	bool has_fresh; /* some address is fresh, and they may be out of order */
	bool has_forgotten; /* unnamed addresses were dropped, so the last search takes all code */
	VECTOR(struct written) written;
	struct map written_by_hash;
};

struct search {
	struct jit_process *process;
	const struct jit_output *output;
	bool last;
	bool is_in_jitdump;
	u64 now;
	struct sampled *first; /* the addresses that the entry at hand covers */
	struct sampled *end;
};

struct jit_process *jit_process_create(int pid, u64 image, u64 recording_began, u64 sampled_at)
{
	struct jit_process *process = xcalloc(1, sizeof(*process));

	process->image = image;
	map_finder_init(&process->finder, pid, recording_began, sampled_at);
	return process;
}

void jit_process_destroy(struct jit_process *process)
{
	for (size_t i = 0; i < process->dumps.count; i++)
		close(process->dumps.items[i].fd);
	if (process->finder.tmp >= 0)
		close(process->finder.tmp);
	vector_free(&process->dumps);
	vector_free(&process->addresses);
	vector_free(&process->written);
	map_free(&process->written_by_hash);
	free(process);
}

void jit_process_add_jitdump(struct jit_process *process, int fd, const char *path)
{
	struct jit_file dump = { .fd = fd >= 0 ? fd :
						 map_finder_open_jitdump(&process->finder, path) };
	bool is_new = !fstat(dump.fd, &dump.seen) && S_ISREG(dump.seen.st_mode);

	for (size_t i = 0; i < process->dumps.count; i++)
		is_new &= !is_same_file(&process->dumps.items[i].seen, &dump.seen);
	dump.seen.st_size = -1;
	if (is_new && process->dumps.count < MAX_JITDUMPS)
		*vector_push(&process->dumps) = dump;
	else if (dump.fd >= 0)
		close(dump.fd);
}

/* Sorts, and leaves the first of each address, which knows its past. */
static void tidy_addresses(struct jit_process *process)
{
	struct sampled *all = process->addresses.items;
	size_t kept = 0;

	sort_by_address(all, process->addresses.count, sizeof(*all));
	for (size_t i = 0; i < process->addresses.count; i++) {
		if (kept && all[kept - 1].address == all[i].address)
			all[kept - 1].is_fresh = true;
		else
			all[kept++] = all[i];
	}
	process->addresses.count = kept;
}

/* Keeps at most @room. Most named ones go: they are found again if they are sampled again. */
static void forget_addresses(struct jit_process *process, size_t room)
{
	struct sampled *all = process->addresses.items;
	size_t kept = 0;

	tidy_addresses(process);
	for (size_t i = 0; i < process->addresses.count; i++) {
		bool lacks_name = !all[i].is_named || all[i].is_fresh;

		if (kept == room)
			process->has_forgotten |= lacks_name;
		else if (lacks_name || all[i].was_replaced)
			all[kept++] = all[i];
	}
	process->addresses.count = kept;
}

size_t jit_process_size(const struct jit_process *process)
{
	return process->addresses.capacity * sizeof(struct sampled) +
	       process->written.capacity * sizeof(struct written) +
	       process->written_by_hash.capacity * sizeof(struct map_entry);
}

void jit_process_shrink(struct jit_process *process, size_t size)
{
	if (jit_process_size(process) <= size)
		return;
	vector_free(&process->written);
	map_free(&process->written_by_hash);
	forget_addresses(process, MAX(size / sizeof(struct sampled), 1));
	vector_trim(&process->addresses);
}

void jit_process_take_all(struct jit_process *process)
{
	process->has_forgotten = true;
}

void jit_process_add_address(struct jit_process *process, u64 address)
{
	if (process->addresses.count >= MAX_ADDRESSES)
		forget_addresses(process, MAX_ADDRESSES / 4 * 3);
	*vector_push(&process->addresses) =
		(struct sampled){ .address = address, .is_fresh = true };
	process->has_fresh = true;
}

static bool covers_samples(void *context, u64 start, u64 size)
{
	struct search *search = context;
	struct sampled *all = search->process->addresses.items;
	size_t count = search->process->addresses.count;

	search->end = all + count_up_to_address(all, count, sizeof(*all), start + size - 1);
	search->first = search->end;
	while (search->first > all && search->first[-1].address >= start)
		search->first--;
	return search->first < search->end || (search->last && search->process->has_forgotten);
}

/*
 * Where a file has no times, its order decides: a line's number is earlier than any sample. But
 * a line that appears over code which has been named was not there when we last looked, and the
 * samples before that keep the old name.
 */
static u64 since_of(const struct search *search, const struct jit_entry *entry)
{
	const struct jit_process *process = search->process;

	if (entry->time)
		return entry->time;
	if (entry->is_unfinished)
		return 0;
	for (const struct sampled *at = search->first; at < search->end; at++) {
		if (!process->dumps.count && (at->was_named || at->was_replaced))
			return process->map_checked + entry->number;
	}
	return entry->number;
}

static struct written *written_for(struct search *search, const struct jit_entry *entry)
{
	struct jit_process *process = search->process;
	u64 hash = hash_text(entry->name, entry->start ^ entry->size << 48);
	u32 *number;

	if (process->written.count == MAX_WRITTEN) {
		process->written.count = 0;
		map_clear(&process->written_by_hash);
	}
	number = map_slot(&process->written_by_hash, hash, entry->number);
	if (!*number) {
		*vector_push(&process->written) = (struct written){ since_of(search, entry), 0 };
		*number = process->written.count;
	}
	return &process->written.items[*number - 1];
}

/* Without times, the last of a jitdump's loads at an address names all the samples there. */
static void note_untimed_load(const struct search *search)
{
	struct jit_process *process = search->process;

	for (struct sampled *at = search->first; at < search->end; at++) {
		if (at->has_untimed_load && !process->has_warned_of_clock) {
			warning("process %d has replaced code, and its jitdump has the processor's clock or none, so earlier samples may get the later name; have it use CLOCK_MONOTONIC, as by unsetting JITDUMP_USE_ARCH_TIMESTAMP",
				process->finder.pid);
			process->has_warned_of_clock = true;
		}
		at->has_untimed_load = true;
	}
}

static void write_entry(void *context, const struct jit_entry *entry)
{
	struct search *search = context;
	struct written *written;
	bool is_needed;

	if (entry->is_unfinished && !search->last)
		return;
	if (search->is_in_jitdump && !entry->time)
		note_untimed_load(search);
	written = written_for(search, entry);
	is_needed = !written->edition || (search->last && search->process->has_forgotten &&
					  written->edition != search->output->edition);
	for (struct sampled *at = search->first; at < search->end; at++) {
		is_needed |= at->is_fresh && written->edition != search->output->edition;
		at->is_named = true;
		at->was_replaced |= written->since > entry->number;
	}
	if (!is_needed)
		return;
	written->edition = search->output->edition;
	search->output->add(search->output->context, search->process->image, entry->start,
			    entry->size, written->since, entry->name);
}

/* Returns the number of a damaged entry, the first time that there is one; otherwise 0. */
static u64 search_file(struct search *search, struct jit_file *file,
		       u64 (*read_entries)(int fd, const struct jit_visitor *visitor))
{
	struct jit_visitor visitor = { covers_samples, write_entry, search };
	struct stat status;
	u64 damaged;

	search->process->has_files = true;
	if (fstat(file->fd, &status))
		return 0;
	if (!search->process->has_fresh && !search->last && is_same_file(&status, &file->seen) &&
	    status.st_size == file->seen.st_size &&
	    timespec_ns(&status.st_mtim) == timespec_ns(&file->seen.st_mtim))
		return 0;
	file->seen = status;
	damaged = read_entries(file->fd, &visitor);
	if (file->has_warned)
		return 0;
	file->has_warned = damaged;
	return damaged;
}

static void search_map(struct search *search)
{
	struct jit_process *process = search->process;
	u64 line;

	process->map.fd = map_finder_open(&process->finder);
	if (process->map.fd < 0)
		return;
	line = search_file(search, &process->map, perf_map_read);
	if (line)
		warning("%s of process %d is damaged: line %llu is not \"START SIZE NAME\"; such lines are skipped",
			process->finder.name, process->finder.pid, line);
	process->map_checked = search->now;
	close(process->map.fd);
}

void jit_process_update(struct jit_process *process, const struct jit_output *output, bool last)
{
	struct search search = {
		.process = process,
		.output = output,
		.last = last,
		.now = now_ns(),
	};

	if (!process->addresses.count && !process->has_forgotten)
		return;
	if (process->has_fresh)
		tidy_addresses(process);
	search_map(&search);
	search.is_in_jitdump = true;
	for (size_t i = 0; i < process->dumps.count; i++) {
		u64 record = search_file(&search, &process->dumps.items[i], jitdump_read);

		if (record)
			warning("the jitdump of process %d is damaged at record %llu; the rest is skipped",
				process->finder.pid, record);
	}
	for (size_t i = 0; i < process->addresses.count; i++) {
		process->addresses.items[i].is_fresh = false;
		process->addresses.items[i].has_untimed_load = false;
		process->addresses.items[i].was_named = process->addresses.items[i].is_named;
	}
	process->has_fresh = false;
}

enum jit_naming jit_process_naming(const struct jit_process *process)
{
	size_t unnamed = 0;

	if (!process->addresses.count)
		return JIT_NOT_SAMPLED;
	if (!process->has_files)
		return JIT_NO_NAMES;
	for (size_t i = 0; i < process->addresses.count; i++)
		unnamed += !process->addresses.items[i].is_named;
	return unnamed * 10 > process->addresses.count ? JIT_MANY_UNNAMED : JIT_NAMED;
}
