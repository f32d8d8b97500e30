// SPDX-License-Identifier: GPL-2.0
#include "profile/waits.h"

#include "base/sort.h"
#include "profile/recursion.h"

/* The leading bits of a length that choose its bin. */
#define PRECISION_BITS 8
/* In a key: the bin counts single samples, for the rows of states, and not whole waits. */
#define OF_SAMPLES (1ULL << 32)

typedef VECTOR(struct wait_bin) bin_list;

static void count_length(struct waits *waits, u64 key, u64 length)
{
	u32 shift = MAX(64 - __builtin_clzll(length | 1) - PRECISION_BITS, 0);
	u32 *number = map_slot(&waits->bin_of, key, shift << PRECISION_BITS | length >> shift);
	struct wait_bin *bin;

	if (!*number) {
		*vector_push(&waits->bins) = (struct wait_bin){ .key = key };
		*number = waits->bins.count;
	}
	bin = &waits->bins.items[*number - 1];
	bin->longest = MAX(bin->longest, length);
	bin->count++;
}

static int compare_waits(const void *first, const void *second)
{
	const struct wait *a = first, *b = second;

	return compare_numbers(b->length, a->length) ?: compare_numbers(a->start, b->start);
}

static void drop_shorter_waits(struct waits *waits)
{
	if (waits->longest.count)
		qsort(waits->longest.items, waits->longest.count, sizeof(struct wait),
		      compare_waits);
	waits->longest.count = MIN(waits->longest.count, waits->nr_longest);
}

static void end_wait(struct waits *waits, const struct wait *wait)
{
	if (!waits->nr_longest) {
		count_length(waits, wait->owner, wait->length);
		return;
	}
	*vector_push(&waits->longest) = *wait;
	if (waits->longest.count > 2 * waits->nr_longest)
		drop_shorter_waits(waits);
}

void waits_add(struct waits *waits, struct profile *profile, const struct sample *sample, u32 node,
	       u32 owner)
{
	const struct thread *thread = stream_thread(&profile->stream, sample->thread);
	struct wait wait = { sample->weight, sample->time,	 owner,
			     node,	     .pid = thread->pid, thread->tid };
	struct wait *latest;
	u32 *number;

	if (sample->kind == STACKWELL_KIND_EVENT)
		return;
	if (waits->nr_longest)
		wait.comm = frames_string(&profile->frames, thread->name ?: thread->comm);
	if (profile->stream.summary.show == SHOW_LOCK) {
		end_wait(waits, &wait);
		return;
	}
	if (!waits->nr_longest)
		count_length(waits, OF_SAMPLES | owner, wait.length);
	number = map_slot(&waits->latest_of, profile->stream.boot, thread->tid);
	if (!*number) {
		*vector_push(&waits->latest) = wait;
		*number = waits->latest.count;
		return;
	}
	latest = &waits->latest.items[*number - 1];
	if (sample->kind == STACKWELL_KIND_RUNNABLE &&
	    wait.start == latest->start + latest->length) {
		latest->length += wait.length;
		return;
	}
	end_wait(waits, latest);
	*latest = wait;
}

static void sort_bins(struct waits *waits)
{
	sort_by_address(waits->bins.items, waits->bins.count, sizeof(struct wait_bin));
}

void waits_finish(struct waits *waits)
{
	for (size_t i = 0; i < waits->latest.count; i++)
		end_wait(waits, &waits->latest.items[i]);
	vector_free(&waits->latest);
	map_free(&waits->latest_of);
	map_free(&waits->bin_of);
	drop_shorter_waits(waits);
	sort_bins(waits);
}

/* Adds the bins whose keys are from @first to @last to @taken, there with their lengths as keys. */
static void take_bins(const struct waits *waits, u64 first, u64 last, bin_list *taken)
{
	const struct wait_bin *bins = waits->bins.items;

	for (size_t i = count_up_to_address(bins, waits->bins.count, sizeof(*bins), last);
	     i-- && bins[i].key >= first;)
		*vector_push(taken) =
			(struct wait_bin){ bins[i].longest, bins[i].longest, bins[i].count };
}

static void measure(bin_list *bins, u64 figures[NR_WAIT_FIGURES])
{
	static const u64 percentiles[] = {
		[WAITS_MEDIAN] = 50, [WAITS_P99] = 99, [WAITS_MAX] = 100
	};
	u64 count = 0, seen = 0;
	size_t next = 0;

	sort_by_address(bins->items, bins->count, sizeof(struct wait_bin));
	for (size_t i = 0; i < bins->count; i++)
		count += bins->items[i].count;
	figures[WAITS_COUNT] = count;
	for (int figure = WAITS_MEDIAN; figure < NR_WAIT_FIGURES; figure++) {
		while (seen * 100 < count * percentiles[figure])
			seen += bins->items[next++].count;
		figures[figure] = next ? bins->items[next - 1].longest : 0;
	}
}

void waits_measure_owner(const struct waits *waits, u32 owner, u64 figures[NR_WAIT_FIGURES])
{
	AUTO_FREE bin_list taken = { 0 };

	take_bins(waits, owner, owner, &taken);
	measure(&taken, figures);
}

static void set_owner(struct wait_bin *bin, u32 owner)
{
	bin->key = (bin->key & OF_SAMPLES) | owner;
}

void waits_fold(struct waits *waits, struct profile *profile)
{
	AUTO_FREE u32 *nodes = xcalloc(waits->bins.count + 1, sizeof(*nodes));

	for (size_t i = 0; i < waits->bins.count; i++)
		nodes[i] = (u32)waits->bins.items[i].key;
	recursion_fold(&profile->tree, &profile->frames, nodes, waits->bins.count);
	for (size_t i = 0; i < waits->bins.count; i++)
		set_owner(&waits->bins.items[i], nodes[i]);
}

void waits_measure_rows(struct waits *waits, const struct tree *tree, struct row_table *table,
			bool of_children)
{
	/* In the order of a walk, a node and all under it have the places from first to last. */
	AUTO_FREE struct id_range *places = xcalloc(tree->nodes.count, sizeof(*places));
	AUTO_FREE bin_list taken = { 0 };
	u32 place = 0;

	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		if (walk.leaving)
			places[walk.node].last = place;
		else
			places[walk.node].first = ++place;
	}
	for (size_t i = 0; i < waits->bins.count; i++)
		set_owner(&waits->bins.items[i], places[(u32)waits->bins.items[i].key].first);
	sort_bins(waits);

	for (size_t i = 0; i < table->rows.count; i++) {
		struct row *row = &table->rows.items[i];
		u64 kind = row->is_wait_state ? OF_SAMPLES : 0;

		taken.count = 0;
		for (u32 link = of_children ? row->last_entry : row->last_leaf; link;
		     link = table->links.items[link].previous) {
			struct id_range range = places[table->links.items[link].node];

			take_bins(waits, kind | range.first,
				  kind | (of_children ? range.last : range.first), &taken);
		}
		measure(&taken, row->waits);
	}
}
