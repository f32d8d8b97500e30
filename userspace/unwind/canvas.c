// SPDX-License-Identifier: GPL-2.0
#include "unwind/canvas.h"

#include <string.h>

#define NO_RULE 0 /* the number of STACKWELL_RULE_NONE */

/* Rules have no padding, so equal ones have equal bytes. */
static bool has_rule(const struct canvas *canvas, u32 number, const struct stackwell_rule *rule)
{
	return !memcmp(&canvas->rules.items[number], rule, sizeof(*rule));
}

static __attribute__((noinline)) u16 find_or_add_rule(struct canvas *canvas,
						      const struct stackwell_rule *rule, u64 hash)
{
	if (canvas->rules.count == TABLE_SPAN)
		return NO_RULE;
	for (u32 attempt = 0;; attempt++) {
		u32 *number = map_slot(&canvas->rule_numbers, hash, attempt);

		if (!*number) {
			*vector_push(&canvas->rules) = *rule;
			*number = canvas->rules.count;
		}
		if (has_rule(canvas, *number - 1, rule))
			return *number - 1;
	}
}

static u16 number_rule(struct canvas *canvas, const struct stackwell_rule *rule)
{
	u64 words[3], hash;
	u16 *recent;

	_Static_assert(sizeof(words) == sizeof(*rule), "all of a rule is hashed");
	if (rule->kind == STACKWELL_RULE_NONE)
		return NO_RULE;
	memcpy(words, rule, sizeof(words));
	hash = (words[0] * 0x9e3779b97f4a7c15ULL + words[1] + words[2] * 0x10001) *
	       0xff51afd7ed558ccdULL;
	recent = &canvas->recent_rules[hash >> (64 - RECENT_RULE_BITS)];
	if (!has_rule(canvas, *recent, rule))
		*recent = find_or_add_rule(canvas, rule, hash);
	return *recent;
}

static void set_edge(struct canvas *canvas, u32 offset, u16 rule)
{
	canvas->edges[offset / 64] |= 1ULL << offset % 64;
	canvas->rule_at[offset] = rule;
}

struct canvas *canvas_create(void)
{
	struct canvas *canvas = xmalloc(sizeof(*canvas));

	memset(canvas, 0, offsetof(struct canvas, rule_at));
	*vector_push(&canvas->rules) = (struct stackwell_rule){ .kind = STACKWELL_RULE_NONE };
	set_edge(canvas, 0, NO_RULE);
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

/* What was painted from @to on stays. */
static __attribute__((noinline)) void clear_edges(struct canvas *canvas, u32 from, u32 to)
{
	u64 cleared = ~0ULL << from % 64;

	set_edge(canvas, to, rule_painted_at(canvas, to));
	for (u32 word = from / 64; word < to / 64; word++) {
		canvas->edges[word] &= ~cleared;
		cleared = ~0ULL;
	}
	canvas->edges[to / 64] &= ~cleared | ~0ULL << to % 64;
}

void canvas_paint(struct canvas *canvas, u64 start, u64 end, const struct stackwell_rule *rule)
{
	u32 from, to;

	start = MAX(start, canvas->start);
	end = MIN(end, canvas->end);
	if (start >= end)
		return;
	from = start - canvas->start + canvas->offset;
	to = from + (end - start);
	if (from >= canvas->blank_from)
		set_edge(canvas, to, NO_RULE);
	else
		clear_edges(canvas, from, to);
	canvas->blank_from = MAX(canvas->blank_from, to);
	set_edge(canvas, from, number_rule(canvas, rule));
}

struct table *canvas_finish(struct canvas *canvas)
{
	/* Rules that were painted over are dropped, so the others get new numbers, from 1. */
	u32 *renumbered = xcalloc(canvas->rules.count, sizeof(*renumbered));
	VECTOR(struct stackwell_row) rows = { 0 };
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
				*vector_push(&rows) = (struct stackwell_row){ offset, *number - 1 };
			previous = number;
		}
	}

	table = xmalloc(table_size(rows.count, nr_rules));
	table->nr_rows = rows.count;
	table->nr_rules = nr_rules;
	for (size_t i = 0; i < canvas->rules.count; i++) {
		if (renumbered[i])
			table->rules[renumbered[i] - 1] = canvas->rules.items[i];
	}
	memcpy(table_rows(table), rows.items, rows.count * sizeof(*rows.items));

	free(renumbered);
	vector_free(&rows);
	vector_free(&canvas->rules);
	map_free(&canvas->rule_numbers);
	free(canvas);
	return table;
}
