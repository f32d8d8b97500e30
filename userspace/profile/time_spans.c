// SPDX-License-Identifier: GPL-2.0
#include "profile/time_spans.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "recording/reader.h"

bool can_be_read_again(const char *path)
{
	struct stat status;

	return path && strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

static int find_end_time(const char *path, u64 *end)
{
	struct reader *reader;
	struct batch batch;
	int result;

	if (!can_be_read_again(path))
		return fail("--time in percent needs a file; for a pipe, give seconds: +1,+2");
	reader = reader_open(path);
	if (!reader)
		return -1;
	do {
		result = reader_next(reader, &batch);
	} while (result > 0);
	*end = reader_end_time(reader);
	reader_close(reader);
	return result;
}

static u64 bound_time(const struct time_bound *bound, u64 start, u64 end)
{
	if (bound->type == TIME_FRACTION)
		return start + (u64)(bound->fraction * (double)(MAX(start, end) - start));
	return bound->type == TIME_FROM_START ? start + bound->ns : bound->ns;
}

int time_spans_choose(struct time_spans *spans, const struct selection *selection, u64 start,
		      const char *path)
{
	u64 end = 0;

	spans->list.count = 0;
	for (size_t i = 0; i < selection->times.count; i++) {
		const struct time_range *range = &selection->times.items[i];
		bool in_shares = range->start.type == TIME_FRACTION;
		struct time_span span;

		if (in_shares && !end && find_end_time(path, &end))
			return -1;
		span.first = bound_time(&range->start, start, end);
		span.last = bound_time(&range->end, start, end);
		/* Shares that meet have each sample once; dump prints whole microseconds. */
		if (range->end.type == TIME_OPEN || range->end.fraction >= 1)
			span.last = UINT64_MAX;
		else if (in_shares)
			span.last--;
		else if (range->end.type == TIME_ABSOLUTE && span.last % NSEC_PER_USEC == 0)
			span.last += NSEC_PER_USEC - 1;
		if (in_shares && range->start.fraction <= 0)
			span.first = 0;
		*vector_push(&spans->list) = span;
	}
	return 0;
}

bool time_spans_select(const struct time_spans *spans, struct sample *sample)
{
	u64 start = sample->time, inside = 0;
	u64 end = start + (sample->kind == STACKWELL_KIND_EVENT ? 0 : sample->weight);

	for (size_t i = 0; i < spans->list.count; i++) {
		const struct time_span *span = &spans->list.items[i];
		u64 from = MAX(start, span->first), to = end > span->last ? span->last + 1 : end;

		if (start >= span->first && end <= span->last)
			return true;
		if (from < to)
			inside += to - from;
	}
	if (inside)
		sample->weight = MIN(inside, sample->weight);
	return inside || !spans->list.count;
}
