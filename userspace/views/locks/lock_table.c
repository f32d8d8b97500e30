// SPDX-License-Identifier: GPL-2.0
#include "views/locks/locks.h"

#include <stdint.h>
#include <string.h>

#include "profile/recursion.h"

#define SEVERAL "(several)"

struct loader {
	struct lock_table *table;
	struct profile *profile;
	struct intern_set row_keys;
	struct map stacks; /* from a row and a node to a place in the row's stacks */
	struct intern_set locks;
	VECTOR(struct lock_release) releases;

	/* These hold for one epoch. */
	struct map site_numbers;
	VECTOR(struct lock_site) sites;
};

static const struct lock_site *find_site(struct loader *loader, const struct sample *sample)
{
	bool is_futex = sample->kind == STACKWELL_KIND_FUTEX;
	u64 how = (u64)sample->detail << 16 | is_futex << 8 |
		  (is_futex ? sample->user_end : sample->kernel_end);
	u32 *number = map_slot(&loader->site_numbers, how,
			       is_futex ? sample->user_stack : sample->kernel_stack);

	if (!*number) {
		*vector_push(&loader->sites) = lock_site_of(&loader->profile->stream.epoch, sample);
		*number = loader->sites.count;
	}
	return &loader->sites.items[*number - 1];
}

/* An address means something only until its machine restarts, and a futex's only in its process. */
static u32 lock_number(struct loader *loader, const struct sample *sample)
{
	const struct stream *stream = &loader->profile->stream;
	u64 process = stream_thread(stream, sample->thread)->pid + 1ULL;
	const u64 key[] = { stream->boot, sample->address,
			    sample->kind == STACKWELL_KIND_FUTEX ? process : 0 };

	return intern(&loader->locks, key, sizeof(key));
}

static u32 row_number(struct loader *loader, const struct sample *sample,
		      const struct lock_site *site, const struct thread *thread, const char *cgroup)
{
	u64 boot = loader->profile->stream.boot;
	bool is_by_lock = loader->table->grouping == LOCKS_BY_LOCK;
	const u64 keys[][2] = {
		[LOCKS_BY_CALLER] = { (uintptr_t)site->caller, (uintptr_t)site->type },
		[LOCKS_BY_THREAD] = { boot, thread->tid },
		[LOCKS_BY_LOCK] = { is_by_lock ? lock_number(loader, sample) : 0 },
		[LOCKS_BY_CGROUP] = { (uintptr_t)cgroup },
	};

	return intern(&loader->row_keys, keys[loader->table->grouping], sizeof(keys[0]));
}

/* Reading and writing the same lock make "rwsem", from "rwsem:R" and "rwsem:W". */
static const char *common_type(struct frame_table *frames, const char *first, const char *second)
{
	size_t length = strcspn(first, ":");

	if (length != strcspn(second, ":") || strncmp(first, second, length) != 0)
		return SEVERAL;
	return intern_text(&frames->strings, first, length);
}

static void add_stack(struct loader *loader, struct lock_row *row, u32 node, struct tally tally)
{
	u32 *place = map_slot(&loader->stacks, row->first_seen, node);

	if (!*place) {
		*vector_push(&row->stacks) = (struct stack){ .node = node };
		*place = row->stacks.count;
	}
	tally_add(&row->stacks.items[*place - 1].tally, &tally);
}

static struct lock_row *find_row(struct loader *loader, const struct sample *sample,
				 const struct lock_site *site)
{
	struct profile *profile = loader->profile;
	const struct thread *thread =
		stream_thread(&profile->stream,
			      loader->table->of_holders ? sample->waker.thread : sample->thread);
	const char *cgroup =
		loader->table->grouping == LOCKS_BY_CGROUP ?
			frames_string(&profile->frames, thread->cgroup ?: UNKNOWN_CGROUP) :
			NULL;
	u32 number = row_number(loader, sample, site, thread, cgroup);
	struct lock_row *row;

	if (number > loader->table->rows.count)
		*vector_push(&loader->table->rows) = (struct lock_row){
			.type = site->type,
			.caller = site->caller,
			.symbol = lock_symbol_of(&profile->stream.epoch, sample),
			.address = sample->address,
			.tid = thread->tid,
			.cgroup = cgroup,
			.first_seen = number,
		};
	row = &loader->table->rows.items[number - 1];
	/* A thread is known by the name that it took last. */
	if (loader->table->grouping == LOCKS_BY_THREAD) {
		row->comm = frames_string(&profile->frames, thread->comm);
		if (thread->name)
			row->thread = frames_string(&profile->frames, thread->name);
		loader->table->has_thread_names |= thread->name != NULL;
	}
	if (row->type != site->type)
		row->type = common_type(&profile->frames, row->type, site->type);
	if (row->caller != site->caller)
		row->caller = SEVERAL;
	row->has_several_locks |= row->address != sample->address;
	return row;
}

static void add_wait(struct loader *loader, const struct sample *sample)
{
	const struct lock_site *site = find_site(loader, sample);
	struct lock_table *table = loader->table;
	struct lock_site holder = *site;
	struct sample shown = *sample;
	struct lock_row *row;
	u32 node = 0;

	if (site->is_idle && !table->with_idle) {
		table->nr_idle++;
		table->idle_ns += sample->weight;
		return;
	}
	table->nr_unfinished += !!(sample->flags & STACKWELL_SAMPLE_UNFINISHED);
	if (table->of_holders) {
		holder.caller = lock_holder_of(&loader->profile->stream.epoch, sample);
		shown = sample_of_waker(*sample);
	}
	shown.waker = (struct waker){ 0 };
	row = find_row(loader, sample, &holder);
	row->knows_acquired |= sample->kind == STACKWELL_KIND_LOCK;
	row->numbers[LOCK_CONTENDED]++;
	row->numbers[LOCK_ACQUIRED] += !!(sample->flags & STACKWELL_SAMPLE_ACQUIRED);
	row->numbers[LOCK_TOTAL] += sample->weight;
	row->numbers[LOCK_AVERAGE] = row->numbers[LOCK_TOTAL] / row->numbers[LOCK_CONTENDED];
	if (table->with_stacks || table->waits.nr_longest)
		node = profile_add(loader->profile, &shown);
	if (table->with_stacks)
		add_stack(loader, row, node,
			  (struct tally){ .count = 1, .weight = sample->weight });
	waits_add(&table->waits, loader->profile, &shown, node, row->first_seen);
	if (table->of_holders && sample->waker.kind == WAKER_THREAD && !site->is_idle)
		*vector_push(&loader->releases) = (struct lock_release){
			.start = sample->time,
			.end = sample->time + sample->weight,
			.lock = lock_number(loader, sample),
			.row = row->first_seen,
			.node = node,
		};
}

/*
 * Of those who queue behind a slow holder, it wakes one, and the others wake each other. So a
 * release is given the waiting that went on while its thread held the lock, not the wait it ended.
 */
static void move_blame(struct loader *loader)
{
	lock_releases_blame(loader->releases.items, loader->releases.count);
	for (size_t i = 0; i < loader->releases.count; i++) {
		const struct lock_release *release = &loader->releases.items[i];
		struct lock_row *row = &loader->table->rows.items[release->row - 1];
		u64 change = release->blame - (release->end - release->start);

		row->numbers[LOCK_TOTAL] += change;
		if (loader->table->with_stacks)
			add_stack(loader, row, release->node, (struct tally){ .weight = change });
	}
}

static void measure_rows(struct lock_table *table)
{
	waits_finish(&table->waits);
	for (size_t i = 0; i < table->rows.count; i++) {
		struct lock_row *row = &table->rows.items[i];
		u64 figures[NR_WAIT_FIGURES];

		waits_measure_owner(&table->waits, row->first_seen, figures);
		row->numbers[LOCK_MEDIAN] = figures[WAITS_MEDIAN];
		row->numbers[LOCK_P99] = figures[WAITS_P99];
		row->numbers[LOCK_MAX] = figures[WAITS_MAX];
	}
}

/* Folds the tree, and merges those of each row's stacks that differed only in their depth. */
static void fold_stacks(struct loader *loader)
{
	struct lock_table *table = loader->table;
	AUTO_FREE frame_list nodes = { 0 };
	size_t next = 0;

	for (size_t i = 0; i < table->rows.count; i++) {
		for (size_t j = 0; j < table->rows.items[i].stacks.count; j++)
			*vector_push(&nodes) = table->rows.items[i].stacks.items[j].node;
	}
	recursion_fold(&loader->profile->tree, &loader->profile->frames, nodes.items, nodes.count);
	map_clear(&loader->stacks);
	for (size_t i = 0; i < table->rows.count; i++) {
		struct lock_row *row = &table->rows.items[i];
		size_t count = row->stacks.count;

		row->stacks.count = 0;
		for (size_t j = 0; j < count && next < nodes.count; j++)
			add_stack(loader, row, nodes.items[next++], row->stacks.items[j].tally);
	}
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return compare_numbers(b->tally.weight, a->tally.weight) ?:
								   compare_numbers(a->node, b->node);
}

static int compare_rows(const void *left, const void *right, void *table)
{
	enum lock_column key = ((const struct lock_table *)table)->sort_key;
	const struct lock_row *a = left, *b = right;
	int result;

	if (key < LOCK_NUMBER_COLUMNS)
		result = compare_numbers(b->numbers[key], a->numbers[key]);
	else
		result = key == LOCK_TYPE ? strcmp(a->type, b->type) : strcmp(a->caller, b->caller);
	if (!result)
		result = compare_numbers(b->numbers[LOCK_TOTAL], a->numbers[LOCK_TOTAL]);
	return result ?: compare_numbers(a->first_seen, b->first_seen);
}

static void sort_table(struct lock_table *table)
{
	for (size_t i = 0; table->with_stacks && i < table->rows.count; i++) {
		struct lock_row *row = &table->rows.items[i];

		qsort(row->stacks.items, row->stacks.count, sizeof(struct stack), compare_stacks);
	}
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct lock_row), compare_rows,
			table);
}

int lock_table_load(struct lock_table *table, struct profile *profile)
{
	static struct loader loader;
	const struct stream *stream = &profile->stream;
	int result;

	loader = (struct loader){ .table = table, .profile = profile };
	while ((result = profile_next(profile)) > 0) {
		if (stream->epoch.batch.starts_epoch) {
			map_clear(&loader.site_numbers);
			loader.sites.count = 0;
		}
		for (size_t i = 0; i < stream->samples.count; i++)
			add_wait(&loader, &stream->samples.items[i]);
	}
	move_blame(&loader);
	if (table->with_stacks && selection_folds(stream->epoch.selection, true))
		fold_stacks(&loader);
	measure_rows(table);
	sort_table(table);
	return result;
}
