// SPDX-License-Identifier: GPL-2.0
#include "elf/fde_ranges.h"

#include <stdint.h>

#include "base/sort.h"

/* How far the index is searched past entries that describe no code. A crafted one is all such. */
#define MAX_EMPTY_FUNCTIONS 64

/* Of two that overlap, the one that begins first stays. */
static void keep_in_order(struct fde_ranges *ranges, const struct fde_range *range)
{
	if (!ranges->list.count || ranges->list.items[ranges->list.count - 1].end <= range->start)
		*vector_push(&ranges->list) = *range;
}

/* Goes through @section, and adds those of its ranges that overlap none that are known. */
static void add_all(struct fde_ranges *ranges, struct frame_section *section)
{
	size_t known = ranges->list.count, count;

	for (u64 offset = 0; offset < section->entries.size;) {
		const struct fde_ranges before = { .list = { ranges->list.items, known, known } };
		struct fde_range range;
		size_t next;

		if (!frame_section_read_fde(section, &offset, &range))
			continue;
		next = fde_ranges_search(&before, range.start);
		if (next == known || before.list.items[next].start >= range.end)
			*vector_push(&ranges->list) = range;
	}
	count = ranges->list.count;
	if (count == known)
		return;
	sort_by_address(ranges->list.items, count, sizeof(struct fde_range));
	ranges->list.count = 0;
	for (size_t i = 0; i < count; i++)
		keep_in_order(ranges, &ranges->list.items[i]);
}

/* How many of the index's first @count functions begin before @address. */
static u64 count_before(struct frame_section *section, u64 count, u64 address)
{
	u64 low = 0, offset;

	while (low < count) {
		u64 middle = low + (count - low) / 2;

		if (frame_section_read_index(section, middle, &offset) < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

void fde_ranges_cover(struct fde_ranges *ranges, struct frame_section *section, u64 start, u64 end)
{
	u64 count = section->index.size / FRAME_INDEX_ROW_BYTES, number, offset;
	struct fde_range range;

	if (!count) {
		if (!ranges->is_whole)
			add_all(ranges, section);
		ranges->is_whole = true;
		return;
	}
	/* Go back to a function that begins before @start. Empty ones share their addresses. */
	number = count_before(section, count, start);
	for (u64 first = number; number && first - number < MAX_EMPTY_FUNCTIONS;) {
		frame_section_read_index(section, --number, &offset);
		if (frame_section_read_fde(section, &offset, &range))
			break;
	}
	count = MIN(count, number + (end - start) + MAX_EMPTY_FUNCTIONS);
	ranges->list.count = 0;
	if (!start)
		vector_reserve(&ranges->list, count);
	for (; number < count; number++) {
		frame_section_read_index(section, number, &offset);
		if (!frame_section_read_fde(section, &offset, &range))
			continue;
		keep_in_order(ranges, &range);
		if (range.start >= end)
			break;
	}
}

void fde_ranges_read(struct fde_ranges *ranges, Elf *elf)
{
	struct frame_section section;

	frame_section_init(&section, EH_FRAME, elf, cursor_over(NULL, 0));
	fde_ranges_cover(ranges, &section, 0, INT64_MAX);
	frame_section_deinit(&section);

	frame_section_init(&section, DEBUG_FRAME, elf, cursor_over(NULL, 0));
	add_all(ranges, &section);
	frame_section_deinit(&section);
}

size_t fde_ranges_search(const struct fde_ranges *ranges, u64 address)
{
	size_t begun = count_up_to_address(ranges->list.items, ranges->list.count,
					   sizeof(struct fde_range), address);

	return begun && ranges->list.items[begun - 1].end > address ? begun - 1 : begun;
}
