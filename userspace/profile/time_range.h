/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the ranges of --time to spans of a recording's own clock. That clock starts anew with each
 * boot, so recordings are compared only by moments, which are nanoseconds since 1970.
 */
#ifndef PROFILE_TIME_RANGE_H
#define PROFILE_TIME_RANGE_H

#include "base/calendar.h"
#include "recording/model.h"

struct time_bound {
	enum {
		TIME_OPEN,
		TIME_MONOTONIC,
		TIME_MOMENT,
		/* Settling turns these into moments: */
		TIME_FROM_START, /* of all recordings */
		TIME_FRACTION,
		TIME_CLOCK,
		TIME_LENGTH, /* an end, from the start of its range */
	} type;
	u64 ns;
	double fraction; /* of the time from the first recording's start to the last one's end */
	struct clock_reading clock;
};

/* It includes its end, unless that is a clock's reading, a length, or a fraction below 1. */
struct time_range {
	struct time_bound start;
	struct time_bound end;
};

typedef VECTOR(struct time_range) time_ranges;
/* In order, and apart. */
typedef VECTOR(struct time_span) time_spans;

/* One instant, on a recording's clock and as a moment. */
struct time_anchor {
	u64 time;
	u64 moment;
};

static inline struct time_anchor anchor_of(u64 start_time, u64 start_realtime)
{
	return (struct time_anchor){ start_time, MIN(start_realtime, LAST_MOMENT) };
}

u64 moment_of(struct time_anchor anchor, u64 time);
/*
 * For recordings that cover the moments of @whole, and unless @has_ended may go on. A time of day
 * is the latest that they reach. Returns 0 or -1.
 */
int time_range_settle(struct time_range *range, struct time_span whole, bool has_ended);
/* The moments that a settled range can select. */
struct time_span time_range_moments(const struct time_range *range);
/* Adds "2026-12-25T14:05:00Z to 2026-12-25T14:07:00Z". */
void text_add_moments(struct buffer *text, struct time_span span);

/* What the settled @ranges select of a recording. With none, that is all of it. */
void time_spans_choose(time_spans *spans, const time_ranges *ranges, struct time_anchor anchor);
/* What is left of the first span that reaches @time, from then on. Without one, all time. */
struct time_span time_spans_from(const time_spans *spans, u64 time);
/* Whether @sample lies in the spans. A wait's weight is cut to the part of it that does. */
bool time_spans_select(const time_spans *spans, struct sample *sample);

#endif
