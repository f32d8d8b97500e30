// SPDX-License-Identifier: GPL-2.0
#include "profile/activity.h"

#include "base/sort.h"

/* A day, by the minute. */
#define MAX_INTERVALS 1441
#define INTERVAL_BITS 11
#define INTERVAL_MASK ((1U << INTERVAL_BITS) - 1)
/* The most cells is the larger of these. */
#define MAX_CELLS 1000000
#define MAX_CELLS_PER_STACK 8
/* Intervals with fewer samples than this on average show only chance, unless they are few. */
#define ENOUGH_SAMPLES 8
#define FEW_INTERVALS 50

u32 activity_interval(const struct activity_grid *grid, const struct activity_cell *cell)
{
	return (cell->key - grid->first) & INTERVAL_MASK;
}

/* Makes each @factor intervals one, and so too the cells that then have the same key. */
static void merge_cells(struct activity_grid *grid, u64 factor)
{
	struct activity_cell *cells = grid->cells.items;
	u64 first = grid->first / factor;
	size_t count = 0;

	/* Counted from the first, the intervals sort in order. */
	for (size_t i = 0; i < grid->cells.count; i++) {
		u64 number = (grid->first + activity_interval(grid, &cells[i])) / factor;

		cells[i].key = (cells[i].key & ~(u64)INTERVAL_MASK) | (number - first);
	}
	sort_by_address(cells, grid->cells.count, sizeof(*cells));
	for (size_t i = 0; i < grid->cells.count; i++) {
		struct activity_cell cell = cells[i];

		cell.key = (cell.key & ~(u64)INTERVAL_MASK) | ((cell.key + first) & INTERVAL_MASK);
		if (count && cells[count - 1].key == cell.key) {
			cells[count - 1].weight += cell.weight;
			cells[count - 1].count += cell.count;
		} else {
			cells[count++] = cell;
		}
	}
	grid->cells.count = count;
	grid->intervals.step *= factor;
	grid->first = first;
	grid->last /= factor;
}

static void lengthen_intervals(struct activity_grid *grid)
{
	merge_cells(grid, round_step_after(grid->intervals.step) / grid->intervals.step);
}

static void reach(struct activity_grid *grid, u64 moment)
{
	if (!grid->intervals.step) {
		grid->intervals = intervals_at(moment, SHORTEST_ROUND_STEP);
		grid->first = grid->last = interval_of(&grid->intervals, moment);
	}
	for (;; lengthen_intervals(grid)) {
		u64 number = interval_of(&grid->intervals, moment);
		u64 first = MIN(grid->first, number), last = MAX(grid->last, number);

		if (last - first < MAX_INTERVALS) {
			grid->first = first;
			grid->last = last;
			return;
		}
	}
}

/* Samples come nearly in order of time, so most belong to their row's latest cell. */
static void add_cell(struct activity_grid *grid, u32 slot, struct activity_cell cell)
{
	struct activity_cell *cells = grid->cells.items;
	u32 *latest;

	while (grid->latest.count <= slot)
		*vector_push(&grid->latest) = 0;
	latest = &grid->latest.items[slot];
	if (*latest < grid->cells.count && cells[*latest].key == cell.key) {
		cells[*latest].weight += cell.weight;
		cells[*latest].count += cell.count;
	} else {
		*latest = grid->cells.count;
		*vector_push(&grid->cells) = cell;
	}
}

/* Where a sample's time ends, which for a wait may be past a gap in the selected spans. */
static u64 last_time(const struct stream *stream, const struct sample *sample)
{
	struct time_span span = time_spans_from(&stream->times, sample->time);
	u64 left = sample->kind == STACKWELL_KIND_EVENT ? 0 : MAX(sample->weight, 1) - 1;

	while (left > span.last - span.first && span.last + 1) {
		left -= span.last - span.first + 1;
		span = time_spans_from(&stream->times, span.last + 1);
	}
	return span.first + MIN(left, span.last - span.first);
}

/* @slot stands for @row too, and is a smaller number. */
static void add_sample(struct activity_grid *grid, const struct stream *stream, struct sample rest,
		       u32 row, u32 slot)
{
	struct activity_cell cell = { .count = 1 };

	reach(grid, moment_of(stream->anchor, time_spans_from(&stream->times, rest.time).first));
	if (rest.kind != STACKWELL_KIND_EVENT)
		reach(grid, moment_of(stream->anchor, last_time(stream, &rest)));
	do {
		u64 number = intervals_take(&grid->intervals, stream, &rest, &cell.weight);

		number = MAX(MIN(number, grid->last), grid->first);
		cell.key = (u64)row << INTERVAL_BITS | (number & INTERVAL_MASK);
		add_cell(grid, slot, cell);
		cell.count = 0;
	} while (rest.weight);
}

static size_t most_cells(const struct tree *tree)
{
	return MAX(MAX_CELLS, MAX_CELLS_PER_STACK * tree->stacks.count);
}

static void shrink(struct activity_grid *grid, const struct tree *tree)
{
	merge_cells(grid, 1);
	while (grid->cells.count > most_cells(tree))
		lengthen_intervals(grid);
}

static void finish(struct activity *activity, const struct profile *profile)
{
	const struct summary *summary = &profile->stream.summary;
	struct activity_grid *totals = &activity->totals;

	vector_free(&activity->stacks.latest);
	merge_cells(totals, 1);
	while (summary->show == SHOW_CPU &&
	       totals->last - totals->first >=
		       MAX(FEW_INTERVALS, summary->samples / ENOUGH_SAMPLES))
		lengthen_intervals(totals);
	shrink(&activity->stacks, &profile->tree);
	while (activity->stacks.intervals.step < totals->intervals.step)
		lengthen_intervals(&activity->stacks);
}

int activity_load(struct activity *activity, struct profile *profile)
{
	const struct stream *stream = &profile->stream;
	const struct tree *tree = &profile->tree;
	int result;

	while ((result = profile_next(profile)) > 0) {
		const u32 *nodes = profile_add_batch(profile);

		for (size_t i = 0; i < stream->samples.count; i++) {
			const struct sample *sample = &stream->samples.items[i];
			u32 total = thread_is_idle(stream_thread(stream, sample->thread)) ?
					    TOTAL_IDLE :
					    TOTAL_BUSY;

			add_sample(&activity->totals, stream, *sample, total, total);
			add_sample(&activity->stacks, stream, *sample, nodes[i],
				   tree->nodes.items[nodes[i]].stack);
			if (activity->totals.cells.count > MAX_CELLS / 10)
				merge_cells(&activity->totals, 1);
			if (activity->stacks.cells.count > most_cells(tree) * 3 / 2)
				shrink(&activity->stacks, tree);
		}
	}
	finish(activity, profile);
	return result;
}

size_t activity_cells(const struct activity_grid *grid, u32 row, const struct activity_cell **cells)
{
	const struct activity_cell *all = grid->cells.items;
	u64 key = (u64)row << INTERVAL_BITS;
	size_t first = row ? count_up_to_address(all, grid->cells.count, sizeof(*all), key - 1) : 0;

	*cells = all + first;
	return count_up_to_address(all, grid->cells.count, sizeof(*all), key | INTERVAL_MASK) -
	       first;
}
