// SPDX-License-Identifier: GPL-2.0
#include "elf/span.h"

#include <stdint.h>
#include <string.h>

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

/* Adds to @pieces what @spans leave of @span. */
static void add_uncovered(struct spans *pieces, const struct spans *spans, const struct span *span)
{
	const struct span *all = spans->list.items;
	size_t next = count_up_to_address(all, spans->list.count, sizeof(*all), span->start);
	u64 from = next ? span_end(&all[next - 1]) : 0;

	for (; next < spans->list.count && all[next].start < span_end(span); next++) {
		add_piece(pieces, span, from, all[next].start);
		from = span_end(&all[next]);
	}
	add_piece(pieces, span, from, UINT64_MAX);
}

/* As a rule few are added to very many, so those are moved in runs, from the last on. */
void spans_fill_gaps(struct spans *spans, struct spans *lower)
{
	size_t unmoved = spans->list.count;
	struct spans pieces = { 0 };

	for (size_t i = 0; i < lower->list.count; i++)
		add_uncovered(&pieces, spans, &lower->list.items[i]);
	vector_reserve(&spans->list, unmoved + pieces.list.count);
	spans->list.count += pieces.list.count;
	for (size_t left = pieces.list.count; left; left--) {
		struct span *all = spans->list.items, piece = pieces.list.items[left - 1];
		size_t before = count_up_to_address(all, unmoved, sizeof(*all), piece.start);

		memmove(all + before + left, all + before, (unmoved - before) * sizeof(*all));
		all[before + left - 1] = piece;
		unmoved = before;
	}
	vector_free(&lower->list);
	vector_free(&pieces.list);
}

const struct span *spans_find(const struct spans *spans, u64 address)
{
	size_t begun = count_up_to_address(spans->list.items, spans->list.count,
					   sizeof(struct span), address);

	if (!begun || address >= span_end(&spans->list.items[begun - 1]))
		return NULL;
	return &spans->list.items[begun - 1];
}
