// SPDX-License-Identifier: GPL-2.0
#include "elf/span.h"

#include <stdint.h>

#include "base/sort.h"

struct span *spans_add(struct spans *spans, u64 start, u64 size, u32 value)
{
	struct span *span;

	if (size > UINT32_MAX || start + size <= start)
		return NULL;
	span = vector_push(&spans->list);
	*span = (struct span){ .start = start, .size = size, .value = value };
	return span;
}

/* Appends the part of @span between @from and @to, if there is one. */
static void add_piece(struct spans *spans, const struct span *span, u64 from, u64 to)
{
	struct span piece = *span;

	from = MAX(from, span->start);
	to = MIN(to, span_end(span));
	if (from >= to)
		return;
	piece.start = from;
	piece.size = to - from;
	piece.lead += from - span->start;
	*vector_push(&spans->list) = piece;
}

static bool overlap(const struct spans *spans)
{
	for (size_t i = 1; i < spans->list.count; i++) {
		if (span_end(&spans->list.items[i - 1]) > spans->list.items[i].start)
			return true;
	}
	return false;
}

void spans_flatten(struct spans *spans)
{
	const struct span *all = spans->list.items;
	size_t count = spans->list.count;
	AUTO_FREE VECTOR(size_t) open = { 0 };
	struct spans flat = { 0 };
	u64 done = 0;

	sort_by_address(spans->list.items, count, sizeof(*all));
	if (!overlap(spans))
		return;
	for (size_t i = 0; i <= count; i++) {
		u64 next = i < count ? all[i].start : UINT64_MAX;

		while (open.count && done < next) {
			const struct span *innermost = &all[open.items[open.count - 1]];

			add_piece(&flat, innermost, done, next);
			done = MAX(done, MIN(span_end(innermost), next));
			if (span_end(innermost) <= next)
				open.count--;
		}
		done = next;
		*vector_push(&open) = i;
	}
	vector_free(&spans->list);
	*spans = flat;
}

void spans_fill_gaps(struct spans *spans, struct spans *lower)
{
	struct spans merged = { 0 };
	size_t below = 0;
	u64 from = 0;

	if (!lower->list.count) {
		vector_free(&lower->list);
		return;
	}
	vector_reserve(&merged.list, spans->list.count + lower->list.count);
	for (size_t i = 0; i <= spans->list.count; i++) {
		const struct span *upper = i < spans->list.count ? &spans->list.items[i] : NULL;
		u64 to = upper ? upper->start : UINT64_MAX;

		for (; below < lower->list.count; below++) {
			add_piece(&merged, &lower->list.items[below], from, to);
			if (span_end(&lower->list.items[below]) > to)
				break;
		}
		if (upper) {
			*vector_push(&merged.list) = *upper;
			from = span_end(upper);
		}
	}
	vector_free(&lower->list);
	vector_free(&spans->list);
	*spans = merged;
}

const struct span *spans_find(const struct spans *spans, u64 address)
{
	size_t begun = count_up_to_address(spans->list.items, spans->list.count,
					   sizeof(struct span), address);

	if (!begun || address >= span_end(&spans->list.items[begun - 1]))
		return NULL;
	return &spans->list.items[begun - 1];
}
