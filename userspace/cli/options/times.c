// SPDX-License-Identifier: GPL-2.0
#include "cli/options/times.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/parse.h"
#include "base/text.h"

#define DATE_LENGTH 10

static int parse_bound(const char *option, const char *text, u64 now, struct time_bound *bound)
{
	u64 ago = 0;

	if (!text || !*text)
		return 0;
	if (*text == '-' || !strcmp(text, "now")) {
		if (*text == '-' && parse_duration(option, text + 1, NSEC_PER_SEC, &ago))
			return -1;
		*bound = (struct time_bound){ .type = TIME_MOMENT, .ns = now - MIN(ago, now) };
		return 0;
	}
	if (!strpbrk(text, ":-T")) {
		bound->type = *text == '+' ? TIME_FROM_START : TIME_MONOTONIC;
		return parse_duration(option, text + (*text == '+'), NSEC_PER_SEC, &bound->ns);
	}
	bound->type = TIME_CLOCK;
	if (!clock_reading_parse(text, &bound->clock))
		return fail(
			"%s takes clock times such as 14:05, 14:05:30 or 2026-12-25T14:05+01:00, not '%s'",
			option, text);
	return 0;
}

static void lend_zone(const struct clock_reading *from, struct clock_reading *to)
{
	if (from->has_zone && !to->has_zone) {
		to->has_zone = true;
		to->zone = from->zone;
	}
}

/* START,END, where either may be missing. */
static int parse_range(const char *option, char *text, struct time_range *range)
{
	struct time_bound *start = &range->start, *end = &range->end;
	u64 now = MIN(clock_ns(CLOCK_REALTIME), LAST_MOMENT);

	if (parse_bound(option, strsep(&text, ","), now, start) ||
	    parse_bound(option, text, now, end))
		return -1;
	if (start->type == end->type && start->ns > end->ns)
		return fail("%s: the end is before the start", option);
	if ((start->type == TIME_CLOCK || start->type == TIME_MOMENT) &&
	    end->type == TIME_FROM_START)
		end->type = TIME_LENGTH;
	if (start->type == TIME_CLOCK && end->type == TIME_MONOTONIC)
		return fail(
			"%s: after a clock time comes another, or a length such as +2m, not '%s'",
			option, text);
	lend_zone(&start->clock, &end->clock);
	lend_zone(&end->clock, &start->clock);
	if (start->type == TIME_CLOCK && end->type == TIME_CLOCK &&
	    start->clock.has_date == end->clock.has_date && start->clock.ns == end->clock.ns &&
	    start->clock.zone == end->clock.zone)
		return fail("%s: a clock time that ends a range is not in it, so this one is empty",
			    option);
	return 0;
}

/* 10%-30%; or 10%/2, the second tenth; or 10%, the first. */
static int parse_share(const char *option, const char *text, struct time_range *range)
{
	char *rest;
	double first = strtod(text, &rest), from = -1, to = -1;
	u64 slice = 1;

	if (rest > text && starts_with(rest, "%-")) {
		to = strtod(rest + 2, &rest);
		from = strcmp(rest, "%") ? -1 : first;
	} else if (!strcmp(rest, "%") || (starts_with(rest, "%/") && is_number(rest + 2, &slice))) {
		to = first * (double)slice;
		from = to - first;
	}
	if (!(from >= 0 && from < to && to <= 100))
		return fail("%s takes shares such as 10%%-30%% or 10%%/2, not '%s'", option, text);
	range->start = (struct time_bound){ .type = TIME_FRACTION, .fraction = from / 100 };
	range->end = (struct time_bound){ .type = TIME_FRACTION, .fraction = to / 100 };
	return 0;
}

/* A space parts ranges, except in "2026-12-25 14:05 UTC". */
static void join_dates(char *text)
{
	for (char *space = text; (space = strchr(space, ' ')); space++) {
		if (space - text >= DATE_LENGTH &&
		    !fnmatch("[0-9]???[-]??[-]?? [0-9]*:*", space - DATE_LENGTH, 0))
			*space = 'T';
		else if (starts_with(space, " UTC"))
			memmove(space, space + 1, strlen(space));
	}
}

int time_ranges_parse(time_ranges *ranges, const char *option, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	bool in_shares = strchr(text, '%');

	join_dates(copy);
	for (char *rest = copy, *word; (word = strsep(&rest, in_shares ? ", " : " "));) {
		struct time_range range = { 0 };

		if (!*word)
			return fail("%s: '%s' has an empty range", option, text);
		if (in_shares ? parse_share(option, word, &range) :
				parse_range(option, word, &range))
			return -1;
		*vector_push(ranges) = range;
	}
	return 0;
}
