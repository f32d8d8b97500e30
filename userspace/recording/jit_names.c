// SPDX-License-Identifier: GPL-2.0
#include "recording/jit_names.h"

struct query {
	u64 image;
	u64 address;
	u64 time;
	struct time_span *span;
	const struct jit_name *best;
};

static int compare_but_for_order(const struct jit_name *a, const struct jit_name *b)
{
	if (a->image != b->image)
		return compare_numbers(a->image, b->image);
	if (a->start != b->start)
		return compare_numbers(a->start, b->start);
	return a->end != b->end ? compare_numbers(a->end, b->end) :
				  compare_numbers(a->since, b->since);
}

static int compare_entries(const void *left, const void *right)
{
	const struct jit_name *a = left, *b = right;

	return compare_but_for_order(a, b) ?: compare_numbers(a->order, b->order);
}

static bool ends_by(const struct jit_name *entry, u64 image, u64 address)
{
	return entry->image < image || (entry->image == image && entry->end <= address);
}

/* The root of the entries from @low up to @high is the middle one. The depth is logarithmic. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static u32 build_tree(struct jit_name *entries, u32 low, u32 high)
{
	u32 root = low + (high - low) / 2;
	u32 sides[] = {
		low < root ? build_tree(entries, low, root) : root,
		root + 1 < high ? build_tree(entries, root + 1, high) : root,
	};
	u32 furthest = root;

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		if (ends_by(&entries[furthest], entries[sides[i]].image, entries[sides[i]].end))
			furthest = sides[i];
	}
	entries[root].furthest = furthest;
	return furthest;
}

/* Also drops the entries that a later one wholly replaces: each epoch repeats its names. */
static void sort_entries(struct jit_names *names)
{
	struct jit_name *entries = names->entries.items;
	size_t kept = 0;

	if (names->is_sorted || !names->entries.count)
		return;
	qsort(entries, names->entries.count, sizeof(*entries), compare_entries);
	for (size_t i = 1; i < names->entries.count; i++) {
		if (compare_but_for_order(&entries[kept], &entries[i]))
			kept++;
		entries[kept] = entries[i];
	}
	names->entries.count = kept + 1;
	build_tree(entries, 0, names->entries.count);
	names->is_sorted = true;
}

static bool make_room(struct jit_names *names)
{
	if (!names->is_full && names->entries.count == LIMIT_JIT_NAMES) {
		sort_entries(names);
		names->is_full = names->entries.count > LIMIT_JIT_NAMES / 4 * 3;
	}
	if (names->text.total_bytes > LIMIT_TEXT_BYTES ||
	    names->text.strings.count > LIMIT_JIT_NAMES)
		names->is_full = true;
	return !names->is_full;
}

static bool decode_section(struct jit_names *names, struct section *section)
{
	struct cursor *columns = section->columns;
	struct jit_name entry = { 0 };

	for (u64 row = 0; row < section->rows && make_room(names); row++) {
		struct cursor text = get_blob(&columns[JIT_TEXT], LIMIT_STRING_BYTES);

		entry.image = get_varint(&columns[JIT_IMAGE]);
		entry.start = entry.end + unzigzag(get_varint(&columns[JIT_START]));
		entry.end = entry.start + get_varint(&columns[JIT_SIZE]);
		entry.since += unzigzag(get_varint(&columns[JIT_SINCE]));
		if (section_failed(section))
			return false;
		entry.name = intern_text(&names->text, text.bytes, cursor_left(&text));
		entry.order = names->nr_added++;
		*vector_push(&names->entries) = entry;
		names->is_sorted = false;
	}
	return true;
}

bool jit_names_decode(struct jit_names *names, const struct buffer *raw)
{
	struct cursor chunk = cursor_over(raw->items, raw->count);
	struct section section;

	while (section_next(&chunk, &section)) {
		if (section.type == SECTION_JIT_NAMES && !decode_section(names, &section))
			return false;
	}
	return !chunk.failed;
}

static void consider(struct query *query, const struct jit_name *entry)
{
	const struct jit_name *best = query->best;

	if (entry->since > query->time) {
		query->span->last = MIN(query->span->last, entry->since - 1);
	} else if (!best || entry->since > best->since ||
		   (entry->since == best->since && entry->order > best->order)) {
		query->best = entry;
		query->span->first = MAX(query->span->first, entry->since);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void search_tree(const struct jit_name *entries, u32 low, u32 high, struct query *query)
{
	while (low < high) {
		u32 middle = low + (high - low) / 2;
		const struct jit_name *root = &entries[middle];

		if (ends_by(&entries[root->furthest], query->image, query->address))
			return;
		search_tree(entries, low, middle, query);
		if (root->image > query->image ||
		    (root->image == query->image && root->start > query->address))
			return;
		if (!ends_by(root, query->image, query->address))
			consider(query, root);
		low = middle + 1;
	}
}

struct function_name jit_names_find(struct jit_names *names, u64 image, u64 address, u64 time,
				    struct time_span *span)
{
	struct query query = { .image = image, .address = address, .time = time, .span = span };

	sort_entries(names);
	search_tree(names->entries.items, 0, names->entries.count, &query);
	if (!query.best)
		return (struct function_name){ 0 };
	return (struct function_name){ .name = query.best->name, .start = query.best->start };
}

static int compare_image(const void *image, const void *entry)
{
	return compare_numbers(*(const u64 *)image, ((const struct jit_name *)entry)->image);
}

bool jit_names_has_image(struct jit_names *names, u64 image)
{
	sort_entries(names);
	return names->entries.count && bsearch(&image, names->entries.items, names->entries.count,
					       sizeof(struct jit_name), compare_image);
}

void jit_names_deinit(struct jit_names *names)
{
	vector_free(&names->entries);
	intern_set_free(&names->text);
}
