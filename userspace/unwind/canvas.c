// SPDX-License-Identifier: GPL-2.0
#include "unwind/canvas.h"

#include <string.h>

#define NO_RULE 0 /* the number of STACKWELL_RULE_NONE */

/* Rules have no padding, so equal ones have equal bytes. */
static u16 number_rule(struct canvas *canvas, const struct stackwell_rule *rule)
{
	u64 words[sizeof(*rule) / sizeof(u64)], hash = 0;

	if (canvas->rules.count == TABLE_SPAN)
		return NO_RULE;
	memcpy(words, rule, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = (hash ^ hash >> 31 ^ words[i]) * 0xff51afd7ed558ccdULL;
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
	struct canvas *canvas = xcalloc(1, sizeof(*canvas));

	number_rule(canvas, &(struct stackwell_rule){ .kind = STACKWELL_RULE_NONE });
	return canvas;
}

void canvas_paint(struct canvas *canvas, u64 start, u64 end, const struct stackwell_rule *rule)
{
	u16 *at, four[4];
	u64 left;

	start = MAX(start, canvas->start);
	end = MIN(end, canvas->end);
	if (start >= end)
		return;
	four[0] = four[1] = four[2] = four[3] = number_rule(canvas, rule);
	at = &canvas->rule_at[start - canvas->start + canvas->offset];
	for (left = end - start; left >= ARRAY_SIZE(four); left -= ARRAY_SIZE(four)) {
		memcpy(at, four, sizeof(four));
		at += ARRAY_SIZE(four);
	}
	while (left--)
		*at++ = four[0];
}

static u32 end_of_row(const struct canvas *canvas, u32 offset)
{
	const u16 *at = canvas->rule_at;

	while (offset + 4 < TABLE_SPAN && !memcmp(&at[offset], &at[offset + 1], 4 * sizeof(*at)))
		offset += 4;
	while (offset + 1 < TABLE_SPAN && at[offset] == at[offset + 1])
		offset++;
	return offset + 1;
}

struct table *canvas_finish(struct canvas *canvas)
{
	/* Rules that were painted over are dropped, so the others get new numbers, from 1. */
	u32 *renumbered = xcalloc(canvas->rules.count, sizeof(*renumbered));
	VECTOR(struct stackwell_row) rows = { 0 };
	struct table *table;
	u32 nr_rules = 0, offset = 0;

	do {
		u32 *number = &renumbered[canvas->rule_at[offset]];

		if (!*number)
			*number = ++nr_rules;
		*vector_push(&rows) = (struct stackwell_row){ offset, *number - 1 };
		offset = end_of_row(canvas, offset);
	} while (offset < TABLE_SPAN);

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
