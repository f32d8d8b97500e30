/* SPDX-License-Identifier: GPL-2.0 */
/* Dates and times of day, as people write them. A moment is nanoseconds since 1970. */
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include "base/buffer.h"

#define NSEC_PER_MINUTE (60 * NSEC_PER_SEC)
#define NSEC_PER_HOUR (60 * NSEC_PER_MINUTE)
#define NSEC_PER_DAY (24 * NSEC_PER_HOUR)
/* In the year 2243. Any duration of parse_duration() can be added to it. */
#define LAST_MOMENT (100000 * NSEC_PER_DAY)

/* What a clock on the wall shows. */
struct clock_reading {
	u64 ns; /* since its midnight, or with a date since the start of its 1970 */
	s64 zone; /* nanoseconds ahead of UTC */
	bool has_date;
	bool has_zone; /* otherwise it is in the local one */
};

/* In order of time. */
struct moments {
	u64 items[10];
	size_t count;
};

/* ISO 8601: a date, a time of day or both, and perhaps a zone. Silent. */
bool clock_reading_parse(const char *text, struct clock_reading *reading);
/*
 * When the clock shows @reading; without a date, within two days of @near. There is at least one.
 * Where the clock is put back there are two in a day, and a time that it jumps over counts on from
 * before the jump.
 */
struct moments clock_reading_moments(const struct clock_reading *reading, u64 near);
/* How far the local zone is ahead of UTC at @moment, in nanoseconds. */
s64 local_zone_at(u64 moment);
/* Adds "2026-12-25T14:05:00+01:00", in the local zone, with the decimals that @step needs. */
void text_add_moment(struct buffer *text, u64 moment, u64 step);

#endif
