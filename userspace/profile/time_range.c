// SPDX-License-Identifier: GPL-2.0
#include "profile/time_range.h"

#include <stdint.h>

#include "base/message.h"
#include "base/sort.h"
#include "base/text.h"

/* Moves @value as far as @to lies from @from, but not below 0 or above @max. */
static u64 shifted(u64 value, u64 from, u64 to, u64 max)
{
	return to >= from ? value + MIN(to - from, max - value) : value - MIN(from - to, value);
}

u64 moment_of(struct time_anchor anchor, u64 time)
{
	return shifted(anchor.moment, anchor.time, time, LAST_MOMENT);
}

static void set_moment(struct time_bound *bound, u64 moment)
{
	*bound = (struct time_bound){ .type = TIME_MOMENT, .ns = moment };
}

static void settle_relative(struct time_bound *bound, struct time_span whole, bool is_end)
{
	u64 part = (u64)(bound->fraction * (double)(whole.last - whole.first));

	if (bound->type == TIME_FROM_START)
		set_moment(bound, whole.first + bound->ns);
	else if (bound->type == TIME_FRACTION &&
		 (is_end ? bound->fraction >= 1 : bound->fraction <= 0))
		bound->type = TIME_OPEN;
	else if (bound->type == TIME_FRACTION)
		set_moment(bound, MAX(whole.first + part, 1) - is_end);
}

/* Where none is after @moment, the last. */
static u64 first_after(const struct clock_reading *clock, u64 moment)
{
	struct moments moments = clock_reading_moments(clock, moment);
	size_t passed = count_up_to_address(moments.items, moments.count, sizeof(u64), moment);

	return moments.items[MIN(passed, moments.count - 1)];
}

/* Where none is in @whole or before it, the first. Says so if an earlier one is in @whole too. */
static u64 latest_in(const struct clock_reading *clock, struct time_span whole)
{
	struct moments moments = clock_reading_moments(clock, whole.last);
	size_t passed = count_up_to_address(moments.items, moments.count, sizeof(u64), whole.last);
	AUTO_FREE struct buffer text = { 0 };

	if (passed > 1 && moments.items[passed - 2] >= whole.first) {
		text_add_moment(&text, moments.items[passed - 1], NSEC_PER_SEC);
		note("the recordings have that time more than once; taking the latest, %s",
		     text_string(&text));
	}
	return moments.items[MAX(passed, 1) - 1];
}

static void settle_start(struct time_range *range, struct time_span whole)
{
	const struct time_bound *end = &range->end;

	/* An end that needs no guess decides the day. */
	if (end->type == TIME_MOMENT)
		whole.last = end->ns;
	else if (end->type == TIME_CLOCK && end->clock.has_date)
		whole.last = MAX(first_after(&end->clock, UINT64_MAX), 1) - 1;
	if (!range->start.clock.has_date && (end->type == TIME_MOMENT || end->clock.has_date))
		whole.first = whole.last;
	set_moment(&range->start, latest_in(&range->start.clock, whole));
}

static void settle_end(struct time_range *range, struct time_span whole)
{
	const struct time_bound *start = &range->start;
	struct time_bound *end = &range->end;
	u64 moment = start->ns + end->ns;

	if (end->type == TIME_CLOCK && start->type == TIME_MOMENT)
		moment = first_after(&end->clock, start->ns);
	else if (end->type == TIME_CLOCK)
		moment = latest_in(&end->clock, whole);
	/* An end alone is no use before the recordings, so that one lies after them. */
	if (start->type != TIME_MOMENT && moment <= whole.first)
		moment = first_after(&end->clock, whole.first);
	set_moment(end, MAX(moment, 1) - 1);
}

int time_range_settle(struct time_range *range, struct time_span whole, bool has_ended)
{
	bool has_clock = range->start.type == TIME_CLOCK || range->end.type == TIME_CLOCK;

	if (range->start.type == TIME_FRACTION && !has_ended)
		return fail("--time in percent needs a file; for a pipe, give seconds: +1,+2");
	settle_relative(&range->start, whole, false);
	settle_relative(&range->end, whole, true);
	/* That makes a time of day the nearest. */
	if (!has_ended)
		whole.last += NSEC_PER_DAY / 2;
	if (range->start.type == TIME_CLOCK)
		settle_start(range, whole);
	if (range->end.type == TIME_CLOCK || range->end.type == TIME_LENGTH)
		settle_end(range, whole);
	if (has_clock && time_range_moments(range).first > time_range_moments(range).last)
		return fail("a range of time must end after its start");
	return 0;
}

struct time_span time_range_moments(const struct time_range *range)
{
	return (struct time_span){ range->start.type == TIME_MOMENT ? range->start.ns : 0,
				   range->end.type == TIME_MOMENT ? range->end.ns : UINT64_MAX };
}

void text_add_moments(struct buffer *text, struct time_span span)
{
	u64 step = span.last - span.first < 10 * NSEC_PER_SEC ? NSEC_PER_MSEC : NSEC_PER_SEC;

	text_add_moment(text, span.first, step);
	text_add(text, " to ");
	/* A span includes its last nanosecond, and people name the next. */
	text_add_moment(text, span.last + 1, step);
}

static u64 own_time(const struct time_bound *bound, struct time_anchor anchor)
{
	if (bound->type != TIME_MOMENT)
		return bound->ns;
	return shifted(anchor.time, anchor.moment, bound->ns, UINT64_MAX);
}

static void merge_spans(time_spans *spans)
{
	size_t count = 0;

	sort_by_address(spans->items, spans->count, sizeof(struct time_span));
	for (size_t i = 0; i < spans->count; i++) {
		struct time_span span = spans->items[i];

		if (count && span.first <= spans->items[count - 1].last)
			spans->items[count - 1].last = MAX(spans->items[count - 1].last, span.last);
		else
			spans->items[count++] = span;
	}
	spans->count = count;
}

void time_spans_choose(time_spans *spans, const time_ranges *ranges, struct time_anchor anchor)
{
	spans->count = 0;
	if (!ranges->count)
		*vector_push(spans) = (struct time_span){ 0, UINT64_MAX };
	for (size_t i = 0; i < ranges->count; i++) {
		const struct time_range *range = &ranges->items[i];
		struct time_span span = { own_time(&range->start, anchor),
					  own_time(&range->end, anchor) };

		if (range->end.type == TIME_OPEN)
			span.last = UINT64_MAX;
		/* A time copied from dump, which prints microseconds, takes in all of its own. */
		if (range->end.type == TIME_MONOTONIC && span.last % NSEC_PER_USEC == 0)
			span.last += NSEC_PER_USEC - 1;
		if (span.first <= span.last &&
		    time_range_moments(range).last >= moment_of(anchor, 0))
			*vector_push(spans) = span;
	}
	merge_spans(spans);
}

struct time_span time_spans_from(const time_spans *spans, u64 time)
{
	for (size_t i = 0; i < spans->count; i++) {
		if (spans->items[i].last >= time)
			return (struct time_span){ MAX(time, spans->items[i].first),
						   spans->items[i].last };
	}
	return (struct time_span){ time, UINT64_MAX };
}

bool time_spans_select(const time_spans *spans, struct sample *sample)
{
	u64 start = sample->time, inside = 0;
	u64 end = start + (sample->kind == STACKWELL_KIND_EVENT ? 0 : sample->weight);

	for (size_t i = 0; i < spans->count; i++) {
		const struct time_span *span = &spans->items[i];
		u64 from = MAX(start, span->first), to = end > span->last ? span->last + 1 : end;

		if (start >= span->first && end <= span->last)
			return true;
		if (from < to)
			inside += to - from;
	}
	if (inside)
		sample->weight = inside;
	return inside;
}
