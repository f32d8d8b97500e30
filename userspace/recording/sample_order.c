// SPDX-License-Identifier: GPL-2.0
#include "recording/sample_order.h"

#include <string.h>

#include "base/alloc.h"

static size_t end_of_run(const struct sample *samples, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);

	while (end < count && samples[end - 1].time <= samples[end].time)
		end++;
	return end;
}

/* Merges the runs in pairs. Returns how many pairs there were. */
static size_t merge_runs(struct sample *to, const struct sample *from, size_t count)
{
	size_t pairs = 0;

	for (size_t left = 0, end; left < count; left = end, pairs++) {
		size_t middle = end_of_run(from, left, count);
		size_t right = middle;

		end = end_of_run(from, middle, count);
		while (left < middle && right < end)
			*to++ = from[right].time < from[left].time ? from[right++] : from[left++];
		to = mempcpy(to, from + left, (middle - left) * sizeof(*to));
		to = mempcpy(to, from + right, (end - right) * sizeof(*to));
	}
	return pairs;
}

void samples_sort_by_time(struct sample *samples, size_t count)
{
	struct sample *spare;

	if (end_of_run(samples, 0, count) == count)
		return;
	spare = xreallocarray(NULL, count, sizeof(*spare));
	do {
		merge_runs(spare, samples, count);
	} while (merge_runs(samples, spare, count) > 1);
	free(spare);
}
