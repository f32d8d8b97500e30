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

u32 activity_interval(const struct activity *activity, const struct activity_cell *cell)
{
	return (cell->key - activity->first) & INTERVAL_MASK;
}

/* Makes each @factor intervals one, and so too the cells that then have the same key. */
static void merge_cells(struct activity *activity, u64 factor)
{
	struct activity_cell *cells = activity->cells.items;
	u64 first = activity->first / factor;
	size_t count = 0;

	/* Counted from the first, the intervals sort in order. */
	for (size_t i = 0; i < activity->cells.count; i++) {
		u64 number = (activity->first + activity_interval(activity, &cells[i])) / factor;

		cells[i].key = (cells[i].key & ~(u64)INTERVAL_MASK) | (number - first);
	}
	sort_by_address(cells, activity->cells.count, sizeof(*cells));
	for (size_t i = 0; i < activity->cells.count; i++) {
		struct activity_cell cell = cells[i];

		cell.key = (cell.key & ~(u64)INTERVAL_MASK) | ((cell.key + first) & INTERVAL_MASK);
		if (count && cells[count - 1].key == cell.key) {
			cells[count - 1].weight += cell.weight;
			cells[count - 1].count += cell.count;
		} else {
			cells[count++] = cell;
		}
	}
	activity->cells.count = count;
	activity->intervals.step *= factor;
	activity->first = first;
	activity->last /= factor;
}

static void lengthen_intervals(struct activity *activity)
{
	merge_cells(activity,
		    round_step_after(activity->intervals.step) / activity->intervals.step);
}

static void reach(struct activity *activity, u64 moment)
{
	if (!activity->intervals.step) {
		activity->intervals = intervals_at(moment, SHORTEST_ROUND_STEP);
		activity->first = activity->last = interval_of(&activity->intervals, moment);
	}
	for (;; lengthen_intervals(activity)) {
		u64 number = interval_of(&activity->intervals, moment);
		u64 first = MIN(activity->first, number), last = MAX(activity->last, number);

		if (last - first < MAX_INTERVALS) {
			activity->first = first;
			activity->last = last;
			return;
		}
	}
}

/* Samples come nearly in order of time, so most belong to their stack's latest cell. */
static void add_cell(struct activity *activity, u32 stack, struct activity_cell cell)
{
	struct activity_cell *cells = activity->cells.items;
	u32 *latest;

	while (activity->latest.count <= stack)
		*vector_push(&activity->latest) = 0;
	latest = &activity->latest.items[stack];
	if (*latest < activity->cells.count && cells[*latest].key == cell.key) {
		cells[*latest].weight += cell.weight;
		cells[*latest].count += cell.count;
	} else {
		*latest = activity->cells.count;
		*vector_push(&activity->cells) = cell;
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

static void add_sample(struct activity *activity, const struct profile *profile, struct sample rest,
		       u32 node)
{
	const struct stream *stream = &profile->stream;
	struct activity_cell cell = { .count = 1 };

	reach(activity,
	      moment_of(stream->anchor, time_spans_from(&stream->times, rest.time).first));
	if (rest.kind != STACKWELL_KIND_EVENT)
		reach(activity, moment_of(stream->anchor, last_time(stream, &rest)));
	do {
		u64 number = intervals_take(&activity->intervals, stream, &rest, &cell.weight);

		number = MAX(MIN(number, activity->last), activity->first);
		cell.key = (u64)node << INTERVAL_BITS | (number & INTERVAL_MASK);
		add_cell(activity, profile->tree.nodes.items[node].stack, cell);
		cell.count = 0;
	} while (rest.weight);
}

static size_t most_cells(const struct tree *tree)
{
	return MAX(MAX_CELLS, MAX_CELLS_PER_STACK * tree->stacks.count);
}

static void shrink(struct activity *activity, const struct tree *tree)
{
	merge_cells(activity, 1);
	while (activity->cells.count > most_cells(tree))
		lengthen_intervals(activity);
}

int activity_load(struct activity *activity, struct profile *profile)
{
	const struct stream *stream = &profile->stream;
	int result;

	while ((result = profile_next(profile)) > 0) {
		const u32 *nodes = profile_add_batch(profile);

		for (size_t i = 0; i < stream->samples.count; i++) {
			add_sample(activity, profile, stream->samples.items[i], nodes[i]);
			if (thread_is_idle(stream_thread(stream, stream->samples.items[i].thread)))
				add_sample(activity, profile, stream->samples.items[i], IDLE_NODE);
			if (activity->cells.count > most_cells(&profile->tree) * 3 / 2)
				shrink(activity, &profile->tree);
		}
	}
	vector_free(&activity->latest);
	shrink(activity, &profile->tree);
	while (stream->summary.show == SHOW_CPU &&
	       activity->last - activity->first >=
		       MAX(FEW_INTERVALS, stream->summary.samples / ENOUGH_SAMPLES))
		lengthen_intervals(activity);
	return result;
}

size_t activity_cells(const struct activity *activity, u32 node, const struct activity_cell **cells)
{
	const struct activity_cell *all = activity->cells.items;
	u64 key = (u64)node << INTERVAL_BITS;
	size_t first =
		node ? count_up_to_address(all, activity->cells.count, sizeof(*all), key - 1) : 0;

	*cells = all + first;
	return count_up_to_address(all, activity->cells.count, sizeof(*all), key | INTERVAL_MASK) -
	       first;
}
