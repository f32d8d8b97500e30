// SPDX-License-Identifier: GPL-2.0
#include "unwind/canvas.h"

#include <string.h>

/* Rules have no padding, so equal ones have equal bytes. */
u16 canvas_number_rule(struct canvas *canvas, const struct stackwell_rule *rule)
{
	u64 words[3], hash;

	_Static_assert(sizeof(words) == sizeof(*rule), "all of a rule is hashed");
	if (rule->kind == STACKWELL_RULE_NONE || canvas->rules.count == TABLE_SPAN)
		return NO_RULE;
	memcpy(words, rule, sizeof(words));
	hash = words[0] * 0x9e3779b97f4a7c15ULL + words[1] + words[2] * 0x10001;
	for (u32 attempt = 0;; attempt++) {
		u32 *number = map_slot(&canvas->rule_numbers, hash, attempt);

		if (!*number) {
			*vector_push(&canvas->rules) = *rule;
			*number = canvas->rules.count;
		}
		if (!memcmp(&canvas->rules.items[*number - 1], rule, sizeof(*rule)))
			return *number - 1;
	}
}

struct canvas *canvas_create(void)
{
	struct canvas *canvas = xmalloc(sizeof(*canvas));

	memset(canvas, 0, offsetof(struct canvas, rule_at));
	*vector_push(&canvas->rules) = (struct stackwell_rule){ .kind = STACKWELL_RULE_NONE };
	canvas_set_edge(canvas, 0, NO_RULE);
	return canvas;
}

/* Searches back for the nearest edge. Offset 0 always is one, so the search ends. */
static u16 rule_painted_at(const struct canvas *canvas, u32 offset)
{
	u32 word = offset / 64;
	u64 edges = canvas->edges[word] & ~0ULL >> (63 - offset % 64);

	while (!edges)
		edges = canvas->edges[--word];
	return canvas->rule_at[word * 64 + 63 - __builtin_clzll(edges)];
}

struct stackwell_rule canvas_rule_at(const struct canvas *canvas, u64 address)
{
	if (address < canvas->start || address >= canvas->end)
		return canvas->rules.items[NO_RULE];
	return canvas->rules.items[rule_painted_at(canvas, canvas_offset_of(canvas, address))];
}

void canvas_clear(struct canvas *canvas, u32 from, u32 to)
{
	u64 cleared = ~0ULL << from % 64;

	canvas_set_edge(canvas, to, rule_painted_at(canvas, to));
	canvas->blank_from = MAX(canvas->blank_from, to);
	for (u32 word = from / 64; word < to / 64; word++) {
		canvas->edges[word] &= ~cleared;
		cleared = ~0ULL;
	}
	canvas->edges[to / 64] &= ~cleared | ~0ULL << to % 64;
}

void canvas_paint(struct canvas *canvas, u64 start, u64 end, const struct stackwell_rule *rule)
{
	start = MAX(start, canvas->start);
	end = MIN(end, canvas->end);
	if (start < end)
		canvas_stroke(canvas, start, end, canvas_number_rule(canvas, rule));
}

struct table *canvas_finish(struct canvas *canvas)
{
	/* Rules that were painted over are dropped, so the others get new numbers, from 1. */
	AUTO_FREE u32 *renumbered = xcalloc(canvas->rules.count, sizeof(*renumbered));
	struct stackwell_row *rows = xreallocarray(NULL, TABLE_SPAN, sizeof(*rows)), *row = rows;
	const u32 *previous = NULL;
	struct table *table;
	u32 nr_rules = 0;

	for (u32 word = 0; word < TABLE_SPAN / 64; word++) {
		for (u64 edges = canvas->edges[word]; edges; edges &= edges - 1) {
			u32 offset = word * 64 + __builtin_ctzll(edges);
			u32 *number = &renumbered[canvas->rule_at[offset]];

			if (!*number)
				*number = ++nr_rules;
			if (number != previous)
				*row++ = (struct stackwell_row){ offset, *number - 1 };
			previous = number;
		}
	}

	table = xmalloc(table_size(row - rows, nr_rules));
	table->nr_rows = row - rows;
	table->nr_rules = nr_rules;
	for (size_t i = 0; i < canvas->rules.count; i++) {
		if (renumbered[i])
			table->rules[renumbered[i] - 1] = canvas->rules.items[i];
	}
	memcpy(table_rows(table), rows, table->nr_rows * sizeof(*rows));

	free(rows);
	vector_free(&canvas->rules);
	map_free(&canvas->rule_numbers);
	free(canvas);
	return table;
}
